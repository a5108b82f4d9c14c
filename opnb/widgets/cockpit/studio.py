"""Opening the Studio on the frame that the cockpit shows."""

import opnb
from opnb.macro.runtime.controller import Controller
from opnb.widgets.cockpit.capture_tool import Capturing
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.step_viewer import Review
from opnb.widgets.link import Link, Request


class StudioDoor(Panel):
    def __init__(self, link: Link, bot: Controller, review: Review, capturing: Capturing) -> None:
        super().__init__(link, bot)
        self._review = review
        self._capturing = capturing
        self._studio: opnb.Studio | None = None
        link.on("studio.open", self._open)

    def close(self) -> None:
        if self._studio is not None:
            self._studio.close()
            self._studio = None

    def _open(self, request: Request) -> str:
        frame = (
            self._capturing.frozen(request.view) if request["frozen"] else self._review.frame_on_show(request)
        )
        if self._studio is not None and self._studio.map is self.bot.map:
            self._studio.show(frame)
        else:
            self.close()
            self._studio = opnb.Studio(self.bot, frame=frame)
        return str(self._studio.model_id)
