from contextlib import closing

import pytest

import opnb
from opnb import tasks
from opnb.history import runs
from opnb.history.database import database_path, writing
from opnb.macro import move, param, repeat, wait
from opnb.widgets.cockpit.schedule import from_cron, to_cron
from tests.support.data_folder import data  # noqa: F401
from tests.support.fake_view import FakeView, Refused
from tests.support.site import Site
from tests.support.waiting import eventually

WALK = opnb.Macro(repeat(move((1, 1)), times=4), name="walk")


@pytest.mark.parametrize(
    ("cron", "repeat"),
    [
        ("", "never"),
        ("*/15 * * * *", "quarter"),
        ("0 * * * *", "hourly"),
        ("5 0 * * *", "daily"),
        ("35 6 * * 1-5", "weekly"),
        ("0 23 * * 0,6", "weekly"),
        ("0 9 31 * *", "monthly"),
        ("0 9 1 * 1", "cron"),
        ("5 * * * 1", "cron"),
        ("0 9 * 12 *", "cron"),
        ("0 9,17 * * MON", "cron"),
    ],
)
def test_opening_and_saving_the_picker_never_changes_a_schedule(cron, repeat):
    picked = from_cron(cron)
    assert (picked["repeat"], to_cron(picked)) == (repeat, cron)


def test_the_preview_names_the_next_runs_or_what_is_wrong(view):
    picked = from_cron("35 6 * * 0") | {"timezone": "Asia/Tokyo"}
    preview = view.request("tasks.preview", **picked)
    assert preview["words"] == "At 06:35 on Sunday (JST)"
    assert preview["next"].count("06:35") == 3
    with pytest.raises(Refused, match="at least one day"):
        view.request("tasks.preview", **picked | {"days": []})
    with pytest.raises(Refused, match="61"):
        view.request("tasks.preview", **picked | {"repeat": "cron", "cron": "61 * * * *"})


def test_a_macro_that_has_run_can_be_saved_and_never_replaces_another_task(view, bot):
    bot.run(WALK)
    form = view.request("tasks.form", prompt="")
    view.request("tasks.save", **form | {"name": "Stroll"})
    assert opnb.Task.load("Stroll").job.to_data()["steps"] == WALK.to_data()["steps"]
    with pytest.raises(Refused, match="already"):
        view.request("tasks.save", **form | {"name": "stroll", "job": "prompt", "prompt": "Stroll"})
    assert [task["summary"] for task in view.shared("tasks", lambda now: now and now["tasks"])["tasks"]] == [
        "The macro “walk”"
    ]


def test_a_prompts_task_keeps_its_agents_driver_sites_and_own_macros_only(view, bot, tmp_path):
    options = {"base_url": "http://127.0.0.1:1/v1", "allow_words": ["sell"], "macro_folder": tmp_path}
    agent = opnb.Agent("local:mock", bot, macros=[WALK], sites=["example.com"], **options)
    ops = [{"op": "wait_ms", "ms": 1}]
    assert not (saved := agent.toolbox.call("save_macro", {"name": "its_own", "ops": ops})).is_error, saved
    view.request("tasks.save", **view.request("tasks.form", prompt="Walk") | {"name": "Walk"})
    [task] = tasks.saved()
    assert (task.driver, task.model, task.sites) == ("local", "mock", ("example.com",))
    assert (task.base_url, task.allow_words) == (agent.base_url, ("sell",))
    assert [macro.name for macro in task.macros] == ["walk"]


@pytest.mark.parametrize("day", ["first", "11th", "13th", "21st", "22nd", "23rd", "24th", "31st"])
def test_the_monthly_preview_has_the_right_ordinal(view, day):
    picked = from_cron(f"0 9 {1 if day == 'first' else day[:2]} * *") | {"timezone": "UTC"}
    assert f"the {day} day" in view.request("tasks.preview", **picked)["words"]


@pytest.mark.parametrize("by_call", [False, True])
def test_a_saved_macro_still_asks_for_its_parameters_and_names_a_bad_one(view, bot, by_call):
    walk = opnb.Macro(repeat(move((1, 1)), times=param("laps")), name="walk")
    bot.run(walk(laps=2)) if by_call else bot.run(walk, params={"laps": 2})
    form = view.request("tasks.form", prompt="")
    view.request("tasks.save", **form | {"name": "Asks"})
    view.request("tasks.save", **form | {"name": "Fixed", "job": "The macro “walk”, with its last values"})
    assert [task.variables for task in tasks.saved()] == [{"laps": None}, {}]
    with pytest.raises(Refused, match="'laps'"):
        view.request("tasks.run", id="asks", variables={"laps": "many"})
    view.request("tasks.run", id="asks", variables={"laps": "3"})
    eventually(lambda: bot.last_run.steps == 3)


