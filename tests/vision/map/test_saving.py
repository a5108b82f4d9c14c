import copy
import difflib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opnb
from opnb import Color, Grid, Map, Region, Sprite, Text
from opnb.vision.finder import Finder, Matches
from opnb.vision.map import store
from opnb.vision.map.file import splice, versions
from tests.support.maps import COIN, HEART, calibrated, files_in, game, shown

BY_HAND = """\
# My game
format: 1

entries:
    # the top bar
    bar: [0, 0, 100, 20]   # measured twice

    # ripe ones only
    berry:
        rgb:
          - [240, 0, 0]    # darkest
          - [255, 40, 40]
        min_area: 50       # smaller ones are seeds

    # what the guard says
    speech: {text: 'Halt # now', fuzzy: no}
# the end
"""


@pytest.fixture
def by_hand(maps):
    (maps / "game").mkdir()
    (maps / "game/map.yaml").write_text(BY_HAND)
    return maps / "game/map.yaml"


def changed_lines(before, after):
    return [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]


def test_reopening_a_map_loses_nothing_and_writes_nothing(maps):
    Map("game")
    assert not (maps / "game").exists()
    made = calibrated("game")
    saved = files_in(maps)
    for _ in range(3):
        Map("game").save()
        calibrated("game")
    assert files_in(maps) == saved
    assert Map("game")["coin"] == made["coin"]


def test_every_setting_survives(maps):
    made, frame = Map("game"), shown(game(), scale=2)
    made["coin"] = Sprite.cut(frame, COIN.scale(2), threshold=0.9, region=(0, 0, 300, 300))
    made["coin"] = made["coin"].with_variant(frame.crop(HEART.scale(2)))
    made["red"] = Color.hsv((345, 0.5, 0.25), (15, 1, 1), min_area=9, max_area=900, region=(1, 2, 3, 4))
    made["gold"] = Text(r"Gold \d+", regex=True, colors=[(255, 255, 255)], language="deu", min_confidence=0.4)
    made["score"] = Text("12", exact=True, characters="0123456789")
    made["board"] = Grid(
        (0, 0, 90, 60), 2, 3, gutter=(2, 4), col_names="LMR", names="{row}:{col}", flipped=True
    )
    loaded = Map.load(maps / "game")
    assert (loaded["coin"], loaded["red"]) == (made["coin"], made["red"])
    for name in ("pattern", "regex", "colors", "language", "min_confidence"):
        assert getattr(loaded["gold"], name) == getattr(made["gold"], name)
    assert (
        vars(loaded["score"]).items() >= {"pattern": "12", "exact": True, "characters": "0123456789"}.items()
    )
    assert list(loaded["board"].cells()) == list(made["board"].cells())


labels = st.text(min_size=1, max_size=12).filter(lambda text: text.isprintable() and text == text.strip())
awkward = st.sampled_from(
    ["no", "null", "~", "007", "1e3", "<<", "a: b", "#", "../up", "CON", "樹", "x", "X", "="]
)


@settings(max_examples=25)
@given(
    st.dictionaries(
        labels | awkward, st.text(min_size=1).map("a{}".format) | awkward.map("{} a".format), max_size=3
    )
)
def test_any_label_and_phrase_comes_back(tmp_path_factory, phrases):
    folder, made = tmp_path_factory.mktemp("any"), Map()
    for label, phrase in phrases.items():
        made[label] = Text(phrase)
        made[f"{label}."] = Sprite(shown(game()).crop(COIN.shift(len(made), 0)))
    loaded = Map.load(made.save(folder))
    assert list(loaded) == list(made)
    for label, thing in made.items():
        assert loaded[label].pattern == thing.pattern if isinstance(thing, Text) else loaded[label] == thing
    assert all(path.parent == folder for path in folder.rglob("*"))


