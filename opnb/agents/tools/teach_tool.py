"""The `teach` tool, with which an agent adds to the map, so that the next run needs no model."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from opnb.agents.tools.argument_policy import check_written, written_scene
from opnb.agents.tools.call import Call, Data, Pair, Rectangle, Tool, checked
from opnb.agents.tools.results import Learned, ToolSpec
from opnb.agents.tools.taught import Taught
from opnb.agents.tools.world_state import WorldState
from opnb.core.errors import BadArgument, Blocked, Error
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.macro.model import validation
from opnb.macro.model.label_resolver import LabelResolver
from opnb.macro.model.nodes import AnyCase, Strict
from opnb.vision.color import Color
from opnb.vision.detector import Detector
from opnb.vision.finder import Finder
from opnb.vision.grid import Grid
from opnb.vision.map.content import checked_label
from opnb.vision.overlay import draw_matches
from opnb.vision.region import Region
from opnb.vision.sprite import Sprite
from opnb.vision.text.table.table import Table
from opnb.vision.text.text import Text

MAX_ITEMS = 100

_DESCRIPTION = """\
Add labels to the user's map, from the screen as it is now, for perceive and macros to use in this run and \
later ones. All are added, or none. You can change only what you made. Captions need no teaching."""
_ITEMS = """\
Each is {kind, label, region: [x,y,w,h], ...}. The kinds:
sprite: found wherever that picture is; box one object. variant: true adds a look. allow: {mirror, rotation, \
recolor: true, scale: [0.5,2], cover: 0.3} loosens it, also later with no region.
detector: for a thing with no fixed picture. In place of region, boxes: all such things in view. \
variant: true adds this screen to its examples.
color: blobs of the colour in the region. region: a fixed place. text: an area to read at each look.
grid: a board. Give point: [x,y] on it, or its region with rows and cols. Each cell reads as the label found \
there, its text, or else a colour's name that cells with one look share.
table: rows of text, where null is a cell in doubt. header: false if it has none.
scene: a screen, with when: COND, and exits: {SCENE: [steps]} for go_to; or a popup, with dismiss: [steps]."""


class _Allow(Strict):
    mirror: bool = False
    rotation: bool = False
    scale: tuple[float, float] | None = None
    recolor: bool = False
    cover: float = 0


class _Item(Strict):
    kind: Annotated[
        Literal["sprite", "detector", "color", "region", "text", "grid", "table", "scene"], AnyCase
    ]
    label: str
    region: Rectangle | None = None
    variant: bool = False
    allow: _Allow | None = None
    boxes: list[Rectangle] | None = Field(None, max_length=200)
    point: Pair | None = None
    rows: int | None = None
    cols: int | None = None
    header: bool = True
    when: Any = None
    exits: Any = None
    dismiss: Any = None

    def box(self, call: Call) -> Box:
        if self.region is None:
            raise BadArgument(f"A {self.kind} needs region: [x, y, w, h].")
        return call.scaling.box(self.region)


class _Teach(Strict):
    items: list[_Item] = Field(min_length=1, max_length=MAX_ITEMS)


Made: TypeAlias = tuple[Finder | Region, str]
"""An entry, and the Python that makes it."""


def _teach(call: Call, arguments: Data) -> Data:
    check_written(arguments)
    one = "items" not in arguments
    items = [checked(_Item, arguments)] if one else checked(_Teach, arguments).items
    map, frame, taught = call.bot.map, call.surface.frame(), call.state(Taught)
    before, mine = map.snapshot(), Taught(dict(taught.entries), dict(taught.scenes))
    learned = []
    # Scenes come last, as they may name the other labels.
    ordered = sorted(enumerate(items), key=lambda pair: pair[1].kind == "scene")
    try:
        for number, item in ordered:
            place = "" if one else f"items[{number}] ({item.label}): "
            learned.append((_add_scene if item.kind == "scene" else _add_entry)(call, item, frame, mine))
        place = ""
        for where, part in call.bot.scenes.parts() if mine.scenes else ():
            validation.check_places(part, LabelResolver(lambda: map), frame.size, where)
    except BaseException as error:
        map.restore(before)
        if isinstance(error, Error):
            raise BadArgument(f"{place}{error}{' Nothing was added.' * (len(items) > 1)}") from error
        raise
    taught.entries, taught.scenes = mine.entries, mine.scenes
    for event in learned:
        call.bot.events.emit(event)
    return _report(call, frame, items)


teach = Tool(
    ToolSpec(
        "teach",
        _DESCRIPTION,
        {
            "type": "object",
            "properties": {"items": {"type": "array", "items": {"type": "object"}, "description": _ITEMS}},
        },
    ),
    _teach,
)


