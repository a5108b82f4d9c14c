"""The kernel's memory over ten minutes of feed, and the size of the notebook saved afterwards.

Real JupyterLab shows a cockpit on Grove, with the trees outlined. The kernel's resident memory is read every
second after half a minute's warm-up, and the medians of the first and the last tenth of the readings are
compared. The peer is the size of all the pictures sent, which is what keeping them would cost. The notebook
is saved with "Save Widget State Automatically" on, which is the larger case.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator

import psutil

from benchmarks.measure import Figure
from tests.support.cockpit import CockpitView, grove_cell
from tests.support.lab import LabServer, drive

WARM_UP = 30
FLAT = 5e6
"""Bytes of growth that count as none; the allocator alone moves by a frame or two."""


def figures(seconds: int = 600) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        server = LabServer(folder)
        try:
            with drive(server) as lab:
                notebook = lab.open(grove_cell("grove", speed=4))
                notebook.run(0)
                view = CockpitView(notebook)
                view.wait_for("Live")
                view.root.get_by_role("tab", name="Map").click()
                view.root.locator('.opnb-entry[data-label="tree"]').click()
                kernel = psutil.Process(notebook.value("__import__('os').getpid()"))
                time.sleep(WARM_UP)
                before, readings = notebook.value("cockpit.feed.sent"), []
                for _ in range(seconds):
                    time.sleep(1)
                    readings.append(kernel.memory_info().rss)
                frames = notebook.value("cockpit.feed.sent") - before
                sent = frames * notebook.value("len(screen.next_preview(None, 5).jpeg)")
                notebook.save(widget_state=True)
                saved = notebook.path.stat().st_size
        finally:
            server.close()
    first, last = (
        statistics.median(part) for part in (readings[: seconds // 10], readings[-seconds // 10 :])
    )
    yield Figure(
        f"Kernel memory over {seconds / 60:g} min of feed",
        f"{first / 1e6:.0f} MB, then {last / 1e6:.0f} MB",
        f"{frames:,} pictures sent: {sent / 1e6:,.0f} MB",
        f"{(last - first) / 1e6:+.1f} MB",
        f"≤ {FLAT / 1e6:+g} MB",
        last - first <= FLAT and frames > seconds,
    )
    yield Figure(
        "Saved notebook", f"{saved / 1e3:.0f} kB", "", f"{saved / 1e6:.2f} MB", "< 1 MB", saved < 1e6
    )
