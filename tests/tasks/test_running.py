import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import opnb
from opnb import Controller, Macro, Plan, Task, history, tasks
from opnb.core.events import Notice
from opnb.core.stop import panic
from opnb.history import conversations
from opnb.history.writer import writer
from opnb.macro import changed, click, press, type_text, wait
from opnb.tasks import surfaces
from tests.support.mock_model import MockModel, Reply, call, silence
from tests.support.site import Site, box
from tests.support.waiting import eventually

AWKWARD = """<b>"é' & {{x}} $(id) \\1"""
# It outlasts the wait for a release, so the macro has ended by the time that the link is followed.
SLOW_CLICK = "for (const end = Date.now() + 1300; Date.now() < end; );"


@pytest.fixture
def model(monkeypatch):
    with MockModel() as model:
        monkeypatch.setenv("OPNB_LOCAL_URL", model.url)
        yield model


def test_a_macro_opens_its_page_and_types_its_variable(browser, site):
    url = site.page("<input style='width:300px;height:40px'>")
    task = Task("Type", Macro(click((20, 20)), type_text("{{x}}")), url=url + "?q={{x}}").save()
    run = task.run(Controller(browser), {"x": AWKWARD})
    seen = "[document.querySelector('input').value, new URLSearchParams(location.search).get('q')]"
    assert browser.evaluate(seen) == [AWKWARD] * 2
    assert history()[["id", "task", "status", "steps"]].values.tolist() == [[run.id, "type", "done", 2]]


def test_a_macro_is_confined_to_its_sites(browser, site):
    with closing(Site()) as other:
        browser.goto(away := other.page("Elsewhere"))
        other.asked.clear()
        url = site.page(f"<a {box(0, 0)} href='{away}' onclick='{SLOW_CLICK}'>Delete</a>")
        bot, heard = Controller(browser), []
        bot.events.subscribe(heard.append)
        Task("Stay", click((20, 10)), url=url, sites=[site.origin]).run(bot, check=False)
        assert any(isinstance(event, Notice) and event.kind == "blocked" for event in heard)
        assert "/0" not in other.asked


def test_a_task_remembers_the_page_of_its_controller_and_reopens_it_on_a_schedule(browser):
    browser.goto(opnb.demo_url(seed=5, surprises=False))
    task = Task.on(Controller(browser, "grove"), "Chop", click("tree"), schedule="0 9 * * *").save()
    assert (task.url, task.size) == ("grove?seed=5&speed=1&surprises=0", (1300, 730))
    [run] = tasks.Scheduler().tick(task.next_run.timestamp())
    assert run.wait().ok
    assert run.trace.frame(1).size == (1300, 730)


def test_a_scheduled_task_brings_back_its_native_program(tmp_path):
    (shared := tmp_path / "shared").mkdir()
    command = ["xterm", "-e", "sh", "-c", f"read line; echo $line > {shared}/typed; clear; sleep 600"]
    typing = Macro(type_text("hello\n"), wait(600))
    task = Task("Native", typing, sandbox=command, share=shared, schedule="0 9 * * *").save()
    [run] = tasks.Scheduler().tick(task.next_run.timestamp())
    try:
        eventually(lambda: run.done or [path.read_text() for path in shared.iterdir()] == ["hello\n"], 120)
    finally:
        run.cancel()
    assert run.wait().status == "interrupted"


def test_a_plan_leaves_its_evidence_in_the_history(browser, site):
    url = site.page("<h1>Kale</h1>")
    steps = [
        {"action": "macro", "macro": Macro(wait(0), name="inner").to_data()},
        {"action": "assertText", "selector": "h1", "contains": "{{plant}}", "timeout": 300},
    ]
    task = Task("Check", Plan({"startUrl": url, "steps": steps}), allow=[site.origin]).save()
    bot = Controller(browser)
    assert task.run(bot, {"plant": "Kale"}).ok
    with pytest.raises(opnb.TaskFailed, match="Leek") as failure:
        task.run(bot, {"plant": "Leek"})
    writer.flush()
    inner, outer = history(2).itertuples()
    assert (outer.id, outer.kind, outer.status, inner.parent) == (
        failure.value.run.id,
        "plan",
        "failed",
        outer.id,
    )
    assert "Leek" in Path(outer.report).read_text()
    assert tasks.load_trace(outer.id).picture(2)


def test_a_plan_can_be_cancelled(browser):
    run = Task("Wait", Plan({"steps": [{"action": "wait", "ms": 600_000}]})).start(bot := Controller(browser))
    eventually(lambda: any(each.kind == "plan" for each in bot.runs))
    run.cancel()
    assert (run.wait().status, bot.stopped) == ("interrupted", False)


def test_a_file_cannot_open_a_private_address_until_the_user_allows_it(browser, site, model, tmp_path):
    browser.origins = set()
    url = site.page("Tides", path="/tides")
    (tmp_path / "t.json").write_text(
        json.dumps({"tasks": {"t": {"name": "T", "prompt": "Go", "start_url": url}}})
    )
    [task] = tasks.import_tasks(tmp_path / "t.json")
    bot, heard = Controller(browser), []
    bot.events.subscribe(heard.append)
    run = task.run(bot, driver="local:mock", check=False)
    assert f"--allow {site.origin}" in run.reason
    assert any(isinstance(event, Notice) and run.reason in event.text for event in heard)
    assert "/tides" not in site.asked
    model.play(call("finish", status="done"), "Read.")
    assert task.edit(allow=[site.origin]).run(bot, driver="local:mock").ok
    assert (browser.url, browser.origins) == (url, set())


