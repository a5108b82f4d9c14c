import itertools

import pytest

from opnb import BadArgument, Point, Secret
from opnb.surfaces.inputs import Key, Touch, Typed
from tests.support.site import box
from tests.support.waiting import eventually

FIELD = f"<textarea id=field {box(0, 0, 300, 200)}></textarea><script>field.focus()</script>"
LOG = """<script>log = []; for (const type of %s) addEventListener(type, e => log.push(%s))</script>"""


def test_any_text_arrives_exactly(browser, show):
    show(FIELD)
    text = 'Az09 ~!{"é ß́ 日本語 🙂👩‍👩‍👧 \u00a0مرحبا\nend'
    browser.type(text)
    browser.steer(Typed("a whole\npaste"))
    assert browser.evaluate("field.value") == text + "a whole\npaste"
    with pytest.raises(BadArgument, match="surrogate"):
        browser.type("\ud83d")


def test_keys_carry_what_games_read(browser, show):
    show(LOG % (["keydown"], "[e.key, e.code, e.keyCode, e.shiftKey, e.repeat]"))
    browser.type("wW")
    browser.press("shift+1")
    browser.press("left")
    for _ in range(2):
        browser.steer(Key("z", True, "KeyW"))
    assert browser.evaluate("log") == [
        ["w", "KeyW", 87, False, False],
        ["W", "KeyW", 87, True, False],
        ["Shift", "ShiftLeft", 16, True, False],
        ["!", "Digit1", 49, True, False],
        ["ArrowLeft", "ArrowLeft", 37, False, False],
        ["z", "KeyW", 90, False, False],
        ["z", "KeyW", 90, False, True],
    ]


@pytest.mark.parametrize("modifier", ["ctrl", "cmd"])
def test_editing_shortcuts_work(browser, show, modifier):
    show(FIELD)
    browser.type("ab")
    for letter in "axvv":
        browser.press(f"{modifier}+{letter}")
    assert browser.evaluate("field.value") == "abab"


def test_a_person_can_type_with_altgr(browser, show):
    show(FIELD)
    for key, code in ("Control", "ControlLeft"), ("Alt", "AltRight"), ("@", "KeyQ"), ("ł", "KeyL"):
        browser.steer(Key(key, True, code))
    assert browser.evaluate("field.value") == "@ł"


def test_shortcuts_reach_the_page_and_never_the_browser(browser, show):
    show(LOG % (["keydown"], "e.key"))
    for chord in "ctrl+t", "ctrl+l", "f12", "ctrl+w", "f5", "alt+left":
        browser.press(chord)
    assert [key for key in browser.evaluate("log") if key not in ("Control", "Alt")] == [
        *("t", "l", "F12", "w", "F5", "ArrowLeft")
    ]
    assert len(browser.tabs) == 1


def test_a_game_that_polls_each_frame_sees_every_press(browser, show):
    show("""<script>down = new Set(); was = new Set(); seen = 0;
    onmousedown = onkeydown = e => { down.add(e.key) }; onmouseup = onkeyup = e => { down.delete(e.key) };
    (function poll() {
      seen += [...down].filter(name => !was.has(name)).length;
      was = new Set(down);
      requestAnimationFrame(poll);
    })()</script>""")
    for _ in range(5):
        browser.click(9, 9)
        browser._click((9, 9), "left", 1, None, seen=lambda frame: False)
        browser.press("space")
        browser.press("space")
    assert browser.evaluate("seen") == 20


def test_drag_and_drop_and_sliders_work(browser, show):
    show(f"""<div draggable=true {box(0, 0)} ondragstart="event.dataTransfer.setData('text', 'log')">x</div>
    <div {box(200, 0)} ondragover="return false" ondrop="got = event.dataTransfer.getData('text')"></div>
    <input id=slider type=range value=0 {box(0, 100)}>""")
    browser.drag((50, 15), (250, 15), duration=0.1)
    browser.drag((10, 117), (200, 117), duration=0.1)
    assert browser.evaluate("[got, slider.value]") == ["log", "100"]


def test_the_wheel_scrolls_by_frame_pixels_at_any_zoom(browser, show):
    show(f"<div {box(0, 0, 3000, 3000)}>")
    browser.zoom = 2
    browser.scroll(100, 100, dx=40, dy=240)
    browser.frame()
    assert browser.evaluate("[scrollX, scrollY]") == [20, 120]


def test_two_fingers_are_told_apart(browser, show):
    detail = "[e.type, e.changedTouches[0].clientX | 0, e.touches.length]"
    show("<html style='touch-action: none'>" + LOG % (["touchstart", "touchend"], detail))
    for x, phase, finger in (10, "start", 0), (90, "start", 1), (10, "end", 0), (90, "end", 1):
        browser.steer(Touch(Point(x, 10), phase, finger))
    assert browser.evaluate("log") == [
        *(["touchstart", 10, 1], ["touchstart", 90, 2], ["touchend", 10, 1], ["touchend", 90, 0])
    ]


