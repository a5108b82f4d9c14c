"""Play Grove for half an hour with the cockpit open in real JupyterLab, and check that nothing grows.

A reading is taken every second. Memory is the median resident size of each group of processes, so shared
pages count once for each. Both pages collect their garbage once a minute, since Chromium would otherwise
leave tens of megabytes of it; Python is left alone. The lag runs from sending a picture to hearing that it
was drawn. The trace's frames must fill their budget within the warm-up. docs/endurance.md has the limits.
"""

import argparse
import csv
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

from benchmarks.measure import Figure, print_table
from opnb.macro.trace.trace import FRAME_BUDGET
from tests.support.cockpit import COUNT_DRAWS, CockpitView, grove_cell
from tests.support.isolation import isolate
from tests.support.lab import Lab, LabServer, Notebook, drive

WARM_UP = 300
"""Seconds. A short soak warms up for half of its time."""
COLLECT_EVERY = 60
"""Left alone, Chromium lets garbage pile up for many minutes, which would pass for a leak."""
GROWTH, SLACK_MB = 0.05, 15
"""The driver is small, and its heap alone swings by over 10 MB."""
LAG_GROWTH, LAG_SLACK_MS = 0.25, 10
LONGEST_STALL = 15
PARTS = {
    "kernel": "Kernel",
    "game": "Game's Chromium and X server",
    "driver": "Playwright's driver",
    "lab": "Lab page's Chromium",
    "server": "Jupyter server",
}

PLAY = """\
chop = click("tree", verify=text("You get some logs", "chat", new=True))
bot.run(opnb.Macro(
    repeat(repeat(chop, until=count("log") >= 12), click("bank", verify=gone("log"))),
    watch=[watch(visible("dismiss"), click("dismiss", verify=gone("dismiss")))],
    name="soak",
))"""
_FROM_KERNEL = """{
    "lag_ms": cockpit.feed.age * 1000,
    "steps": run.steps,
    "trace_mb": run.trace.store.nbytes / 1e6,
    "threads": __import__("threading").active_count(),
    **screen.evaluate("(game => ({logs: game.gathered.log, banked: game.bank.log}))(grove.state())"),
}"""


class Soak:
    """A macro that plays in a busy cell, under a cockpit that outlines the trees."""

    def __init__(self, lab: Lab) -> None:
        self.notebook: Notebook = lab.open(grove_cell("grove", speed=10), PLAY)
        self.notebook.run(0)
        self.notebook.page.evaluate(COUNT_DRAWS)
        self.view = CockpitView(self.notebook)
        self.view.wait_for("Live")
        self.view.tab("Map").click()
        self.view.root.locator('.opnb-entry[data-label="tree"]').click()
        self.notebook.start(1)
        self.view.show()
        self.view.wait_for("Running")
        self.notebook.value("globals().update(run=bot.active_run)")
        self._kernel = psutil.Process(self.notebook.value("__import__('os').getpid()"))
        self._server = psutil.Process(lab.server.process.pid)
        self._game = self.notebook.value("screen.pid")
        self._lab = lab.browser.new_browser_cdp_session()
        self._page = self.notebook.page.context.new_cdp_session(self.notebook.page)

    def samples(self, seconds: float) -> Iterator[dict[str, float]]:
        """One a second, until the time is up or the run has ended."""
        began, collected = time.monotonic(), 0.0
        while (now := time.monotonic() - began) < seconds and not self.notebook.value("run.done"):
            yield {"seconds": now} | self._sample()
            if now >= collected + COLLECT_EVERY:
                collected = now
                self.notebook.page.request_gc()
                self.notebook.value("screen.run_on_page(lambda page: page.request_gc())")
            # Unlike time.sleep, this lets Playwright take delivery of the page's events.
            self.notebook.page.wait_for_timeout(1000 - (time.monotonic() - began) % 1 * 1000)

    def ending(self) -> Iterator[Figure]:
        notebook = self.notebook
        status, reason = notebook.value("run.status, run.reason")
        if status == "running":
            self.view.button("STOP").click()
            notebook.wait_for_kernel("idle")
            status, reason = notebook.value("run.status"), ""
        print(reason, file=sys.stderr)
        yield Figure("The run", "running", status, "", "ended by STOP alone", status == "stopped")
        errors = notebook.script_errors
        print(*errors[:3], sep="\n", file=sys.stderr)
        yield Figure("Script errors in the cockpit", "", str(len(errors)), "", "0", not errors)
        notebook.save(widget_state=True)
        saved = notebook.path.stat().st_size
        yield Figure("Saved notebook", "", f"{saved / 1e3:.0f} kB", "", "< 1 MB", saved < 1e6)

    def _sample(self) -> dict[str, float]:
        children = self._kernel.children(recursive=True)
        driver = [psutil.Process(self._game).parent()]
        parts = {
            "kernel": [self._kernel.pid],
            "game": [child.pid for child in children if child not in driver],
            "driver": [child.pid for child in children if child in driver],
            "lab": [each["id"] for each in self._lab.send("SystemInfo.getProcessInfo")["processInfo"]],
            "server": [self._server.pid],
        }
        return {
            **{f"{part}_mb": _resident(pids) / 1e6 for part, pids in parts.items()},
            **self.notebook.value(_FROM_KERNEL),
            "drawn": self.notebook.page.evaluate("draws"),
            "elements": self.notebook.page.evaluate("document.getElementsByTagName('*').length"),
            "heap_mb": self._page.send("Runtime.getHeapUsage")["usedSize"] / 1e6,
        }


