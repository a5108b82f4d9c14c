"""Each gesture changes the map, saves it, and writes Python that does the same."""

import io

import numpy as np
import pytest
from PIL import Image

import opnb
from opnb.widgets.studio.edits import EDITS
from tests.support.fake_view import Refused
from tests.support.meadow import BARREL, BOARD, CRATES, DENTED, DIM_LAMP, LAMPS, SAYS, SIGN, meadow
from tests.support.scenes import enlarged
from tests.support.studio import contents, replayed

MAP = 'opnb.Map("meadow")'
CRATE = CRATES[0].pad(4)


def everything(view):
    """Every gesture that changes a map, yielding its name after each."""

    def do(edit, **given):
        view.edit(edit, **given)
        return edit

    yield do("add_sprite", box=CRATE)
    view.edit("rename", to="crate")
    yield do("recut", box=CRATES[0].pad(3), was=CRATE)
    yield do("brush", points=[(10, 10), (11, 10), (12, 10), (12, 14)], radius=2, keep=False, look=0)
    yield do("mark", box=DENTED, right=False)
    yield do("threshold", value=0.97)
    yield do("allow", name="scale", value=[0.8, 1.25])
    yield do("allow", name="scale", value=None)
    yield do("add_look", box=BARREL.pad(4))
    yield do("recut", box=BARREL.pad(2), was=BARREL)
    yield do("remove_look", look=1)
    view.studio.show(meadow(1))
    yield do("refine", box=CRATES[1], look=0)
    yield do("add_region", box=(0, 0, 250, 100))
    yield do("anchor", to="top-left")
    yield do("move", box=(0, 0, 250, 110))
    view.label = "crate"
    yield do("look_inside", to="region_1")
    yield do("rename", to='the "box" \\ é')
    view.studio.show(opnb.Frame(np.pad(meadow().pixels, ((20, 20), (50, 50), (0, 0)))))
    yield do("fit")
    view.studio.show(meadow())
    yield do("add_color", box=(*LAMPS[0].center, 1, 1))
    yield do("widen_color", box=(*DIM_LAMP.center, 1, 1))
    yield do("set_color", lo=(0, 150, 200), hi=(10, 255, 255), min_area=20)
    yield do("add_text", box=SIGN.pad(-1))
    yield do("move", box=SIGN)
    yield do("add_ink", box=(*ink_pixel(), 1, 1))
    yield do("teach", box=(4, 233, 300, 15), says=SAYS[0])
    yield do("teach", box=(4, 249, 300, 15), says=SAYS[1])
    yield do("remove_ink", index=0)
    yield do("add_text", box=(4, 249, 300, 15))
    yield do("use_font", of="text_1")
    yield do("set_pattern", pattern="oxen")
    yield do("detect_grid", point=BOARD.center)
    yield do("move", box=BOARD.shift(1, 0))
    yield do("add_grid", box=(250, 170, 90, 45))
    yield do("set_grid", rows=1, cols=2, gutter=(2, 0), flipped=True)
    yield do("add_table", box=SIGN)
    yield do("set_table", header=False, edges=[100])
    yield do("pin")
    yield do("unpin")
    yield do("delete")


def run_again(view, map):
    """A copy of `map`, after the studio's lines have run on it."""
    copy = map.copy()
    exec(view.studio.script.replace(MAP, "copy"), {"opnb": opnb, "copy": copy})
    return copy


def ink_pixel():
    y, x = np.argwhere(meadow().pixels[SIGN.slices].min(axis=2) == 255)[0]
    return int(SIGN.x + x), int(SIGN.y + y)


def test_every_gesture_is_saved_replays_from_the_script_and_can_be_undone_and_redone(view, map, full):
    def state():
        content = map.snapshot()
        return content.entries, content.frames, content.fits, view.studio.script

    def check():
        now = contents(map)
        assert contents(replayed(view.studio.script, map, MAP)) == now
        assert contents(opnb.Map.load("meadow")) == now
        assert contents(run_again(view, opnb.Map.load("meadow"))) == now
        assert not [entry for entry in view.look()["entries"] if entry["problem"]]

    done, states = {"save_as"}, [state()]
    for edit in everything(view):
        done.add(edit)
        states.append(state())
        # What a later gesture takes away again is checked before it goes.
        if full or edit in ("add_look", "pin"):
            check()
    # A detector's gestures are slow, and are replayed in the test of teaching one.
    assert done == {name for name, edit in EDITS.items() if "detector" not in edit.__module__}

    # The first name is typed straight after its sprite is cut, so the two are one step.
    for expected in states[-2:1:-1]:
        view.studio.undo()
        assert state() == expected
    view.studio.undo()
    view.studio.undo()
    emptied = opnb.Map("meadow")
    assert (len(emptied), len(emptied.frames), view.studio.script, view.look()["undo"]) == (0, 0, "", None)
    for _ in states[1:]:
        view.studio.redo()
    assert state() == states[-1]
    check()


