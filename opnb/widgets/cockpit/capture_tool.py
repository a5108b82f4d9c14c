"""The Capture and Studio buttons. Both work on the lossless frame behind the picture that is on show."""

import opnb
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.macro.runtime.controller import Controller
from opnb.widgets.capture import capture_sprite
from opnb.widgets.cockpit.map_panel import MapPanel
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.step_viewer import StepViewer
from opnb.widgets.link import Link, Reply, Request


class CaptureTool(Panel):
    def __init__(self, link: Link, bot: Controller, step_viewer: StepViewer, map_panel: MapPanel) -> None:
        super().__init__(link, bot)
        self._step_viewer, self._map_panel = step_viewer, map_panel
        self._frozen: dict[str, Frame] = {}
        """The frame that each view has frozen to capture from."""
        self._studio: opnb.Studio | None = None
        link.on("capture.freeze", self._freeze)
        link.on("capture.save", self._save)
        link.on("capture.end", lambda request: bool(self._frozen.pop(request.view, None)))
        link.on("studio.open", self._open_studio)

    def close(self) -> None:
        self._frozen.clear()
        if self._studio is not None:
            self._studio.close()

    def _freeze(self, request: Request) -> Reply:
        frame = self._step_viewer.frame_on_show(request) or self.bot.surface.frame()
        # A view in a hidden tab is dropped but comes back, so it is the oldest frames that go.
        self._frozen = dict(list(self._frozen.items())[-3:]) | {request.view: frame}
        return Reply(None, [frame.to_png()])

    def _frozen_frame(self, request: Request) -> Frame:
        if frame := self._frozen.get(request.view):
            return frame
        raise BadArgument("The frozen frame is gone. Press Cancel, then Capture again.")

    def _save(self, request: Request) -> None:
        label, frame = request["label"], self._frozen_frame(request)
        self._map_panel.edit(
            f"capture of {label}", lambda map: capture_sprite(map, frame, request["box"], label)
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