def test_a_change_touches_only_its_own_lines(by_hand):
    made = Map("game")
    made["berry"] = Color((240, 0, 0), (255, 40, 40), min_area=80)
    made["door"] = Region((1, 2, 3, 4))
    made.rename("bar", "top bar")
    assert changed_lines(BY_HAND, by_hand.read_text()) == [
        "-     bar: [0, 0, 100, 20]   # measured twice",
        "+     top bar: [0, 0, 100, 20]   # measured twice",
        "-         min_area: 50       # smaller ones are seeds",
        "+         min_area: 80       # smaller ones are seeds",
        "+     door:",
        "+       region: [1, 2, 3, 4]",
    ]


@pytest.mark.parametrize("label", ["bar", "berry", "speech"])
@pytest.mark.parametrize(
    "thing", [None, Text("Go"), Color((1, 1, 1), (2, 2, 2)), Region((5, 5, 5, 5), edge="top")]
)
def test_no_change_loses_a_comment(by_hand, label, thing):
    made = Map("game")
    if thing is None:
        del made[label]
    else:
        made[label] = thing
    text = by_hand.read_text()
    assert all(
        line[line.index("#") :] in text for line in BY_HAND.splitlines() if "#" in line and "Halt" not in line
    )
    assert text.startswith("# My game\nformat: 1\n\nentries:\n    # the top bar\n")
    assert repr(dict(Map("game"))) == repr(dict(made))


def test_a_map_can_be_emptied_and_filled_again(by_hand):
    made = Map("game")
    made.clear()
    assert len(Map("game")) == 0
    made["door"] = Region((1, 2, 3, 4))
    assert list(Map("game")) == ["door"]
    assert "# ripe ones only" in by_hand.read_text()


def test_line_ends_and_the_bom_are_kept(by_hand):
    by_hand.write_bytes(BY_HAND.replace("\n", "\r\n").encode("utf-8-sig"))
    Map("game")["door"] = Region((1, 2, 3, 4))
    saved = by_hand.read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf# My game\r\n")
    assert saved.count(b"\n") == saved.count(b"\r\n")


def test_changing_an_aliased_value_leaves_its_other_uses(by_hand):
    by_hand.write_text("format: 1\nentries:\n  a: &same {region: [1, 2, 3, 4]}  # shared\n  b: *same\n")
    Map("game")["a"] = Region((9, 9, 9, 9))
    assert dict(Map("game")) == {"a": (9, 9, 9, 9), "b": (1, 2, 3, 4)}
    assert "# shared" in by_hand.read_text()


def test_two_open_copies_keep_each_others_captures():
    first, second = Map("game"), Map("game")
    first["coin"] = Sprite.cut(shown(game()), COIN)
    first["small"] = Region((10, 10, 10, 10))
    second["heart"] = Sprite.cut(shown(game(), scale=2), HEART.scale(2))
    second["large"] = Region((20, 20, 20, 20))
    first.save()
    for each in (first, second, Map("game")):
        assert set(each) == {"coin", "heart", "small", "large"}
        assert each.box("small", shown(game())) == each.box("large", shown(game())) == (10, 10, 10, 10)


def test_many_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: Map("game").set(f"r{number}", (number, 0, 5, 5)), range(12)))
    assert len(Map("game")) == 12


def test_a_hand_edit_made_meanwhile_is_merged_or_defended(by_hand):
    made = Map("game")
    by_hand.write_text(BY_HAND.replace("min_area: 50", "min_area: 70"))
    made["door"] = Region((1, 2, 3, 4))
    assert made["berry"].min_area == 70
    by_hand.write_text(edited := by_hand.read_text().replace("[1, 2, 3, 4]", "[5, 6, 7, 8]"))
    with pytest.raises(opnb.BadFile, match="'door' was changed both here and in the file"):
        made["door"] = Region((0, 0, 1, 1))
    assert by_hand.read_text() == edited
    made.reload()
    assert made["door"] == (5, 6, 7, 8)


