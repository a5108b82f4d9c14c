"""The openrsc map and its macro, on frames recorded from the client. Its own state gives the verdict."""

import json
from difflib import SequenceMatcher

import pytest

import opnb
from notebooks.bots.openrsc import chop
from tests.support.painted import PaintedSurface

# Model-labelled: the trunks near the player.
TRUNKS = {
    "frames/trees-rot032": [(160, 242, 94, 64), (284, 254, 56, 74), (376, 180, 40, 66)],
    "frames/trees-rot096": [(296, 66, 40, 52), (400, 150, 40, 58), (260, 36, 24, 38)],
    "frames/trees-rot176": [(94, 138, 40, 62), (158, 70, 30, 58), (214, 46, 28, 46)],
    "text/hover-08": [(154, 62, 28, 56), (100, 196, 40, 70)],
}


@pytest.fixture(scope="module")
def game():
    return opnb.Map.load("openrsc")


@pytest.fixture(scope="module")
def shot(samples):
    return lambda name: opnb.Frame.open(samples / "rsc" / f"{name.removesuffix('.png')}.png")


def truth(samples, folder):
    return json.loads((samples / "rsc" / folder / "truth.json").read_text())


def is_on_a_trunk(point, name):
    return any(opnb.Box(*box).contains(point) for box in TRUNKS[name])


def test_the_tabs_are_where_the_client_draws_them(game):
    for k, name in enumerate(["inventory", "map", "stats", "magic", "friends", "options"]):
        assert opnb.Box(477 - 33 * k, 3, 32, 32).contains(game["tabs"].cell(f"{name}_tab").center)


def test_the_inventory_is_the_grid_on_the_screen(game, shot, samples):
    frame, slots = shot("frames/inventory"), truth(samples, "frames")["inventory.png"]["slots"]
    bag = game.grid("inventory", frame)
    logs = [index for index, slot in enumerate(slots) if slot["name"] == "Logs"]
    for slot in logs:
        table = bag.read(frame, opnb.Sprite.cut(frame, bag.cell(*divmod(slot, 5))))
        assert [index for index, held in enumerate(table.to_numpy().flat) if held] == logs, slot


@pytest.mark.parametrize("kind", ["hover", "chat"])
def test_the_text_areas_read_what_the_client_drew(game, shot, samples, full, kind):
    drawn = {}
    for line in truth(samples, "text"):
        if line["kind"] == kind:
            drawn.setdefault(line["file"], []).append(line["text"])
    right = total = 0
    for file, lines in list(drawn.items())[:: 1 if full else 4]:
        said, read = "\n".join(lines), game.text(kind).read(shot(f"text/{file}"))
        right += SequenceMatcher(None, said, read, autojunk=False).ratio() * len(said)
        total += len(said)
    print(f"{kind}: {right / total:.1%}")
    assert right / total >= 0.97


def test_the_dialogue_options_are_read_in_order(game, shot, samples):
    options = truth(samples, "frames")["dialogue-options.png"]["options"]
    lines = game.text("dialogue").lines(shot("frames/dialogue-options"))
    assert len(lines) == len(options)
    assert all(opnb.Text(option).matches(line.text) for option, line in zip(options, lines, strict=True))


@pytest.mark.parametrize("name", TRUNKS)
def test_each_trunk_near_the_player_is_a_candidate(game, shot, name):
    found = game.find("tree", shot(name))
    assert all(any(opnb.Box(*box).contains(match.center) for match in found) for box in TRUNKS[name])


@pytest.mark.parametrize("outcome", ["text/chat-01", "text/chat-09"])
def test_the_macro_hovers_checks_clicks_and_waits_for_the_line(game, shot, outcome):
    screen = opnb.Replay([shot(name) for name in ["text/hover-08", "text/chat-06", outcome]])
    opnb.Controller(screen, game).run(chop(swings=1))
    (action,) = screen.actions
    assert action.action == "click"
    assert is_on_a_trunk(action.point, "text/hover-08")
    assert screen.position == 2


def test_a_click_that_brings_no_swing_is_made_again(game, shot):
    tree, chopped = shot("text/hover-08").pixels, shot("text/chat-09").pixels

    def ignore_the_first_click(_):
        if screen.presses == 2:
            screen.paint(chopped)

    with PaintedSurface(on_input=ignore_the_first_click) as screen:
        screen.paint(tree)
        run = opnb.Controller(screen, game).run(chop(swings=1, walk=0.2))
    assert [(row.action, bool(row.error)) for row in run.trace] == [
        ("click", True),
        ("click", False),
        ("wait", False),
    ]


def test_the_macro_does_not_click_a_rock_that_has_the_colour_of_a_trunk(game, shot):
    screen = opnb.Replay([shot("text/hover-11")])
    assert game.find("tree", screen.frame())
    run = opnb.Controller(screen, game).run(chop(swings=1, patience=0.2), check=False)
    assert "Rock" in run.failure.saw
    assert screen.pointer is not None
    assert not screen.actions
