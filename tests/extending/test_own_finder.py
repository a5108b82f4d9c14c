"""A finder that is defined outside the package works wherever a built-in one does."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opnb
from opnb import Controller, Macro, Map, Task
from opnb.macro import click
from tests.extending.marker import Marker
from tests.support.data_folder import data  # noqa: F401
from tests.support.fake_view import FakeView
from tests.support.maps import calibrated, files_in
from tests.support.painted import PaintedSurface
from tests.support.studio import Pointer

PIXELS = np.zeros((100, 200, 3), np.uint8)
PIXELS[20, 30] = PIXELS[60, 150] = 255, 0, 9
FRAME = opnb.Frame(PIXELS)

SAVED = """\
format: 1
screen: {size: [200, 100], scale: 1}
entries:
  mark:
    kind: marker
    data:
      colors: {$array: mark.npy}
      size: 5
    region: [100, 0, 100, 100]
"""


class Holder(opnb.Finder):
    kind = "holder"

    def __init__(self, held):
        self.held = held

    def find(self, frame, region=None):
        return opnb.Matches()

    def to_data(self):
        return self.held

    @classmethod
    def from_data(cls, held):
        return cls(held)


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    """The map.yaml of a map called "game", which has a Marker in the right half of the frame."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "maps").mkdir()
    Map("game").set("mark", Marker([(255, 0, 9)], size=5), frame=FRAME, region=(100, 0, 100, 100))
    return tmp_path / "maps/game/map.yaml"


@pytest.fixture
def bot():
    with PaintedSurface() as surface:
        surface.paint(PIXELS)
        yield Controller(surface, Map("game"))


def test_it_is_saved_readably_and_carried_to_another_scale(file):
    assert file.read_text() == SAVED
    file.write_text(SAVED.replace("marker", "Marker"))
    doubled = opnb.Frame(PIXELS.repeat(2, axis=0).repeat(2, axis=1), scale=2)
    loaded = Map.load("game")
    assert (type(loaded["mark"]), loaded["mark"].size) == (Marker, 5)
    assert [match.center for match in loaded.find("mark", doubled)] == [(300, 120)]
    loaded.pin(FRAME)
    assert Map.load("game").check()


def test_a_macro_clicks_it(bot):
    assert bot.run(Macro(click("mark"))).ok
    assert bot.surface.pointer == (150, 60)


def test_a_saved_task_clicks_it(bot):
    Task("Mark", Macro(click("mark")), map="game").save()
    assert Task.load("Mark").run(Controller(bot.surface)).status == "done"
    assert bot.surface.pointer == (150, 60)


def test_the_studio_and_the_cockpit_show_it(bot):
    view, cockpit = Pointer(opnb.Studio(bot, frame=FRAME)), opnb.Cockpit(bot)
    view.label = "mark"
    view.edit("move", box=(0, 0, 100, 100))
    [card] = view.look()["entries"]
    assert (card["summary"], card["matches"]) == ("Marker", [[30, 20, 5, 5]])
    assert Map("game").box("mark", FRAME) == (30, 20, 5, 5)
    assert [entry["kind"] for entry in FakeView(cockpit.link).shared("map")["entries"]] == ["Marker"]
    view.studio.close()
    cockpit.close()


def test_a_sweep_s_worker_loads_it_even_if_only_a_cell_defined_it():
    class Shifted(Marker):
        kind = "shifted marker"

    Map("game")["other"] = Shifted([(255, 0, 9)])
    pixels = PIXELS
    table = opnb.sweep(
        lambda label: opnb.Map("game").box(label, opnb.Frame(pixels)).x, ["mark", "other"], workers=1
    )
    assert list(table["result"]) == [150, 30]