def test_a_broken_file_is_not_overwritten_and_the_capture_waits(by_hand):
    made = Map("game")
    by_hand.write_text("format: 1\nentries: [oops\n")
    with pytest.raises(opnb.BadFile):
        made["coin"] = Sprite.cut(shown(game()), COIN)
    with pytest.raises(opnb.BadFile):
        Map("game")
    assert by_hand.read_text() == "format: 1\nentries: [oops\n"
    by_hand.write_text(BY_HAND)
    made.save()
    assert "coin" in Map("game")


def test_another_map_or_file_in_the_folder_is_never_replaced(by_hand, maps):
    with pytest.raises(opnb.BadFile, match="did not load"):
        calibrated().save(by_hand.parent)
    assert files_in(by_hand.parent) == {"map.yaml": BY_HAND.encode()}
    (maps / "game/Coin.png").write_bytes(b"mine")
    Map("game")["coin"] = Sprite.cut(shown(game()), COIN)
    del Map("game")["coin"]
    assert set(files_in(by_hand.parent)) == {"map.yaml", "Coin.png"}
    assert (maps / "game/Coin.png").read_bytes() == b"mine"


@pytest.mark.parametrize("writes_allowed", [0, 1])
def test_a_save_that_dies_leaves_the_old_map(monkeypatch, writes_allowed):
    made, write, written = calibrated("game"), store.write_atomically, []
    old = made["coin"]

    def dying(path, data):
        if len(written) == writes_allowed:
            raise KeyboardInterrupt
        written.append(write(path, data))

    monkeypatch.setattr(store, "write_atomically", dying)
    with pytest.raises(KeyboardInterrupt):
        made["coin"] = Sprite.cut(shown(game()), COIN.pad(2))
    assert Map("game")["coin"] == old


def test_a_copy_keeps_comments_and_can_be_saved_again(by_hand, tmp_path):
    made = Map("game")
    made.save(tmp_path / "copy")
    made["coin"] = Sprite.cut(shown(game()), COIN)
    made.save(tmp_path / "copy")
    assert files_in(tmp_path / "copy") == files_in(by_hand.parent)
    assert "coin" in Map.load("copy")


def test_a_deleted_folder_is_written_again_whole(maps):
    made, saved = calibrated("game"), files_in(maps)
    (maps / "game").rename(maps.parent / "trash")
    made.save()
    assert files_in(maps) == saved


def test_names_resolve_upward_and_a_packaged_map_is_copied_on_change(maps, monkeypatch):
    (below := maps.parent / "notebooks/deep").mkdir(parents=True)
    monkeypatch.chdir(below)
    grove, stale = Map.load("grove"), Map("grove")
    assert not (maps / "grove").exists()
    grove["corner"] = Region((0, 0, 5, 5))
    assert {"tree", "corner"} <= set(Map.load(maps / "grove"))
    stale.reload()
    stale["door"] = Region((0, 0, 6, 6))
    assert {"corner", "door"} <= set(Map("grove"))
    with pytest.raises(opnb.BadFile, match="Did you mean 'grove'"):
        Map.load("grov")


def test_a_finder_that_no_file_can_hold_is_refused_by_a_saved_map():
    class Nothing(Finder):
        def find(self, frame, region=None):
            return Matches()

    Map()["mine"] = Nothing()
    made = Map("game")
    with pytest.raises(opnb.BadArgument, match="cannot hold"):
        made["mine"] = Nothing()
    assert not made


@pytest.mark.parametrize("copied", [Map.copy, copy.copy, copy.deepcopy])
def test_a_copy_can_be_changed_without_harm(copied):
    original = Map("mine")
    original["bar"] = 0, 0, 5, 5
    del copied(original)["bar"]
    assert list(original) == list(Map.load("mine")) == ["bar"]


def test_two_objects_for_one_map_pick_different_names_for_their_frames():
    first, second = Map("mine"), Map("mine")
    dark, light = (opnb.Frame(np.full((50, 50, 3), shade, np.uint8)) for shade in (1, 200))
    assert (first.frames.add(dark), second.frames.add(light)) == ("frame", "frame-2")
    assert Map.load("mine").frames["frame"].same_pixels(dark)