BRUSH = "crate", "brush", {"points": [(10, 20), (30, 20)], "radius": 2, "keep": False, "look": 0}
THRESHOLD = "crate", "threshold", {"value": 0.9}
LOOK = "crate", "add_look", {"box": BARREL.pad(4)}


def rename(old, new):
    return old, "rename", {"to": new}


@pytest.mark.parametrize("made_here", [True, False])
@pytest.mark.parametrize(
    "edits",
    [
        [BRUSH, THRESHOLD, rename("crate", "box")],
        [LOOK, THRESHOLD],
        [LOOK, ("crate", "remove_look", {"look": 0}), BRUSH],
        [THRESHOLD, rename("crate", "spare"), rename("top", "crate"), rename("spare", "top")],
        [BRUSH, ("crate", "delete", {}), rename("top", "crate")],
        [("crate", "pin", {}), ("", "add_color", {"box": (*LAMPS[0].center, 1, 1)})],
        [("top", "anchor", {"to": "crate"}), ("crate", "recut", {"box": CRATE.shift(2, 0), "was": CRATE})],
    ],
)
def test_the_lines_give_the_same_map_however_often_they_run(point_at, view, edits, made_here):
    view.make("add_sprite", "crate", box=CRATE)
    view.make("add_region", "top", box=(0, 0, 250, 100))
    view = view if made_here else point_at(opnb.Map("meadow"))
    start = replayed("", view.studio.map, MAP) if made_here else view.studio.map.copy()
    for view.label, edit, given in edits:
        view.edit(edit, **given)
    saved = opnb.Map.load("meadow")
    for each in start, saved:
        once = run_again(view, each)
        assert contents(once) == contents(run_again(view, once)) == contents(saved)


def test_moving_a_sprite_s_box_keeps_its_mask_repair_and_threshold(view, map):
    view.make("add_sprite", "crate", box=CRATE)
    for _, edit, given in BRUSH, THRESHOLD:
        view.edit(edit, **given)
    repaired = map["crate"]
    view.edit("recut", box=CRATE.shift(1, 0), was=CRATE)
    assert (map["crate"].images[0][..., :3] == meadow().crop(CRATE.shift(1, 0)).pixels).all()
    assert (map["crate"].mask()[:, :-1] == repaired.mask()[:, 1:]).all()
    assert not map["crate"].mask()[20, 9:30].any()
    assert map["crate"].threshold == 0.9


def test_a_capture_and_its_name_are_one_line_that_names_the_frame(view, map):
    view.make("add_sprite", "crate", box=CRATE)
    assert view.studio.script == f'{MAP}["crate"] = opnb.Sprite.cut({MAP}.frames["frame"], (26, 26, 40, 40))'
    assert opnb.Map.load("meadow").frames["frame"].same_pixels(meadow())
    assert [path.name for path in map.folder.glob("*.png")] == ["crate.png"]
    assert not map["crate"].mask()[:4].any()
    assert map["crate"].mask()[10:30, 10:30].all()


def test_marking_a_match_wrong_moves_the_threshold_and_pins_the_frame(view, map):
    view.make("add_sprite", "crate", box=CRATE)
    before = view.look()["detail"]["scores"]
    assert view.counts() == {"crate": 4}
    view.edit("mark", box=DENTED, right=False)
    after = view.look()["detail"]["scores"]
    [dented] = [each for each in after["candidates"] if each["mark"] is False]
    assert view.counts() == {"crate": 3}
    assert before["threshold"] < dented["score"] < after["threshold"]
    assert after["margin"] == pytest.approx(1 - dented["score"], abs=0.01)
    assert view.request("check")["ok"]

    view.edit("threshold", value=0.8)
    assert "crate on frame wrongly matches" in view.request("check")["message"]
    view.edit("mark", box=DENTED, right=True)
    assert view.request("check")["ok"]


def test_marks_that_no_threshold_separates_change_nothing(view, map):
    view.make("add_sprite", "crate", box=CRATE)
    view.edit("mark", box=CRATES[0], right=True)
    before = contents(map), view.studio.script
    with pytest.raises(Refused, match="No threshold separates"):
        view.edit("mark", box=CRATES[1], right=False)
    assert (contents(map), view.studio.script) == before
    assert [each["mark"] for each in view.look()["detail"]["scores"]["candidates"]].count(False) == 0


def test_a_second_sighting_drops_ground_from_the_mask(view, map):
    map["crate"] = opnb.Sprite.cut(meadow(), CRATE, background="keep")
    view.studio.show(meadow(1))
    view.label = "crate"
    assert map["crate"].mask().all()
    assert "The mask lost" in view.edit("refine", box=CRATES[1], look=0)["message"]
    assert not map["crate"].mask()[:4].any()
    assert map["crate"].mask()[10:30, 10:30].all()


