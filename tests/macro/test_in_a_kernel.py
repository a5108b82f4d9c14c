"""Runs in a real kernel, whose interrupt signals its whole process group."""

import ast
import random
import time

import pytest
from jupyter_client import KernelManager

from tests.support.kernels import kernel_config

OPEN = """\
import opnb
from opnb.core.events import RunStarted
from opnb.macro import *

screen = opnb.Browser(opnb.demo_url(speed=0), size=(640, 360))
bot = opnb.Controller(screen)
bot.map["never"] = opnb.Color((1, 2, 3), (1, 2, 3))
bot.events.subscribe(lambda event: isinstance(event, RunStarted) and print("started", flush=True))

def held_and_last_input():
    screen.frame()
    game = screen.evaluate("grove.state()")
    return game["keys"], game["buttons"], game["lastInput"]"""

STEPS = [
    "click((300, 300), keys='shift')",
    "click((300, 300), hold=200)",
    "click((300, 300), verify=visible('never'), within=0.05, retries=10**6)",
    "click('never', timeout=200)",
    "move((9, 9)), move((99, 99))",
    "drag((9, 300), (400, 340))",
    "scroll((9, 9), dy=5)",
    "type_text('abc' * 20)",
    "press('ctrl+shift+x')",
    "hold('left', 200)",
    "wait(200)",
    "wait(text('never', new=True), 200)",
]


@pytest.fixture
def kernel(tmp_path):
    with kernel_config() as config:
        manager = KernelManager(config=config)
        manager.start_kernel(cwd=tmp_path)
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=60)
            yield manager, client
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)


def test_an_interrupt_leaves_nothing_held_and_the_browser_running(kernel, full):
    manager, client = kernel

    def value(expression, code=""):
        reply = client.execute_interactive(code, user_expressions={"it": expression}, stop_on_error=False)
        return ast.literal_eval(reply["content"]["user_expressions"]["it"]["data"]["text/plain"])

    def interrupt_once_started(message):
        if "started" in message["content"].get("text", ""):
            time.sleep(seeded.uniform(0, 0.25))
            manager.interrupt_kernel()

    seeded = random.Random(9)
    assert not value("bot.stopped", OPEN)
    for step in STEPS * (8 if full else 1):
        code = f"bot.run(repeat({step}), max_idle=None)"
        reply = client.execute_interactive(code, output_hook=interrupt_once_started, stop_on_error=False)
        assert reply["content"]["ename"] == "KeyboardInterrupt", step
        assert value("bot.last_run.status, bot.stopped, bot.active_run") == ("interrupted", False, None)
        keys, buttons, last_input = value("held_and_last_input()")
        assert (keys, buttons) == ([], 0), step
        time.sleep(0.05)
        assert value("held_and_last_input()")[2] == last_input, step


def test_a_failure_shows_the_users_line_and_none_of_opnbs(kernel):
    _, client = kernel
    code = """\
import opnb
bot = opnb.Controller(opnb.Replay([opnb.Frame(__import__("numpy").zeros((9, 9, 3), "uint8"))]))
bot.expect(opnb.macro.changed())"""
    line, message = client.execute_interactive(code)["content"]["traceback"]
    assert line == "Line 3: bot.expect(opnb.macro.changed())"
    assert message.startswith("MacroFailed: steps[0] expect(changed()) failed.")
