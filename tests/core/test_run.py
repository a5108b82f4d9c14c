import time

import pytest

import opnb
from opnb.core.budget import Budget
from opnb.core.errors import Interrupted
from opnb.core.events import RunEnded, RunStarted
from opnb.core.stop import Cancel
from opnb.macro import wait
from tests.support.data_folder import data  # noqa: F401
from tests.support.painted import PaintedSurface
from tests.support.waiting import eventually

REST = opnb.Macro(wait(600), name="rest")


def resting_agent(prompt):
    yield "rest", {}


STARTERS = {
    "macro": lambda bot: bot.start(REST),
    "task": lambda bot: opnb.Task("Rest", REST).start(bot),
    "agent": lambda bot: opnb.Agent(resting_agent, bot, macros=[REST]).start("Rest"),
}


@pytest.fixture
def bot():
    with PaintedSurface() as surface:
        yield opnb.Controller(surface)


@pytest.mark.parametrize("kind", STARTERS)
def test_a_wait_that_times_out_says_so_and_leaves_the_run_going(bot, kind):
    run = STARTERS[kind](bot)
    with pytest.raises(opnb.StillRunning, match=r"within 0\.05 s"):
        run.wait(0.05)
    assert not run.wait(0, check=False).done
    run.cancel()
    assert run.wait(60).done


@pytest.mark.parametrize("kind", ["task", "agent"])
def test_a_cancel_reaches_the_runs_inside_and_events_say_whose_they_are(bot, kind):
    events = []
    bot.events.subscribe(events.append)
    outer = STARTERS[kind](bot)
    inner = eventually(lambda: bot.active_run)
    assert list(bot.runs) == [outer, inner]
    outer.cancel()
    outer.wait(60)
    assert (inner.wait(60).status, list(bot.runs)) == ("interrupted", [])
    told = [each for each in events if isinstance(each, RunStarted | RunEnded) and each.run_id == inner.id]
    assert [(each.kind, each.parent) for each in told] == [("macro", outer.id)] * 2


def test_only_runs_that_start_in_a_scope_end_with_it(bot):
    cancel = Cancel()
    with cancel.scope():
        inside = bot.start(REST, paused=True)
    outside = bot.start(REST)
    cancel.cancel(Interrupted("Enough."))
    assert (inside.wait(60).reason, outside.done) == ("Enough.", False)
    outside.cancel()


def test_a_budget_counts_time_only_while_its_clock_runs():
    budget, timeouts = Budget(max_seconds=0.05), []
    time.sleep(0.1)
    assert budget.seconds == 0
    budget.start_clock(lambda: timeouts.append(budget.seconds_left))
    eventually(lambda: timeouts)
    budget.stop_clock()
    budget.renew()
    assert (timeouts[0] <= 0, budget.seconds_left) == (True, pytest.approx(0.05))
