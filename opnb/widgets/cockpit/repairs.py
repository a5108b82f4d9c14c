"""The cards that show an agent's repair as before and after, with its Python, Accept and Undo."""

from opnb.core.errors import BadArgument
from opnb.core.events import Repaired, SurfaceChanged
from opnb.history import runs
from opnb.macro.repairs import Repair
from opnb.macro.runtime.controller import Controller
from opnb.vision.map import Map
from opnb.vision.map.scenes import SceneThumbnail
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.schedule import in_words
from opnb.widgets.cockpit.trace_rows import shortened
from opnb.widgets.link import Link, Request


class RepairCards(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        self.share("repairs", self._unaccepted, Repaired, SurfaceChanged)
        link.on("repair.open", lambda request: self._card(request["id"]), queue="review")
        link.on("repair.answer", self._answer, queue="review")

    def _unaccepted(self) -> list[str]:
        return [id for id, record in self.bot.map.snapshot().repairs.items() if not record.accepted]

    def _find(self, id: str) -> Repair | None:
        """In this controller's map, or else in the one that the history names, such as a task's."""
        map = self.bot.map
        if id not in map.snapshot().repairs and (folder := runs.get(id).report):
            map = Map.load(folder)
        return Repair(map, id) if id in map.snapshot().repairs else None

    def _card(self, id: str) -> object:
        if (repair := self._find(id)) is None:
            return None
        frames = {"Before": repair.before, "After": repair.after}
        return {
            "id": id,
            "status": repair.status,
            "summary": shortened(repair.summary),
            "step": shortened(repair.step),
            "when": in_words(repair.time),
            "python": repair.python,
            "pictures": {name: SceneThumbnail.of(frame).url for name, frame in frames.items() if frame},
        }

    def _answer(self, request: Request) -> object:
        if (repair := self._find(request["id"])) is None:
            raise BadArgument("This repair has been undone already.")
        repair.accept() if request["accept"] else repair.undo()
        self.link.refresh("repairs", "map")
        return repair.status
