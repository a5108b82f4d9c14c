"""Looking back at one step of a run."""

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.macro.controller import Controller
from opnb.macro.trace import Trace
from opnb.widgets.cockpit.outlines import outlines_of
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.link import Link, Reply, Request


class Review(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        link.on("review.step", self._step, lane="review")

    def frame_on_show(self, request: Request) -> Frame | None:
        """The lossless frame of the step that a view is looking back at, if it is."""
        if not (place := request.get("review")):
            return None
        if frame := self._trace(place["run"]).frame(place["number"]):
            return frame
        raise BadArgument("No frame was kept for this step. Choose another, or go back to live.")

    def _step(self, request: Request) -> Reply:
        trace = self._trace(request["run"])
        row = trace.row(request["number"])
        frame = trace.frame(row.number)
        step = {
            "number": row.number,
            "last": max(recent.number for recent in trace.tail()),
            "action": row.action,
            "target": row.target,
            "seconds": row.seconds,
            "point": row.point,
            "error": row.error,
            "matches": outlines_of(row.matches),
        }
        return Reply(step, [frame.to_jpeg(90)] if frame else [])

    def _trace(self, run_id: str) -> Trace:
        for run in self.bot.recent_runs:
            if run.id == run_id:
                return run.trace
        raise BadArgument(
            "That run is too old: a controller keeps only its last few. Use run.trace.save(path)."
        )
