import io
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import opnb
from opnb.agents.events import AgentEnded, Said
from opnb.core.errors import Blocked
from opnb.core.events import ApprovalAsked
from opnb.core.stop import Cancel
from opnb.guards import approvals_of
from opnb.macro import move, repeat, wait
from opnb.widgets.cockpit.markdown import to_html
from tests.support.agent_scripts import DONE
from tests.support.data_folder import data  # noqa: F401
from tests.support.fake_view import FakeView, Refused
from tests.support.mock_model import MockModel, Reply, call, silence
from tests.support.painted import PaintedSurface

PIECES = [
    *("<script>", "<img src=x onerror=a>", "![a](http://h/p)", "[a](", "[b]: ", "[b]", "](", "![", ")"),
    *("javascript:a", "JaVa&#115;cript:a", "data:text/html,a", "/api/kernels", "//h", "https://h", '"', "'"),
    *("\n", "\n\n", " ", "`", "```", "*", "|a|\n|:-|\n", "&quot;", "onclick=a", "<", ">"),
]  # fmt: skip
TAGS = {"p", "a", "br", "hr", "em", "strong", "code", "pre", "ul", "li", "blockquote"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


@pytest.fixture(scope="module", autouse=True)
def _libraries_loaded():
    """A first run imports the model's libraries, which on a busy machine outlasts a view's patience."""
    with MockModel() as model, PaintedSurface() as surface:
        opnb.Agent("local:mock", opnb.Controller(surface), base_url=model.url).run("Hello")


@pytest.fixture
def model(monkeypatch):
    with MockModel() as model:
        monkeypatch.setenv("OPNB_LOCAL_URL", model.url)
        yield model


def titles(rows):
    return [row["title"] for row in rows]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_markdown_never_runs_or_fetches_anything(text):
    class Check(HTMLParser):
        def handle_starttag(self, tag, attributes):
            attributes = dict(attributes)
            assert tag in TAGS
            assert set(attributes) <= {"href", "title", "target", "rel", "class", "style"}
            assert attributes.get("href", "https://").startswith(("https://", "http://"))
            assert attributes.get("style", "text-align:left") == "text-align:left"

    Check().feed(to_html(text))


def test_words_actions_and_macro_steps_share_one_trace(view, bot, model):
    walk = opnb.Macro(repeat(move((1, 1)), times=3), name="walk")
    agent = opnb.Agent("local:mock", bot, macros=[walk])
    look = Reply("A *look*.", call("computer", action="screenshot"), thinking="Hm")
    model.play(look, call("walk"), call("computer", action="jump"), DONE, "Walked.")
    view.request("chat.send", text="Walk")
    rows = view.rows("Done")
    assert titles(rows) == [
        *("prompt", "thinking", "said", "screenshot", "walk", "move", "jump", "said", "said", "Done")
    ]
    assert rows[2]["html"] == "<p>A <em>look</em>.</p>\n"
    assert (rows[5]["count"], rows[5]["nested"]) == (3, True)
    assert "action" in rows[6]["error"]
    _, [picture] = view.request_bytes("trace.image", image=rows[3]["image"], small=False)
    assert Image.open(io.BytesIO(picture)).size == bot.surface.size
    final = {"text": "4 steps · 550 tokens", "share": 4 / agent.max_steps}.items()
    view.shared("chat", lambda chat: not chat["running"] and final <= (chat["meter"] or {}).items())


def test_a_streamed_block_stays_one_row_and_holds_no_secret(view, bot, monkeypatch):
    monkeypatch.setenv("CHAT_PASSWORD", "hunter2hunter2")
    bot.surface.type(opnb.Secret("chat_password"))
    for text in ["It", "It is", "It is hunter2hunter2 \ud83d"]:
        bot.events.emit(Said(run_id="r", block="b", text=text, final=False))
    ending = {"status": "budget", "reason": "No more.", "answer": "", "steps": 1, "tokens": 9, "seconds": 1}
    bot.events.emit(AgentEnded(run_id="r", **ending))
    rows = view.rows("Out of budget")
    assert titles(rows) == ["type", "said", "Out of budget"]
    assert rows[-1]["error"] == "No more."
    assert "hunter2" not in repr(view.messages)


def test_the_person_cannot_steer_under_an_agent_until_they_take_control(view, bot, cockpit, model):
    model.play(silence(), DONE)
    view.request("chat.send", text="Wait")
    view.until(lambda: model.requests)
    assert not view.shared("controls", lambda drive: drive["agent"])["manual"]
    view.request("controls.mode", manual=True)
    view.shared("controls", lambda drive: drive["manual"])
    assert cockpit.agent.toolbox.call("perceive").is_error
    view.request("controls.mode", manual=False)
    view.rows("Done")
    assert view.shared("controls", lambda drive: not drive["agent"])["manual"]


def test_finish_up_reaches_a_client_that_is_no_agent(view, bot):
    with opnb.Toolbox(bot) as box:
        box.call("take_control", {"reason": "Log in."})
        assert view.shared("handoff") == "Log in."
        view.request("approval.finish_up", note="Logged in.")
        assert box.call("computer", {"action": "screenshot"}).data["note_from_user"] == "Logged in."


def test_a_prompt_does_not_lift_stop(view, bot, model):
    bot.stop()
    with pytest.raises(Refused, match="Resume"):
        view.request("chat.send", text="Go")
    assert bot.stopped
    assert not model.requests


def test_a_cockpit_that_no_page_shows_is_nobody_to_ask(cockpit, bot):
    with pytest.raises(Blocked, match="nobody"):
        approvals_of(bot).ask(ApprovalAsked(id="a", action="click", label="Pay", word="pay"), Cancel())


def test_the_pickers_keep_a_cells_server_and_never_switch_to_a_driver_that_is_not_there(view, bot):
    with MockModel() as model:
        agent = opnb.Agent("local:mock", bot, base_url=model.url)
        view.request("chat.detect")
        view.request("chat.choose", driver="codex", model="", effort="")
        assert "@openai/codex" in view.shared("drivers", lambda state: state["advice"])["advice"]
        with pytest.raises(Refused, match="not set up"):
            view.request("chat.send", text="Hello")
        view.request("chat.choose", driver="local", model="other", effort="")
        view.request("chat.send", text="Hello")
        view.rows("Answered")
    assert (agent.driver, model.requests[0].body["model"]) == ("local", "other")


def test_each_cockpit_of_a_notebook_reopens_its_own_conversation(surface, model, monkeypatch):
    monkeypatch.setenv("JPY_SESSION_NAME", "garden.ipynb")

    def open_two():
        cockpits = [opnb.Cockpit(opnb.Controller(surface)) for _ in range(2)]
        yield from (FakeView(cockpit.link) for cockpit in cockpits)
        for cockpit in cockpits:
            cockpit.close()

    for number, view in enumerate(open_two()):
        view.request("chat.send", text=f"Prompt {number}")
        view.rows("Answered")
    for number, view in enumerate(open_two()):
        assert [row["text"] for row in view.rows("said")] == [f"Prompt {number}", ""]
        view.request("chat.reset")
    for view in open_two():
        assert view.shared("chat")["last_prompt"] == ""


def test_a_key_that_may_be_only_for_voice_chooses_no_driver(view, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    with pytest.raises(Refused, match="not set up"):
        view.request("chat.send", text="Look")
    drivers = view.shared("drivers", lambda now: now and now["advice"])
    assert (drivers["choice"]["driver"], "Pick OpenAI API" in drivers["advice"]) == ("", True)
    monkeypatch.setenv("OPNB_LOCAL_URL", "http://127.0.0.1:1/v1")
    view.request("chat.detect", afresh=True)
    view.shared("drivers", lambda now: now["choice"]["driver"] == "local")


@pytest.mark.parametrize("chatted", [False, True])
def test_after_a_task_a_reply_and_a_retry_go_to_its_conversation(view, bot, cockpit, model, chatted):
    def answer_to(kind, text):
        model.play("Hello.")
        view.request(kind, text=text)
        assert cockpit.agent.last_run.wait().answer == "Hello."
        return model.requests[0].text

    if chatted:
        answer_to("chat.send", "Remember the plums")
    model.play(silence(), DONE)
    run = opnb.Task("Tides", "Read the tides", driver="local:mock", sites="tides.example").start(bot)
    view.until(lambda: model.requests)
    view.request("chat.send", text="Enough")
    assert run.wait().ok
    view.shared("chat", lambda chat: not chat["running"] and chat["last_prompt"] == "Read the tides")

    sent = answer_to("chat.send", "And now?")
    assert ("Read the tides" in sent, "plums" in sent) == (True, False)
    sent = answer_to("chat.retry", "And tomorrow?")
    assert ("Read the tides" in sent, "And now?" in sent) == (True, False)
    assert cockpit.agent.toolbox.guard.reach.sites == ["tides.example"]

    view.request("chat.reset")
    assert "tides" not in answer_to("chat.send", "Something else")
    assert cockpit.agent.toolbox.guard.reach.sites == []


def test_an_agent_made_after_a_task_takes_the_composer(view, bot, cockpit, model):
    opnb.Task("Tides", "Read the tides", driver="local:mock").run(bot)
    assert cockpit.agent.last_prompt == "Read the tides"
    assert opnb.Agent("local:mock", bot) is cockpit.agent


def test_a_message_starts_no_agent_beside_a_macro_task(view, bot, cockpit, model):
    run = opnb.Task("Nap", opnb.Macro(wait(600))).start(bot)
    with pytest.raises(Refused, match="“Nap” is running"):
        view.request("chat.send", text="Hello")
    assert (cockpit.agent, model.requests, run.done) == (None, [], False)


def test_a_refused_macro_is_an_error_in_the_trace(view, model):
    model.play(call("game_macro", ops=[{"op": "click_target", "label": "ghost"}]), DONE)
    view.request("chat.send", text="Click it")
    [row] = [row for row in view.rows("Done") if row["title"] == "game_macro"]
    assert "ghost" in row["error"]
