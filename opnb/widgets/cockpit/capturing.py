"""The capture tool. A sprite is cut from the very frame that was shown, which the kernel keeps meanwhile."""

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.macro.runtime.controller import Controller
from opnb.widgets.capture import capture_sprite
from opnb.widgets.cockpit.outlines import Outlines
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.review import Review
from opnb.widgets.cockpit.transcript import Transcript
from opnb.widgets.link import Link, Reply, Request


class Capturing(Panel):
    def __init__(
        self, link: Link, bot: Controller, review: Review, outlines: Outlines, transcript: Transcript
    ) -> None:
        super().__init__(link, bot)
        self._review = review
        self._outlines = outlines
        self._transcript = transcript
        self._frozen: dict[str, Frame] = {}
        link.on("capture.freeze", self._freeze)
        link.on("capture.save", self._save)
        link.on("capture.end", lambda request: self._thaw(request.view))

    def frozen(self, view: str) -> Frame:
        if frame := self._frozen.get(view):
            return frame
        raise BadArgument("The frozen frame is gone. Press Cancel, then Capture again.")

    def close(self) -> None:
        self._frozen.clear()

    def _freeze(self, request: Request) -> Reply:
        frame = self._review.frame_on_show(request) or self.bot.surface.frame()
        # Not forgotten when a view falls silent, as one in a hidden tab does, so the oldest go instead.
        self._frozen = dict(list(self._frozen.items())[-3:]) | {request.view: frame}
        return Reply(None, [frame.to_png()])

    def _save(self, request: Request) -> None:
        label = request["label"]
        self._transcript.add(capture_sprite(self.bot.map, self.frozen(request.view), request["box"], label))
        self._outlines.show(label, True)

    def _thaw(self, view: str) -> None:
        self._frozen.pop(view, None)