def _add_entry(call: Call, item: _Item, frame: Frame, mine: Taught) -> Learned:
    map, label = call.bot.map, checked_label(item.label)
    if label in map and map[label] is not mine.entries.get(label):
        raise Blocked(f"{label!r} is the user's own entry, which you cannot change. Choose another label.")

    def source() -> str:
        # A real desktop's frame is not written to disk.
        return "screen.frame()" if call.surface.private else f"bot.map.frames[{map.frames.add(frame)!r}]"

    entry, code = _made(call, item, frame, source)
    map.set(label, entry, frame=frame)
    mine.entries[label] = map[label]
    return Learned(kind=item.kind, name=label, python=f"bot.map[{label!r}] = {code}")


def _made(call: Call, item: _Item, frame: Frame, source: Callable[[], str]) -> Made:
    match item.kind:
        case "sprite":
            return _sprite(call, item, frame, source)
        case "detector":
            return _detector(call, item, frame, source)
        case "grid":
            return _grid(call, item, frame)
        case "color":
            return (color := Color.sample(frame, item.box(call))), color.to_python()
        case "table":
            box = item.box(call)
            return Table(box, header=item.header), f"opnb.Table({box}{', header=False' * (not item.header)})"
        case "text":
            return Text(region=item.box(call)), f"opnb.Text(region={item.box(call)})"
    return Region(item.box(call)), f"opnb.Region({item.box(call)})"


def _sprite(call: Call, item: _Item, frame: Frame, source: Callable[[], str]) -> Made:
    old, old_code = call.bot.map.get(item.label), f"bot.map[{item.label!r}]"
    if isinstance(old, Sprite) and item.allow and item.region is None:
        sprite, code = old, old_code
    else:
        sprite, code = Sprite.cut(frame, box := item.box(call)), f"opnb.Sprite.cut({source()}, {box})"
        if item.variant and isinstance(old, Sprite):
            sprite, code = old.with_variant(sprite), f"{old_code}.with_variant({code})"
    if options := item.allow and item.allow.model_dump(exclude_unset=True):
        written = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return sprite.allowing(**options), f"{code}.allowing({written})"
    return sprite, code


def _detector(call: Call, item: _Item, frame: Frame, source: Callable[[], str]) -> Made:
    if call.surface.private:
        raise Blocked("A detector keeps whole frames, so on the user's own screen only they can teach one.")
    boxes = [item.box(call)] if item.boxes is None else list(map(call.scaling.box, item.boxes))
    examples, old = [(frame.masked(), boxes)], call.bot.map.get(item.label)
    if item.variant and isinstance(old, Detector):
        return old.extend(examples), f"bot.map[{item.label!r}].extend([({source()}, {boxes})])"
    return Detector.learn(examples), f"opnb.Detector.learn([({source()}, {boxes})])"


def _grid(call: Call, item: _Item, frame: Frame) -> Made:
    if item.rows is not None and item.cols is not None:
        grid = Grid(item.box(call), item.rows, item.cols)
    elif item.point or item.region:
        point = call.scaling.point(item.point) if item.point else item.box(call).center
        try:
            grid = Grid.detect(frame, point)
        except Error as error:
            raise BadArgument("No grid shows there. Give its exact region, with rows and cols.") from error
    else:
        raise BadArgument("A grid needs point: [x, y] on it, or its region with rows and cols.")
    gutter = f", gutter={grid.gutter}" * any(grid.gutter)
    return grid, f"opnb.Grid({grid.box}, {grid.rows}, {grid.cols}{gutter})"


def _add_scene(call: Call, item: _Item, _: Frame, mine: Taught) -> Learned:
    scenes, name = call.bot.scenes, checked_label(item.label)
    if name in scenes and scenes[name] != mine.scenes.get(name):
        raise Blocked(f"{name!r} is the user's own scene, which you cannot change. Choose another label.")
    scene = written_scene(call, name, item.when, item.exits, item.dismiss)
    scenes.update({"scenes": {name: scene.to_data()}})
    mine.scenes[name] = scenes[name]
    return Learned(kind="scene", name=name, python=scenes.to_python(name))


def _report(call: Call, frame: Frame, items: list[_Item]) -> Data:
    map = call.bot.map
    labels = list(dict.fromkeys(checked_label(item.label) for item in items if item.kind != "scene"))
    world = WorldState.find(frame, [(map, label) for label in labels])
    data: Data = {"ok": True, "world_state": world.to_data(call.scaling), "counts": world.counts}
    boards = {label: map.grid(label, frame).box for label in world.grids}
    if boards:
        data["grid_regions"] = {label: call.scaling.shown_box(box) for label, box in boards.items()}
    if world.targets:
        call.show(draw_matches(frame, [match for found in world.targets.values() for match in found]))
    return data | ({"scene": call.bot.scene()} if call.bot.scenes else {})
