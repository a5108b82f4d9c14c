"""Each control in real JupyterLab, judged by what the page received. A cell is busy throughout."""

import re
from contextlib import closing, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.cockpit import CockpitView
from tests.support.site import Site
from tests.support.waiting import eventually

PAGE = Path(__file__).with_name("page.html").as_uri()

OPEN = f"""\
import time, opnb
from opnb.macro import *
screen = opnb.Browser({PAGE!r}, size=(480, 300))
bot = opnb.Controller(screen)
cockpit = opnb.Cockpit(bot)
cockpit"""

START = (
    "bot.start(opnb.Macro(repeat(press('x'), move((300, 200)), times=10**6), name='taps'), max_idle=None).id"
)


@pytest.fixture(scope="module")
def busy_notebook(module_lab):
    notebook = module_lab.open(OPEN, "time.sleep(900)", "# far below" + "\n" * 120, has_touch=True)
    notebook.run(0)
    notebook.start(1)
    notebook.wait_for_kernel("busy")
    return notebook


@pytest.fixture
def notebook(lab, busy_notebook):
    # The last test's run has the input until it has ended, and the view must have heard of that end.
    busy_notebook.value("bot.stop()")
    busy_notebook.until("not bot.active_run")
    CockpitView(busy_notebook).wait_for("Stopped")
    busy_notebook.value(f"(bot.resume(), screen.goto({PAGE!r}))")
    return busy_notebook


@pytest.fixture
def view(notebook):
    view = CockpitView(notebook)
    view.show()
    view.wait_for("Live")
    return view


def page_value(notebook, js):
    return notebook.value(f"screen.evaluate({js!r})")


def seen(notebook, kind, *fields, count=1):
    """The given fields of each event of a kind, once there are `count` of them."""

    def events():
        found = [event for event in page_value(notebook, "seen") if event["type"] == kind]
        return len(found) >= count and [tuple(event[field] for field in fields) for event in found]

    return eventually(events)


def test_mouse_wheel_and_touch_land_on_the_exact_pixel(notebook, view):
    view.click(479, 299)
    view.click(201, 77, button="right")
    view.drag((300, 50), (400, 250))
    assert seen(notebook, "mousedown", "x", "y", "button", count=3) == [
        (479, 299, 0),
        (201, 77, 2),
        (300, 50, 0),
    ]
    assert seen(notebook, "mouseup", "x", "y", count=3)[-1] == (400, 250)
    assert (400, 250, 1) in seen(notebook, "mousemove", "x", "y", "buttons")

    notebook.page.mouse.dblclick(*view.at(250, 150))
    assert seen(notebook, "dblclick", "x", "y") == [(250, 150)]
    notebook.page.mouse.wheel(0, 120)
    assert seen(notebook, "wheel", "x", "y", "deltaY") == [(250, 150, 120)]
    notebook.page.touchscreen.tap(*view.at(333, 111))
    assert seen(notebook, "touchend", "x", "y") == [(333, 111)]


def test_keys_and_pastes_go_to_the_page_and_never_to_the_notebook(notebook, view):
    keyboard, cells = notebook.page.keyboard, notebook.sources()
    view.click(50, 20)
    expect(view.root.locator(".opnb-footer")).to_contain_text("Shift+Esc")
    # In the notebook these would add cells, delete this one and run it.
    keyboard.press("Escape")
    keyboard.type("abdd")
    keyboard.press("Shift+Enter")
    keyboard.insert_text("é漢")
    notebook.page.evaluate("navigator.clipboard.writeText('🌲')")
    keyboard.press("Control+v")
    eventually(lambda: page_value(notebook, "field.value") == "abddé漢🌲")
    assert notebook.sources() == cells

    keyboard.down("w")
    notebook.until("screen.held == ['KeyW']")
    keyboard.press("Shift+Escape")
    expect(view.button("STOP")).to_be_focused()
    notebook.until("not screen.held")
    keyboard.up("w")

    # Shift goes down while the picture does not have the keyboard.
    keyboard.down("Shift")
    view.click(300, 20)
    keyboard.up("Shift")
    assert seen(notebook, "mouseup", "shiftKey", count=2) == [(False,), (True,)]
    notebook.until("not screen.held")


