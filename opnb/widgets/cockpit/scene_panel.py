"""The Scenes panel: the present scene, the graph to click on, and exploring."""

import threading
import time
from contextlib import suppress

from opnb.core.errors import BadArgument, Error, SurfaceError
from opnb.core.events import Event, RunEnded, StepEnded
from opnb.core.text import encodable
from opnb.macro.model.builders import go_to
from opnb.macro.model.macro import Macro
from opnb.macro.model.python_source import one_line, shorten
from opnb.macro.recorder import Explorer
from opnb.macro.recorder.proposal import SceneProposal
from opnb.macro.runtime.controller import Controller
from opnb.macro.scenes.drawing import draw
from opnb.macro.scenes.still import scenes_on_top
from opnb.widgets.capture import Written
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.python_log import PythonLog
from opnb.widgets.cockpit.run_controls import RunControls
from opnb.widgets.feed import Feed
from opnb.widgets.link import Link, Request, explain

_SHORTEST_PAUSE = 0.3


class ScenePanel(Panel):
    def __init__(
        self, link: Link, bot: Controller, feed: Feed, controls: RunControls, python_log: PythonLog
    ) -> None:
        super().__init__(link, bot)
        self._feed, self._controls, self._python_log = feed, controls, python_log
        self._present: dict[str, object] | None = None
        self._run_id = ""
        self._looker: threading.Thread | None = None
        self._explorer: Explorer | None = None
        self._proposal: SceneProposal | None = None
        link.share("scene", lambda: self._present if bot.scenes else None, poll=True)
        link.share("scenes", self._graph, poll=True)
        link.share("exploring", lambda: self._explorer is not None)
        link.share("proposal", self._proposed)
        link.on("scenes.go", self._go)
        link.on("scenes.accept", self._accept)
        link.on("scenes.discard", lambda _: self._propose(None))
        # Steering's queue, so that the walk holds exactly the input between the two presses.
        link.on("scenes.explore", self._explore, queue="steering")
        link.on("scenes.finish", self._finish, queue="steering")
        link.heartbeat.subscribe(lambda _: self._keep_looking())

    def on_event(self, event: Event) -> None:
        if isinstance(event, StepEnded) and event.action in ("scene", "go_to") and not event.error:
            self._show({"claims": [event.target] if event.target in self.bot.scenes else []})
        elif isinstance(event, RunEnded) and event.status == "failed" and event.run_id == self._run_id:
            self.link.emit_latest("trace.follow")

    def close(self) -> None:
        if explorer := self._explorer:
            self._explorer = None
            explorer.discard()

    def _go(self, request: Request) -> None:
        if self._explorer:
            raise BadArgument("Finish exploring first. Only your own input is followed.")
        run = self.bot.prepare(Macro(go_to(name := request["scene"]), name=f"go to {name}"))
        self._run_id = run.id
        run.launch(background=True, check=True)
        self._python_log.add(f"{self._python_log.bot_name}.go_to({Written.of(name).code})")

    def _explore(self, _: Request) -> None:
        if self._explorer is None:
            self._controls.set_manual(True)
            self._explorer = Explorer(self.bot).start()
            self._propose(None)

    def _finish(self, _: Request) -> None:
        if explorer := self._explorer:
            self._explorer, proposal = None, None
            try:
                if not (found := explorer.stop()).changed:
                    raise BadArgument("No new scene or exit was seen. Press Explore, then visit each screen.")
                proposal = found
            finally:
                self._propose(proposal)

    def _accept(self, request: Request) -> None:
        if proposal := self._proposal:
            labels = set(self.bot.map)
            changed = proposal.accept({old: new.strip() or None for old, new in request["names"]})
            self._propose(None)
            if changed:
                source = self.bot.scenes.to_python(*changed)
                cut = [Written.of(label).code for label in self.bot.map if label not in labels]
                source += f"# Cut into the map: {', '.join(cut)}" if cut else ""
                self._python_log.add(source.replace("\nbot.", f"\n{self._python_log.bot_name}."))

    def _propose(self, proposal: SceneProposal | None) -> None:
        self._proposal = proposal
        self.link.refresh("exploring", "proposal", "scenes", "map")

    def _proposed(self) -> object:
        if (proposal := self._proposal) is None:
            return None
        scenes = proposal.scenes
        pictures = scenes.thumbnails(private=True)
        return [
            {
                "name": name,
                "new": name in proposal.names,
                "picture": pictures.get(name),
                "when": shorten(one_line(scenes[name].when)),
                "popup": bool(scenes[name].dismiss),
                "exits": list(scenes[name].exits),
            }
            for name in proposal.changed
        ]

    def _graph(self) -> str | None:
        scenes = self.bot.scenes
        # What is wrong with a scene in the file shows in place of the present scene.
        with suppress(Error):
            return encodable(draw(scenes, scenes.thumbnails(private=True))) if scenes else None
        return None

    def _keep_looking(self) -> None:
        if self.bot.scenes and not (self._looker and self._looker.is_alive()):
            self._looker = threading.Thread(target=self._look, name="opnb-scene", daemon=True)
            self._looker.start()

    def _look(self) -> None:
        looked: object = None
        while self.link.has_views and self.bot.scenes:
            began, surface = time.monotonic(), self.bot.surface
            # The feed sends a picture for every change, so its count tells when there is nothing new to see.
            if (now := (self._feed.sent, id(self.bot.map.snapshot()))) != looked:
                looked, earlier = now, self._present
                try:
                    claims = scenes_on_top(self.bot.map, surface.frame(), private=surface.private)
                    if self._present is earlier:
                        self._show({"claims": claims})
                except SurfaceError:
                    self._show(None)
                except Exception as error:
                    self._show({"claims": [], "problem": explain(error)})
            # Looking gets a quarter of the time, and a tenth while a run needs it.
            time.sleep(max(_SHORTEST_PAUSE, (9 if self.bot.active_run else 3) * (time.monotonic() - began)))

    def _show(self, present: dict[str, object] | None) -> None:
        self._present = present
        self.link.refresh("scene")