def test_a_password_field_is_recognised_in_another_sites_frame(browser, show, site):
    inner = site.page(f"<input type=password {box(0, 0)}>").replace("127.0.0.1", "localhost")
    show(f"<input {box(0, 0)}><iframe src={inner} {box(0, 100, 200, 100)}></iframe>")
    browser.frame()
    browser.click(50, 115)
    assert browser.password_focused() is True
    browser.click(50, 15)
    assert browser.password_focused() is False


def test_a_typed_secret_is_masked_wherever_the_page_repeats_it(browser, show, notices, monkeypatch):
    monkeypatch.setenv("BROWSER_TEST_WORD", "sw0rdf1sh")
    show(FIELD)
    browser.type(Secret("browser_test_word"))
    browser.evaluate("history.replaceState(0, '', '?' + field.value); document.title = field.value")
    with pytest.raises(Exception, match="<browser_test_word>") as failure:
        browser.evaluate("() => { throw new Error(field.value) }")
    with pytest.raises(Exception, match="<browser_test_word>"):
        browser.evaluate("alert(field.value)")
    assert "sw0rdf1sh" not in repr([browser.url, browser.tabs, browser.prompt, notices, failure.value])


def test_only_a_page_with_an_animation_loop_counts_as_one_that_may_poll(browser, show):
    show("<script>onmousedown = () => requestAnimationFrame(() => {})</script>")
    browser.click(9, 9)
    assert not browser._has_animation_loop.result()
    show("<script>(function loop() { requestAnimationFrame(loop) })()</script>")
    eventually(lambda: browser.click(9, 9) or browser._has_animation_loop.result())


def test_a_held_key_repeats_until_it_is_released(browser, show):
    show(LOG % (["keydown", "keyup"], "[e.type, e.key, e.repeat]"))
    browser.key_down("shift+left")
    eventually(lambda: len(browser.evaluate("log")) > 5)
    browser.key_up("shift+left")
    # Were the first key still repeating, it would show among the second's repeats.
    browser.key_down("a")
    eventually(lambda: ["keydown", "a", True] in browser.evaluate("log"))
    browser.key_up("a")
    assert [event for event, _ in itertools.groupby(browser.evaluate("log"))] == [
        ["keydown", "Shift", False],
        *(["keydown", "ArrowLeft", repeat] for repeat in (False, True)),
        *(["keyup", key, False] for key in ("ArrowLeft", "Shift")),
        *(["keydown", "a", repeat] for repeat in (False, True)),
        ["keyup", "a", False],
    ]


def test_a_tap_does_not_repeat_on_a_slow_page(browser, show):
    show(
        LOG
        % (
            ["keydown"],
            "[e.repeat, (() => { for (const end = Date.now() + 700; Date.now() < end; ); })()][0]",
        )
    )
    browser.press("enter")
    assert browser.evaluate("log") == [False]


def test_a_locked_pointer_moves_only_as_far_as_it_was_moved(browser, show):
    show("""<script>moved = [0, 0]; onclick = () => document.body.requestPointerLock()
        onmousemove = e => document.pointerLockElement &&
            (moved = [moved[0] + e.movementX, moved[1] + e.movementY])
        </script><body>""")
    for _ in range(2):
        browser.click(100, 100)
        eventually(lambda: browser.evaluate("!!document.pointerLockElement"))
        browser.evaluate("new Promise(done => setTimeout(done, 500))")
        assert browser.evaluate("moved") == [0, 0]
        browser.move(110, 105)
        browser.move(470, 310)
        assert browser.evaluate("moved") == [370, 210]
        browser.evaluate("document.exitPointerLock(), moved = [0, 0]")
        eventually(lambda: browser.evaluate("!document.pointerLockElement"))


def test_relative_moves_turn_a_locked_pointer_far_past_the_edges(browser, show):
    show("""<script>moved = [0, 0]; presses = []
        onmousedown = e => (presses.push([e.clientX, e.clientY]), document.body.requestPointerLock())
        onmousemove = e => document.pointerLockElement &&
            (moved = [moved[0] + e.movementX, moved[1] + e.movementY])
        </script><body>""")
    browser.click(100, 100)
    eventually(lambda: browser.evaluate("!!document.pointerLockElement"))
    browser.evaluate("new Promise(done => setTimeout(done, 500))")
    for _ in range(20):
        browser.move_by(300, -70)
    browser.click(100, 100)
    assert browser.evaluate("[moved, presses.length]") == [[6000, -1400], 2]
    browser.evaluate("document.exitPointerLock()")
    eventually(lambda: browser.evaluate("!document.pointerLockElement"))
    browser.move_by(20, -500)
    browser.click(browser.pointer)
    assert browser.evaluate("presses.at(-1)") == [120, 0]


def test_only_a_real_copy_counts_as_one(browser, show):
    show(FIELD)
    browser.type("ab")
    before = browser.clipboard_changes
    browser.press("ctrl+c")
    browser.frame()
    assert browser.clipboard_changes == before
    browser.press("ctrl+a")
    browser.press("ctrl+c")
    eventually(lambda: browser.clipboard_changes > before)
