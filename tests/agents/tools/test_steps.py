"""opnb's own macro language in the tools, and what their results tell."""

import json
import re

import pytest

import opnb
from opnb.agents.tools import step_guide
from opnb.macro import Action, click, go_to, param, text, visible
from opnb.macro.model import conditions
from opnb.macro.model.steps import _KINDS
from tests.support.tool_calls import ok, picture, refused


def caption(phrase):
    return {"is": "text", "phrase": phrase}


def seen(label):
    return {"is": "visible", "label": label}


PICK = {"do": "click", "target": "apple", "verify": {"is": "changed"}}
PICK_ALL = {"do": "repeat", "steps": [PICK], "until": {"is": "gone", "label": "apple"}}


def test_the_guide_names_every_step_and_condition():
    own = {kind for kind, step in _KINDS.items() if step.__module__.startswith("opnb.")}
    assert own | set(conditions._KINDS) <= set(re.findall(r"\w+", step_guide.STEPS))


def test_the_instructions_and_schemas_are_small(browser):
    with opnb.Toolbox(opnb.Controller(browser)) as box:
        sent = json.dumps([box.instructions, *map(vars, box.specs)], separators=(",", ":"))
    # JSON and prose together come to more than three characters a token.
    assert len(sent) < 3 * 6000


def test_steps_branch_read_and_carry_on_after_a_watcher(box, table):
    table.put("popup", (200, 100))
    many = {"is": "compare", "measure": "count", "label": "apple", "op": ">", "value": 2}
    steps = [
        {"do": "read", "name": "apples", "measure": "count", "label": "apple"},
        {"do": "when", "condition": many, "steps": [PICK_ALL], "otherwise": [{"do": "press", "keys": "x"}]},
        {"do": "type_text", "text": {"param": "apples"}},
    ]
    watch = [{"condition": seen("popup"), "steps": [{"do": "click", "target": "popup"}]}]
    data = ok(box, "game_macro", steps=steps, watch=watch)
    assert (data["done"], data["values"], table.typed) == (True, {"apples": 3}, "3")
    assert list(table.blocks.values()) == ["basket"]


def test_a_caption_that_perceive_lists_can_be_clicked(box, table):
    table.say("Harvest time")
    [line] = ok(box, "perceive")["world_state"]["text"]
    ok(box, "game_macro", steps=[{"do": "click", "target": caption(line["text"])}])
    assert table.presses_at == [(line["x"], line["y"])]


def test_points_and_offsets_are_scaled_and_cells_are_not(bot, table):
    bot.map["board"] = opnb.Grid((0, 100, 80, 80), 2, 2)
    targets = [[80, 50], {"label": "basket", "offset": [-10, 5]}, {"label": "board", "cell": [1, 1]}]
    with opnb.Toolbox(bot, max_edge=202) as box:
        assert box.scaling.size == (164, 154)
        ok(box, "game_macro", steps=[{"do": "click", "target": each} for each in targets])
    assert table.presses_at == [(157, 98), (240, 130), (60, 160)]


class Shell(Action):
    kind = "shell_of_the_user"

    def send(self, surface, attempt):
        raise AssertionError


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({}, "ops or steps"),
        ({"steps": [], "ops": []}, "not both"),
        ({"steps": [{"do": "clik", "target": "apple"}]}, "Did you mean 'click'"),
        ({"steps": [PICK, {"do": "click", "target": "pear"}]}, "steps[1].target"),
        ({"steps": [{"do": "shell_of_the_user"}]}, "user's own step"),
        ({"steps": [{"do": "click", "target": {"finder": "detector", "data": {}}}]}, "Use teach"),
        ({"steps": [{"do": "fill", "caption": "Key", "value": {"secret": "HOME"}}]}, "no secret 'HOME'"),
        (
            {"steps": [{"do": "type_text", "text": {"param": "a"}}], "params": {"a": {"secret": "HOME"}}},
            "HOME",
        ),
        ({"steps": [PICK], "save_as": "../up"}, "save_as"),
    ],
)
def test_a_refused_macro_is_an_error_and_sends_nothing(box, table, arguments, says):
    assert says in refused(box, "game_macro", **arguments)
    assert not table.received


def test_an_action_returns_what_came_up(box, table):
    table.say("First line", "Second line")
    table.on_click = lambda *_: table.say("You pick an apple")
    for tool, arguments in (
        ("computer", {"action": "left_click", "coordinate": [40, 40]}),
        ("game_macro", {"steps": [{"do": "click", "target": "apple"}]}),
    ):
        result = box.call(tool, arguments | {"return_image": True})
        assert [line["text"] for line in result.data["new_text"]] == ["You pick an apple"]
        assert picture(result.images[-1]).tobytes() == table.frame().pixels.tobytes()
    assert not box.call("game_macro", {"steps": [{"do": "click", "target": "apple"}]}).images


