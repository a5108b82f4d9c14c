"""The user's side of a conversation: steering, retrying, taking control, and coming back later."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import opnb
from opnb.agents import loop
from opnb.agents.conversation import Conversation
from opnb.agents.drivers.turn import ModelSession
from opnb.agents.events import Prompted
from opnb.guards import approvals_of
from opnb.history import conversations
from tests.support.agent_scripts import DONE, LINGER, PICK, of_type
from tests.support.mock_model import Reply, call, silence
from tests.support.waiting import eventually

ASK = call("take_control", reason="Please log in")


@pytest.mark.parametrize("busy", ["thinking", "in a macro", "saying goodbye"])
def test_a_message_interrupts_and_steers(busy, make_agent, model, bot, table, events):
    first = {"thinking": [silence()], "in a macro": [LINGER], "saying goodbye": [DONE, silence()]}[busy]
    model.play(*first, PICK, DONE)
    agent = make_agent()
    run = agent.start("Wait for the popup")
    eventually(lambda: bot.active_run if busy == "in a macro" else len(model.requests) == len(first))
    assert agent.send("Pick an apple instead") is run
    assert run.wait().ok
    assert table.clicked == ["apple"]
    assert all(text in model.requests[len(first)].text for text in ("Wait for the popup", "apple instead"))
    assert [event.kind for event in of_type(events, Prompted)] == ["prompt", "steer"]


def test_the_last_prompt_is_edited_and_retried(make_agent, model):
    model.play("Hello.", Reply("Plums it is.", LINGER), DONE)
    agent = make_agent()
    agent.run("Good morning")
    wrong = agent.start("Pick plums")
    eventually(lambda: agent.controller.active_run)
    assert agent.retry("Pick apples").wait().ok
    assert (wrong.status, agent.last_prompt) == ("cancelled", "Pick apples")
    asked = model.requests[2].text
    assert ("Good morning" in asked, "Pick apples" in asked, "lums" in asked) == (True, True, False)
    said = [message.text for message in agent.conversation.messages if message.role == "user"]
    assert said == ["Good morning", "Pick apples"]


def test_a_run_can_follow_a_cancel_at_once(make_agent, model, bot):
    model.play(then=lambda request: DONE if "Second" in request.text else silence())
    agent = make_agent()
    first = agent.start("First")
    agent.cancel()
    assert agent.send("Second").wait().ok
    assert (first.status, bot.stopped) == ("cancelled", False)


def test_the_agent_hands_off_and_sees_nothing_until_finish_up(make_agent, model, table):
    model.play(ASK, call("computer", action="screenshot"), then=silence())
    agent = make_agent()
    run = agent.start("Log in")
    eventually(lambda: run.steps == 2 and agent._loop._turn is None)
    assert (agent.handoff, run.done) == ("Please log in", False)
    model.play(PICK, DONE)
    agent.finish_up("I used my other account")
    assert run.wait().ok
    assert "I used my other account" in model.requests[0].text
    assert (model.requests[0].images, agent.handoff, table.clicked) == (0, None, ["apple"])


def test_a_paused_macro_carries_on_after_a_person_has_had_control(make_agent, model, bot, table):
    model.play(LINGER, DONE)
    agent = make_agent()
    run = agent.start("Wait for the popup")
    macro = eventually(lambda: bot.active_run)
    agent.take_over()
    eventually(lambda: macro.status == "paused")
    table.put("popup", (200, 100))
    agent.finish_up()
    assert (run.wait().ok, macro.ok, run.steps) == (True, True, 2)


def test_a_blocking_run_hands_off_only_if_somebody_is_there(make_agent, model, bot):
    model.play(ASK, DONE)
    agent = make_agent()
    assert agent.run("Log in").ok
    assert "Nobody can steer" in model.requests[1].text
    approvals_of(bot).attend()
    model.play(ASK, "Over to you.", DONE)
    person = threading.Thread(
        target=lambda: eventually(lambda: len(model.requests) == 2) and agent.finish_up()
    )
    person.start()
    assert agent.run("Log in").ok
    person.join()
    assert "handed control back" in model.requests[2].text


def test_a_hand_off_that_nobody_answers_ends_the_run(make_agent, model, monkeypatch):
    monkeypatch.setattr(loop, "HANDOFF_SECONDS", 0.1)
    model.play(ASK)
    agent = make_agent()
    run = agent.start("Log in").wait(check=False)
    assert (run.status, agent.handoff) == ("blocked", None)


def test_the_conversation_survives_a_driver_switch_and_a_restart(make_agent, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    model.play(PICK, DONE, "I picked the left one.", "Two are left.", "Still two.", "Hello.")
    agent = make_agent(conversation="orchard")
    agent.run("Pick an apple")
    agent.use("anthropic:claude-sonnet-5-6", base_url=model.origin)
    agent.run("How many now?")
    assert model.requests[3].path.startswith("/v1/messages")
    assert all(text in model.requests[3].text for text in ("Pick an apple", "click_target", "the left one"))
    again = make_agent(conversation="orchard")
    assert again.conversation.to_pandas().equals(agent.conversation.to_pandas())
    again.run("And now?")
    assert all(text in model.requests[4].text for text in ("Pick an apple", "Two are left."))
    again.reset()
    make_agent(conversation="orchard").run("Hi")
    assert "Two are left." not in model.requests[5].text


def test_a_long_conversation_keeps_its_task_and_stays_small():
    conversation = Conversation()
    conversation.add("user", "Bank 100 logs", "prompt")
    for number in range(1000):
        conversation.add("tool", f"call {number} " + "x" * 500, "perceive")
    conversation.add("user", "Go on", "prompt")
    briefing = conversation.briefing(ModelSession(), new_messages=1)
    assert ("Bank 100 logs" in briefing, "call 999 " in briefing, briefing.endswith("Go on")) == (True,) * 3
    assert len(briefing) < 25_000
    assert len(conversation.messages) == 202


@pytest.mark.parametrize("stored", [{"format": 2}, {"messages": [{"role": "user"}]}])
def test_a_newer_or_damaged_conversation_is_refused_and_kept(stored, make_agent):
    conversations.save("odd", stored)
    with pytest.raises(opnb.BadFile, match="newer opnb"):
        make_agent(conversation="odd")
    assert conversations.load("odd") == stored


def test_giving_up_on_an_awaited_run_ends_it(make_agent, model):
    model.play(silence())
    run = make_agent().start("Think")

    async def give_up():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(run, 0.01)

    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, give_up()).result()
    assert run.wait(120).status == "cancelled"


def test_a_stop_that_is_lifted_while_the_last_run_winds_down_ends_the_retry(bot, table):
    thinking, release = threading.Event(), threading.Event()

    def script(prompt):
        if "again" in prompt:
            yield "computer", {"action": "key", "text": "a"}
        thinking.set()
        release.wait()

    agent = opnb.Agent(script, bot)
    agent.start("Think")
    assert thinking.wait(60)
    run = agent.retry("Try again")
    bot.stop()
    sent = list(table.received)
    bot.resume()
    release.set()
    with pytest.raises(opnb.Stopped):
        run.wait()
    assert table.received == sent


def test_two_agents_take_turns_in_one_conversation(bot):
    def script(prompt):
        yield "Noted."

    first, second = (opnb.Agent(script, bot, conversation="shared") for _ in range(2))
    for agent, prompt in (first, "one"), (second, "two"), (first, "three"):
        agent.run(prompt)
    said = [each.text for each in Conversation("shared").messages if each.role == "user"]
    assert said == ["one", "two", "three"]