def test_the_veil_shows_a_colour_before_and_after_it_is_chosen(view):
    def lit(**draft):
        _, (_, veil) = view.request_bytes("look", label=view.label, draft=draft)
        mask = np.asarray(Image.open(io.BytesIO(veil)))
        return [bool(mask[box.slices].all()) for box in (*LAMPS, DIM_LAMP)], int(mask.sum())

    assert lit(sample=(*DIM_LAMP.center, 1, 1)) == ([False, False, True], 144)
    view.edit("add_color", box=(*LAMPS[0].center, 1, 1))
    assert lit() == ([True, True, False], 288)
    assert lit(lo=(0, 170, 200), hi=(10, 255, 255), min_area=4) == ([True, True, True], 432)
    assert view.counts() == {"color_1": 2}


def test_a_taught_line_reads_the_next_exactly(view):
    view.edit("add_text", box=SIGN)
    first, _ = view.look()["detail"]["lines"]
    view.edit("teach", box=first["box"], says=SAYS[0])
    assert [line["text"] for line in view.look()["detail"]["lines"]] == SAYS


def test_a_refused_gesture_leaves_no_frame_and_no_line(view, map):
    with pytest.raises(Refused, match="grid"):
        view.edit("detect_grid", point=(150, 100))
    with pytest.raises(Refused, match="nothing to expect"):
        view.edit("pin")
    with pytest.raises(Refused, match="no gesture"):
        view.edit("perform")
    assert (len(map), len(opnb.Map("meadow").frames), view.studio.script) == (0, 0, "")
    assert view.look()["frame"]["name"] is None


def test_a_name_in_use_is_refused(view, map):
    view.make("add_region", "left", box=(0, 0, 9, 9))
    with pytest.raises(Refused, match="already has 'left'"):
        view.make("add_sprite", "left", box=CRATE)
    assert list(map) == ["left", "sprite_1"]


def test_a_change_made_in_python_is_shown_and_is_never_undone(view, map):
    view.make("add_sprite", "crate", box=CRATE)
    stamp = view.shared("revision")
    map["lamp"] = opnb.Color((0, 210, 245), (9, 230, 255))
    view.shared("revision", lambda now: now != stamp)
    assert view.counts() == {"crate": 4, "lamp": 2}
    view.edit("delete")
    view.request("undo")
    with pytest.raises(Refused, match="nothing to undo"):
        view.request("undo")
    assert list(map) == ["crate", "lamp"]
    assert view.studio.script.splitlines()[1].startswith("# The map was changed outside")


def test_undo_keeps_what_another_notebook_saved_meanwhile(view):
    view.make("add_region", "first", box=(0, 0, 9, 9))
    opnb.Map("meadow")["theirs"] = (5, 5, 5, 5)
    view.make("add_region", "second", box=(0, 0, 9, 9))
    view.request("undo")
    assert set(opnb.Map("meadow")) == {"first", "theirs"}


def test_no_undo_removes_what_another_notebook_saved_after_the_gestures(view):
    for label in "first", "second":
        view.make("add_region", label, box=(0, 0, 9, 9))
    opnb.Map("meadow")["theirs"] = (5, 5, 5, 5)
    view.request("undo")
    view.request("undo")
    assert list(opnb.Map("meadow")) == ["theirs"]


def test_gestures_on_a_zoomed_window_also_hold_at_the_first_size(view, map):
    view.make("add_sprite", "crate", box=CRATE)
    view.make("add_region", "top", box=(0, 0, 250, 100))
    view.studio.show(opnb.Frame(enlarged(meadow().pixels, 2, smooth=False).pixels))
    assert "200%" in view.edit("fit")["message"]
    view.edit("move", box=(0, 0, 500, 340))
    view.label = "crate"
    view.edit("mark", box=DENTED.scale(2), right=False)
    view.edit("add_look", box=BARREL.pad(4).scale(2))
    view.edit("look_inside", to="top")
    assert view.counts()["crate"] == 4
    assert map.box("top", meadow()) == (0, 0, 250, 170)
    assert len(map.find("crate", meadow())) == 4
    assert contents(replayed(view.studio.script, map, MAP)) == contents(map)


def test_an_entry_that_cannot_be_placed_says_why_and_the_rest_are_shown(view, map):
    view.make("add_sprite", "barrel", box=BARREL.pad(4))
    view.make("add_text", "caption", box=(180, 160, 40, 12))
    view.edit("anchor", to="barrel")
    view.studio.show(meadow().crop((0, 0, 150, 270)))
    barrel, caption = view.look()["entries"]
    assert (barrel["count"], barrel["problem"]) == (0, None)
    assert "'barrel' is not visible" in caption["problem"]


def test_an_unnamed_map_is_saved_from_when_it_is_named(point_at, view):
    view.edit("add_region", box=(1, 1, 5, 5))
    other = point_at(meadow())
    other.make("add_sprite", "crate", box=CRATE)
    assert other.studio.script.startswith('studio.map["crate"] = ')
    for taken in ("meadow", "../up", ""):
        with pytest.raises(Refused):
            other.edit("save_as", name=taken)
    other.edit("save_as", name="crates")
    other.make("add_region", "top", box=(0, 0, 9, 9))
    assert list(opnb.Map.load("crates")) == ["crate", "top"]
    assert list(opnb.Map.load("meadow")) == ["region_1"]
