"""The Studio widget. It says that something changed, and a view asks what to draw when it can draw."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from opnb.core.errors import BadArgument
from opnb.core.files import PathLike
from opnb.core.frame import Frame
from opnb.core.images import on_white, open_image
from opnb.macro.runtime.controller import Controller
from opnb.surfaces import lifetime
from opnb.surfaces.surface import Surface
from opnb.vision.map import Map
from opnb.widgets.capture import kept_name, view_of
from opnb.widgets.link import Reply, Request
from opnb.widgets.linked import LinkedWidget
from opnb.widgets.studio import overview, review
from opnb.widgets.studio.edits import perform
from opnb.widgets.studio.frame_picker import FramePicker, PickedFrame
from opnb.widgets.studio.undo import UndoHistory


class Studio(LinkedWidget):
    """Make and tune a map by pointing. Each gesture changes the map at once and shows its line of Python.

    `source` is a Controller or a surface, shown live; a Frame or a screenshot file; or a Map, shown on the
    frames that it keeps. `map` is a Map or a map's name, and by default the controller's or a new one.
    With `frame`, a live source opens frozen on that frame.

    >>> Studio(bot)
    >>> Studio("screenshot.png", "my-game")
    """

    def __init__(
        self,
        source: Controller | Surface | Frame | Map | PathLike,
        map: Map | PathLike | None = None,
        *,
        frame: Frame | PathLike | None = None,
    ) -> None:
        if not isinstance(source, Controller | Surface | Frame | Map | str | os.PathLike):
            raise BadArgument(
                "A Studio opens on a Controller, a surface, a Frame, a screenshot file or a Map, "
                f"not {type(source).__name__}."
            )
        if not isinstance(map, Map | str | os.PathLike | None):
            raise BadArgument(f"map is a Map or the name of one, not {type(map).__name__}.")
        self._source = source
        map = source if map is None and isinstance(source, Map) else map
        follows = map is None and isinstance(source, Controller)
        self._own_map = None if follows else map if isinstance(map, Map) else Map(map)
        self._picker = FramePicker(lambda: self._surface)
        self._revision = 0
        self._edited: UndoHistory | None = None
        self._switching = threading.Lock()
        self._unsubscribe: Callable[[], object] = lambda: None
        if frame is None and isinstance(source, Map):
            frame = source.frames[list(source.frames)[-1]] if source.frames else None
        elif frame is None and isinstance(source, Frame | str | os.PathLike):
            frame = source
        if frame is not None or self._surface:
            self.show(frame)
        super().__init__(Path(__file__).parent / "front" / "studio.js")
        self._connect()

    @property
    def map(self) -> Map:
        """The map being edited. On a controller it is whichever map the controller has now."""
        if self._own_map is not None:
            return self._own_map
        assert isinstance(self._source, Controller)
        return self._source.map

    @property
    def frame(self) -> Frame | None:
        """The frame that the studio is frozen on, or while it is live, the screen now."""
        if self._picker.live and self._surface:
            return self._surface.frame()
        picked = self._picker.picked
        return picked.frame if picked else None

    @property
    def script(self) -> str:
        """The Python of every gesture so far, less those that were undone."""
        return "\n".join(self._history.script)

    def show(self, frame: Frame | PathLike | None = None) -> None:
        """Freeze on a frame or a screenshot file. With neither, go back to the live screen."""
        if frame is None:
            self._picker.play()
        elif isinstance(frame, Frame):
            self._picker.freeze(PickedFrame(frame))
        elif isinstance(frame, str | os.PathLike):
            self._picker.freeze(PickedFrame(Frame.open(frame), _hint(Path(frame))))
        else:
            raise BadArgument(f"The studio shows a Frame or an image file, not {type(frame).__name__}.")

    def undo(self) -> None:
        self._history.undo()
        self._changed()

    def redo(self) -> None:
        self._history.redo()
        self._changed()

    @property
    def _surface(self) -> Surface | None:
        source = self._source
        if isinstance(source, Controller):
            return source.surface
        return source if isinstance(source, Surface) else None

    @property
    def _run_frame(self) -> Frame | None:
        run = self._source.last_run if isinstance(self._source, Controller) else None
        return run.frame if run else None

    @property
    def _history(self) -> UndoHistory:
        with self._switching:
            map = self.map
            if self._edited is None or self._edited.map is not map:
                self._unsubscribe()
                self._edited, self._unsubscribe = UndoHistory(map), map.changed.subscribe(self._changed)
            return self._edited

    def _connect(self) -> None:
        link = self.link
        link.on("look", self._look)
        link.on("edit", self._edit)
        link.on("undo", lambda _: self.undo())
        link.on("redo", lambda _: self.redo())
        link.on("check", self._check)
        link.on(
            "least_sure",
            lambda asked: review.least_sure(self.map, asked["label"], self._picker),
            queue="review",
        )
        link.on("left_out", lambda asked: review.left_out(self.map, asked["label"]), queue="review")
        link.on("upload", self._upload)
        link.on("show", self._show)
        link.on("watch", lambda request: self._picker.watch(request.view, request["showing"]), queue=None)
        link.left.subscribe(lambda view: self._picker.watch(view, False))
        # A controller says nothing when it is given another map, so that is polled for.
        link.share("revision", self._version, poll=True)
        self.on_close(self._picker.changed.subscribe(self._changed))
        self.on_close(lambda: self._unsubscribe())
        # One that a cockpit opens belongs to no cell, and closes with the cockpit.
        if threading.current_thread() is threading.main_thread():
            self.on_close(lifetime.on_rerun(self.close))

    def _version(self) -> list[int]:
        return [id(self._history), self._revision, self._run_frame is not None]

    def _changed(self, _: object = None) -> None:
        self._revision += 1
        self.link.refresh("revision")

    def _look(self, request: Request) -> Reply:
        """All that a view draws, with the frame's PNG unless the view has it, and a colour's mask."""
        history, picker = self._history, self._picker
        map, picked, recent = history.map, picker.to_show(), picker.recent
        undo, redo = history.titles
        shown: dict[str, Any] = {
            "name": map.name,
            "undo": undo,
            "redo": redo,
            "script": history.script,
            "live": picker.live if self._surface else None,
            "problem": picker.problem,
            "frame": None,
            "entries": [],
            "detail": None,
            "recent": [{"id": each.id, "age": round(recent[-1].taken - each.taken, 1)} for each in recent],
            "sources": self._sources(),
        }
        if picked is None:
            return Reply(shown, [])
        view, label = view_of(map, picked.frame), request.get("label")
        name = kept_name(map, picked.frame) or (picked.saved_as if picked.saved_as in map.frames else None)
        shown["frame"] = {"id": picked.id, "name": name, "pinned": name in map.pinned}
        shown["entries"] = [overview.card(view, each) for each in view.content.entries]
        if label in view.content.entries:
            marks = [mark for mark in history.marks.get(label, ()) if mark.frame == name]
            shown["detail"] = overview.detail(view, label, marks)
        png = b"" if request.get("has") == picked.id else picked.png
        return Reply(shown, [png, overview.color_mask(view, label, request.get("draft") or {})])

    def _sources(self) -> list[tuple[str, str]]:
        """The stills that a view can ask `_show` for, with their titles."""
        pinned = self.map.pinned
        saved = [(f"saved:{name}", f"{name} ★" if name in pinned else name) for name in self.map.frames]
        return [*saved, ("run", "The last run's frame")] if self._run_frame else saved

    def _edit(self, request: Request) -> dict[str, object]:
        picked = self._picker.find(request["frame"]) if request.get("frame") else None
        gesture = perform(
            self._history,
            request["edit"],
            request.get("label") or "",
            picked.frame if picked else None,
            picked.hint if picked else "frame",
            request.get("given", {}),
        )
        if picked and "frame_name" in vars(gesture):
            picked.saved_as = gesture.frame_name
        self._changed()
        return {"label": gesture.label, "message": gesture.message}

    def _show(self, request: Request) -> None:
        source = request.get("source", "")
        if "id" in request:
            self._picker.freeze(self._picker.find(request["id"]))
        elif source.startswith("saved:"):
            self.show(self.map.frames[source.removeprefix("saved:")])
        elif source == "run" and (frame := self._run_frame):
            self._picker.freeze(PickedFrame(frame, "run"))
        else:
            self.show()

    def _upload(self, request: Request) -> None:
        pixels, scale = open_image(bytes(request.buffers[0]), request["name"])
        frame = Frame(on_white(pixels), scale)
        self._picker.freeze(PickedFrame(frame, _hint(Path(request["name"]))))

    def _check(self, _: Request) -> dict[str, object]:
        report = self.map.check()
        if not report.results:
            return {"ok": False, "message": "No frame is pinned yet. Pin one, or mark a match."}
        failed = "".join(f" {each.label} on {each.frame} {each.problem}." for each in report.failures[:3])
        passed = len(report.results) - len(report.failures)
        return {"ok": report.ok, "message": f"{passed} of {len(report.results)} checks passed.{failed}"}

    def __repr__(self) -> str:
        picked = self._picker.picked
        showing = "live" if self._picker.live else "frozen" if picked else "no frame"
        return f"<Studio {self.map.name or 'unnamed'!r} entries={len(self.map)} {showing}>"


def _hint(path: Path) -> str:
    """A file's name as the name of a frame."""
    return "".join(filter(str.isprintable, path.stem))[:80].strip() or "frame"
