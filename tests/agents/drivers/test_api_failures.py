"""The vendors' real SDKs, against an endpoint that is busy, breaks off, or refuses what it is sent."""

import itertools

import pytest
from pydantic_ai.exceptions import ModelRateLimitError
from pydantic_ai.models.function import FunctionModel

import opnb
from opnb.agents.drivers import driver as drivers
from opnb.agents.drivers.api_turn import MOST_IMAGES
from tests.support import model_protocols
from tests.support.agent_scripts import DONE, PICK, SCREENSHOT, notices
from tests.support.mock_model import Reply, overflow
from tests.support.waiting import eventually

every_api = pytest.mark.parametrize("api", ["local:mock", "anthropic", "openai", "google"])


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(drivers, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(drivers, "LONGEST_WAIT", 0.001)


@every_api
def test_it_goes_on_after_a_rate_limit_and_an_outage(api, make_agent, model, table, events):
    busy = [Reply("Try later", status=status) for status in (429, 503, 500, 529)]
    model.play(busy[0], PICK, *busy, DONE)
    run = make_agent(api).run("Pick one apple")
    assert (run.ok, run.steps, table.clicked) == (True, 2, ["apple"])
    assert [request.text.count("Pick one apple") for request in model.requests] == [1] * 8
    assert model.requests[2].body == model.requests[6].body
    assert len(notices(events)) == 5
    assert "HTTP 429: Try later. Trying again in" in notices(events)[0]
    assert "Try later" not in model.requests[-1].text


@every_api
@pytest.mark.parametrize("cut", ["reset", "close", "overload"])
def test_a_cut_stream_is_asked_for_again_and_no_call_runs_twice(api, cut, make_agent, model, table, events):
    model.play(Reply("I will", cut=cut), PICK, Reply("One more.", PICK, cut=cut), DONE, "I picked one.")
    run = make_agent(api).run("Pick one apple")
    assert (run.ok, run.steps, run.answer, table.clicked) == (True, 2, "I picked one.", ["apple"])
    assert model.requests[2].body == model.requests[3].body
    assert len(notices(events)) == 2


@every_api
def test_retry_after_is_honoured_and_is_no_stall(api, make_agent, model):
    def busy(_):
        agent.stall_seconds = 1
        return Reply("Slow down", status=429, headers={"Retry-After": 2})

    def done(_):
        agent.stall_seconds = 60
        return DONE

    model.play(busy, done)
    agent = make_agent(api)
    assert agent.run("Pick").ok
    assert model.requests[1].time - model.requests[0].time >= 2


@pytest.mark.filterwarnings("error")
def test_a_given_model_is_retried_too(bot):
    async def stream(*_):
        if next(tries) == 0:
            raise ModelRateLimitError("mine", "Slow down")
        yield "Hello."

    tries = itertools.count()
    assert opnb.Agent(FunctionModel(stream_function=stream), bot).run("Hello").answer == "Hello."


def test_stop_ends_the_wait(make_agent, model, bot, events):
    model.play(Reply("Slow down", status=429, headers={"Retry-After": 3000}))
    run = make_agent().start("Pick")
    eventually(lambda: notices(events), 60)
    bot.stop()
    with pytest.raises(opnb.Stopped):
        run.wait(30)
    assert "Trying again in 3,000 s" in notices(events)[0]
    assert len(model.requests) == 1


def test_a_wait_that_the_time_budget_has_no_room_for_ends_the_run_at_once(make_agent, model):
    model.play(Reply("Slow down", status=429, headers={"Retry-After": 7200}))
    run = make_agent().run("Pick", check=False)
    assert (run.status, len(model.requests)) == ("budget", 1)
    assert "Slow down. The time budget would run out in the 7,200 s" in run.reason


@every_api
def test_each_context_overflow_briefs_a_new_session(api, make_agent, model, table, caplog):
    prompt = f"Pick three apples. {'Take care. ' * 2000}Then rest."
    model.play(PICK, SCREENSHOT, overflow, PICK, SCREENSHOT, overflow, PICK, DONE)
    run = make_agent(api).run(prompt)
    assert (run.ok, table.clicked) == (True, ["apple"] * 3)
    for request, picks in (model.requests[3], 1), (model.requests[6], 2):
        assert (request.text.count(prompt), request.images) == (1, 0)
        assert request.text.count('{"tool": "game_macro') == picks
    assert [row.who for row in run.rows].count("notice") == caplog.text.count("in a new session") == 2


def test_a_briefing_that_is_too_long_is_shortened(make_agent, model):
    agent = make_agent()
    model.play(*["Once upon a time. " * 200] * 6)
    for _ in range(6):
        agent.run("Tell a story")
    model.play(then=lambda request: overflow(request) if request.text.count("Once upon") > 400 else "Yes.")
    assert agent.run("Was that all?").answer == "Yes."
    assert "Tell a story" in model.requests[-1].text


def test_a_prompt_that_never_fits_is_a_clear_error(make_agent, model):
    model.play(then=overflow)
    with pytest.raises(opnb.AgentFailed, match=r"context size.*A new session did not help\. Shorten"):
        make_agent().run("Pick")


def test_an_outage_that_lasts_ends_the_run_with_its_cause(make_agent, model):
    model.play(then=Reply("Down for repairs", status=503))
    with pytest.raises(opnb.AgentFailed, match=r"HTTP 503: Down for repairs\. It was tried 16 times"):
        make_agent().run("Pick")


def test_failures_are_counted_for_each_request(make_agent, model, table):
    busy = [Reply("Try later", status=503)] * (drivers.MOST_RETRIES - 1)
    model.play(*busy, PICK, *busy, DONE)
    assert make_agent().run("Pick").ok


def test_what_waiting_cannot_mend_is_not_retried(make_agent, model):
    model.play(then=Reply("Add credit", status=402))
    with pytest.raises(opnb.AgentFailed, match=r"Add credit\. Check the account's credit"):
        make_agent().run("Pick")
    assert len(model.requests) == 1


def test_a_server_that_never_sends_a_finish_reason_still_works(make_agent, model, table):
    model.play(*(Reply(line, cut="close") for line in (PICK, PICK, PICK, DONE, "Bye.")))
    assert (make_agent().run("Pick").answer, table.clicked) == ("Bye.", ["apple"])


@every_api
def test_a_rate_limit_that_mentions_images_blinds_nobody(api, make_agent, model):
    model.play(SCREENSHOT, Reply("Image input is not supported this minute", status=429), SCREENSHOT, DONE)
    assert make_agent(api).run("Look").ok
    assert [request.images for request in model.requests[:4]] == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (500, "this model is missing data required for image input"),
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "Model does not support images. Please use a model that does."),
        (400, "llama-3-8b is not a multimodal model"),
        (404, "No endpoints found that support image input"),
    ],
)
def test_a_text_only_model_goes_on_without_screenshots_and_the_user_is_told(
    status, words, make_agent, model, events
):
    lines = iter([SCREENSHOT, SCREENSHOT, DONE, "Bye."])
    model.play(then=lambda request: Reply(words, status=status) if request.images else next(lines))
    assert make_agent().run("Look").ok
    assert [request.images for request in model.requests] == [0, 1, 0, 0, 0]
    assert notices(events) == ["mock takes no images, so it goes on without seeing screenshots."]


