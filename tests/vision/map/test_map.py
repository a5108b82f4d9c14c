import pickle

import numpy as np
import pytest

import opnb
from opnb import Color, Frame, Grid, Map, Region, Sprite, Text
from opnb.vision.map import NotPlaced
from tests.support.maps import BAG, COIN, SIZE, STATUS, calibrated, game, shown


def test_it_is_a_dict_whose_finders_take_their_labels():
    made, red = Map(), Color((240, 0, 0), (255, 40, 40))
    made["berry"] = made["cherry"] = red
    made["corner"] = (0, 0, 10, 10)
    assert list(made) == ["berry", "cherry", "corner"]
    assert made["berry"] is red
    assert [made[label].find(shown(game()))[0].label for label in ("berry", "cherry")] == ["berry", "cherry"]
    assert made.pop("corner") == Region((0, 0, 10, 10))
    assert made.get("corner") is None


def test_an_unknown_label_is_refused_with_the_nearest_name():
    made = calibrated()
    for use in (lambda: made["coins"], lambda: made.require(["bag", "Coins"]), lambda: made.text("coyn")):
        with pytest.raises(opnb.UnknownLabel, match="Did you mean 'coin'"):
            use()


@pytest.mark.parametrize(
    ("label", "thing"), [("", (0, 0, 1, 1)), (3, (0, 0, 1, 1)), ("a\nb", Text()), ("a", "a.png")]
)
def test_bad_labels_and_values_are_refused(label, thing):
    with pytest.raises(opnb.BadArgument):
        Map()[label] = thing


def test_see_gives_a_picture_and_one_row_per_match():
    frame = shown(game())
    sight = calibrated().see(frame)
    assert sight.counts == {"coin": 2, "heart": 1, "berry": 1, "status": 2}
    assert list(sight.to_pandas().label) == ["coin", "coin", "heart", "berry", "status", "status"]
    assert sight.regions["bag"] == BAG
    assert not sight.picture.same_pixels(frame)


def test_labels_stay_text_in_html():
    made = Map()
    made["<script>x</script>"] = Color((240, 0, 0), (255, 40, 40))
    made.pin(frame := shown(game()))
    for report in (made.see(frame), made.check(), made.fit(frame)):
        assert "<script>" not in report._repr_html_()
        assert "&lt;script&gt;" in report._repr_html_()


def test_regions_and_cells_are_targets():
    made, frame = calibrated(), shown(game())
    made["line"] = Region(STATUS)
    assert [match.center for match in made.find("line", frame)] == [STATUS.center]
    assert made.box("a1", frame) == made.cell("bag", (2, 0), frame) == made.find("a1", frame)[0].box
    assert made.text("line").number(frame) == 120
    assert made.text("line").seconds(shown(game(status="Ready in 4:30"))) == 270
    assert len(made.text("line").with_pattern("Gold").best(frame)) == 1


def test_a_search_is_narrowed_by_a_box_or_a_label():
    made, frame = calibrated(), shown(game(coins=[(40, 60), (326, 66)]))
    assert [match.box[:2] for match in made.find("coin", frame, region="bag")] == [(326, 66)]
    assert [match.box[:2] for match in made.find("coin", frame, region=(0, 0, 100, 100))] == [(40, 60)]
    made.set("carried", made["coin"], region="bag")
    assert [match.box[:2] for match in made.find("carried", frame)] == [(326, 66)]


@pytest.mark.parametrize(("made_at", "played_at"), [(1, 2), (2, 1), (2, 2), (1, 1.5)])
@pytest.mark.parametrize("keep_frame", [True, False])
def test_a_map_plays_at_another_device_scale_without_a_fit(made_at, played_at, keep_frame):
    calibrated("game", scale=made_at, keep_frame=keep_frame)
    loaded, frame = Map.load("game"), shown(game(), scale=played_at)
    assert loaded.see(frame).counts == {"coin": 2, "heart": 1, "berry": 1, "status": 2}
    assert loaded.box("bag", frame) == BAG.scale(played_at)
    assert loaded.box("health", frame) == opnb.Box(48, 12, 50, 24).scale(played_at)
    assert loaded.text("status").read(frame) == "Gold 120"


def test_a_box_belongs_to_the_screen_that_the_map_last_saw():
    made, small, large = calibrated("game"), shown(game()), shown(game(), scale=2)
    made.see(large)
    made["late"] = Region((100, 100, 40, 40))
    made["status"] = made["status"].with_pattern(None)
    loaded = Map.load("game")
    assert loaded.box("late", small) == (50, 50, 20, 20)
    assert loaded.box("status", small) == STATUS


def test_an_entry_that_is_put_back_keeps_its_screen():
    made = calibrated()
    made.see(large := shown(game(), scale=2))
    made["sack"] = made.pop("bag")
    assert made.box("sack", large) == BAG.scale(2)


