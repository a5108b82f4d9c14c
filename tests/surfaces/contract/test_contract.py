"""What every surface owes its user, judged by what a real program received."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import opnb
from opnb.core.stop import panic
from opnb.surfaces.inputs import Button, Key, Typed
from tests.support.processes import alive
from tests.support.waiting import eventually
from tests.support.witness import MARK, MARK_COLOR


def lamp(frame):
    return int(frame.pixels[10, 10, 0])


def edges(witness, count):
    """Key presses and releases, without the repeats of a held key."""

    def without_repeats():
        seen = [tuple(line[:2]) for line in witness.saw("keydown", "keyup")]
        return list(dict.fromkeys(reversed(seen)))[::-1]

    eventually(lambda: len(without_repeats()) >= count)
    return without_repeats()


def test_frames_are_exact_and_in_the_coordinates_that_input_uses(screen, witness):
    frame = screen.frame()
    assert frame.size == screen.size == (400, 300)
    ((y, x),) = np.argwhere((frame.pixels == MARK_COLOR).all(axis=2))
    assert (x, y) == MARK
    points = [(x, y), (0, 0), (399, 0), (0, 299), (399, 299)]
    for point in points:
        screen.click(*point)
    assert witness.buttons(10) == [(edge, "left", *point) for point in points for edge in ("down", "up")]


def test_a_point_outside_the_frame_is_refused(screen, witness):
    for point in [(-1, 5), (400, 5), (5, 300)]:
        with pytest.raises(opnb.OutOfFrame):
            screen.click(*point)
    screen.click(7, 8)
    assert witness.buttons(2) == [("down", "left", 7, 8), ("up", "left", 7, 8)]


def test_a_relative_move_starts_where_the_pointer_is(screen, witness):
    screen.move(100, 100)
    screen.move_by(30, -20)
    screen.move_by(-5, 7)
    eventually(lambda: [line[1:3] for line in witness.saw("move")][-1:] == [["125", "87"]])
    screen.click(screen.pointer)
    assert witness.buttons(2) == [("down", "left", 125, 87), ("up", "left", 125, 87)]
    with pytest.raises(opnb.BadArgument, match="at most"):
        screen.move_by(40000, 0)


def test_every_button_and_a_double_click(screen, witness):
    screen.click(50, 60, "right")
    screen.click(50, 60, "middle")
    screen.click(50, 60, clicks=2)
    names = ["right", "middle", "left", "left"]
    assert witness.buttons(8) == [(edge, name, 50, 60) for name in names for edge in ("down", "up")]


def test_a_press_lasts_as_long_as_asked(screen, witness):
    screen.click(50, 60, hold=0.2)
    down, up = witness.awaits(2, "down", "up")
    assert int(up[-1]) - int(down[-1]) >= 190
    screen.hold("w", 0.2)
    witness.awaits(1, "keyup")
    keys = witness.saw("keydown", "keyup")
    assert {line[1] for line in keys} == {"w"}
    assert int(keys[-1][-1]) - int(keys[0][-1]) >= 190


def test_a_move_hovers_without_pressing(screen, witness):
    screen.move(211, 133)
    eventually(lambda: witness.saw("move")[-1:] == [["move", "211", "133"]])
    assert not witness.saw("down")


def test_a_drag_glides_and_ends_on_its_target(screen, witness):
    screen.drag((30, 40), (330, 240))
    assert witness.buttons(2) == [("down", "left", 30, 40), ("up", "left", 330, 240)]
    path = [int(x) for _, x, _ in witness.saw("move")]
    assert path == sorted(path)
    assert path[-1] == 330


def test_separate_downs_and_ups_combine(screen, witness):
    screen.key_down("shift")
    screen.mouse_down(60, 70)
    screen.move(90, 95)
    screen.mouse_up()
    screen.key_up("shift")
    assert witness.buttons(2) == [("down", "left", 60, 70), ("up", "left", 90, 95)]
    assert witness.saw("down")[0][4] == "-Shift"
    assert edges(witness, 2) == [("keydown", "Shift"), ("keyup", "Shift")]


@pytest.mark.parametrize(("dx", "dy"), [(0, 360), (0, -120), (240, 0), (-120, 0)])
def test_scrolling_goes_the_distance(screen, witness, dx, dy):
    screen.scroll(100, 110, dx=dx, dy=dy)
    eventually(lambda: [sum(float(line[i]) for line in witness.saw("wheel")) for i in (1, 2)] == [dx, dy])
    assert {tuple(line[3:]) for line in witness.saw("wheel")} == {("100", "110")}


def test_keys_and_chords(screen, witness):
    for keys in ["enter", "left", "pagedown", "F2", "space", "ctrl+b", "ctrl+shift+y"]:
        screen.press(keys)
    presses = [line[1:3] for line in witness.awaits(10, "keydown") if line[1] not in ("Control", "Shift")]
    plain = [[name, "-"] for name in ("Enter", "ArrowLeft", "PageDown", "F2", "Space")]
    assert presses == [*plain, ["b", "-Control"], ["Y", "-ControlShift"]]
    assert len(witness.awaits(10, "keyup")) == 10


@pytest.mark.parametrize(
    "text",
    [
        "".join(map(chr, range(32, 127))) + "\naaAA",
        "Éé ñÑ ßØ Жж Ωω שלום 日本語 e\u0301 € 😀👍🏽",
        "".join(map(chr, range(0x4E00, 0x4F04))),
    ],
    ids=["ascii", "scripts", "more-symbols-than-keys"],
)
def test_text_arrives_exactly(screen, witness, text):
    if isinstance(screen, opnb.VNC) and not text.isascii():
        # These servers drop what they have no spare key for, so none of such a text may be typed.
        with pytest.raises(opnb.BadArgument, match="paste"):
            screen.type(text)
        text = "Éé ßØ Жж Ω ש 日本 e\u0301 € 😀"
    screen.type(text)
    assert witness.typed(text) == text


def test_a_frame_shows_the_last_input(screen, monkeypatch):
    for turn in range(12):
        before = lamp(screen.frame())
        with monkeypatch.context() as patient:
            # A busy machine can keep a native program from drawing for longer than a frame waits.
            patient.setattr("opnb.surfaces.native._BACKLOG_TIMEOUT", 60)
            patient.setattr("opnb.surfaces.native._EFFECT_TIMEOUT", 60)
            screen.type("k") if turn % 2 else screen.mouse_down(200, 150)
            assert lamp(screen.frame()) == (before + 1) % 256
        screen.release()


def test_waiting_ends_on_a_change_and_not_before(screen):
    still = screen.frame()
    assert screen.next_frame(still, 0.1) is still
    with ThreadPoolExecutor() as pool:
        changed = pool.submit(screen.next_frame, still, 30)
        screen.click(200, 150)
        assert lamp(changed.result()) == (lamp(still) + 1) % 256


@pytest.mark.parametrize("by_panic", [False, True])
def test_stop_interrupts_releases_and_latches(screen, witness, by_panic):
    screen.mouse_down(40, 50)
    with ThreadPoolExecutor() as pool:
        holding = pool.submit(screen.hold, "shift", 120)
        witness.awaits(1, "keydown")
        (panic.set if by_panic else screen.stop)("Testing")
        assert isinstance(holding.exception(), opnb.Stopped)
    assert witness.buttons(2)[1] == ("up", "left", 40, 50)
    assert edges(witness, 2)[-1] == ("keyup", "Shift")
    for refused in (lambda: screen.click(1, 1), lambda: screen.type("no"), lambda: screen.press("n")):
        with pytest.raises(opnb.Stopped):
            refused()
    assert screen.frame().size == (400, 300)
    screen.resume()
    screen.type("yes")
    assert witness.typed("yes") == "yes"
    assert len(witness.saw("down")) == 1


def test_a_person_steers_through_stop_with_their_own_layout(screen, witness):
    screen.stop()
    for down in (True, False):
        screen.steer(Button(opnb.Point(33, 44), "left", down))
    # A German keyboard's slash is Shift and 7.
    for key, down, code in [
        ("Shift", 1, "ShiftLeft"),
        ("/", 1, "Digit7"),
        ("Shift", 0, "ShiftLeft"),
        ("7", 0, "Digit7"),
    ]:
        screen.steer(Key(key, bool(down), code))
    screen.steer(Typed("pasté"))
    assert witness.buttons(2) == [("down", "left", 33, 44), ("up", "left", 33, 44)]
    assert witness.typed("/pasté") == "/pasté"
    assert screen.held == []


def test_an_interrupt_releases_without_latching(screen, witness):
    def interrupt_once_held():
        witness.awaits(1, "keydown")
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt_once_held).start()
    with pytest.raises(KeyboardInterrupt):
        screen.hold("shift", 120)
    assert edges(witness, 2)[-1] == ("keyup", "Shift")
    screen.type("on")
    assert witness.typed("on") == "on"


def test_calls_work_inside_a_coroutine(screen, witness):
    async def act():
        screen.click(21, 22)
        return screen.frame()

    assert asyncio.run(act()).size == (400, 300)
    assert witness.buttons(2)[0] == ("down", "left", 21, 22)


def test_closing_releases_and_leaves_no_process(stage, screen, witness):
    """It uses the surface up, so it comes last."""
    started = set(psutil.Process().children(recursive=True)) - stage[2]
    screen.key_down("shift")
    screen.close()
    screen.close()
    if isinstance(screen, opnb.Desktop | opnb.VNC):
        assert edges(witness, 2)[-1] == ("keyup", "Shift")
    else:
        assert started
    eventually(lambda: not any(map(alive, started)))
    for call in (screen.frame, lambda: screen.click(1, 1), lambda: screen.type("a")):
        with pytest.raises(opnb.SurfaceClosed):
            call()
