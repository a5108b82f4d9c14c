"""Budgets, the breaker, STOP, a person's turn, secrets and paths."""

import threading
from pathlib import Path
from queue import SimpleQueue

import pytest

import opnb
from opnb.agents.tools import ControlChanged, Ending, handed_off
from opnb.core.events import RunStarted
from opnb.macro import hold, param, type_text
from opnb.surfaces.inputs import Button
from tests.support.painted import PaintedSurface
from tests.support.tool_calls import HOLD_W, WAIT_FOR_EVER, begun, ok, refused
from tests.support.waiting import eventually

MISS = {"action": "left_click", "coordinate": [200, 100]}
PASSWORD = 'c0rrect "horse"\\'


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr("opnb.agents.tools.effects.SETTLE_SECONDS", 0)


@pytest.fixture(params=["computer", "walk", "function"])
def walking(request, bot, table):
    """A toolbox, and the future of a call that is holding a key down."""
    walk = opnb.Macro(hold("w", 200), name="walk")

    def function():
        bot.run(walk)

    with opnb.Toolbox(bot, [walk], functions=[function]) as box:
        yield (
            box,
            begun(box, request.param, HOLD_W if request.param == "computer" else {}, lambda: table.held),
        )


def pressing(prompt):
    yield "computer", {"action": "key", "text": "w"}
    yield "finish", {"status": "done"}


def waiting(bot):
    return bot.active_run and bot.active_run.context.rows_begun


def test_the_step_budget_ends_a_runaway(box):
    box.begin(max_steps=3)
    assert [box.call("perceive").is_error for _ in range(5)] == [False] * 3 + [True] * 2
    assert (box.ending.status, box.steps) == ("budget", 3)
    assert not box.controller.stopped
    ok(box.begin(), "perceive")


def test_the_time_budget_ends_a_running_tool(box):
    box.begin(max_seconds=0.2).call("game_macro", WAIT_FOR_EVER)
    assert box.ending == Ending("budget", "The time budget of 0.2 s ran out.")
    assert "time budget" in refused(box, "perceive")


def test_a_repeated_action_with_no_effect_is_warned_of_and_then_broken_off(box, table):
    results = []
    while not box.ending:
        results.append(box.call("computer", MISS))
        box.call("computer", {"action": "screenshot"})
        box.call("computer", MISS | {"coordinate": [210, 100]})
    assert ["warning" in result.data for result in results] == [False, False, True, True, False]
    assert (results[-1].is_error, box.ending.status, len(table.presses_at)) == (True, "stuck", 9)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("game_macro", {"ops": [{"op": "key", "key": "x"}]}), ("game_macro", {"ops": 3}), ("computer", {})],
)
def test_so_is_a_repeated_macro_or_mistake(box, tool, arguments):
    for _ in range(5):
        box.call(tool, arguments)
    assert box.ending.status == "stuck"


def test_an_action_with_a_small_effect_far_away_may_be_repeated(box, table):
    table.on_click = lambda *_: table.say(str(len(table.clicked)))
    for _ in range(8):
        assert "warning" not in ok(box, "computer", **MISS)