def _resident(pids: list[int]) -> int:
    total = 0
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            total += psutil.Process(pid).memory_info().rss
    return total


def judge(samples: pd.DataFrame, warm_up: float) -> Iterator[Figure]:
    """Compare the first fifth of the time after warm-up with the last fifth, and look for stalls in all."""
    warm = samples[samples.seconds >= warm_up]
    first, last = warm.head(len(warm) // 5), warm.tail(len(warm) // 5)
    before, after = first.median(), last.median()

    def compared(name: str, old: float, new: float, unit: str, limit: float) -> Figure:
        values = f"{old:,.0f} {unit}", f"{new:,.0f} {unit}", f"{new - old:+.1f} {unit}"
        return Figure(name, *values, f"≤ {limit:+.1f} {unit}", bool(new - old <= limit))

    for part, name in PARTS.items():
        old, new = before[f"{part}_mb"], after[f"{part}_mb"]
        yield compared(name, old, new, "MB", max(old * GROWTH, SLACK_MB))
    # The kernel grows until the trace's frames reach their budget, so that must be over in the warm-up.
    full = samples.seconds[samples.trace_mb >= 0.95 * FRAME_BUDGET / 1e6].min()
    yield Figure(
        "The trace's frames, in the kernel",
        *(f"{part.trace_mb:.0f} MB" for part in (before, after)),
        "still filling" if pd.isna(full) else f"full after {full:.0f} s",
        f"full within {warm_up:.0f} s",
        bool(full <= warm_up),
    )
    for name, share in {"median": 0.5, "95th percentile": 0.95}.items():
        old, new = first.lag_ms.quantile(share), last.lag_ms.quantile(share)
        yield compared(f"Feed's lag, {name}", old, new, "ms", max(old * LAG_GROWTH, LAG_SLACK_MS))
    for name, column in {"Pictures drawn": "drawn", "Logs chopped, by the game's count": "logs"}.items():
        rates = (part[column].diff().sum() / part.seconds.diff().sum() for part in (first, last))
        moved = samples.seconds[samples[column].diff() != 0]
        stall = pd.concat([moved, samples.seconds.tail(1)]).diff().max()
        yield Figure(
            f"{name}: {samples[column].max():,.0f}",
            *(f"{rate:.1f} a second" for rate in rates),
            f"longest gap {stall:.0f} s",
            f"gap ≤ {LONGEST_STALL} s",
            bool(stall <= LONGEST_STALL),
        )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="how long to play (default: 30)")
    parser.add_argument("--samples", type=Path, default="soak.csv", help="raw readings (default: soak.csv)")
    options = parser.parse_args()
    if not options.minutes >= 1:
        parser.error("--minutes must be at least 1")
    seconds = options.minutes * 60

    isolate()
    with options.samples.open("w", 1, newline="") as file, tempfile.TemporaryDirectory() as folder:
        server, rows = LabServer(folder), csv.writer(file)
        try:
            with drive(server) as lab:
                soak = Soak(lab)
                print(f"Playing for {options.minutes:g} min. Readings go to {file.name}.", file=sys.stderr)
                for number, sample in enumerate(soak.samples(seconds)):
                    if number == 0:
                        rows.writerow(sample)
                    rows.writerow(round(value, 2) for value in sample.values())
                ending = list(soak.ending())
        finally:
            server.close()
    # A run that ended by itself is the finding, and may have left too few readings to compare.
    figures = judge(pd.read_csv(options.samples), min(WARM_UP, seconds / 2)) if ending[0].met else []
    return int(
        not print_table(("Measure", "After warm-up", "At the end", "Change", "Limit"), [*figures, *ending])
    )


if __name__ == "__main__":
    sys.exit(main())