def art(seed):
    return Sprite(np.random.default_rng(seed).integers(0, 255, (8, 8, 3), np.uint8))


@pytest.mark.parametrize("change", ["replace", "delete", "clear"])
def test_a_file_that_the_map_did_not_write_outlives_its_entry_and_an_undo_uses_it_again(by_hand, change):
    # opnb encoded these PNGs, as it did those of a map that has no list of written files.
    art(1).save(by_hand.parent / "tree.png")
    shown(game()).save(by_hand.parent / "frames/start.png")
    by_hand.write_text("format: 1\nentries:\n  tree: tree.png\nframes:\n  start: frames/start.png\n")
    theirs, made = files_in(by_hand.parent), Map("game")
    before = made.snapshot()
    {"replace": lambda: made.set("tree", art(2)), "delete": lambda: made.pop("tree"), "clear": made.clear}[
        change
    ]()
    del made.frames["start"], theirs["map.yaml"]
    assert theirs.items() <= files_in(by_hand.parent).items()
    made.restore(before)
    assert files_in(by_hand.parent).keys() == {"map.yaml", *theirs}
    assert Map("game")["tree"] == art(1)


def test_a_file_that_the_map_wrote_is_deleted_unless_it_was_repainted_or_is_still_mentioned(maps):
    Map("game").update(plain=art(1), repainted=art(2), mentioned=art(3))
    art(4).save(maps / "game/repainted.png")
    with (maps / "game/map.yaml").open("a") as file:
        file.write("  # winter: mentioned.png\n")
    Map("game").clear()
    assert {path.name for path in maps.glob("game/*.png")} == {"repainted.png", "mentioned.png"}


def test_the_next_save_clears_up_after_a_killed_one(maps):
    Map("game")["a"] = 1, 1, 1, 1
    job = "import os, opnb; f = opnb.Map('grove').frames['visit']; os.fsync = lambda _: os._exit(9)\n"
    job += "opnb.Map('game').frames['f'] = f"
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", job], env=os.environ | paths, check=False).returncode == 9
    Map("game")["b"] = 1, 1, 1, 1
    assert list(files_in(maps / "game")) == ["map.yaml"]


@pytest.mark.parametrize("take_in", [lambda made: None, Map.save, Map.reload])
def test_restore_undoes_only_this_map_s_own_changes(take_in):
    made = Map("game")
    made.update(mine=art(1), tuned=art(2), dropped=art(3))
    before = made.snapshot()
    made.update(mine=art(4), added=art(5))
    other = Map("game")
    other.update(theirs=art(6), tuned=art(7))
    other.frames["theirs"] = shown(game())
    del other["dropped"]
    take_in(made)
    after = made.snapshot()
    for snapshot, own in (before, {"mine": art(1)}), (after, {"mine": art(4), "added": art(5)}):
        made.restore(snapshot)
        assert dict(made) == dict(Map("game")) == own | {"theirs": art(6), "tuned": art(7)}
        assert list(Map("game").frames) == ["theirs"]


def test_restore_refuses_to_remove_what_another_s_entry_is_anchored_to():
    made = Map("game")
    before = made.snapshot()
    made["heart"] = art(1)
    Map("game")["health"] = Region((1, 1, 5, 5), anchor="heart")
    with pytest.raises(opnb.BadArgument, match="without 'heart'"):
        made.restore(before)
    assert list(made) == list(Map("game")) == ["heart", "health"]


@pytest.mark.parametrize("name", ["MAP.YAML", "Map.yaml", "map.yml", "map.yaml.txt"])
def test_the_map_file_may_be_spelled_another_way(by_hand, maps, name):
    path = by_hand.rename(by_hand.with_name(name))
    for number, source in enumerate(["game", "Game", path, path.parent, by_hand]):
        Map.load(source)[f"new {number}"] = 1, 2, 3, 4
    assert len(Map("game")) == 8
    assert list(files_in(maps)) == [f"game/{name}"]