def test_tabs_address_history_and_zoom(notebook, view):
    tabs, address = view.root.locator(".opnb-tab"), view.root.get_by_label("Address")
    expect(tabs).to_have_text(["<b>Listener</b>"])
    expect(tabs.locator("img")).to_be_visible()
    view.button("New tab").click()
    expect(tabs).to_have_count(2)
    for title in ("One", "Two"):
        address.fill(f"data:text/html,<title>{title}</title><body bgcolor=blue>")
        address.press("Enter")
        expect(tabs.nth(1)).to_have_text(title)
    eventually(lambda: view.color_at(300, 200)[0] < 9)
    view.button("Back").click()
    expect(address).to_have_value(re.compile("One"))
    view.button("Forward").click()
    expect(tabs.nth(1)).to_have_text("Two")

    tabs.nth(1).drag_to(tabs.nth(0))
    expect(tabs).to_have_text(["Two", "<b>Listener</b>"])
    tabs.nth(0).get_by_role("button", name="Close tab").click()
    expect(address).to_have_value(PAGE)
    eventually(lambda: view.color_at(300, 200)[0] > 246)

    view.button("Zoom in").click()
    expect(view.button("Reset zoom")).to_have_text("110%")
    assert notebook.value("screen.zoom") == 1.1
    view.button("Reset zoom").click()
    notebook.until("screen.zoom == 1")


def test_typing_replaces_an_address_that_changed_under_the_caret(notebook, view):
    address = view.root.get_by_label("Address")
    address.focus()
    notebook.value(f"screen.goto({PAGE + '?moved'!r})")
    expect(address).to_have_value(f"{PAGE}?moved")
    notebook.page.keyboard.type("x")
    expect(address).to_have_value("x")
    address.blur()


def test_a_dialog_a_list_and_a_file_chooser_are_answered(notebook, view, tmp_path):
    dialog = view.root.get_by_role("dialog")
    view.click(50, 70)
    expect(dialog).to_contain_text("<i>Name?</i>")
    dialog.get_by_label("Answer").fill("Zoë")
    notebook.page.keyboard.press("Enter")
    expect(dialog).to_be_hidden()
    assert page_value(notebook, "answer") == "Zoë"

    view.click(50, 120)
    expect(dialog.get_by_label("Options")).to_be_focused()
    # In the notebook these would make the cell raw, and then Markdown.
    notebook.page.keyboard.type("rm")
    dialog.get_by_role("group", name="Rare").get_by_role("option", name="Yew").click()
    expect(dialog).to_be_hidden()
    eventually(lambda: page_value(notebook, "list.value") == "Yew")
    expect(notebook.cell(0)).to_have_class(re.compile("jp-CodeCell"))

    chosen = tmp_path / "résumé.txt"
    chosen.write_text("a" * 1_500_000 + "end")
    view.click(40, 160)
    dialog.locator("input").set_input_files(chosen)
    view.button("OK").click()
    read = "file.files[0]?.text().then(text => [file.files[0].name, text.length, text.slice(-3)])"
    assert eventually(lambda: page_value(notebook, read)) == ["résumé.txt", 1_500_003, "end"]


def test_a_calendar_suggestions_and_a_sign_in_are_answered(notebook, view):
    dialog, keyboard = view.root.get_by_role("dialog"), notebook.page.keyboard
    view.click(50, 220)
    dialog.get_by_label("Answer").fill("2031-02-03")
    dialog.get_by_label("Answer").press("Enter")
    eventually(lambda: page_value(notebook, "day.value") == "2031-02-03")
    expect(dialog).to_be_hidden()

    view.click(50, 270)
    expect(view.button("Axe")).to_be_visible()
    view.click(50, 270)
    keyboard.type("s")
    expect(view.button("Axe")).to_be_hidden()
    view.button("Saw").click()
    eventually(lambda: page_value(notebook, "tool.value") == "Saw")

    with closing(Site()) as site:
        url = site.protect(site.page("<title>Inside</title>"), "ada:b1rch")
        notebook.value(f"screen.goto({url!r})")
        for question, reply in ("User name", "ada"), ("Password", "b1rch"):
            expect(dialog).to_contain_text(question)
            dialog.get_by_label("Answer").fill(reply)
            dialog.get_by_label("Answer").press("Enter")
        notebook.until("screen.title == 'Inside'")


def test_a_paste_is_of_whichever_clipboard_was_last_copied_to(notebook, view):
    keyboard = notebook.page.keyboard
    notebook.page.evaluate("navigator.clipboard.writeText('mine')")
    view.click(50, 20)
    # With nothing selected, as in a terminal, Ctrl+C copies nothing.
    for chord in "Control+c", "Control+v", "x", "Control+a", "Control+c", "End", "Control+v":
        keyboard.press(chord)
    eventually(lambda: page_value(notebook, "field.value") == "minexminex")
    keyboard.press("Shift+Escape")
    view.click(150, 20)
    keyboard.press("Control+v")
    eventually(lambda: page_value(notebook, "field.value") == "minexminexmine")


def test_a_zoomed_picture_still_steers_to_the_pixel(notebook, view):
    view.click(300, 250)
    for name, width in ("1:1", 480), ("2×", 960):
        view.button(name).click()
        assert view.picture.bounding_box()["width"] == width
    box = view.picture.bounding_box()
    notebook.page.mouse.click(box["x"] + 2 * 311 + 1, box["y"] + 2 * 244 + 1)
    view.button("Fit").click()
    assert seen(notebook, "mousedown", "x", "y", count=2) == [(300, 250), (311, 244)]