@pytest.mark.parametrize(
    "words", ["image exceeds 5 MB maximum", "Unsupported image format", "Could not process image"]
)
def test_a_refusal_of_one_image_is_an_error_and_not_blindness(words, make_agent, model):
    model.play(SCREENSHOT, then=lambda request: Reply(words, status=400) if request.images else DONE)
    with pytest.raises(opnb.AgentFailed, match=words):
        make_agent().run("Look")


def test_a_server_that_takes_one_image_gets_the_newest(make_agent, model, events):
    refusal, lines = Reply("At most 1 image(s) may be provided", status=400), iter([SCREENSHOT] * 3)
    model.play(then=lambda request: refusal if request.images > 1 else next(lines, DONE))
    assert make_agent().run("Look").ok
    assert [request.images for request in model.requests[:5]] == [0, 1, 2, 1, 1]
    assert "only the newest" in notices(events)[0]


def test_pruning_sends_claude_no_thinking_block_that_it_would_refuse(make_agent, model):
    looks = [Reply(SCREENSHOT, thinking=f"Look {number}.") for number in range(2 * MOST_IMAGES + 2)]
    model.play(*looks, DONE, "Bye.", "Still here.")
    agent = make_agent("anthropic")
    assert agent.run("Keep looking").ok
    agent.run("Are you there?")
    sent = []
    for request in model.requests:
        for number, message in enumerate(request.body["messages"]):
            for block in (each for each in message["content"] if each["type"] == "thinking"):
                assert block["signature"] == model_protocols.signature(request.body, number)
                sent.append(block["thinking"])
    assert max(request.images for request in model.requests) == MOST_IMAGES
    assert all(f"Look {number}." in sent for number in itertools.chain(range(6), range(7, 11)))
