"""`game_macro`, the user's macros and functions, resuming, and teaching."""

from pathlib import Path
from typing import Literal

import pytest

import opnb
from opnb.agents.tools import Learned
from opnb.macro import click, gone, param, repeat, visible
from tests.support.meadow import CRATES, meadow
from tests.support.painted import PaintedSurface
from tests.support.tool_calls import ok, picture, refused

PICK = {"op": "click_target", "label": "apple"}
POPUP, NO_APPLE = {"target": "popup"}, {"no_target": "apple"}
PICK_ALL = {"op": "repeat", "until": NO_APPLE, "ops": [PICK]}
SLEEP = {"op": "wait_ms", "ms": 1, "verify": {"target": "apple"}}


def test_a_finished_macro_reports_as_operator_does_and_costs_no_image(box):
    result = box.call("game_macro", {"ops": [PICK_ALL, {"op": "assert", "cond": NO_APPLE}]})
    data = result.data
    assert list(data) == ["done", "steps_executed", "stopped_reason", "world_state", "counts", "elapsed_s"]
    assert (data["done"], data["steps_executed"], data["stopped_reason"]) == (True, 4, None)
    assert (data["counts"], result.images) == ({"basket": 1}, ())


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"ops": [PICK | {"index": 5}]}, "unknown_target:apple[5] (visible: {'apple': 3, 'basket': 1})"),
        ({"ops": [SLEEP, PICK | {"verify": POPUP, "settle_ms": 1}]}, "verify_failed:click_target@apple"),
        ({"ops": [{"op": "key", "key": "a", "verify": POPUP, "settle_ms": 1}]}, "verify_failed:key@"),
        ({"ops": [SLEEP | {"verify": POPUP, "settle_ms": 1}]}, "verify_failed:wait_ms@"),
        ({"ops": [SLEEP, {"op": "assert", "cond": POPUP}]}, "assert_failed:{'target': 'popup'}"),
        (
            {"ops": [{"op": "repeat", "ops": [SLEEP, {"op": "wait_until", "cond": POPUP, "timeout_s": 0}]}]},
            "wait_timeout:{'target': 'popup'}",
        ),
        ({"ops": [PICK_ALL | {"max": 2}]}, "repeat_max:2"),
        ({"ops": [PICK_ALL], "watch": [{"label": "bare", "cond": NO_APPLE}]}, "watch:bare"),
        ({"ops": [{"op": "yield_to_planner", "reason": "which?"}]}, "yield:which?"),
        ({"ops": [{"op": "yield_to_planner"}]}, "yield:"),
        ({"ops": [PICK_ALL], "step_budget": 2}, "step_budget"),
        ({"ops": [{"op": "wait_ms", "ms": 10**7}], "wall_clock_s": 0.05}, "wall_clock"),
    ],
)
def test_stopped_reason(box, arguments, reason):
    data = ok(box, "game_macro", **arguments)
    assert (data["done"], data["stopped_reason"]) == (False, reason)


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ({}, "invalid_macro: ops"),
        ({"ops": [PICK | {"label": "pear"}]}, "unknown_target:pear[0] (visible: {'apple': 3, 'basket': 1})"),
        ({"ops": [PICK, {"op": "fly"}]}, "invalid_macro: ops[1]: 'fly' is not an op"),
        ({"ops": [PICK, SLEEP, {"op": "assert", "cond": {"target": "pear"}}]}, "invalid_macro: ops[2].cond"),
        ({"ops": [PICK, {"op": "click_xy", "x": 999, "y": 1}]}, "invalid_macro: The point [999, 1] is off"),
        ({"ops": [PICK], "map": "nowhere"}, "error: "),
    ],
)
def test_a_bad_macro_is_refused_before_any_input(box, table, arguments, start):
    result = box.call("game_macro", arguments)
    data = result.data
    assert (result.is_error, result.images, data["error"]) == (True, (), data["stopped_reason"])
    assert data["stopped_reason"].startswith(start)
    assert (data["steps_executed"], table.received) == (0, [])


def test_a_broken_surface_is_a_surface_error(box, table):
    def fail(*_):
        raise opnb.SurfaceError("The cable is out.")

    table.on_click = fail
    assert ok(box, "game_macro", ops=[PICK])["stopped_reason"] == "surface_error: The cable is out."


def test_a_watcher_wakes_the_planner_which_replans_and_resumes(box, table):
    def take(center, kind):
        table.take(center, kind)
        if table.clicked == ["apple"]:
            table.put("popup", (200, 100))

    table.on_click = take
    ops = [{"op": "repeat", "max": 3, "ops": [PICK]}, {"op": "yield_to_planner", "reason": "where to?"}]
    watch = [{"label": "surprise", "cond": POPUP}]
    woken = box.call("game_macro", {"ops": [*ops, PICK | {"label": "basket"}], "watch": watch})
    assert (woken.data["stopped_reason"], woken.data["counts"]["popup"]) == ("watch:surprise", 1)
    assert picture(woken.images[0]).tobytes() == table.frame().pixels.tobytes()
    assert ok(box, "game_macro", ops=[PICK | {"label": "popup"}])["done"]
    assert ok(box, "resume_macro")["stopped_reason"] == "yield:where to?"
    assert ok(box, "resume_macro", run=woken.data["run"])["done"]
    assert table.clicked == ["apple", "popup", "apple", "apple", "basket"]
    refused(box, "resume_macro")