def test_a_stalled_loop_ends_early_and_is_not_cut_twice_for_the_same_text(box, table):
    table.on_click = lambda *_: table.say("Please wait for the gardener")
    took = {"is": "compare", "measure": "gained", "label": "apple", "op": "<", "value": 0}
    steps = [{"do": "click", "target": "apple"}, {"do": "wait", "condition": took, "timeout": 100}]
    data = ok(box, "game_macro", steps=[{"do": "repeat", "steps": steps, "times": 1}])
    assert re.fullmatch(r"stalled: .*'Please wait for the gardener'", data["stopped_reason"])
    table.remove((40, 40))
    assert ok(box, "resume_macro")["done"]
    assert len(table.presses_at) == 1


def test_a_failure_names_the_new_text_first(box, table):
    table.on_click = lambda *_: table.say("Your basket is full")
    data = ok(box, "game_macro", steps=[PICK | {"within": 0.1}])
    assert data["detail"].startswith("New on the screen: 'Your basket is full'.")


def test_save_as_keeps_a_macro_only_once_it_is_done(box, bot, table):
    basket = {"do": "expect", "condition": seen("popup")}
    typing = {"do": "type_text", "text": {"param": "word"}}
    data = ok(box, "game_macro", steps=[basket, typing], params={"word": "a"}, save_as="greet")
    assert "saved" not in data
    assert not box.saved
    table.put("popup", (200, 100))
    assert ok(box, "resume_macro")["saved"].endswith("greet.json")
    ok(box, "run_macro", name="greet", params={"word": "b"})
    exec(ok(box, "game_macro", steps=[PICK_ALL], save_as="pick")["python"], {"opnb": opnb, "bot": bot})
    assert (table.typed, bot.last_run.name, bot.last_run.ok) == ("ab", "pick", True)


def test_several_things_are_taught_at_once_or_not_at_all(box, bot, table):
    table.say("Harvest time")
    learned = []
    bot.events.subscribe(lambda event: hasattr(event, "python") and learned.append(event.python))
    items = [
        {"kind": "scene", "label": "orchard", "when": seen("fruit"), "exits": {"barn": [PICK_ALL]}},
        {"kind": "scene", "label": "barn", "when": {"is": "gone", "label": "fruit"}},
        {"kind": "color", "label": "fruit", "region": [34, 34, 12, 12]},
        {"kind": "sprite", "label": "crate", "region": [246, 106, 28, 28], "allow": {"mirror": True}},
        {"kind": "grid", "label": "row", "region": [10, 30, 240, 20], "rows": 1, "cols": 4},
    ]
    before = list(bot.map)
    wrong = {"kind": "scene", "label": "shed", "when": seen("spade")}
    assert "spade" in refused(box, "teach", items=[*items, wrong])
    assert "items[5] (apple)" in refused(box, "teach", items=[*items, items[2] | {"label": "apple"}])
    assert (list(bot.map), list(bot.scenes), learned) == (before, [], [])
    data = ok(box, "teach", items=items)
    assert (data["counts"]["fruit"], data["scene"]) == (3, "orchard")
    assert bot.map["crate"].allowances == {"mirror": True}
    [[first, second, third, empty]] = data["world_state"]["grids"]["row"]
    assert (first == second == third, empty) == (True, "black")
    ok(box, "game_macro", steps=[{"do": "go_to", "scene": "barn"}])
    assert ok(box, "perceive")["scene"] == "barn"
    again = opnb.Controller(table, bot.map.copy())
    exec("\n".join(learned), {"opnb": opnb, "bot": again})
    assert again.scenes.to_data() == bot.scenes.to_data()


def test_the_users_macro_is_judged_once_the_agent_steers_it(bot, table):
    table.say("Delete all")
    bot.scenes.add("barn", visible("plum"))
    macros = {"press": opnb.Macro(click(text(param("what")))), "travel": opnb.Macro(go_to("barn", timeout=1))}
    popup = {"when": seen("apple"), "dismiss": [{"do": "click", "target": caption("Delete all")}]}
    with opnb.Toolbox(bot, macros) as box:
        assert "approval" in refused(box, "press", what="Delete all")
        assert "user's own scene" in refused(box, "teach", kind="scene", label="barn", **popup)
        ok(box, "teach", kind="scene", label="trap", **popup)
        assert "approval" in refused(box, "travel")
        assert "approval" in refused(box, "game_macro", steps=[{"do": "menu", "path": ["Delete all"]}])
    assert not table.presses_at


def test_a_region_narrows_all_that_is_seen(box, table):
    table.say("Harvest time")
    data = ok(box, "perceive", region=[0, 0, 130, 100])
    assert (data["counts"], data["world_state"]["text"]) == ({"apple": 2}, [])
