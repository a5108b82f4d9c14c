"""The Capture and Studio buttons. Both work on the lossless frame behind the picture that is on show."""

from collections.abc import Callable

import opnb
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.macro.runtime.controller import Controller
from opnb.widgets.capture import Written, capture_clip, capture_sprite
from opnb.widgets.cockpit.map_panel import MapPanel
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.step_viewer import StepViewer
from opnb.widgets.link import Link, Reply, Request

CLIP_SECONDS = 4


class CaptureTool(Panel):
    def __init__(
        self,
        link: Link,
        bot: Controller,
        step_viewer: StepViewer,
        map_panel: MapPanel,
        cockpit_name: Callable[[], str],
    ) -> None:
        super().__init__(link, bot)
        self._step_viewer, self._map_panel = step_viewer, map_panel
        self._frozen: dict[str, Frame] = {}
        """The frame that each view has frozen to capture from."""
        self.clip: list[Frame] = []
        self._cockpit_name = cockpit_name
        self._studio: opnb.Studio | None = None
        link.on("capture.freeze", self._freeze)
        link.on("capture.clip", self._record_clip, queue="clip")
        link.on("capture.save", self._save)
        link.on("capture.end", lambda request: bool(self._frozen.pop(request.view, None)))
        link.on("studio.open", self._open_studio)

    def close(self) -> None:
        self._frozen.clear()
        self.clip = []
        if self._studio is not None:
            self._studio.close()

    def _freeze(self, request: Request) -> Reply:
        return self._hold(request, self._step_viewer.frame_on_show(request) or self.bot.surface.frame())

    def _record_clip(self, request: Request) -> Reply:
        """Its first frame is frozen, for the box to be drawn on."""
        self.clip = [frame.masked() for frame in self.bot.surface.record_clip(CLIP_SECONDS)]
        return self._hold(request, self.clip[0])

    def _hold(self, request: Request, frame: Frame) -> Reply:
        # A view in a hidden tab is dropped but comes back, so it is the oldest frames that go.
        self._frozen = dict(list(self._frozen.items())[-3:]) | {request.view: frame}
        return Reply(None, [frame.to_png()])

    def _frozen_frame(self, request: Request) -> Frame:
        if frame := self._frozen.get(request.view):
            return frame
        raise BadArgument("The frozen frame is gone. Press Cancel, then Capture again.")

    def _save(self, request: Request) -> None:
        label, frame = request["label"], self._frozen_frame(request)
        clip, box = Written(self.clip, f"{self._cockpit_name()}.clip"), request["box"]
        if request.get("clip") and not (self.clip and self.clip[0] is frame):
            raise BadArgument("Another clip has been recorded since. Press Cancel, and record it again.")
        self._map_panel.edit(
            f"capture of {label}",
            lambda map: (
                capture_clip(map, clip, box, label)
                if request.get("clip")
                else capture_sprite(map, frame, box, label)
            ),
        )
        self._map_panel.outline(label, True)

    def _open_studio(self, request: Request) -> str:
        frame = self._frozen_frame(request) if request["frozen"] else self._step_viewer.frame_on_show(request)
        if self._studio is not None and self._studio.map is self.bot.map:
            self._studio.show(frame)
        else:
            if self._studio is not None:
                self._studio.close()
            self._studio = opnb.Studio(self.bot, frame=frame)
        return str(self._studio.model_id)
