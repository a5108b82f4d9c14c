"""Scenes as part of a map: saved, merged, checked, and shown as Python, JSON and a graph."""

import json
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import opnb
from opnb.macro import InvalidMacro, changed, click, count, go_to, in_scene, press, text, type_text, visible
from opnb.macro.model.scenes import Scene, SceneGraph
from tests.support.menus import Menus, add_scenes


@pytest.fixture
def bot(tmp_path):
    with Menus() as surface:
        yield add_scenes(opnb.Controller(surface, tmp_path / "map"))


def test_scenes_come_back_from_the_file_from_json_and_from_python(bot):
    steps = [click(text("007"), right_of="shop", verify=count("home") >= 1), type_text(opnb.Secret("pin"))]
    bot.scenes.add(
        "no: 'é' <b>", text("true") & ~visible(opnb.Color((1, 2, 3), (4, 5, 6))), exits={"1": steps}
    )
    reopened, from_json, from_python = (opnb.Controller(bot.surface, m) for m in (bot.map.folder, None, None))
    from_json.scenes.update(json.loads(json.dumps(bot.scenes.to_data())))
    exec(bot.scenes.to_python(), {"bot": from_python})
    for other in reopened, from_json, from_python:
        assert other.scenes.to_data() == bot.scenes.to_data()
        assert other.scenes.unknown == press("escape")
        assert other.scenes["no: 'é' <b>"].exits == {"1": tuple(steps)}
    drawn = ElementTree.fromstring(bot.scenes._repr_html_())
    assert {each.get("data-scene") for each in drawn} - {None} == set(bot.scenes)


def test_the_step_and_the_condition_are_saved_in_macros():
    macro = opnb.Macro(go_to("shop", timeout=5), click("buy", verify=in_scene("paid")))
    assert opnb.Macro.from_json(macro.to_json()) == macro
    exec(macro.to_python(), names := {})
    assert names["macro"] == macro


def test_two_notebooks_add_scenes_to_one_map(bot):
    other = opnb.Controller(bot.surface, bot.map.folder)
    other.scenes.add("theirs", text("Theirs"))
    bot.scenes.add("mine", text("Mine"))
    assert {"theirs", "mine", "home"} <= set(opnb.Controller(bot.surface, bot.map.folder).scenes)


def test_renaming_a_label_or_a_scene_keeps_the_ways(bot):
    bot.map.pin(bot.surface.frame(), "start")
    bot.map.rename("button", "go")
    bot.scenes.rename("home", "menu")
    reopened = opnb.Controller(bot.surface, bot.map.folder)
    assert reopened.scenes["levels"].exits == {"menu": (press("escape"),), "play": (click("go"),)}
    assert reopened.map.frames.kept("start").scene == "menu"
    assert list(reopened.scenes.thumbnails()) == ["menu"]


def test_check_fails_if_two_scenes_claim_a_pinned_frame_even_with_no_controller(bot):
    bot.surface.show("home", popup=True)
    bot.map.pin(bot.surface.frame(), "start")
    assert bot.map.check()
    bot.scenes.add("twin", visible("home"))
    code = f"from opnb.vision.map import Map; r = Map.load({str(bot.map.folder)!r}).check(); print(r.ok, r)"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert said.startswith("False")
    assert "on 'start' is claimed by 'home' and by 'twin'" in said


def test_check_covers_a_map_with_no_entries_and_a_scene_that_stops_fitting(bot, tmp_path):
    bot.map, red = tmp_path / "bare", bot.map["home"]
    bot.map.pin(bot.surface.frame(), "early")
    bot.scenes.add("home", visible(red))
    bot.map.pin(bot.surface.frame(), "late")
    assert len(opnb.Map.load(bot.map.folder).check().results) == 2
    assert bot.map.check()
    bot.scenes.add("home", ~visible(red))
    assert [(each.frame, each.problem) for each in bot.map.check().failures] == [
        ("late", "is not recognised, not 'home'")
    ]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"when": "play"}, r"scenes\['a'\].when: Expected a condition"),
        ({"when": changed()}, "one frame"),
        ({"when": in_scene("b")}, "one frame"),
        ({"exits": [press("a")]}, "Give a dict"),
        ({"exits": {"b": "escape"}}, r"exits\['b'\]: Expected a step"),
        ({"exits": {"b": {"do": "press"}}}, r"exits\['b'\] keys"),
        ({"exits": {"a": press("a")}}, "itself"),
        ({"exits": {"b": go_to("c")}}, "cannot hold go_to"),
        ({"dismiss": []}, "at least one step"),
    ],
)
def test_a_bad_scene_is_refused_with_its_place(bot, arguments, problem):
    before = bot.scenes.to_data()
    with pytest.raises(InvalidMacro, match=problem):
        bot.scenes.update({"scenes": {"fine": {"when": text("Fine")}, "a": {"when": text("A"), **arguments}}})
    assert bot.scenes.to_data() == before


@given(st.sets(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdef"))))
def test_a_route_is_a_shortest_one(edges):
    graph = SceneGraph({a: Scene(None, {to: () for at, to in edges if at == a}) for a in "abcdef"})
    within = [{"a"}]
    for _ in range(5):
        within.append(within[-1] | {to for at, to in edges if at in within[-1]})
    route = graph.route("a", "f")
    assert len(route) == next((n + 1 for n, reached in enumerate(within) if "f" in reached), 0)
    assert set(pairwise(route)) <= edges