def test_a_task_starts_on_the_page_where_its_run_began_and_edit_changes_that(view, bot):
    def wander(prompt):
        bot.surface.goto(last)
        yield "Gone."

    with closing(Site()) as site, opnb.Browser(first := site.page("first")) as bot.surface:
        last = site.page("last")
        bot.run(WALK)
        agent = opnb.Agent(wander, bot)
        agent.run("Wander")
        agent.retry("Roam")
        agent.last_run.wait()
        [row] = view.until(lambda: [row for row in view.rows("Answered") if row["text"] == "Roam"])
        form = view.request("tasks.form", prompt="Roam", run=row["run"])
        assert form["urls"] == {"prompt": first, "The macro “walk”": first}
        assert view.request("tasks.form", prompt="")["url"] == first
        assert view.request("tasks.form", prompt="Not yet sent")["url"] == last
        view.request("tasks.save", **form | {"driver": "codex", "effort": "low"})
    task = opnb.Task.load("Roam")
    assert (task.url, task.driver, task.effort) == (first, "codex", "low")
    view.request("tasks.save", **view.request("tasks.form", id=task.id) | {"url": last, "driver": "claude"})
    task = opnb.Task.load("Roam")
    assert (task.url, task.driver, task.effort) == (last, "claude", "low")


def test_an_open_form_undoes_nothing_that_was_saved_elsewhere(view):
    task = opnb.Task("Tides", "Read", driver="claude", schedule="0 3 1 1 *").save()
    forms = [view.request("tasks.form", id=task.id) for _ in range(3)]
    task.pause().edit(sites="tides.example").save()
    view.request("tasks.save", **forms[0] | {"prompt": "Read twice"})
    with pytest.raises(Refused, match="changed or deleted elsewhere"):
        view.request("tasks.save", **forms[1] | {"prompt": "Read thrice"})

    opnb.Task("Moon", "Look up").save()
    with pytest.raises(Refused, match="already"):
        view.request("tasks.save", **forms[2] | {"name": "Moon"})
    view.request("tasks.save", **forms[2] | {"name": "Moon", "replace": True})
    [task] = tasks.saved()
    assert (task.name, task.job, task.paused, task.sites) == ("Moon", "Read twice", True, ("tides.example",))


def test_a_running_row_of_the_history_says_how_far_it_is(view, bot):
    run = bot.start(opnb.Macro(move((1, 1)), wait(600)))
    eventually(lambda: run.steps and runs.recent())
    step, note = view.request("history.open", id=run.id)
    assert (step["title"], "still running" in note["text"]) == ("move", True)
    with writing() as db:
        runs.save(db, [elsewhere := runs.RunRecord(kind="macro", name="Theirs")])
    [note] = view.request("history.open", id=elsewhere.id)
    assert "another notebook" in note["text"]


def test_a_run_of_another_controller_reopens_with_its_steps(view, surface):
    other = opnb.Controller(surface)
    tasks.record(other)
    run = other.run(WALK)
    view.shared("history", lambda now: now and [each["status"] for each in now["runs"]] == ["Done"])
    step, end = view.request("history.open", id=run.id)
    assert (step["title"], step["count"], end["text"]) == ("move", 4, "4 steps")
    assert view.request("review.step", run=step["run"], number=step["number"])["last"] == 4


def test_a_damaged_database_is_reported_and_the_cockpit_works_on(bot):
    database_path().parent.mkdir()
    database_path().write_bytes(junk := b"not a database" * 100)
    cockpit = opnb.Cockpit(bot)
    view = FakeView(cockpit.link)
    for panel in "tasks", "history":
        assert "damaged" in view.shared(panel)["problem"]
    bot.run(WALK)
    view.rows("Done")
    cockpit.close()
    assert database_path().read_bytes() == junk


def test_stop_ends_and_holds_scheduled_runs_and_cancel_ends_one(view, bot):
    tasks.scheduler.stop()
    task = opnb.Task("Nap", opnb.Macro(wait(600)), size=(320, 200), schedule="0 3 1 1 *").save()
    first, second = (moment.timestamp() for moment in task.next_runs()[:2])
    [run] = tasks.scheduler.tick(first)
    eventually(lambda: run.result, 90)
    view.shared("history", lambda now: now and now["going"] == ["Nap"])
    view.request("controls.stop")
    eventually(lambda: run.done, 90)
    assert run.status == "stopped"
    assert tasks.scheduler.tick(second) == []

    bot.resume()
    [run] = tasks.scheduler.tick(second)
    view.request("history.cancel", id=run.id)
    assert run.wait().status == "interrupted"
    view.shared("history", lambda now: [each["seen"] for each in now["runs"]] == [True, False])