def test_pause_step_and_take_over(notebook, view):
    notebook.value(START)
    view.wait_for("Running")
    expect(view.button("AUTO")).to_have_attribute("aria-pressed", "true")
    expect(view.root.locator(".opnb-cursor svg")).to_be_visible()
    view.click(222, 22)
    expect(view.root.locator(".opnb-toast")).to_contain_text("Switch to MAN")

    view.button("MAN").click()
    view.wait_for("Paused")
    view.click(333, 33)
    assert seen(notebook, "mouseup", "x", "y") == [(333, 33)]
    notebook.until("bot.active_run.status == 'paused'")
    steps = notebook.value("len(bot.active_run.trace)")
    view.button("Step").click()
    notebook.until(f"len(bot.active_run.trace) > {steps} and bot.active_run.status == 'paused'")
    assert notebook.value("len(bot.active_run.trace)") == steps + 1
    view.wait_for("Paused")

    view.button("AUTO").click()
    view.wait_for("Running")
    view.button("Pause").click()
    view.wait_for("Paused")
    view.button("Continue").click()
    view.wait_for("Running")


def test_scrolled_away_the_feed_rests_until_a_run_floats_it_with_stop(notebook, view):
    notebook.cell(2).evaluate("cell => cell.scrollIntoView({block: 'end'})")
    expect(view.picture).not_to_be_in_viewport()
    notebook.until("'views=0' in repr(cockpit.feed)")
    notebook.value(START)
    peek = notebook.page.get_by_role("button", name="Go to the cockpit")
    expect(peek).to_be_in_viewport()
    notebook.until("'views=1' in repr(cockpit.feed)")
    stop = view.button("STOP")
    expect(stop).to_be_in_viewport()
    box = stop.bounding_box()
    notebook.page.mouse.click(box["x"] + 20, box["y"] + 10)
    notebook.until("bot.stopped and not bot.active_run")

    # A person can still steer.
    view.show()
    expect(view.picture.get_by_role("img", name="Live feed")).to_be_visible()
    view.wait_for("Stopped")
    expect(view.button("MAN")).to_have_attribute("aria-pressed", "true")
    view.click(333, 33)
    assert seen(notebook, "mouseup", "x", "y") == [(333, 33)]
    view.button("Resume").click()
    view.wait_for("Live")


def test_a_sprite_is_captured_by_keyboard_alone(notebook, view):
    keyboard = notebook.page.keyboard
    page_value(notebook, "document.body.style.background = 'repeating-conic-gradient(red 0 9%, blue 0 20%)'")
    view.button("Capture").press("Enter")
    expect(view.root.get_by_role("application")).to_be_focused()
    for key in ("ArrowLeft", "ArrowUp", "Shift+ArrowRight"):
        keyboard.press(key)
    expect(view.root.locator(".opnb-loupe")).to_be_visible()
    keyboard.press("Enter")
    keyboard.type("hub")
    keyboard.press("Enter")
    expect(view.python).to_contain_text("(239, 149, 33, 32)")
    view.button("Clear Python").click()
    expect(view.python).to_be_hidden()


def test_theme_font_panes_fullscreen_and_a_narrow_window(notebook, view):
    page, side = notebook.page, view.root.locator(".opnb-side")
    view.button("Appearance").click()
    view.button("Dark").click()
    expect(view.root).to_have_css("background-color", "rgb(33, 33, 33)")
    view.button("Larger text").click()
    expect(view.root).to_have_css("font-size", "14px")

    before = side.bounding_box()
    page.mouse.move(before["x"] + 2, before["y"] + 200)
    page.mouse.down()
    page.mouse.move(before["x"] - 98, before["y"] + 200)
    page.mouse.up()
    assert side.bounding_box()["width"] == pytest.approx(before["width"] + 100, abs=1)

    view.button("Fullscreen").click()
    page.wait_for_function("document.fullscreenElement?.matches('.opnb-cockpit')")
    view.button("Fullscreen").click()
    page.wait_for_function("!document.fullscreenElement")

    page.set_viewport_size({"width": 420, "height": 900})
    eventually(lambda: side.bounding_box()["y"] > view.picture.bounding_box()["y"])

    def shows_all_of_stop():
        # JupyterLab lays its panels out some time after the window has shrunk, and may scroll as it does.
        view.show()
        with suppress(AssertionError):
            expect(view.button("STOP")).to_be_in_viewport(ratio=1, timeout=2000)
            return True

    eventually(shows_all_of_stop)
    assert view.root.evaluate("root => root.scrollWidth <= root.clientWidth")
    page.set_viewport_size({"width": 1400, "height": 1000})
