"""Editing the map from the cockpit: capturing a sprite, removing an entry, and undoing either.

A sprite is cut from the very frame that was shown, which the kernel keeps meanwhile.
"""

from collections.abc import Callable
from typing import NamedTuple

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.macro.runtime.controller import Controller
from opnb.vision.map import Map
from opnb.vision.map.content import Content
from opnb.widgets.capture import Written, capture_sprite, written_map
from opnb.widgets.cockpit.map_panel import Outlines
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.python_log import Transcript
from opnb.widgets.cockpit.step_viewer import Review
from opnb.widgets.link import Link, Reply, Request


class _Edit(NamedTuple):
    title: str
    line: str
    map: Map
    before: Content
    after: Content


class Capturing(Panel):
    def __init__(
        self, link: Link, bot: Controller, review: Review, outlines: Outlines, transcript: Transcript
    ) -> None:
        super().__init__(link, bot)
        self._review = review
        self._outlines = outlines
        self._transcript = transcript
        self._frozen: dict[str, Frame] = {}
        self._edits: list[_Edit] = []
        link.share("undo", lambda: edit.title if (edit := self._undoable()) else None, poll=True)
        link.on("map.remove", self._remove)
        link.on("map.undo", self._undo)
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
        label, frame = request["label"], self.frozen(request.view)
        self._edit(f"capture of {label}", lambda map: capture_sprite(map, frame, request["box"], label))
        self._outlines.show(label, True)

    def _remove(self, request: Request) -> None:
        def remove(map: Map) -> str:
            del map[request["label"]]
            return f"del {written_map(map).code}[{Written.of(request['label']).code}]"

        self._edit(f"removal of {request['label']}", remove)

    def _edit(self, title: str, change: Callable[[Map], str]) -> None:
        """`change` edits the map, and returns the line of Python that does the same."""
        map = self.bot.map
        before, line = map.snapshot(), change(map)
        self._edits.append(_Edit(title, line, map, before, map.snapshot()))
        self._transcript.add(line)
        self.link.refresh("map", "undo")

    def _undoable(self) -> _Edit | None:
        """The last edit, unless the map has changed since: restoring it would take that change away too."""
        now = self.bot.map.snapshot()
        for edit in self._edits[-1:]:
            if edit.map is self.bot.map and (edit.after.entries, edit.after.frames) == (
                now.entries,
                now.frames,
            ):
                return edit
        return None

    def _undo(self, _: Request) -> None:
        if (edit := self._undoable()) is None:
            raise BadArgument("There is nothing to undo since the map last changed elsewhere.")
        edit.map.restore(edit.before)
        self._edits.pop()
        self._transcript.remove(edit.line)
        self.link.refresh("map", "undo")

    def _thaw(self, view: str) -> None:
        self._frozen.pop(view, None)
