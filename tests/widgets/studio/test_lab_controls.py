"""The studio's controls in real JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.support.meadow import BARREL, BOARD, CRATES, DENTED, LAMPS, meadow
from tests.support.studio import StudioPage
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
def studio_page(notebook, lab):
    notebook.page.set_viewport_size({"width": 1300, "height": 1300})
    notebook.page.evaluate("document.activeElement.blur()")
    notebook.run(0)
    return StudioPage(notebook)


def count(studio_page, label):
    return expect(studio_page.card(label).locator(".st-count"))


def test_a_box_is_drawn_to_the_pixel_when_zoomed_and_panned(notebook, studio_page):
    mouse, keyboard = studio_page.page.mouse, studio_page.page.keyboard
    mouse.move(*studio_page.on_page(*LAMPS[0][:2]))
    keyboard.down("Control")
    for _ in range(7):
        before = studio_page.canvas.get_attribute("data-view")
        mouse.wheel(0, -120)
        expect(studio_page.canvas).not_to_have_attribute("data-view", before)
    keyboard.up("Control")
    expect(studio_page.root.locator(".st-readout")).to_have_text("20, 1900 220 255")
    left, _, zoom = studio_page.view()
    assert zoom > 16
    studio_page.drag((20, 188), (24, 188))
    assert studio_page.view()[0] == pytest.approx(left + 4 * zoom, abs=1.5)
    studio_page.make("Region", (21, 187, 3, 2), "dot")
    assert notebook.value("game['dot']") == (21, 187, 3, 2)
    studio_page.button("Show the whole frame").click()
    assert studio_page.view()[2] < 3


def test_move_resize_rename_delete_and_undo(notebook, studio_page):
    studio_page.make("Region", (100, 100, 60, 40), "top")
    with studio_page.writing("(110, 95, 60, 40)"):
        studio_page.drag((130, 120), (140, 115))
    with studio_page.writing("(100, 90, 70, 45)"):
        studio_page.drag((110, 95), (100, 90))
    studio_page.field("Name").fill("<img src=x>")
    studio_page.field("Name").press("Enter")
    expect(studio_page.card("<img src=x>").locator("b")).to_have_text("<img src=x>")
    studio_page.page.keyboard.press("Delete")
    expect(studio_page.root.locator(".st-card")).to_have_count(0)
    for _ in range(3):
        studio_page.page.keyboard.press("Control+z")
    notebook.until("dict(game) == {'top': (110, 95, 60, 40)}")
    studio_page.page.keyboard.press("Control+Shift+z")
    notebook.until("dict(game) == {'top': (100, 90, 70, 45)}")

    studio_page.click(300, 200)
    expect(studio_page.card("top")).to_have_attribute("aria-pressed", "false")
    studio_page.click(120, 100)
    expect(studio_page.field("Name")).to_have_value("top")
    assert len(notebook.sources()) == 2


def test_a_name_typed_before_the_kernel_answers_keeps_every_letter(notebook, studio_page):
    studio_page.make("Region", (1, 1, 9, 9), "first")
    notebook.value(
        "globals().update(slow=game.changed.subscribe(lambda _: gate.wait()), gate=threading.Event())"
    )
    studio_page.button("Sprite").click()
    studio_page.draw(CRATE)
    # Each of these letters is also the key of a tool.
    studio_page.page.keyboard.type("crx")
    studio_page.page.keyboard.press("Backspace")
    studio_page.page.keyboard.type("ate\n")
    notebook.value("gate.set()")
    count(studio_page, "crate").to_have_text("4")
    assert notebook.value("list(game)") == ["first", "crate"]


def test_the_keyboard_alone_draws_and_nudges(notebook, studio_page):
    studio_page.page.mouse.move(0, 0)
    studio_page.canvas.focus()
    for key in ("r", "Enter", "Shift+ArrowRight", "Shift+ArrowDown", "ArrowDown", "Enter"):
        studio_page.page.keyboard.press(key)
    expect(studio_page.field("Name")).to_be_focused()
    studio_page.page.keyboard.type("add\n")
    expect(studio_page.card("add")).to_be_visible()
    x, y, *size = notebook.value("game['add']")
    assert size == [11, 12]
    for key in ("ArrowLeft", "ArrowLeft", "Shift+ArrowUp"):
        studio_page.page.keyboard.press(key)
    notebook.until(f"game['add'] == {(x - 2, y, 11, 11)}")
    assert notebook.sources() == [CELL, "release.wait()"]


def test_marking_moves_the_plot_and_the_brush_mends_the_mask(notebook, studio_page):
    studio_page.make("Sprite", CRATE, "crate")
    count(studio_page, "crate").to_have_text("4")
    margin = studio_page.root.locator(".st-safe, .st-tight")
    before = margin.text_content()
    studio_page.click(*DENTED.center)
    studio_page.button("Wrong").click()
    count(studio_page, "crate").to_have_text("3")
    expect(margin).not_to_have_text(before)
    expect(studio_page.root.locator(".st-plot .st-mark-false")).to_have_count(1)
    threshold = notebook.value("game['crate'].threshold")
    expect(studio_page.root.locator("output")).to_have_text(f"Threshold {threshold}")
    studio_page.field("Threshold").fill("0.7")
    count(studio_page, "crate").to_have_text("4")

    box = studio_page.mask().bounding_box()
    studio_page.page.mouse.move(box["x"] + box["width"] * 10.5 / 40, box["y"] + box["height"] * 20.5 / 40)
    studio_page.page.mouse.down()
    studio_page.page.mouse.move(
        box["x"] + box["width"] * 30.5 / 40, box["y"] + box["height"] * 20.5 / 40, steps=9
    )
    with studio_page.writing("painted([(10, 20), (30, 20)], radius=2, keep=False)"):
        studio_page.page.mouse.up()
    assert not notebook.value("game['crate'].mask()[20, 10:31].any()")
    studio_page.button("Keep").click()
    with studio_page.writing("painted("):
        studio_page.mask().click()
    assert notebook.value("game['crate'].mask()[20, 20]")

    # The mask's panel changes in the middle of this click.
    studio_page.button("Add a look").hover()
    studio_page.page.mouse.down()
    notebook.value(
        "game.set('crate', game['crate'].painted([(9, 9)], keep=False)), game.set('z', (0, 0, 9, 9))"
    )
    expect(studio_page.card("z")).to_be_visible()
    studio_page.button("Add a look").hover()
    studio_page.page.mouse.up()
    studio_page.draw(BARREL.pad(4))
    count(studio_page, "crate").to_have_text("5")


def test_the_eyedropper_shows_its_mask_before_the_click(notebook, studio_page):
    studio_page.button("Colour").click()
    lit = studio_page.brightness(*BOARD.shift(-10, -10).center)
    studio_page.page.mouse.move(*studio_page.on_page(*LAMPS[0].center))
    eventually(lambda: studio_page.brightness(*BOARD.shift(-10, -10).center) < lit / 2)
    assert studio_page.brightness(*LAMPS[1].center) >= 220 + 255
    assert notebook.value("len(game)") == 0
    studio_page.make("Colour", LAMPS[0].center, "lamp")
    count(studio_page, "lamp").to_have_text("2")
    with studio_page.writing(", 170, "):
        studio_page.field("Green from").fill("170")
    studio_page.field("Blue from").fill("200")
    count(studio_page, "lamp").to_have_text("3")


def test_a_busy_cell_does_not_stall_live_counts_scrubbing_or_gestures(notebook, studio_page):
    notebook.start(1)
    notebook.wait_for_kernel("busy")
    notebook.value("game.set('crate', opnb.Sprite.cut(meadow(), (26, 26, 40, 40)))")
    count(studio_page, "crate").to_have_text("4")
    notebook.value("screen.paint(meadow().pixels * (meadow().pixels[..., :1] < 140))")
    count(studio_page, "crate").to_have_text("0")
    studio_page.field("Recent frames").press("Home")
    count(studio_page, "crate").to_have_text("4")
    studio_page.make("Sprite", BARREL.pad(4), "barrel")
    assert notebook.value("game.frames['frame'].same_pixels(meadow())")
    studio_page.button("Go live").click()
    count(studio_page, "barrel").to_have_text("0")
    notebook.value("release.set()")
    notebook.finish(1)


def test_a_file_is_opened_and_a_refusal_is_shown(notebook, studio_page, tmp_path):
    with studio_page.page.expect_file_chooser() as chooser:
        studio_page.field("Frames").click()
        studio_page.page.keyboard.press("End")
        studio_page.page.keyboard.press("Enter")
    chooser.value.set_files(meadow().crop((0, 0, 260, 200)).save(tmp_path / "corner.png"))
    expect(studio_page.canvas).to_have_css("aspect-ratio", "260 / 200")
    studio_page.button("Grid").click()
    studio_page.click(150, 100)
    expect(studio_page.root.locator(".st-notice")).to_contain_text("grid")
    studio_page.make("Sprite", CRATE, "crate")
    line = 'game["crate"] = opnb.Sprite.cut(game.frames["corner"], (26, 26, 40, 40))'
    expect(studio_page.root.locator(".st-script pre")).to_have_text(line)


def test_on_a_narrow_touch_screen_nothing_overflows_and_fingers_draw_and_pinch(notebook, studio_page):
    studio_page.page.set_viewport_size({"width": 520, "height": 1500})
    eventually(lambda: studio_page.view()[2] < 1)
    touch = studio_page.page.context.new_cdp_session(studio_page.page)

    def swipe(*paths):
        for kind, at in (("touchStart", 0), ("touchMove", 1), ("touchEnd", None)):
            points = [] if at is None else [dict(zip("xy", path[at], strict=True)) for path in paths]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    studio_page.button("Sprite").tap()
    swipe([studio_page.on_page(*CRATE[:2]), studio_page.on_page(CRATE.right, CRATE.bottom)])
    count(studio_page, "sprite_1").to_have_text("4")
    zoom = studio_page.view()[2]
    swipe(*([studio_page.on_page(240 + side * gap, 200) for gap in (40, 120)] for side in (-1, 1)))
    eventually(lambda: studio_page.view()[2] == pytest.approx(3 * zoom, rel=0.1))
    assert notebook.value("len(game)") == 1

    outside = studio_page.root.evaluate(
        """root => [...root.querySelectorAll("button, input, select")]
            .filter(el => el.getBoundingClientRect().right > root.getBoundingClientRect().right)
            .map(el => el.ariaLabel)"""
    )
    assert outside == []