def test_a_prompt_goes_to_its_agent_and_the_whole_turn_is_kept(bot, model):
    model.play(
        Reply("Looking.", call("computer", action="screenshot")), call("finish", status="done"), "Found."
    )
    run = Task("Seeds", "Find {{x}}", driver="local:mock").save().run(bot, {"x": AWKWARD})
    assert f"Find {AWKWARD}" in model.requests[0].text
    writer.flush()
    [row] = history().itertuples()
    assert (row.kind, row.status, row.answer, row.tokens) == ("agent", "done", run.answer, run.result.tokens)
    assert conversations.load(row.conversation)
    assert [step.action for step in run.trace][:4] == ["prompt", "say", "computer", "finish"]
    assert run.trace.frame(3).size == bot.surface.size


def test_an_agents_pictures_of_the_real_desktop_are_not_stored(bot, model):
    bot.surface.private = True
    model.play(call("computer", action="screenshot"), call("finish", status="done"), "Seen.")
    run = Task.on(bot, "Look", "Look", driver="local:mock").run(bot)
    writer.flush()
    assert (run.task.desktop, model.requests[1].images, list(run.trace.frames())) == (True, 1, [])
    assert "real desktop" in run.task.run(check=False).reason


def test_an_agent_can_be_cancelled(bot, model):
    model.play(silence())
    run = Task("Think", "Think", driver="local:mock").start(bot)
    eventually(lambda: model.requests)
    run.cancel()
    assert run.wait().status == "interrupted"


def test_stop_ends_a_task_and_one_controller_takes_one_task(bot):
    task = Task("Wait", wait(600))
    run = task.start(bot)
    with pytest.raises(opnb.SurfaceBusy):
        task.start(bot)
    bot.stop()
    with pytest.raises(opnb.Stopped):
        run.wait()
    with pytest.raises(opnb.Stopped):
        task.start(bot)
    assert list(history().status) == ["stopped"]


def test_a_controller_moves_to_the_tasks_surface_and_back(bot, opened):
    own, map = bot.surface, bot.map
    Task("Elsewhere", click((5, 5)), url="grove", map="grove").run(bot)
    assert (bot.surface, own.received, bool(opened[0].received), opened[0].closed) == (own, [], True, True)
    assert bot.map is map


def test_a_stop_that_is_lifted_while_the_surface_opens_still_ends_the_task(bot, opened, monkeypatch):
    monkeypatch.setattr(surfaces, "visit", lambda *_: (bot.stop(), bot.resume()))
    with pytest.raises(opnb.Stopped):
        Task("Late", click((5, 5)), url="grove").run(bot)
    assert opened[0].received == []


def test_a_panic_stop_that_is_lifted_before_the_surface_is_there_ends_the_task(opened, monkeypatch):
    prepare = surfaces.prepare
    monkeypatch.setattr(
        surfaces, "prepare", lambda *all: (panic.set("Panic"), panic.clear(), prepare(*all))[-1]
    )
    with pytest.raises(opnb.Stopped):
        Task("Late", click((5, 5))).run()
    assert opened[0].received == []


def test_a_watcher_that_a_task_took_from_its_controller_fires_once_there(bot):
    bot.surface.on_input = lambda _: bot.surface.paint(np.full((200, 320, 3), 255, np.uint8))
    bot.watch(changed(), press("h"))
    Task.on(bot, "Type", Macro(press("a"), wait(0.1), press("b"))).run(bot)
    assert [event.key for event in bot.surface.received if event.down] == ["a", "h", "b"]


def test_an_address_that_holds_a_secret_is_not_saved(browser, site, monkeypatch):
    monkeypatch.setenv("LOGIN", "gardener-77")
    browser.goto(site.page("Home", path=f"/users/{opnb.Secret('login').reveal()}"))
    with pytest.raises(opnb.BadArgument, match="holds a secret"):
        Task.on(Controller(browser), "Home", wait(0))
    assert Task.on(Controller(browser), "Home", wait(0), url="grove").url == "grove"


def test_with_no_cockpit_an_agent_is_told_that_nobody_can_take_control(bot):
    with MockModel(call("take_control", reason="Log in"), call("finish", status="blocked")) as model:
        run = Task("Log in", "Log in", driver="local:mock", base_url=model.url).start(bot)
        try:
            assert run.wait(120, check=False).status == "blocked"
        finally:
            run.cancel()
    assert "Nobody can steer" in model.requests[1].text


def test_the_history_of_a_task_is_found_by_its_name_and_outlasts_it(bot):
    task = Task("A rest", wait(0)).save()
    run = task.run(bot)
    assert list(history(task="A rest").id) == [run.id]
    task.delete()
    assert list(history(task=task.id).id) == [run.id]
    with pytest.raises(opnb.BadArgument, match="no task"):
        history(task="a-nap")


def test_a_task_uses_its_map_as_it_is_saved_now(bot, tmp_path):
    bot.map = opnb.Map(tmp_path / "game")
    bot.map["spot"] = 10, 10, 20, 20
    task = Task("Spot", Macro(click("spot")), map=str(tmp_path / "game")).save()
    opnb.Map(tmp_path / "game")["spot"] = 100, 100, 20, 20
    task.run(bot)
    assert bot.surface.pointer == (110, 110)


@pytest.mark.parametrize("fields", [{"map": "grove"}, {"sites": "seeds.example"}, {"url": "grove"}], ids=repr)
def test_a_macro_is_not_resumed_without_its_tasks_map_sites_or_surface(bot, opened, fields):
    run = Task("Two", Macro(press("a"), press("b")), max_steps=1, **fields).run(bot, check=False)
    with pytest.raises(opnb.BadArgument, match="Run the task again"):
        run.result.resume()
    assert run.result.status == "failed"
