import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

import opnb
from opnb import Box, Frame, Map, Region, Sprite
from opnb.vision.map.screen import ScreenGeometry, carry
from tests.support.maps import BAG, COIN, SIZE, STATUS, calibrated, files_in, game, near, shown
from tests.support.waiting import eventually

LATER = {"coins": [(40, 60), (200, 90), (326, 66)], "status": "Gold 7"}
WINDOWS = {
    "moved": {"offset": (37, 21), "window": (600, 400)},
    "doubled": {"zoom": 2, "offset": (20, 30), "window": (1000, 700)},
    "zoomed": {"zoom": 1.25, "offset": (5, 40), "window": (640, 480)},
    "shrunk at scale 2": {"zoom": 0.75, "scale": 2, "offset": (20, 10), "window": (400, 260)},
}


def placed(box, zoom=1, scale=1, offset=(0, 0), window=None):
    return box.scale(zoom).shift(*offset).scale(scale)


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("keep_frame", [True, False])
def test_a_fit_follows_the_window_and_is_saved(window, keep_frame):
    calibrated("game", keep_frame=keep_frame)
    frame = shown(game(**LATER), **window)
    report = Map.load("game").fit(frame)
    assert (report.ok, report.missing, report.zoom) == (True, [], window.get("zoom", 1))
    loaded = Map.load("game")
    assert len(loaded.find("coin", frame)) == 3
    assert near(loaded.box("bag", frame), placed(BAG, **window))
    assert near(loaded.box("health", frame), placed(Box(48, 12, 50, 24), **window))
    assert loaded.text("status").number(frame) == 7
    assert loaded.box("bag", shown(game())) == BAG


def test_pinned_frames_still_pass_after_the_window_moves_on_the_same_screen():
    made = calibrated("game")
    made.pin("start")
    moved = shown(game(), offset=(10, 8))
    assert made.fit(moved).offset == (10, 8)
    made.pin(moved, "moved")
    assert Map.load("game").check().ok
    assert made.fit(shown(game(**LATER))).offset == (0, 0)
    assert Map.load("game").check().ok


def test_panels_that_keep_to_the_windows_edges_are_followed_one_by_one():
    made, frame = calibrated("game"), shown(game(size=(SIZE[0] + 160, SIZE[1] + 90), **LATER))
    assert made.fit(frame).ok
    loaded = Map.load("game")
    assert near(loaded.box("bag", frame), BAG.shift(160, 0))
    assert near(loaded.box("status", frame), STATUS.shift(0, 90))


def test_what_is_made_after_a_fit_works_in_the_first_window_too():
    made, frame = calibrated("game"), shown(game(), **WINDOWS["doubled"])
    made.fit(frame)
    made["late"] = Region(placed(STATUS, **WINDOWS["doubled"]))
    made["late coin"] = Sprite.cut(frame, placed(COIN, **WINDOWS["doubled"]), background="keep")
    made["early coin"] = Sprite.cut(made.frames["start"], COIN, background="keep")
    loaded = Map.load("game")
    assert loaded.box("late", shown(game())) == STATUS
    for each in (frame, shown(game())):
        assert len(loaded.find("late coin", each)) == len(loaded.find("early coin", each)) == 2


def test_what_was_made_in_the_new_window_before_its_fit_stays_right():
    made, frame = calibrated("game"), shown(game(), **WINDOWS["doubled"])
    made.frames["resized"] = frame
    made["late"] = Region(placed(STATUS, **WINDOWS["doubled"]))
    made["late coin"] = Sprite.cut(frame, placed(COIN, **WINDOWS["doubled"]), background="keep")
    assert made.fit(frame).zoom == 2
    for each in (made, Map.load("game")):
        assert each.box("late", frame) == each.box("status", frame) == placed(STATUS, **WINDOWS["doubled"])
        assert each.box("late", shown(game())) == STATUS
        assert len(each.find("late coin", frame)) == len(each.find("late coin", shown(game()))) == 2


def test_a_map_of_sprites_and_bare_boxes_is_fitted_by_where_the_sprites_were_cut():
    del calibrated("game", keep_frame=False)["bag"]
    loaded, frame = Map.load("game"), shown(game(**LATER), **WINDOWS["doubled"])
    assert "unconfirmed: status" in repr(loaded.fit(frame))
    assert near(loaded.box("status", frame), placed(STATUS, **WINDOWS["doubled"]))


def test_a_fit_reports_what_it_could_not_place():
    picture = game(heart=None)
    picture.paste((60, 110, 70), (300, 20, 480, 190))
    report = calibrated().fit(shown(picture, **WINDOWS["moved"]))
    assert not report
    assert report.offset == (37, 21)
    assert report.missing == ["heart", "bag", "health"]
    assert "could not place: heart, bag, health" in repr(report)


