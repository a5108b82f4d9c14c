"""Checking a whole macro against a map and a frame's size, before the first input."""

from collections.abc import Callable, Iterator

from opnb.core.errors import BadArgument, Error, UnknownLabel
from opnb.core.geometry import Box, Point
from opnb.core.secrets import Secret
from opnb.macro.model.conditions import Condition, InScene
from opnb.macro.model.inline_finders import Spec
from opnb.macro.model.label_resolver import LabelResolver
from opnb.macro.model.nodes import InvalidMacro, Node, Param, within
from opnb.macro.model.parameters import names_read, open_params
from opnb.macro.model.steps import GoTo, Group, Step
from opnb.macro.model.targets import Target
from opnb.surfaces.surface import Surface
from opnb.vision.grid import Grid
from opnb.vision.map import Map

_PLACES = ("label", "near", "right_of", "left_of", "above", "below", "region")


class UnknownLabels(InvalidMacro, UnknownLabel):
    """Among a macro's problems is a label that the map lacks."""


def resolver_for(root: Group, own: Callable[[], Map], surface: Surface | None) -> LabelResolver:
    """The macro's own map is opened only if the Controller's cannot stand in for it."""
    inline = []
    scale = surface.frame().scale if root.specs and surface else 1
    for n, spec in enumerate(root.specs):
        try:
            inline.append(Map())
            inline[-1][spec.label] = spec.finder(scale)
        except Error as error:
            raise InvalidMacro(f"specs[{n}]: {error}") from error
    labels = LabelResolver(own, None, inline)
    if root.map is None:
        return labels
    try:
        return LabelResolver(own, Map.load(root.map), inline)
    except Error as error:
        if len(own()) and not any(isinstance(p, UnknownLabel) for _, p in _problems(root, labels, None)):
            return labels
        raise InvalidMacro(f"map: {error}") from error


def check(root: Node, labels: LabelResolver, size: tuple[int, int] | None, place: str = "") -> None:
    """Raise InvalidMacro with every problem. Secrets are fetched now, while there is someone to ask."""
    check_places(root, labels, size, place)
    for _, node in _with_scenes(root, labels):
        for value in vars(node).values():
            if isinstance(value, Secret):
                value.reveal()


def check_places(root: Node, labels: LabelResolver, size: tuple[int, int] | None, place: str = "") -> None:
    if problems := list(_problems(root, labels, size, place)):
        kind = (
            UnknownLabels if any(isinstance(error, UnknownLabel) for _, error in problems) else InvalidMacro
        )
        raise kind(*(f"{where}: {error}" for where, error in problems))


def _with_scenes(root: Node, labels: LabelResolver, start: str = "") -> Iterator[tuple[str, Node]]:
    """The macro's nodes, then those of the scenes: `in_scene` needs their conditions, and `go_to` all."""
    needed: tuple[type[Node], ...] = ()
    for place, node in root.walk(start):
        yield place, node
        if isinstance(node, GoTo | InScene):
            needed = (Node,) if isinstance(node, GoTo) else needed or (Condition,)
    for place, part in labels.scenes.parts() if needed else ():
        if isinstance(part, needed):
            yield from part.walk(place)


def _problems(
    root: Node, labels: LabelResolver, size: tuple[int, int] | None, start: str = ""
) -> Iterator[tuple[str, Error]]:
    unfilled = open_params(root)
    for place, node in _with_scenes(root, labels, start):
        if isinstance(node, GoTo | InScene) and isinstance(node.scene, str):
            try:
                labels.scenes.require(node.scene)
            except Error as error:
                yield within(place, "scene"), error
        if isinstance(node, Param) and (node.param in unfilled or node.param not in names_read(root)):
            yield place, BadArgument(f"The parameter {node.param!r} has no value. Call its macro with one.")
        targets = node.target_fields if isinstance(node, Step) else ()
        for name in () if isinstance(node, Spec) else (*targets, *_PLACES):
            try:
                _check_field(node, name, labels, size)
            except Error as error:
                yield within(place, name), error


def _check_field(node: Node, name: str, labels: LabelResolver, size: tuple[int, int] | None) -> None:
    value = vars(node).get(name)
    if isinstance(value, str):
        where = labels.maps_with(value)[0]
        if name == "label" and isinstance(node, Target) and node.cell is not None:
            grid = where.get(value)
            if not isinstance(grid, Grid):
                raise BadArgument(f"{value!r} is not a Grid, so it has no cells.")
            grid.index(node.cell)
    elif size and isinstance(value, Point | Box):
        frame = Box(0, 0, *size)
        if not (frame.contains(value) if isinstance(value, Point) else value.clip(frame)):
            raise BadArgument(f"{value} is outside the {size[0]}x{size[1]} frame. Use frame pixels.")
