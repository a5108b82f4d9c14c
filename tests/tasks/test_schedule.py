from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from opnb import BadArgument, Task, history, tasks
from opnb.core.stop import panic
from opnb.history import runs
from opnb.history import tasks as rows
from opnb.history.database import writing
from opnb.macro import click, wait
from opnb.tasks import Scheduler, scheduling
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("opened")
MINUTE, HOUR, DAY = 60, 3600, 86_400


def at(text, zone="UTC"):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp()


NINE = at("2031-03-03 09:00")


def scheduled(cron, job=None, name="Task", since=NINE - 30, timezone="UTC", **fields):
    task = Task(name, job or click((5, 5)), schedule=cron, timezone=timezone, **fields).save()
    with writing() as db:
        rows.check_off(db, task.id, since)
    return task


def fired(*times):
    """The due times that start a run, when a new scheduler looks at each of these times."""
    return [run.wait().record.due for now in times for run in Scheduler().tick(now)]


def statuses():
    return list(history().status)[::-1]


def test_either_the_day_or_the_weekday_matches():
    days = [each.day for each in tasks.next_runs("0 9 13 * 5", 4, timezone="UTC", after=NINE)]
    assert days == [7, 13, 14, 21]
    assert tasks.next_runs("0 9 * * 0", after=NINE) == tasks.next_runs("0 9 * * 7", after=NINE)
    assert tasks.describe("35 6 * * 1-5") == "At 06:35 on Monday through Friday"


@pytest.mark.parametrize(
    "cron", ["* * * *", "* * * * * *", "@daily", "60 * * * *", "*/0 * * * *", "0 0 30 2 *"]
)
def test_a_bad_schedule_is_refused(cron):
    with pytest.raises(BadArgument, match="schedule"):
        tasks.next_runs(cron)


def test_a_due_task_fires_once_on_a_surface_of_its_own_and_is_unseen_until_viewed(opened):
    task = scheduled("0 9 * * *")
    assert fired(NINE - 1, NINE, NINE, NINE + 30, NINE + HOUR) == [NINE]
    assert [(bool(each.received), each.closed) for each in opened] == [(True, True)]
    assert Task.load(task.id).last_run
    assert runs.unseen() == 1
    runs.mark_seen(runs.recent()[0].id)
    assert runs.unseen() == 0


def test_schedulers_at_once_fire_it_once():
    scheduled("* * * * *")
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(fired, [NINE] * 4)) == [[], [], [], [NINE]]
    assert statuses() == ["done"]


def test_a_clock_set_back_repeats_nothing():
    scheduled("0,30 * * * *")
    twice = [NINE - MINUTE, NINE, NINE + 30 * MINUTE] * 2
    assert fired(*twice, NINE + HOUR) == [NINE, NINE + 30 * MINUTE, NINE + HOUR]
    assert statuses() == ["done"] * 3


def test_a_clock_that_was_a_year_ahead_does_not_silence_the_schedule():
    scheduled("0 9 * * *")
    assert fired(NINE, NINE + 365 * DAY + HOUR, NINE + HOUR, NINE + 2 * DAY) == [NINE, NINE + 2 * DAY]


@pytest.mark.parametrize(
    ("day", "cron", "hour"), [("03-09", "30 2 * * *", "03:00"), ("11-02", "30 1 * * *", "01:30")]
)
def test_it_fires_once_on_the_night_that_summer_time_begins_or_ends(day, cron, hour):
    zone = "America/New_York"
    midnight = at(f"2031-{day} 00:00", zone)
    scheduled(cron, since=midnight, timezone=zone)
    assert fired(*(midnight + n * 10 * MINUTE for n in range(30))) == [at(f"2031-{day} {hour}", zone)]
    assert statuses() == ["done"]


def test_a_late_run_starts_within_the_grace_and_is_missed_after_it():
    scheduled("0 9 * * *")
    assert fired(NINE + 14 * MINUTE, NINE + 5 * DAY + HOUR, NINE + 5 * DAY + 2 * HOUR) == [NINE]
    assert statuses() == ["done", "missed"]
    assert runs.unseen() == 2


def test_years_of_missed_times_make_one_row_and_one_run():
    scheduled("* * * * *")
    assert fired(NINE + 3000 * DAY + 1) == [NINE + 3000 * DAY]
    assert statuses() == ["missed", "done"]


def test_a_time_that_comes_during_its_own_run_is_skipped():
    scheduled("* * * * *", wait(600))
    [run] = Scheduler().tick(NINE)
    assert fired(NINE + MINUTE) == []
    run.cancel()
    run.wait()
    assert statuses() == ["interrupted", "skipped"]


def test_tasks_that_share_a_profile_take_turns(tmp_path):
    for name in "AB":
        scheduled("0 9 * * *", wait(600), name, profile=tmp_path / "profile")
    scheduler, names = Scheduler(), []
    for late in 0, MINUTE:
        [run] = scheduler.tick(NINE + late)
        run.cancel()
        names.append(run.wait().task.name)
    assert sorted(names) == ["A", "B"]


def test_nothing_fires_while_paused_or_under_the_panic_stop():
    task = scheduled("0 9 * * *")
    panic.set("STOP")
    assert fired(NINE) == []
    panic.clear()
    task.pause()
    assert fired(NINE) == statuses() == []


def test_a_started_scheduler_fires_by_itself(monkeypatch):
    monkeypatch.setattr(scheduling, "_POLL_SECONDS", 0.01)
    scheduled("* * * * *", since=datetime.now().timestamp() - MINUTE)
    scheduler = Scheduler()
    scheduler.start()
    try:
        eventually(lambda: "done" in statuses())
    finally:
        scheduler.stop()
        for run in scheduler.running:
            run.wait()
