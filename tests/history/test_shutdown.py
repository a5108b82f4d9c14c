import subprocess
import sys

from jupyter_client import KernelManager

import opnb
from opnb import tasks
from tests.support.agent_scripts import LINGER, SCREENSHOT
from tests.support.kernels import kernel_config
from tests.support.mock_model import MockModel
from tests.support.waiting import eventually

SCHEDULE = """\
import time, opnb
task = opnb.Task("Look", "Look", driver="local:mock", base_url={url!r}, url="grove", map="grove")
task.edit(schedule="* * * * *").save()
opnb.tasks.scheduler.tick(time.time() + 61)
"""
LEAVE_RUNNING = """\
import time, opnb
from opnb.macro import *
bot = opnb.Controller(opnb.Replay([opnb.Map.load("grove").frames["clearing"]]))
opnb.tasks.record(bot)
run = bot.start(opnb.Macro(move((1, 1)), wait(600)))
while not run.steps:
    time.sleep(0.01)
"""


def test_a_kernel_that_shuts_down_leaves_its_scheduled_agent_interrupted_with_its_steps():
    with MockModel(SCREENSHOT, LINGER) as model, kernel_config() as config:
        kernel = KernelManager(config=config)
        kernel.start_kernel()
        client = kernel.client()
        try:
            client.start_channels()
            client.wait_for_ready(120)
            client.execute(SCHEDULE.format(url=model.url))
            eventually(lambda: len(model.requests) == 2, timeout=120)
        finally:
            client.stop_channels()
            kernel.shutdown_wait_time = 60
            kernel.shutdown_kernel()
    [row] = opnb.history().query("kind == 'agent'").itertuples()
    assert (row.status, row.reason) == ("interrupted", "Python or its kernel was shut down.")
    assert [step.action for step in tasks.load_trace(row.id)][:2] == ["prompt", "computer"]


def test_a_script_that_exits_leaves_its_macro_interrupted_with_its_steps():
    subprocess.run([sys.executable, "-c", LEAVE_RUNNING], check=True)
    [row] = opnb.history().itertuples()
    assert (row.status, next(iter(tasks.load_trace(row.id))).action) == ("interrupted", "move")