def test_two_map_files_in_one_folder_are_not_confused(by_hand):
    by_hand.with_name("map.yml").write_text("format: 1\n")
    assert len(Map("game")) == 3
    with pytest.raises(opnb.BadFile, match=r"both map\.yaml and map\.yml"):
        Map.load(by_hand.with_name("map.yml"))


def test_a_save_parses_and_reads_no_more_in_a_large_map_than_in_a_small_one(monkeypatch):
    made, parsed, read, document, holds = Map("game"), [], [], splice.Document, versions.holds
    monkeypatch.setattr(splice, "Document", lambda path, text: parsed.append(text) or document(path, text))
    monkeypatch.setattr(versions, "holds", lambda file, data: read.append(file) or holds(file, data))
    for number in range(40):
        read.clear()
        made[f"sprite {number}"] = art(number)
    assert len(read) <= 3
    made["sprite 20"] = art(99)
    assert max(text.count("\n") for text in parsed) <= 10
    assert dict(Map("game")) == dict(made)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(["set", "pop", "rename"]), st.integers(0, 5)), max_size=8))
def test_any_run_of_edits_keeps_the_file_true_and_every_comment(tmp_path_factory, edits):
    path = tmp_path_factory.mktemp("edits") / "map.yaml"
    path.write_text(BY_HAND)
    made = Map.load(path)
    for step, (edit, index) in enumerate(edits):
        label = [*made, f"new {step}"][index % (len(made) + 1)]
        if edit == "set" or label not in made:
            made[label] = step, 0, 5, 5
        elif edit == "pop":
            del made[label]
        else:
            made.rename(label, f"renamed {step}")
        assert {k: repr(v) for k, v in Map.load(path).items()} == {k: repr(v) for k, v in made.items()}
    assert all(comment in path.read_text() for comment in splice._comments(BY_HAND))


def test_refresh_takes_in_others_changes_keeps_its_own_and_writes_nothing(by_hand, maps):
    packaged, made = Map("grove"), Map("game")
    by_hand.write_text("broken")
    with pytest.raises(opnb.BadFile):
        made["waiting"] = 1, 2, 3, 4
    by_hand.write_text(BY_HAND.replace("min_area: 50", "min_area: 70"))
    saved = files_in(maps)
    made.refresh()
    packaged.refresh()
    assert (made["berry"].min_area, made["waiting"], files_in(maps)) == (70, (1, 2, 3, 4), saved)
    made.save()
    assert "waiting" in Map("game")
    Map("grove")["corner"] = 0, 0, 5, 5
    packaged.refresh()
    assert "corner" in packaged


def test_a_spelled_out_default_goes_when_its_entry_becomes_another_kind(by_hand):
    by_hand.write_text("format: 1\nentries:\n  a:\n    text: Go\n    fuzzy: true\n")
    Map("game")["a"] = Text("Stop")
    assert "fuzzy: true" in by_hand.read_text()
    Map("game")["a"] = Region((1, 2, 3, 4))
    assert dict(Map("game")) == {"a": (1, 2, 3, 4)}


def test_a_snapshot_from_before_the_map_was_opened_restores_whole():
    Map("game")["a"] = 1, 1, 1, 1
    before = Map("game").snapshot()
    Map("game").update(a=(2, 2, 2, 2), b=(3, 3, 3, 3))
    Map("game").restore(before)
    assert dict(Map("game")) == {"a": (1, 1, 1, 1)}


def test_a_save_that_fails_after_merging_does_not_take_the_other_s_entry_for_deleted(monkeypatch):
    def full(path, data):
        raise opnb.BadFile(path, "cannot be written")

    made = Map("game")
    Map("game")["theirs"] = 1, 1, 1, 1
    with monkeypatch.context() as patch:
        patch.setattr(store, "write_atomically", full)
        with pytest.raises(opnb.BadFile):
            made["mine"] = 2, 2, 2, 2
    made.save()
    assert set(Map("game")) == {"theirs", "mine"}