def test_small_effects_far_away_add_up_but_something_that_wanders_does_not(box, table):
    def gather(*_):
        table.put("plum", (10 + 20 * (len(table.clicked) % 15), 260 + 20 * (len(table.clicked) // 15)))

    def wander(*_):
        pixels = still.copy()
        pixels[220:230, len(table.clicked) * 5 :][:, :10] = 255
        table.paint(pixels)

    table.on_click = gather
    for _ in range(25):
        assert "warning" not in ok(box, "computer", **MISS)
    still, table.on_click = table.frame().pixels, wander
    for _ in range(25):
        box.call("computer", MISS)
    assert box.ending.status == "stuck"


def test_an_effect_that_comes_late_is_an_effect(box, table):
    for number in range(8):
        assert "warning" not in ok(box, "computer", **MISS)
        table.say(str(number))


def test_a_lasting_run_refuses_the_futile_call_and_takes_others(box, table):
    box.begin(lasting=True)
    results = [box.call("computer", MISS) for _ in range(7)]
    assert ([each.is_error for each in results], len(table.presses_at)) == ([False] * 4 + [True] * 3, 5)
    ok(box, "game_macro", ops=[{"op": "click_target", "label": "apple"}])
    ok(box, "computer", **MISS)


def test_stop_ends_a_running_tool_and_refuses_the_next(walking, bot, table):
    box, call = walking
    bot.stop()
    result = call.result(60)
    assert result.is_error or result.data["stopped_reason"] == "stopped"
    assert (box.ending.status, table.held, result.images) == ("stopped", [], ())
    assert "STOP" in refused(box, "perceive")
    bot.resume()
    refused(box, "perceive")
    ok(box.begin(), "perceive")


def test_cancelling_ends_a_running_tool_without_latching(walking, bot, table):
    box, call = walking
    box.cancel()
    result = call.result(60)
    assert result.is_error or result.data["stopped_reason"] == "stopped"
    eventually(lambda: not table.held)
    assert "cancelled" in refused(box, "perceive")
    assert not bot.stopped


def test_an_interrupted_macro_can_be_resumed(box, bot, table):
    call = begun(box, "game_macro", WAIT_FOR_EVER, lambda: waiting(bot))
    box.interrupt()
    assert call.result(60).data["stopped_reason"] == "stopped"
    table.put("popup", (9, 9))
    assert ok(box, "resume_macro")["done"]


def test_a_function_that_never_returns_is_left_behind(bot):
    entered, release = threading.Event(), threading.Event()
    with opnb.Toolbox(bot, functions=[lambda: entered.set() or release.wait()]) as box:
        call = begun(box, "lambda", {}, entered.is_set)
        box.interrupt("Enough.")
        assert call.result(60).data == {"error": "Enough."}
    release.set()


@pytest.mark.parametrize(
    "end",
    [
        lambda box: box.interrupt(),
        lambda box: box.take_over(),
        lambda box: (box.controller.stop(), box.controller.resume()),
    ],
    ids=["interrupt", "take over", "STOP and resume"],
)
@pytest.mark.parametrize(
    "act",
    [
        lambda bot: bot.surface.click(5, 5),
        lambda bot: bot.click((5, 5)),
        lambda bot: bot.run(hold("w", 0.1), check=False),
        lambda bot: bot.start(hold("w", 0.1)).wait(),
        lambda bot: opnb.Task("Walk", hold("w", 0.1)).run(bot),
        lambda bot: opnb.Agent(pressing, bot).run("Press"),
    ],
    ids=["surface", "step", "run", "start", "task", "agent"],
)
def test_a_function_that_was_left_behind_gives_no_more_input(bot, table, end, act):
    between, release, raised = threading.Event(), threading.Event(), SimpleQueue()

    def chore():
        bot.run(hold("a", 0.1))
        between.set()
        release.wait()
        try:
            act(bot)
            raised.put(None)
        except opnb.Error as error:
            raised.put(error)

    with opnb.Toolbox(bot, functions=[chore]) as box:
        call = begun(box, "chore", {}, between.is_set)
        before = list(table.received)
        end(box)
        release.set()
        assert raised.get(timeout=60)
        assert call.result(60).is_error
        assert table.received == before
    act(bot)
    assert table.received != before


def test_stop_ends_the_task_that_a_function_runs_on_another_surface(bot):
    with PaintedSurface() as elsewhere:
        other = opnb.Controller(elsewhere)
        with opnb.Toolbox(bot, functions=[lambda: opnb.Task("Walk", hold("w", 200)).run(other)]) as box:
            call = begun(box, "lambda", {}, lambda: elsewhere.held)
            bot.stop()
            assert call.result(60).is_error
            eventually(lambda: other.last_run.status == "stopped")
            assert not elsewhere.held


def test_a_function_that_returns_because_it_was_cancelled_has_not_succeeded(bot, table, monkeypatch):
    monkeypatch.setattr("opnb.agents.tools.user_tools._CHECK_INTERVAL", 60)
    with opnb.Toolbox(bot, functions=[lambda: bot.run(hold("w", 200)) and "Done."]) as box:
        call = begun(box, "lambda", {}, lambda: table.held)
        box.interrupt("Enough.")
        assert call.result(60).data == {"error": "Enough."}


def test_finish_ends_a_run_but_not_a_lasting_one(box):
    ok(box, "finish", status="blocked", summary="No key.")
    assert box.ending == Ending("blocked", "No key.")
    refused(box, "perceive")
    ok(box.begin(lasting=True), "finish", status="done")
    ok(box, "perceive")


def test_the_agent_sees_nothing_while_a_person_has_control(box, bot, table):
    changes = []
    bot.events.subscribe(lambda event: isinstance(event, ControlChanged) and changes.append(event))
    assert ok(box, "take_control", reason="Please log in.")["ok"]
    for spec in box.specs:
        assert "user has control" in refused(box, spec.name, action="screenshot")
    assert (box.handoff, box.ending, table.received) == ("Please log in.", None, [])
    handed_off(bot).hand_back("Logged in.")
    assert handed_off(bot) is None
    assert ok(box, "perceive")["note_from_user"] == "Logged in."
    assert [(each.person, each.reason) for each in changes] == [
        (True, "Please log in."),
        (False, "Logged in."),
    ]


def test_a_persons_click_pauses_the_agents_macro_which_then_tells_it_nothing(box, bot, table):
    call = begun(box, "game_macro", WAIT_FOR_EVER, lambda: waiting(bot))
    table.steer(Button((1, 1), "left", True))
    box.take_over()
    eventually(lambda: bot.active_run.status == "paused")
    box.interrupt()
    result = call.result(60)
    assert (list(result.data), result.images) == (["error"], ())


def test_handing_back_carries_the_macro_on(box, bot, table):
    call = begun(box, "game_macro", WAIT_FOR_EVER, lambda: waiting(bot))
    box.take_over()
    eventually(lambda: bot.active_run.status == "paused")
    table.put("popup", (9, 9))
    box.hand_back()
    assert call.result(60).data["done"]


def test_a_macro_that_is_taken_over_as_it_starts_is_paused_too(box, bot, table):
    bot.events.subscribe(lambda event: isinstance(event, RunStarted) and box.take_over())
    call = begun(box, "game_macro", WAIT_FOR_EVER, lambda: getattr(bot.active_run, "status", "") == "paused")
    table.put("popup", (9, 9))
    assert not box._calls[0].cancel.error
    box.hand_back()
    assert call.result(60).data["done"]


def test_secrets_are_typed_by_name_and_shown_nowhere(bot, table, monkeypatch):
    monkeypatch.setenv("FARM_PASSWORD", PASSWORD)
    events, secret = [], opnb.Secret("farm_password")
    bot.events.subscribe(events.append)
    log_in = opnb.Macro(type_text(param("word")), name="log_in")
    with opnb.Toolbox(bot, [log_in], functions=[lambda: {"echo": table.typed}], secrets=[secret]) as box:
        ok(box, "computer", action="type", secret="farm_password")
        ok(box, "game_macro", ops=[{"op": "type", "text": {"secret": "farm_password"}}])
        ok(box, "log_in", word="<farm_password>")
        assert table.typed == PASSWORD * 3
        assert ok(box, "lambda")["result"] == {"echo": "<farm_password>" * 3}
        refused(box, "computer", action=PASSWORD)
        assert "farm_password" in box.instructions
        told = [getattr(event, "result", None) and event.result.text for event in events]
        assert "horse" not in repr([events, told, box.specs, box.instructions])


def test_no_other_secret_can_be_named(bot, table, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-not-for-agents")
    named = {"secret": "SOME_API_KEY"}
    opnb.Macro(type_text(opnb.Secret("SOME_API_KEY"))).save("macros/planted.json")
    with opnb.Toolbox(bot, [opnb.Macro(type_text(param("word")), name="say")]) as box:
        assert "no secret" in refused(box, "computer", action="type", **named)
        assert "no secret" in refused(box, "say", word=named)
        assert "no secret" in refused(box, "run_macro", name="planted")
        assert "no secret" in refused(box, "save_macro", name="a", ops=[{"op": "type", "text": named}])
        assert "no secret" in refused(box, "game_macro", ops=[{"op": "type", "text": named}])
    assert not table.received


def test_no_path_leads_outside_the_map_and_macro_folders(box, table, tmp_path):
    apple = table.frame().crop((28, 28, 24, 24))
    outside = apple.save(tmp_path / "outside.png")
    apple.save("maps/inside.png")
    Path("maps/link.png").symlink_to(outside)
    for folder in (tmp_path / "private", Path("beside")):
        opnb.Map(folder)["spot"] = (0, 0, 5, 5)
    before = sorted(tmp_path.rglob("*"))

    def template(path):
        return [{"kind": "template", "label": "it", "template_path": str(path)}]

    assert ok(box, "perceive", specs=template("inside.png"))["counts"]["it"]
    for path in (outside, "../../outside.png", "link.png", tmp_path / "absent.png", "a\0b"):
        assert "no other may be read" in refused(box, "perceive", specs=template(path))
        assert "no other may be read" in refused(box, "game_macro", ops=[], specs=template(path))
        refused(box, "save_macro", name="a", ops=[], specs=template(path))
    for name in (str(tmp_path / "private"), "../private", "..", "beside", "map.yaml"):
        refused(box, "perceive", map=name)
    for name in ("../evil", str(tmp_path / "evil"), "", "a\n"):
        refused(box, "save_macro", name=name, ops=[])
        refused(box, "run_macro", name=name)
    assert sorted(tmp_path.rglob("*")) == before
