"""Scenes as data: what recognises each, its exits, and the shortest way between two."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from pydantic import ValidationError

from opnb.core.errors import BadArgument, suggest
from opnb.macro.model.conditions import Condition, InScene, Stable, is_relative, parse_condition
from opnb.macro.model.macro import Macro, check_limits
from opnb.macro.model.nodes import InvalidMacro, Node, invalid, to_data
from opnb.macro.model.steps import GoTo, Group, Step, parse_step
from opnb.vision.map.content import checked_label
from opnb.vision.map.scenes import SceneRecord

UNKNOWN = "(unknown)"
"""Stands for a screen that no scene claims. A map keeps `scenes.unknown` as this name's `dismiss`."""

StepsLike: TypeAlias = Step | Macro | Sequence[Step | Macro]

_KEYS = ("when", "exits", "dismiss")


@dataclass(frozen=True)
class Scene:
    """One of a program's screens. `exits` has the steps to each neighbour. With `dismiss` it is a popup."""

    when: Condition | None
    exits: Mapping[str, tuple[Step, ...]] = field(default_factory=dict)
    dismiss: tuple[Step, ...] = ()

    @classmethod
    def of(cls, name: str, when: Any = None, exits: Any = None, dismiss: Any = None) -> Self:
        """From objects or their JSON data, with the place of any problem."""
        place = place_of(name)
        if name == UNKNOWN:
            if when is not None or exits:
                raise InvalidMacro(f"{UNKNOWN!r} is not free as a name. Choose another.")
            return cls(None, dismiss=_at(place, _steps, dismiss))
        if not isinstance(exits, Mapping | None):
            raise InvalidMacro(f"{place}.exits: Give a dict from each neighbour's name to the step to it.")
        ways = {
            _at(f"{place}.exits", checked_label, to): _at(f"{place}.exits[{to!r}]", _steps, steps)
            for to, steps in (exits or {}).items()
        }
        if name in ways:
            raise InvalidMacro(f"{place}.exits: An exit leads to another scene, not to {name!r} itself.")
        closing = () if dismiss is None else _at(f"{place}.dismiss", _steps, dismiss)
        return cls(_at(f"{place}.when", _condition, when), ways, closing)

    @classmethod
    def from_data(cls, name: str, data: Any) -> Self:
        check_limits(data)
        if not isinstance(data, Mapping):
            raise InvalidMacro(f"{place_of(name)}: A scene has the keys {', '.join(_KEYS)}.")
        for key in data.keys() - _KEYS:
            raise InvalidMacro(f"{place_of(name)}: {key!r} is not a key of a scene. {suggest(key, _KEYS)}")
        return cls.of(name, **data)

    def to_data(self, for_file: bool = True) -> dict[str, Any]:
        data = {
            "when": to_data(self.when, for_file),
            "exits": {name: to_data(single(steps), for_file) for name, steps in self.exits.items()},
            "dismiss": to_data(single(self.dismiss), for_file),
        }
        return {key: value for key, value in data.items() if value}

    def parts(self, name: str) -> Iterator[tuple[str, Node]]:
        """Its condition and its steps, each with its place."""
        place = place_of(name)
        if self.when is not None:
            yield f"{place}.when", self.when
        for to, steps in self.exits.items():
            yield from ((f"{place}.exits[{to!r}]", step) for step in steps)
        yield from ((place if name == UNKNOWN else f"{place}.dismiss", step) for step in self.dismiss)


class SceneGraph:
    """A map's scenes at one moment. An exit to a scene that has not been added yet is no way."""

    def __init__(self, records: Mapping[str, SceneRecord]) -> None:
        self.all = {name: parsed(name, record) for name, record in records.items()}
        self.scenes = {name: scene for name, scene in self.all.items() if name != UNKNOWN}
        self.unknown = self.all[UNKNOWN].dismiss if UNKNOWN in self.all else ()

    def require(self, name: str) -> Scene:
        if name not in self.scenes:
            advice = suggest(name, self.scenes) if self.scenes else "Add it with bot.scenes.add."
            raise BadArgument(f"The map has no scene {name!r}. {advice}")
        return self.scenes[name]

    def parts(self) -> Iterator[tuple[str, Node]]:
        return (part for name, scene in self.all.items() for part in scene.parts(name))

    def claims(self, holds: Callable[[Condition], bool], *, popups: bool) -> list[str]:
        """The popups, or else the other scenes, whose conditions hold."""
        return [
            name
            for name, scene in self.scenes.items()
            if bool(scene.dismiss) is popups and scene.when is not None and holds(scene.when)
        ]

    def on_top(self, holds: Callable[[Condition], bool]) -> list[str]:
        """The scenes that claim the screen. A popup outranks the scene under it."""
        return self.claims(holds, popups=True) or self.claims(holds, popups=False)

    def route(self, start: str, goal: str, cost: Callable[[str, str], float] = lambda *_: 1) -> list[str]:
        """The scenes along the cheapest way, with both ends. It is empty if there is none."""
        waiting, done = [(0.0, [start])], set[str]()
        while waiting:
            total, path = heapq.heappop(waiting)
            if (here := path[-1]) == goal:
                return path
            if here not in done:
                done.add(here)
                for to in self.scenes[here].exits:
                    if to in self.scenes and (price := cost(here, to)) < float("inf"):
                        heapq.heappush(waiting, (total + price, [*path, to]))
        return []


def place_of(name: str) -> str:
    return "scenes.unknown" if name == UNKNOWN else f"scenes[{name!r}]"


def single(steps: tuple[Step, ...]) -> Step | tuple[Step, ...]:
    """One step is written without a list round it."""
    return steps[0] if len(steps) == 1 else steps


def parsed(name: str, record: SceneRecord) -> Scene:
    if isinstance(record, Scene):
        return record
    # A record never changes, and a wait asks for it on every frame.
    if "parsed" not in vars(record):
        vars(record)["parsed"] = Scene.from_data(name, record.to_data())
    scene: Scene = vars(record)["parsed"]
    return scene


def _at(place: str, parse: Callable[[Any], Any], value: Any) -> Any:
    try:
        return parse(value)
    except ValidationError as error:
        raise invalid(error, place) from None
    except BadArgument as error:
        raise InvalidMacro(f"{place}: {error}") from None


def _condition(value: Any) -> Condition:
    condition = parse_condition(value)
    for leaf in condition.leaves:
        if is_relative(leaf) or isinstance(leaf, Stable | InScene):
            raise BadArgument(f"A scene is told from the pixels of one frame, which {leaf!r} is not.")
    return condition


def _steps(value: Any) -> tuple[Step, ...]:
    listed = value if isinstance(value, list | tuple) else [value]
    steps: list[Step] = []
    for each in listed:
        step = parse_step(each.filled({}) if isinstance(each, Macro) else each)
        steps += step.steps if isinstance(step, Group) and not step.watch else [step]
    if not steps:
        raise BadArgument("Give at least one step.")
    if any(isinstance(node, GoTo) for step in steps for _, node in step.walk()):
        raise BadArgument("An exit cannot hold go_to, which is made of exits.")
    return tuple(steps)
