"""The tutorial's rows go into Gnumeric through a kill. The cells that Gnumeric copies give the verdict."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import opnb
from tests.support.data_folder import data  # noqa: F401
from tests.support.tutorial import Tutorial
from tests.support.waiting import eventually

# A sandbox dies with its kernel, so the process that is killed drives the same display as its desktop.
KILLED = """
import os, signal, sys
import pandas as pd
import opnb
from opnb.core.events import StepEnded
from tests.support.desk import consented

macro, rows, last = sys.argv[1:]
stock = pd.read_csv(rows, dtype={"code": str}, parse_dates=["due"])
bot = opnb.Controller(consented(opnb.Desktop(window="Gnumeric")))

def kill(event):
    if isinstance(event, StepEnded) and event.target == last:
        os.kill(os.getpid(), signal.SIGKILL)

bot.events.subscribe(kill)
bot.run_each(opnb.Macro.load(macro), stock)
"""


@pytest.mark.timeout(600)
def test_rows_go_in_through_a_kill_and_are_read_back(tmp_path, full):
    with closing(Tutorial("15-rows.ipynb")) as tutorial:
        tutorial.run_until("bot.run_each")
        screen, bot, enter = (tutorial[name] for name in ("screen", "bot", "enter"))
        stock = tutorial["stock"][: 100 if full else 8]
        cut = len(stock) // 2
        stock.to_csv(tmp_path / "stock.csv", index=False)
        arguments = [enter.save(tmp_path / "enter.json"), tmp_path / "stock.csv", f"{stock.due[cut]:%F}"]
        killed = subprocess.run(
            [sys.executable, "-c", KILLED, *arguments],
            env=os.environ | screen.environment | {"XDG_SESSION_TYPE": "x11", "WAYLAND_DISPLAY": ""},
            cwd=Path(__file__).parents[2],
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        assert killed.returncode == -signal.SIGKILL, killed.stderr.decode()

        with pytest.raises(opnb.UnfinishedBatch):
            bot.run_each(enter, stock)
        assert list(bot.last_batch.status) == ["done"] * cut + ["uncertain"]
        bot.press("escape")
        assert list(bot.last_batch.resume("redo").status) == ["done"] * len(stock)
        tutorial.run_until()

        screen.press("ctrl+home")
        screen.press("ctrl+shift+end")
        screen.press("ctrl+c")
        header, *cells = (line.split("\t") for line in eventually(lambda: screen.clipboard).splitlines())
    expected = pd.DataFrame(
        {
            "code": stock.code,
            "item": stock["item"].replace("Nut", "Rivet"),
            "price": stock.price.map("{:g}".format).replace("nan", ""),
            "due": stock.due.dt.strftime("%Y-%b-%d"),
        }
    )
    assert header == list(expected.columns)
    assert cells == expected.to_numpy().tolist()
    shown = tutorial["shown"]
    assert list(shown.columns) == header
    assert [row for row in shown.fillna("?").to_numpy().tolist() if any(row)] == cells[:23]
    print(f"{len(cells)} rows went in, and {len(cells[:23])} were read back")
