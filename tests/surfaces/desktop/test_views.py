import math

import mss
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opnb
from opnb.core.geometry import Box
from opnb.surfaces.desktop.geometry import (
    Monitor,
    in_corner,
    monitor_box,
    monitor_under,
    to_system,
    whole_desktop,
)
from opnb.surfaces.desktop.grab import PolledFrames
from tests.support.desk import Desk, consented
from tests.support.waiting import eventually
from tests.support.witness import MARK, MARK_COLOR, NativeWitness

LEFT, MAIN = Monitor(Box(-1920, -200, 1920, 1080), scale=1.5), Monitor(Box(0, 0, 1440, 900), primary=True)

areas = st.builds(
    Box, st.integers(-5000, 5000), st.integers(-5000, 5000), st.integers(1, 4000), st.integers(1, 4000)
)


@given(areas, st.sampled_from([1, 1.25, 1.5, 1.75, 2, 3]), st.data())
def test_a_pixel_maps_into_itself_at_any_origin_and_ratio(area, ratio, data):
    size = round(area.w * ratio), round(area.h * ratio)
    pixel = tuple(data.draw(st.integers(0, side - 1)) for side in size)
    x, y = to_system(pixel, area, size)
    assert area.contains((x, y))
    assert (int((x - area.x) / area.w * size[0]), int((y - area.y) / area.h * size[1])) == pixel
    if ratio == 1:
        assert (math.floor(x), math.floor(y)) == (area.x + pixel[0], area.y + pixel[1])


def test_monitors_keep_their_signed_origins():
    assert monitor_box([LEFT, MAIN], None) == MAIN.box
    assert monitor_box([LEFT, MAIN], 1) == LEFT.box
    assert whole_desktop([LEFT, MAIN]) == (-1920, -200, 3360, 1100)
    assert monitor_under([LEFT, MAIN], Box(-300, 0, 400, 100)).scale == 1.5
    with pytest.raises(opnb.BadArgument, match=r"1 at \(-1920"):
        monitor_box([LEFT, MAIN], 0)


def test_only_dead_ends_are_corners():
    assert all(
        in_corner([LEFT, MAIN], p) for p in [(-1920, -200), (-1, -200), (1439, 0), (1439.9, 899.9), (0, 899)]
    )
    assert not any(in_corner([LEFT, MAIN], p) for p in [(0, 0), (-1, 879), (700, 0), (1439, 400), (700, 400)])


def assert_mark_is_seen_and_clicked(desktop, witness):
    corner = witness.window.box
    x, y = corner.x + MARK[0] - desktop.area.x, corner.y + MARK[1] - desktop.area.y
    eventually(lambda: tuple(desktop.frame().pixels[y, x]) == MARK_COLOR)
    witness.forget()
    desktop.click(x, y)
    assert witness.buttons(2)[0] == ("down", "left", *MARK)


def test_a_region_and_a_monitor(desk, witness):
    with consented(opnb.Desktop(region=(200, 150, 300, 200))) as desktop:
        assert desktop.size == (300, 200)
        assert_mark_is_seen_and_clicked(desktop, witness)
    desk.run("xrandr", "--setmonitor", "left", "100/26x600/158+0+0", "screen")
    desk.run("xrandr", "--setmonitor", "right", "700/185x500/132+100+100", "none")
    with consented(opnb.Desktop(monitor=2)) as desktop:
        assert desktop.area == (100, 100, 700, 500)
        assert_mark_is_seen_and_clicked(desktop, witness)


def test_a_window_is_followed_and_given_the_keyboard(desk, witness):
    with consented(opnb.Desktop(window="witness")) as desktop:
        witness.window.place((300, 250, 320, 200))
        assert desktop.frame().size == (320, 200)
        assert_mark_is_seen_and_clicked(desktop, witness)
        desk.start(["xterm"])
        eventually(lambda: not witness.window.focused)
        desktop.type("mine")
        assert witness.typed("mine") == "mine"
        desktop.key_down("shift")
        witness.window.close()
        eventually(lambda: "witness" not in desktop.window_titles)
        with pytest.raises(opnb.SurfaceError, match="window has closed"):
            desktop.type("elsewhere")
        assert not any(desk.connection.call(lambda display: display.query_keymap()))


@pytest.mark.parametrize("choice", [{"monitor": 5}, {"window": "absent"}, {"region": (700, 0, 200, 100)}])
def test_a_choice_that_is_not_there_leaves_the_desktop_off(desk, choice):
    with opnb.Desktop(**choice) as desktop:
        with pytest.raises(opnb.BadArgument):
            consented(desktop)
        assert not desktop.consented


def test_a_window_needs_no_window_manager(monkeypatch, tmp_path):
    with Desk(monkeypatch, managed=False) as desk:
        witness = NativeWitness(tmp_path, "400x300+150+120")
        witness.window = desk.show(witness)
        with consented(opnb.Desktop(window="witness")) as desktop:
            assert_mark_is_seen_and_clicked(desktop, witness)
            desktop.type("bare é")
            assert witness.typed("bare é") == "bare é"


def test_the_polling_of_macos_and_windows_sees_a_change(desk, witness):
    with mss.MSS(display=desk.xvfb.display) as screen:
        frames = PolledFrames(screen)
        frames.region, frames.scale = witness.window.box, 1.5
        eventually(lambda: tuple(frames.frame().pixels[MARK[::-1]]) == MARK_COLOR)
        still = frames.frame()
        assert (still.size, still.scale) == ((400, 300), 1.5)
        assert frames.wait_for_change(still, 0.05) is still
        desk.click(*frames.region.center)
        assert frames.wait_for_change(still, 30).pixels[5, 5, 0] == 1


def test_frames_carry_the_desktops_scaling(desk):
    desk.run("xrdb", "-nocpp", "-merge", input="Xft.dpi: 144\n")
    with consented(opnb.Desktop()) as desktop:
        assert desktop.frame().scale == 1.5


@pytest.mark.parametrize(
    ("layout", "lock"), [("de", None), ("fr", "Caps_Lock"), ("us,ru", "ISO_Next_Group"), ("ru", None)]
)
def test_text_is_exact_on_any_layout_which_is_then_left_as_it_was(desk, witness, layout, lock):
    desk.keys("Shift_L", down=True)
    desk.keys("Shift_L", down=False)
    desk.run("setxkbmap", layout, "-option", "grp:sclk_toggle")
    if lock:
        code = 66 if lock == "Caps_Lock" else 78
        desk.connection.call(lambda display: [display.xtest_fake_input(edge, code) for edge in (2, 3)])

    def keyboard(display):
        rows = display.get_keyboard_mapping(8, 248)
        return [row[:2] for row in rows], display.screen().root.query_pointer().mask

    before = desk.connection.call(keyboard)
    assert bool(before[1]) == bool(lock)
    text = "Zy@^`~{1}é Жж aQ"
    with consented(opnb.Desktop()) as desktop:
        desktop.key_down("shift")
        desktop.type(text)
    assert witness.typed(text) == text
    assert desk.connection.call(keyboard) == before


def test_a_character_that_is_not_text_is_named(desktop):
    with pytest.raises(opnb.BadArgument, match=r"U\+0007"):
        desktop.type("\a")


def test_a_left_handed_mouse_still_clicks_the_main_button(desk, witness):
    desk.click(700, 500)
    desk.run("xmodmap", "-e", "pointer = 3 2 1")
    with consented(opnb.Desktop(window="witness")) as desktop:
        desktop.click(30, 30)
    assert witness.buttons(2)[0] == ("down", "left", 30, 30)
