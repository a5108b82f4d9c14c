"""The studio's controls in real JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.support.meadow import BARREL, BOARD, CRATES, DENTED, LAMPS, meadow
from tests.support.studio import Hands
from tests.support.waiting import eventually

CELL = """\
import opnb, threading
from tests.support.meadow import meadow
from tests.support.painted import PaintedSurface

screen = PaintedSurface()
screen.paint(meadow().pixels)
game = opnb.Map()
release = threading.Event()
studio = opnb.Studio(screen, game)
studio"""

CRATE = CRATES[0].pad(4)


@pytest.fixture(scope="module")
def notebook(module_lab):
    return module_lab.open(CELL, "release.wait()", size=(1300, 1300), has_touch=True)


@pytest.fixture
def hands(notebook, lab):
    notebook.page.set_viewport_size({"width": 1300, "height": 1300})
    notebook.page.evaluate("document.activeElement.blur()")
    notebook.run(0)
    return Hands(notebook)


def count(hands, label):
    return expect(hands.card(label).locator(".st-count"))


def test_a_box_is_drawn_to_the_pixel_when_zoomed_and_panned(notebook, hands):
    mouse, keyboard = hands.page.mouse, hands.page.keyboard
    mouse.move(*hands.on_page(*LAMPS[0][:2]))
    keyboard.down("Control")
    for _ in range(7):
        before = hands.canvas.get_attribute("data-view")
        mouse.wheel(0, -120)
        expect(hands.canvas).not_to_have_attribute("data-view", before)
    keyboard.up("Control")
    expect(hands.root.locator(".st-readout")).to_have_text("20, 1900 220 255")
    left, _, zoom = hands.view()
    assert zoom > 16
    hands.drag((20, 188), (24, 188))
    assert hands.view()[0] == pytest.approx(left + 4 * zoom, abs=1.5)
    hands.make("Region", (21, 187, 3, 2), "dot")
    assert notebook.value("game['dot']") == (21, 187, 3, 2)
    hands.button("Show the whole frame").click()
    assert hands.view()[2] < 3


def test_move_resize_rename_delete_and_undo(notebook, hands):
    hands.make("Region", (100, 100, 60, 40), "top")
    with hands.writing("(110, 95, 60, 40)"):
        hands.drag((130, 120), (140, 115))
    with hands.writing("(100, 90, 70, 45)"):
        hands.drag((110, 95), (100, 90))
    hands.field("Name").fill("<img src=x>")
    hands.field("Name").press("Enter")
    expect(hands.card("<img src=x>").locator("b")).to_have_text("<img src=x>")
    hands.page.keyboard.press("Delete")
    expect(hands.root.locator(".st-card")).to_have_count(0)
    for _ in range(3):
        hands.page.keyboard.press("Control+z")
    notebook.until("dict(game) == {'top': (110, 95, 60, 40)}")
    hands.page.keyboard.press("Control+Shift+z")
    notebook.until("dict(game) == {'top': (100, 90, 70, 45)}")

    hands.click(300, 200)
    expect(hands.card("top")).to_have_attribute("aria-pressed", "false")
    hands.click(120, 100)
    expect(hands.field("Name")).to_have_value("top")
    assert len(notebook.sources()) == 2


def test_a_name_typed_before_the_kernel_answers_keeps_every_letter(notebook, hands):
    hands.make("Region", (1, 1, 9, 9), "first")
    notebook.value(
        "globals().update(slow=game.changed.subscribe(lambda _: gate.wait()), gate=threading.Event())"
    )
    hands.button("Sprite").click()
    hands.draw(CRATE)
    # Each of these letters is also the key of a tool.
    hands.page.keyboard.type("crx")
    hands.page.keyboard.press("Backspace")
    hands.page.keyboard.type("ate\n")
    notebook.value("gate.set()")
    count(hands, "crate").to_have_text("4")
    assert notebook.value("list(game)") == ["first", "crate"]


def test_the_keyboard_alone_draws_and_nudges(notebook, hands):
    hands.page.mouse.move(0, 0)
    hands.canvas.focus()
    for key in ("r", "Enter", "Shift+ArrowRight", "Shift+ArrowDown", "ArrowDown", "Enter"):
        hands.page.keyboard.press(key)
    expect(hands.field("Name")).to_be_focused()
    hands.page.keyboard.type("add\n")
    expect(hands.card("add")).to_be_visible()
    x, y, *size = notebook.value("game['add']")
    assert size == [11, 12]
    for key in ("ArrowLeft", "ArrowLeft", "Shift+ArrowUp"):
        hands.page.keyboard.press(key)
    notebook.until(f"game['add'] == {(x - 2, y, 11, 11)}")
    assert notebook.sources() == [CELL, "release.wait()"]


def test_marking_moves_the_plot_and_the_brush_mends_the_mask(notebook, hands):
    hands.make("Sprite", CRATE, "crate")
    count(hands, "crate").to_have_text("4")
    margin = hands.root.locator(".st-safe, .st-tight")
    before = margin.text_content()
    hands.click(*DENTED.center)
    hands.button("Wrong").click()
    count(hands, "crate").to_have_text("3")
    expect(margin).not_to_have_text(before)
    expect(hands.root.locator(".st-plot .st-mark-false")).to_have_count(1)
    threshold = notebook.value("game['crate'].threshold")
    expect(hands.root.locator("output")).to_have_text(f"Threshold {threshold}")
    hands.field("Threshold").fill("0.7")
    count(hands, "crate").to_have_text("4")

    box = hands.mask().bounding_box()
    hands.page.mouse.move(box["x"] + box["width"] * 10.5 / 40, box["y"] + box["height"] * 20.5 / 40)
    hands.page.mouse.down()
    hands.page.mouse.move(box["x"] + box["width"] * 30.5 / 40, box["y"] + box["height"] * 20.5 / 40, steps=9)
    with hands.writing("painted([(10, 20), (30, 20)], radius=2, keep=False)"):
        hands.page.mouse.up()
    assert not notebook.value("game['crate'].mask()[20, 10:31].any()")
    hands.button("Keep").click()
    with hands.writing("painted("):
        hands.mask().click()
    assert notebook.value("game['crate'].mask()[20, 20]")

    # The mask's panel changes in the middle of this click.
    hands.button("Add a look").hover()
    hands.page.mouse.down()
    notebook.value(
        "game.set('crate', game['crate'].painted([(9, 9)], keep=False)), game.set('z', (0, 0, 9, 9))"
    )
    expect(hands.card("z")).to_be_visible()
    hands.button("Add a look").hover()
    hands.page.mouse.up()
    hands.draw(BARREL.pad(4))
    count(hands, "crate").to_have_text("5")


def test_the_eyedropper_shows_its_mask_before_the_click(notebook, hands):
    hands.button("Colour").click()
    lit = hands.brightness(*BOARD.shift(-10, -10).center)
    hands.page.mouse.move(*hands.on_page(*LAMPS[0].center))
    eventually(lambda: hands.brightness(*BOARD.shift(-10, -10).center) < lit / 2)
    assert hands.brightness(*LAMPS[1].center) >= 220 + 255
    assert notebook.value("len(game)") == 0
    hands.make("Colour", LAMPS[0].center, "lamp")
    count(hands, "lamp").to_have_text("2")
    with hands.writing(", 170, "):
        hands.field("Green from").fill("170")
    hands.field("Blue from").fill("200")
    count(hands, "lamp").to_have_text("3")


def test_a_busy_cell_does_not_stall_live_counts_scrubbing_or_gestures(notebook, hands):
    notebook.start(1)
    notebook.wait_for_kernel("busy")
    notebook.value("game.set('crate', opnb.Sprite.cut(meadow(), (26, 26, 40, 40)))")
    count(hands, "crate").to_have_text("4")
    notebook.value("screen.paint(meadow().pixels * (meadow().pixels[..., :1] < 140))")
    count(hands, "crate").to_have_text("0")
    hands.field("Recent frames").press("Home")
    count(hands, "crate").to_have_text("4")
    hands.make("Sprite", BARREL.pad(4), "barrel")
    assert notebook.value("game.frames['frame'].same_pixels(meadow())")
    hands.button("Go live").click()
    count(hands, "barrel").to_have_text("0")
    notebook.value("release.set()")
    notebook.finish(1)


def test_a_file_is_opened_and_a_refusal_is_shown(notebook, hands, tmp_path):
    with hands.page.expect_file_chooser() as chooser:
        hands.field("Frames").click()
        hands.page.keyboard.press("End")
        hands.page.keyboard.press("Enter")
    chooser.value.set_files(meadow().crop((0, 0, 260, 200)).save(tmp_path / "corner.png"))
    expect(hands.canvas).to_have_css("aspect-ratio", "260 / 200")
    hands.button("Grid").click()
    hands.click(150, 100)
    expect(hands.root.locator(".st-notice")).to_contain_text("grid")
    hands.make("Sprite", CRATE, "crate")
    line = 'game["crate"] = opnb.Sprite.cut(game.frames["corner"], (26, 26, 40, 40))'
    expect(hands.root.locator(".st-script pre")).to_have_text(line)


def test_on_a_narrow_touch_screen_nothing_overflows_and_fingers_draw_and_pinch(notebook, hands):
    hands.page.set_viewport_size({"width": 520, "height": 1500})
    eventually(lambda: hands.view()[2] < 1)
    touch = hands.page.context.new_cdp_session(hands.page)

    def swipe(*paths):
        for kind, at in (("touchStart", 0), ("touchMove", 1), ("touchEnd", None)):
            points = [] if at is None else [dict(zip("xy", path[at], strict=True)) for path in paths]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    hands.button("Sprite").tap()
    swipe([hands.on_page(*CRATE[:2]), hands.on_page(CRATE.right, CRATE.bottom)])
    count(hands, "sprite_1").to_have_text("4")
    zoom = hands.view()[2]
    swipe(*([hands.on_page(240 + side * gap, 200) for gap in (40, 120)] for side in (-1, 1)))
    eventually(lambda: hands.view()[2] == pytest.approx(3 * zoom, rel=0.1))
    assert notebook.value("len(game)") == 1

    outside = hands.root.evaluate(
        """root => [...root.querySelectorAll("button, input, select")]
            .filter(el => el.getBoundingClientRect().right > root.getBoundingClientRect().right)
            .map(el => el.ariaLabel)"""
    )
    assert outside == []
