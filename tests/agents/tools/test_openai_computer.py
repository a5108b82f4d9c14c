"""The real OpenAI Agents SDK against a scripted Responses endpoint on loopback."""

import asyncio
import json
import threading
from base64 import b64decode
from contextlib import contextmanager

import pytest
from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, UserError
from openai import AsyncOpenAI

import opnb
from benchmarks.bench_agent_cost import trips
from opnb.agents.openai_computer import OpenAIComputer
from opnb.agents.tools import ToolEnded
from opnb.core.events import ApprovalAsked, StepEnded
from opnb.macro import hold
from opnb.surfaces.inputs import Button, Move, Wheel
from tests.support.grove import state
from tests.support.json_endpoint import json_endpoint
from tests.support.tool_calls import picture

CLICK = {"type": "click", "x": 40, "y": 40, "button": "left"}
DONE = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}


def act(*actions, checks=()):
    return {"type": "computer_call", "actions": actions, "pending_safety_checks": checks}


def use(name, **arguments):
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}


@contextmanager
def scripted(computer, *script):
    """A function that runs the SDK's agent, and the requests that the endpoint has had."""
    requests, lines = [], iter(script)

    def answer(request):
        requests.append(request)
        names = {"id": f"item{len(requests)}", "call_id": f"call{len(requests)}", "status": "completed"}
        return {"id": "r", "object": "response", "model": "gpt-5.5", "output": [next(lines, DONE) | names]}

    async def run(url, prompt):
        async with AsyncOpenAI(base_url=url, api_key="dummy") as client:
            model = OpenAIResponsesModel("gpt-5.5", client)
            agent = Agent("player", instructions=computer.instructions, tools=computer.tools, model=model)
            return await Runner.run(agent, prompt, run_config=RunConfig(tracing_disabled=True))

    with json_endpoint(answer) as url, computer:
        yield lambda prompt="Play": asyncio.run(run(url, prompt)), requests


def last_screenshot(request):
    return picture(b64decode(request["input"][-1]["output"]["image_url"].partition(",")[2]))


def test_it_perceives_plays_grove_streams_the_trace_and_resumes(browser):
    browser.goto(opnb.demo_url(seed=5, speed=20))
    bot, events = opnb.Controller(browser, "grove"), []
    bot.events.subscribe(events.append)
    ops = [{"op": "yield_to_planner", "reason": "ready?"}, *trips(1, 2)]
    script = (
        use("perceive"),
        use("game_macro", ops=ops),
        DONE,
        use("resume_macro"),
        act({"type": "screenshot"}),
    )
    with scripted(OpenAIComputer(bot), *script) as (run, requests):
        first = run()
        assert '"tree"' in requests[1]["input"][-1]["output"][0]["text"]
        assert [part["type"] for part in requests[2]["input"][-1]["output"]] == ["input_text", "input_image"]
        assert run([*first.to_input_list(), {"role": "user", "content": "Go on"}]).final_output == "Done."
    assert state(browser)["bank"]["log"] == 2
    assert {"computer", "perceive", "finish"} <= {t.get("name", t["type"]) for t in requests[0]["tools"]}
    assert last_screenshot(requests[-1]).size == (1280, 720)
    ended = [event.name for event in events if isinstance(event, ToolEnded)]
    assert ended == ["perceive", "game_macro", "resume_macro", "computer"]
    assert "bank" in [event.target for event in events if isinstance(event, StepEnded)]


def test_every_action_arrives_and_a_mistake_is_written_on_the_screenshot(bot, table, monkeypatch):
    monkeypatch.setattr("opnb.agents.tools.effects.SETTLE_SECONDS", 0)
    actions = [
        CLICK | {"keys": ["SHIFT"]},
        CLICK | {"button": "wheel", "x": 100},
        {"type": "double_click", "x": 160, "y": 40},
        {"type": "drag", "path": [{"x": 1, "y": 2}, {"x": 90, "y": 9}, {"x": 3, "y": 4}]},
        {"type": "scroll", "x": 5, "y": 5, "scroll_x": 0, "scroll_y": -300},
        {"type": "type", "text": "hi"},
        {"type": "keypress", "keys": ["CTRL", "A"]},
        {"type": "move", "x": 7, "y": 7},
    ]
    with scripted(OpenAIComputer(bot), act(*actions), act(CLICK | {"x": 5000})) as (run, requests):
        run()
    pressed = [(e.button, e.point) for e in table.received if isinstance(e, Button) and e.down]
    assert pressed == [
        ("left", (40, 40)),
        ("middle", (100, 40)),
        *[("left", (160, 40))] * 2,
        ("left", (1, 2)),
    ]
    assert {Move((90, 9)), Button((3, 4), "left", False), Wheel((5, 5), 0, -300)} <= set(table.received)
    assert (table.typed, table.keys, table.received[-1]) == ("hi", ["Shift", "Control", "a"], Move((7, 7)))
    assert [last_screenshot(each).getpixel((0, 0)) for each in requests[1:]] == [
        (20, 20, 20),
        (255, 255, 255),
    ]


@pytest.mark.parametrize("answer", ["approve", "deny", None])
def test_a_safety_check_goes_to_the_user(bot, table, answer):
    computer, asked = OpenAIComputer(bot), []
    guard = computer.toolbox.guard

    def respond(event):
        if isinstance(event, ApprovalAsked):
            asked.append(event.label)
            getattr(guard, answer)(event.id)

    if answer:
        guard.attend()
        bot.events.subscribe(respond)
    check = {"id": "c", "code": "malicious_instructions", "message": "The page gives orders."}
    with scripted(computer, act(CLICK, checks=[check])) as (run, _):
        if answer == "approve":
            run()
        else:
            with pytest.raises(UserError):
                run()
    assert asked == ["The page gives orders."] * bool(answer)
    assert table.clicked == ["apple"] * (answer == "approve")


@pytest.mark.parametrize(
    "line", [use("walk"), act({"type": "keypress", "keys": ["W"]})], ids=["macro", "key"]
)
def test_stop_ends_the_sdks_run(bot, table, line):
    table.on_input = lambda event: event.down and threading.Thread(target=bot.stop).start()
    computer = OpenAIComputer(bot, [opnb.Macro(hold("w", 200), name="walk")])
    with scripted(computer, line, act(CLICK)) as (run, requests), pytest.raises(Exception, match="STOP"):
        run()
    assert (len(requests), table.held, table.presses_at) == (1, [], [])