def test_an_anchored_region_follows_its_sprite_and_is_nowhere_without_it():
    made = calibrated()
    assert made.box("health", shown(game(heart=(200, 80)))) == (228, 80, 50, 24)
    hidden = shown(game(heart=None))
    assert made.find("health", hidden) == []
    assert made.text("health").read(hidden) == ""
    with pytest.raises(NotPlaced, match="'heart' is not visible"):
        made.box("health", hidden)


def test_entries_can_be_anchored_to_edges_and_grids():
    made, frame = calibrated("game"), shown(game())
    made["title"] = Region((320, 32, 144, 24))
    made.anchor("status", "bottom-left", frame)
    made.anchor("bag", "top-right", frame)
    made.anchor("title", "bag", frame)
    made["bag"] = made["bag"].flip()
    loaded, wider = Map.load("game"), shown(game(size=(SIZE[0] + 100, SIZE[1] + 50)), scale=2)
    assert loaded.box("status", wider) == STATUS.shift(0, 50).scale(2)
    assert loaded.box("bag", wider) == BAG.shift(100, 0).scale(2)
    assert loaded.box("title", wider) == (840, 64, 288, 48)


def test_anchors_cannot_dangle_or_go_round():
    made = calibrated()
    with pytest.raises(opnb.UnknownLabel, match="'heart'"):
        made["mana"] = Region((0, 0, 5, 5), anchor="hart")
    with pytest.raises(opnb.BadArgument, match="circle"):
        made.set("heart", made["heart"], region="health")
    with pytest.raises(opnb.BadArgument, match="'health' is anchored to 'heart'"):
        del made["heart"]


def test_renaming_carries_anchors_and_pins():
    made = calibrated("game")
    made.pin("start")
    made.rename("heart", "life")
    loaded = Map.load("game")
    assert loaded["health"].anchor == "life"
    assert "life" in set(loaded.check().to_pandas().label)
    assert loaded.check()
    with pytest.raises(opnb.BadArgument, match="already has 'coin'"):
        made.rename("life", "coin")


def test_check_reports_what_a_change_broke():
    made = calibrated("game")
    made.pin(shown(game(coins=[(90, 90)]), scale=2), "one coin")
    assert Map.load("game").check().ok
    made["coin"] = made["heart"]
    made["status"] = Text(region=(100, 8, 200, 30))
    report = Map.load("game").check()
    problems = {failure.label: failure.problem for failure in report.failures}
    assert not report
    assert problems.keys() == {"coin", "status"}
    assert problems["coin"].startswith("is missing at (20")
    assert "wrongly matches at" in problems["coin"]
    made.pin("one coin")
    assert made.check()


def test_a_check_of_nothing_is_no_pass():
    made = calibrated("game")
    made.pin("start")
    made.unpin("start")
    assert not made.check()
    assert "pin a frame first" in repr(made.check())


def test_expectations_can_be_stated():
    made = calibrated("game")
    made.pin("start", expect={"coin": 3, "status": "Gold 120", "heart": [(30, 20)]})
    assert [(r.label, r.problem) for r in Map.load("game").check().failures] == [
        ("coin", "has 2 matches, not 3")
    ]


def test_frames_are_named_once_and_keep_their_scale():
    made, frame = Map("game"), shown(game(), scale=2)
    names = [made.frames.add(each) for each in (frame, shown(game(), scale=2), shown(game()))]
    assert names == ["frame", "frame", "frame-2"]
    loaded = Map.load("game").frames
    assert loaded["frame"].same_pixels(frame)
    assert (loaded["frame"].scale, loaded["frame-2"].scale) == (2, 1)
    with pytest.raises(opnb.UnknownLabel, match="Did you mean 'frame'"):
        loaded["fram"]


def test_changes_are_announced_and_can_be_undone():
    made, heard = calibrated("game"), []
    made.changed.subscribe(heard.append)
    before = made.snapshot()
    del made["coin"]
    made.restore(before)
    assert heard == ["coin", None]
    assert Map.load("game")["coin"] == Sprite.cut(shown(game()), COIN, background="keep")


def test_a_map_and_its_readers_pickle():
    made, frame = calibrated("game"), shown(game())
    made.changed.subscribe(lambda _: None)
    copied, reader = pickle.loads(pickle.dumps((made, made.text("status"))))
    assert copied.see(frame).matches == made.see(frame).matches
    assert reader.read(frame) == "Gold 120"


def test_a_region_beyond_a_smaller_frame_finds_nothing():
    made = calibrated()
    made["far"] = Grid((400, 200, 40, 40), 2, 2)
    tiny = Frame(np.zeros((100, 100, 3), np.uint8))
    assert made.find("status", tiny) == made.find("far", tiny) == []
