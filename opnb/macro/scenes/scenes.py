"""`bot.scenes`."""

from collections.abc import Iterator, Mapping
from typing import Any

from opnb.core.errors import BadArgument, UnknownLabel, suggest
from opnb.core.frame import Frame
from opnb.core.text import composed
from opnb.macro.model import python_source
from opnb.macro.model.conditions import Condition
from opnb.macro.model.nodes import Node
from opnb.macro.model.python_source import Brackets, Source, SourceWriter
from opnb.macro.model.scenes import UNKNOWN, Scene, SceneGraph, StepsLike, parsed, single
from opnb.macro.model.steps import Step
from opnb.macro.scenes.drawing import draw
from opnb.macro.scenes.still import conditions_on
from opnb.vision.map import Map
from opnb.vision.map.content import checked_label
from opnb.vision.map.scenes import SceneThumbnail

FORMAT = 1
MAX_SCENES = 500


class Scenes(Mapping[str, Scene]):
    """Name → Scene, for the screens of one program. They are saved with the map, and draw as a graph.

    >>> bot.scenes.add("home", visible("play"), exits={"shop": click(text("Shop"))})
    >>> bot.scenes.add("shop", text("Daily deals"), exits={"home": press("escape")})
    >>> bot.go_to("shop")
    """

    __slots__ = ("_map",)

    def __init__(self, map: Map) -> None:
        self._map = map

    def add(
        self,
        name: str,
        when: Condition,
        *,
        exits: Mapping[str, StepsLike] | None = None,
        dismiss: StepsLike | None = None,
    ) -> None:
        """Add the scene that shows `when` the condition holds, or replace the one of that name.

        `exits` has the step, list of steps or macro that leads to each neighbour. A scene with none is
        waited out, like a loading screen. With `dismiss` it is a popup, which may lie over any scene.
        """
        name = checked_label(name)
        self._change({name: Scene.of(name, when, exits, dismiss)})

    @property
    def unknown(self) -> Step | tuple[Step, ...] | None:
        """What `go_to` tries where no scene is recognised."""
        steps = self._graph.unknown
        return single(steps) if steps else None

    @unknown.setter
    def unknown(self, steps: StepsLike | None) -> None:
        self._change({UNKNOWN: None if steps is None else Scene.of(UNKNOWN, dismiss=steps)})

    def rename(self, old: str, new: str) -> None:
        """The exits that lead to it, and the frames pinned as it, follow."""
        old, new = self._known(old), checked_label(new)
        if new != old and new in (*self, UNKNOWN):
            raise BadArgument(f"There is a scene {new!r} already. Delete it first, or pick another name.")
        changes: dict[str, Scene | None] = {old: None}
        for name, scene in self.items():
            if name == old or old in scene.exits:
                exits = {new if to == old else to: steps for to, steps in scene.exits.items()}
                name = new if name == old else name
                changes[name] = Scene.of(name, scene.when, exits, scene.dismiss or None)
        self._change(changes, {old: new})

    def on(self, frame: Frame) -> list[str]:
        """Every scene that claims a frame, popups first."""
        graph = self._graph
        with conditions_on(self._map, frame) as holds:
            return graph.claims(holds, popups=True) + graph.claims(holds, popups=False)

    def route(self, start: str, goal: str) -> list[str]:
        """The scenes along the shortest way, with both ends. It is empty if no exits lead there."""
        return self._graph.route(self._known(start), self._known(goal))

    def parts(self) -> list[tuple[str, Node]]:
        """Every condition and step, each with its place, such as `scenes['home'].when`."""
        return list(self._graph.parts())

    def to_data(self) -> dict[str, Any]:
        """JSON data. Conditions and steps are written as in a macro's file."""
        data = {"format": FORMAT, "scenes": {name: scene.to_data() for name, scene in self.items()}}
        return data | (
            {"unknown": self._graph.all[UNKNOWN].to_data()["dismiss"]} if self._graph.unknown else {}
        )

    def update(self, data: Mapping[str, Any]) -> None:
        """Add or replace the scenes in data like that of `to_data`: all, or none if one is refused.

        A scene that is None is deleted.
        """
        if not isinstance(data, Mapping) or data.keys() - {"format", "scenes", "unknown"}:
            raise BadArgument('Give {"scenes": {name: {"when": ..., "exits": ...}}, "unknown": ...}.')
        if data.get("format", FORMAT) != FORMAT:
            raise BadArgument(f"This opnb reads scenes of format {FORMAT}. Upgrade opnb.")
        if not isinstance(scenes := data.get("scenes", {}), Mapping) or UNKNOWN in scenes:
            raise BadArgument('"scenes" goes from the name of each scene to its keys.')
        given = {checked_label(name): scene for name, scene in scenes.items()}
        if "unknown" in data:
            given[UNKNOWN] = None if data["unknown"] is None else {"dismiss": data["unknown"]}
        self._change({n: None if each is None else Scene.from_data(n, each) for n, each in given.items()})

    def to_python(self, *names: str) -> str:
        """A cell that adds these scenes again, or else all of them."""
        writer, graph = SourceWriter(runnable=True), self._graph
        statements = [_added(writer, name, self[name]) for name in names or self]
        if graph.unknown and not names:
            steps = writer.write(single(graph.unknown))
            statements.append(f"bot.scenes.unknown = {steps}")
        return python_source.statements(writer, statements)

    def thumbnails(self, *, private: bool = False) -> dict[str, str]:
        """A small picture of each scene that has been seen or pinned, as a data URL.

        Pictures of your own desktop are left out, unless `private` is true.
        """
        seen = self._map.scene_thumbnails
        for kept in self._map.snapshot().frames.values():
            if kept.scene and kept.scene not in seen:
                seen[kept.scene] = SceneThumbnail.of(kept.frame)
        return {name: seen[name].url for name in self if name in seen and (private or not seen[name].private)}

    def __getitem__(self, name: str) -> Scene:
        name = self._known(name)
        return parsed(name, self._map.snapshot().scenes[name])

    def __delitem__(self, name: str) -> None:
        self._change({self._known(name): None})

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name != UNKNOWN and composed(name) in self._map.snapshot().scenes

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._map.snapshot().scenes if name != UNKNOWN)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def _graph(self) -> SceneGraph:
        return SceneGraph(self._map.snapshot().scenes)

    def _known(self, name: str) -> str:
        if name not in self:
            raise UnknownLabel(f"The map has no scene {name!r}. {suggest(name, self)}")
        return composed(name)

    def _change(self, changes: Mapping[str, Scene | None], renames: Mapping[str, str] = {}) -> None:
        if len({*self, *(name for name, scene in changes.items() if scene)} - {UNKNOWN}) > MAX_SCENES:
            raise BadArgument(f"A map may have {MAX_SCENES} scenes at most. Split the program into maps.")
        self._map.change_scenes(changes, renames)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        names = ", ".join(list(self)[:8]) + (", …" if len(self) > 8 else "")
        return f"<Scenes {names or 'none'}>"

    def _repr_html_(self) -> str | None:
        return draw(self, self.thumbnails()) if self else None


def _added(writer: SourceWriter, name: str, scene: Scene) -> Source:
    call = writer.call("bot.scenes.add", [name, scene.when], {})
    if scene.exits:
        ways = [_behind(f"{writer.write(to)}: ", writer.write(single(s))) for to, s in scene.exits.items()]
        call.items.append(Brackets("exits={", ways, "}"))
    if scene.dismiss:
        call.items.append(_behind("dismiss=", writer.write(single(scene.dismiss))))
    return call


def _behind(prefix: str, item: Source) -> Source:
    return (
        prefix + item if isinstance(item, str) else Brackets(prefix + item.opening, item.items, item.closing)
    )
