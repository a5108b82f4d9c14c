"""Sprites cut at one device scale and sought at another, as Chromium really draws them."""

from urllib.parse import quote

import pytest

from opnb import Box, Browser, Sprite, demo_url
from tests.support.scenes import finds_exactly

BUTTONS = """<body style="background: white">
<style>button { margin: 12px } .blue { background: #2563eb; color: white; border: 0; padding: 8px 20px }
.blue:disabled { opacity: 0.5 }</style>""" + "".join(
    f'<div><button class="{style}">Save</button><button class="{style}" disabled>Save</button>'
    f'<button class="{style}">Sane</button><button class="{style}">Delete</button></div>'
    for style in ("plain", "blue")
)
BOXES = """[...document.querySelectorAll("button")].map(button => button.getBoundingClientRect())
    .map(box => [box.x, box.y, box.width, box.height].map(length => length * devicePixelRatio))"""
SCALES = 1, 1.25, 2


@pytest.fixture(scope="module")
def shots():
    """Per scale: Grove on its own seed, then the buttons, each as a frame and the true boxes."""
    taken = {}
    for seed, scale in enumerate(SCALES, 1):
        with Browser(demo_url(seed=seed, speed=0), scale=scale) as screen:
            things = screen.evaluate("grove.state().things")
            grove = screen.frame(), things
            screen.goto("about:blank")
            screen.evaluate("html => { document.write(html); document.close() }", BUTTONS)
            boxes = [Box.of(box) for box in screen.evaluate(BOXES)]
            taken[scale] = grove, (screen.frame(), boxes)
    return taken


@pytest.mark.parametrize("kind", ["tree", "maple", "rock"])
@pytest.mark.parametrize("cut_at", SCALES)
def test_grove_scenery(shots, kind, cut_at):
    """At 1.25 the game keeps its pixel size, and at 2 it doubles."""

    def boxes(things):
        return [Box.of(thing["box"]) for thing in things if thing["kind"] == kind]

    frame, things = shots[cut_at][0]
    sprite = Sprite.cut(frame, boxes(things)[0].pad(9))
    for (frame, things), _ in shots.values():
        assert finds_exactly(sprite.find(frame), boxes(things)), frame


def test_captions_that_are_hinted_differently_at_another_zoom():
    captions = ["Submit", "Sign in", "Continue shopping", "Play", "Level 6", "Level 8", "Level 9", "Slot E"]
    styles = ["", "background: royalblue; color: white; border: 0; font: 14px sans-serif; padding: 8px 20px"]
    page = "".join(
        f"<button style='margin: 7px; {style}'>{text}</button>" for style in styles for text in captions
    )
    shots = []
    with Browser(f"data:text/html,{page}", size=(900, 500)) as screen:
        for screen.zoom in (1, 1.25, 1.5, 2):
            shots.append((screen.frame(), [Box.of(box) for box in screen.evaluate(BOXES)]))
    (first, boxes), *zoomed = shots
    sprites = [Sprite.cut(first, box.pad(4)) for box in boxes]
    wrong = [
        (text, frame.scale)
        for frame, boxes in zoomed
        for text, sprite, box in zip(captions * 2, sprites, boxes, strict=True)
        if not finds_exactly(sprite.find(frame), [box])
    ]
    assert wrong == []


def test_of_captions_one_stroke_apart_only_the_copies_of_the_sprite_match():
    captions = ["Level 6", "Level 0", "Buy 10", "Buy 18"]
    styles = [
        "font: 12px Liberation Sans; width: 100px; background: #333; color: #eee; border: 1px solid #888",
        "font: 15px DejaVu Serif; background: royalblue; color: white; border: 0; padding: 8px 20px",
    ]
    page = "".join(
        f"<button style='margin: 7.3px; {style}'>{text}</button>" for style in styles for text in captions * 2
    )
    shots = []
    with Browser(f"data:text/html,{quote(page)}", size=(700, 360)) as screen:
        for screen.zoom in (1, 0.8, 1.1):
            shots.append((screen.frame(), [Box.of(box) for box in screen.evaluate(BOXES)]))
    (first, cut_from), *zoomed = shots
    count = len(captions)
    for number in [*range(count), *range(2 * count, 3 * count)]:
        sprite = Sprite.cut(first, cut_from[number].pad(4))
        for frame, boxes in zoomed:
            copies = [boxes[number], boxes[number + count]]
            assert finds_exactly(sprite.find(frame), copies), (captions[number % count], frame.scale)
    frame, boxes = zoomed[0]
    closest = Sprite.cut(first, cut_from[0].pad(4)).near_misses(frame)[0]
    assert closest.score < 0.8
    assert any(box.contains(closest.center) for box in (boxes[1], boxes[1 + count]))


@pytest.mark.parametrize("button", [0, 4])
@pytest.mark.parametrize("cut_at", SCALES)
def test_buttons(shots, button, cut_at):
    frame, boxes = shots[cut_at][1]
    sprite = Sprite.cut(frame, boxes[button].pad(3))
    for _, (frame, boxes) in shots.values():
        assert finds_exactly(sprite.find(frame), [boxes[button]]), frame