def test_the_users_standing_watcher_yields_and_a_gesture_can_clear_it(box, bot, table):
    bot.watch(visible("popup"), "yield", name="nag")
    table.put("popup", (200, 100))
    assert ok(box, "game_macro", ops=[PICK])["stopped_reason"] == "watch:nag"
    ok(box, "computer", action="left_click", coordinate=[200, 100])
    assert ok(box, "resume_macro")["done"]
    assert table.clicked == ["popup", "apple"]


def test_the_users_macros_are_tools_with_their_parameters(bot, table):
    pick = opnb.Macro(repeat(click(param("what", "apple")), times=param("times")), name="Cueillir à la main")
    with opnb.Toolbox(
        bot, [pick, opnb.Macro(click("basket", gone("basket"), timeout=0), name="finish")]
    ) as box:
        schema = next(spec.schema for spec in box.specs if spec.name == "Cueillir_a_la_main")
        assert (schema["required"], schema["properties"]["times"]) == (["times"], {"type": "integer"})
        assert "times" in refused(box, "Cueillir_a_la_main")
        assert "Did you mean 'times'" in refused(box, "Cueillir_a_la_main", time=2)
        assert ok(box, "Cueillir_a_la_main", times=2)["counts"]["apple"] == 1
        assert ok(box, "finish_2")["stopped_reason"] == "verify_failed:click@basket"
    assert table.clicked == ["apple", "apple", "basket"]


def test_the_users_functions_are_tools(bot):
    def price(fruit: Literal["apple", "plum"], /, count: int = 1) -> dict:
        """What fruit costs."""
        return {"coins": {"apple": 3}[fruit] * count}

    async def look():
        return bot.surface.frame()

    with opnb.Toolbox(bot, functions=[price, look]) as box:
        spec = next(spec for spec in box.specs if spec.name == "price")
        assert (spec.description, spec.schema["required"]) == ("What fruit costs.", ["fruit"])
        assert ok(box, "price", fruit="apple", count=2) == {"result": {"coins": 6}}
        assert "integer" in refused(box, "price", fruit="apple", count="many")
        assert refused(box, "price", fruit="plum") == "KeyError: 'plum'"
        assert picture(box.call("look").images[0]).size == (320, 300)


def test_an_agent_replaces_its_own_work_only_until_the_user_has_mended_it():
    with PaintedSurface() as screen, opnb.Toolbox(bot := opnb.Controller(screen, opnb.Map("yard"))) as box:
        for width in 10, 20:
            for label in "corner", "edge":
                ok(box, "teach", kind="region", label=label, region=[0, 0, width, 10])
            ok(box, "save_macro", name="nap", ops=[{"op": "wait_ms", "ms": width}])
        bot.map["corner"] = (0, 0, 30, 10)
        opnb.Macro(click("corner")).save("macros/nap.json")
        assert "user's own" in refused(box, "teach", kind="region", label="corner", region=[0, 0, 5, 5])
        assert "cannot replace" in refused(box, "save_macro", name="nap", ops=[])


def test_what_an_agent_teaches_runs_later_with_no_model():
    with PaintedSurface() as screen:
        screen.paint(meadow().pixels)
        bot, learned = opnb.Controller(screen, opnb.Map("yard")), []
        bot.events.subscribe(lambda event: isinstance(event, Learned) and learned.append(event))
        with opnb.Toolbox(bot) as box:
            assert ok(box, "teach", kind="sprite", label="crate", region=CRATES[0])["counts"]["crate"] >= 3
            ok(box, "teach", kind="region", label="corner", region=[0, 0, 10, 10])
            ok(box, "teach", kind="text", label="sign", region=[4, 232, 300, 36])
            ops = [{"op": "click_target", "label": "crate"}, {"op": "click_target", "label": "corner"}]
            assert "crat" in refused(box, "save_macro", name="open", ops=[ops[0] | {"label": "crat"}])
            ok(box, "save_macro", name="open", ops=ops)
            assert box.macros["open"] == opnb.Macro.load("macros/open.json")
        opnb.Controller(screen, opnb.Map.load("yard")).run(opnb.Macro.load("macros/open.json"))
        assert screen.presses == 2
        with opnb.Toolbox(bot) as later:
            assert ok(later, "run_macro") == {"macros": ["open"]}
            assert ok(later, "run_macro", name="open")["steps_executed"] == 2
            saved = Path("macros/open.json").read_bytes()
            assert "cannot replace" in refused(later, "save_macro", name="Open", ops=[])
            assert "user's own" in refused(later, "teach", kind="region", label="crate", region=CRATES[1])
            assert Path("macros/open.json").read_bytes() == saved
        names = {"opnb": opnb, "bot": bot}
        for event in learned:
            exec(event.python, names)
        assert names["open"] == box.macros["open"]
        assert len(bot.find("crate")) >= 3