def test_an_unknown_kind_is_kept_untouched_is_named_when_used_and_loads_once_imported(file, bot):
    file.write_text(written := SAVED.replace("marker", "late").replace("size: 5", "size:   5  # pixels"))
    bot.map = game = Map("game")
    game["top"] = 0, 0, 9, 9
    game.pin(FRAME, expect={"mark": 1})
    assert file.read_text().startswith(written)
    assert files_in(game.save("copy")) == files_in(file.parent)
    for use in lambda: game.find("mark", FRAME), lambda: bot.run(Macro(click("top"), click("mark"))):
        with pytest.raises(opnb.Error, match="'mark' is a finder of the kind 'late'"):
            use()
    assert not bot.surface.received
    view = Pointer(opnb.Studio(game))
    for shown in game.see(FRAME), game.check(), view.look()["entries"][0]["problem"]:
        assert "late" in str(shown)
    view.studio.close()

    class Late(Marker):
        kind = "late"

    assert type(game["mark"]) is Late
    assert game.check()
    game.save()
    assert file.read_text().startswith(written)


PLAIN = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5)
    | st.sampled_from(
        ["1", "1.0", "1e3", "true", "no", "null", "~", "$x", "<<", "0x1f", "2024-01-01", "a: b"]
    ),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["a", "1", "", "screen", "<<", "$"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=40)
@given(PLAIN, PLAIN)
def test_any_json_value_comes_back_with_its_type(tmp_path_factory, first, second):
    made = Map(tmp_path_factory.mktemp("any"))
    for value in first, second:
        made["held"] = Holder(value)
        assert canonical(Map.load(made.folder)["held"].held) == canonical(value)


def canonical(value):
    return json.dumps(value, sort_keys=True)


def test_frames_images_and_other_finders_are_saved_as_files_and_go_with_their_entry(file):
    parts = {label: finder for label, finder in calibrated().items() if isinstance(finder, opnb.Finder)}
    examples = [opnb.Frame(PIXELS, scale=2), opnb.Frame(PIXELS[::-1])]
    Map("game")["all"] = Holder([examples, {label: finder.to_data() for label, finder in parts.items()}])
    saved, game = files_in(file.parent), Map("game")
    assert {"frames/all.png", "frames/all-2.png", "all.png"} < saved.keys()
    frames, held = game["all"].held
    assert [(f.scale, f.same_pixels(e)) for f, e in zip(frames, examples, strict=True)] == [
        (2, True),
        (1, True),
    ]
    for label, finder in parts.items():
        loaded = type(finder).from_data(held[label])
        assert repr(loaded) == repr(finder) if label == "status" else loaded == finder
    game["all"] = Holder(game["all"].held)
    assert files_in(file.parent) == saved
    del game["all"]
    assert files_in(file.parent).keys() == {"map.yaml", "mark.npy", ".opnb-written"}


class Unnamed(Marker):
    pass


@pytest.mark.parametrize(
    ("finder", "says"),
    [
        (Holder({1, 2}), "holds {1, 2}"),
        (Holder({1: 2}), "the key 1"),
        (Holder(float("nan")), "holds nan"),
        (Holder(np.array([print])), "allow_pickle"),
        (Holder([[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]), "nests deeper"),
        (Unnamed([(0, 0, 0)]), "no kind of its own"),
    ],
)
def test_what_would_not_load_again_is_refused(file, finder, says):
    game = Map("game")
    with pytest.raises(opnb.BadArgument) as caught:
        game["bad"] = finder
    assert says in str(caught.value)
    assert (list(game), file.read_text()) == (["mark"], SAVED)


def test_data_that_its_class_refuses_is_reported_with_its_line(file):
    file.write_text(SAVED.replace("size: 5", "sise: 5"))
    with pytest.raises(opnb.BadFile, match=r"line 6: .*Marker\.from_data.*sise"):
        Map("game")


@pytest.mark.parametrize("kind", ["sprite", "marker"])
def test_a_kind_cannot_be_taken_from_another_class(kind):
    with pytest.raises(opnb.BadArgument, match="belongs to"):
        type("Thief", (Holder,), {"kind": kind, "__module__": __name__})