def desktop(size, zoom=1, status="Moves: 0"):
    """A window whose game is zoomed and centred, while its status line keeps its size and its corner."""
    image, (width, height) = Image.new("RGB", (1000, 560)), size
    image.paste((220, 220, 220), (20, 20, 20 + width, 20 + height))
    shown_game = game().crop((300, 20, 480, 190)).resize((180 * zoom, 170 * zoom), Image.Resampling.NEAREST)
    image.paste(shown_game, (20 + (width - shown_game.width) // 2, 30))
    ImageDraw.Draw(image).text((30, height - 4), status, "black", ImageFont.load_default(14))
    return Frame(image)


@pytest.mark.parametrize("box", [(20, 232, 240, 28), (26, 234, 90, 20)], ids=["whole width", "words only"])
def test_a_status_line_that_did_not_zoom_with_the_game_is_missing(box):
    made = Map()
    made.frames["start"] = desktop((240, 240))
    made["bag"] = Region((70, 70, 144, 108))
    made["status"] = Region(box)
    report = made.fit(desktop((900, 480), zoom=2, status="Moves: 3"))
    assert (report.ok, report.zoom, report.missing) == (False, 2, ["status"])


@pytest.mark.parametrize(("before", "after"), [("", ""), ("Moves: 0", "You won")], ids=["tie", "doubt"])
def test_a_box_that_is_known_only_by_a_corner_of_its_window_is_missing(before, after):
    made = Map()
    made.frames["start"] = desktop((240, 240), status=before)
    made["bag"] = Region((70, 70, 144, 108))
    made["status"] = Region((20, 232, 240, 28))
    assert made.fit(desktop((640, 400), status=after)).missing == ["status"]


def test_a_frame_of_something_else_changes_nothing(maps):
    made, saved = calibrated("game"), files_in(maps)
    report = made.fit(Frame(np.full((300, 400, 3), 90, np.uint8)))
    assert (report.ok, report.zoom, set(report.missing)) == (False, None, set(made))
    assert files_in(maps) == saved


screens = st.builds(
    ScreenGeometry,
    st.tuples(st.integers(200, 2000), st.integers(200, 2000)),
    st.sampled_from([1, 1.25, 2]),
    st.sampled_from([1, 1.5]),
    st.tuples(st.integers(-99, 99), st.integers(-99, 99)),
)
boxes = st.builds(Box, st.integers(0, 500), st.integers(0, 500), st.integers(8, 300), st.integers(8, 300))


@given(boxes, screens, screens, st.sampled_from([None, "center", "bottom-right", "left"]))
def test_a_box_carried_there_and_back_is_where_it_was(box, here, there, edge):
    assert carry(box, here, here, edge) == box
    assert near(carry(carry(box, here, there, edge), there, here, edge), box, 3)


def test_the_shipped_map_sees_grove_at_scale_2_and_after_resizes(full):
    grove = Map.load("grove")

    def assert_sees_the_truth(frame):
        state = screen.evaluate("grove.state()")
        trees = [Box(*thing["box"]) for thing in state["things"] if thing["kind"] == "tree"]
        found = grove.find("tree", frame)
        assert len(found) == len(trees)
        assert all(any(tree.contains(match.center) for match in found) for tree in trees)
        cells = [box for _, box in grove.grid("inventory", frame).cells()]
        assert all(near(cell, slot) for cell, slot in zip(cells, state["slots"], strict=True))
        assert grove.text("chat").read(frame).endswith(state["chat"][-1])

    def slot_colors(frame):
        slots = [Box(*slot).center for slot in screen.evaluate("grove.state().slots")]
        return [frame.pixels[y, x].tolist() for x, y in slots if frame.box.contains((x, y))]

    with opnb.Browser(opnb.demo_url(seed=5, speed=0), scale=2) as screen:
        assert_sees_the_truth(first := screen.frame())
        empty_slots, slots = slot_colors(first), screen.evaluate("grove.state().slots")
        for size in [(900, 500), (1400, 780)][: 2 if full else 1]:
            screen.resize(size)
            # The game lays itself out again when the resize event comes, and is drawn some time after that.
            eventually(lambda before=slots: screen.evaluate("grove.state().slots") != before)
            slots = screen.evaluate("grove.state().slots")
            frame = eventually(lambda: slot_colors(now := screen.frame()) == empty_slots and now)
            assert grove.fit(frame).ok
            assert_sees_the_truth(frame)


@pytest.mark.parametrize("along", ["across", "down"])
def test_a_box_with_only_a_straight_line_to_go_by_is_not_called_found(along):
    def window(size, at, mark):
        pixels = np.full((*size, 3), 40, np.uint8)
        pixels[at : at + 3] = pixels[at + 27 : at + 30] = 220
        pixels[at + 9 : at + 21, 150:154] = 220 if mark else 40
        return Frame(pixels if along == "across" else pixels.transpose(1, 0, 2))

    made = Map()
    made.frames["start"] = window((200, 400), 100, mark=True)
    made["field"] = (120, 100, 100, 30) if along == "across" else (100, 120, 30, 100)
    report = made.fit(window((260, 520), 130, mark=False))
    assert (report.ok, report.missing) == (False, ["field"])
