"""Showing one step of a run: its frame, its matches and where it acted."""

from opnb import tasks
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.macro.runtime.controller import Controller
from opnb.macro.trace.trace import Trace
from opnb.widgets.cockpit.map_panel import outlines_of
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.link import Link, Reply, Request


class StepViewer(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        self._reopened: dict[str, Trace] = {}
        link.on("review.step", self._step, queue="review")

    def frame_on_show(self, request: Request) -> Frame | None:
        """The lossless frame of the step that a view is looking back at, if it is."""
        if not (place := request.get("review")):
            return None
        if frame := self.trace(place["run"]).frame(place["number"]):
            return frame
        raise BadArgument("No frame was kept for this step. Choose another, or go back to live.")

    def _step(self, request: Request) -> Reply:
        trace = self.trace(request["run"])
        row = trace.row(request["number"])
        frame = trace.frame(row.number)
        fields = "number", "action", "target", "seconds", "point", "error"
        step = {name: getattr(row, name) for name in fields}
        step |= {"last": max(recent.number for recent in trace.tail()), "matches": outlines_of(row.matches)}
        return Reply(step, [frame.to_jpeg(90)] if frame else [])

    def reopen(self, run_id: str) -> Trace:
        """A run's trace as it is now. Only one from the history is held at a time."""
        self._reopened = {}
        return self.trace(run_id)

    def trace(self, run_id: str) -> Trace:
        for run in self.bot.recent_runs:
            if run.id == run_id:
                return run.trace
        if (trace := self._reopened.get(run_id)) is None:
            trace = tasks.load_trace(run_id)
            self._reopened = {run_id: trace}
        return trace
