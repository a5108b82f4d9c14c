"""The `perceive` tool: labelled targets and words in place of pixels."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from pydantic import Field

from opnb.agents.tools.argument_policy import entries_of, written_macro
from opnb.agents.tools.call import Call, Data, Rectangle, tool
from opnb.agents.tools.world_state import WorldState
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.macro.model.nodes import Strict
from opnb.vision.overlay import draw_grid, draw_matches, zoom
from opnb.vision.text.text import Text

_PICTURES_KEPT = 20
_SURFACE_NAMES = {"Sandbox": "desktop-sandbox", "Desktop": "desktop-real"}


class Finders(Strict):
    map: str | None = Field(None, description="The name of another saved map. The user's is always used.")
    specs: list[Data] = Field(
        [],
        description='More finders: {"kind":"color","label","lo":[H 0-360,S 0-1,V 0-1],"hi","min_area"}, '
        '{"kind":"text","label","region"} or {"kind":"template","label","template_path","threshold"}.',
    )


class _Perceive(Finders):
    region: Rectangle | None = Field(None, description="Look only at [x, y, w, h], and show it enlarged.")
    text: bool | None = Field(None, description="Read all text. By default, unless the map has text areas.")
    grid: bool = Field(False, description="Show the screen with numbered lines.")
    annotate: bool = Field(False, description="Show the screen with its targets marked.")
    return_image: bool | None = Field(None, description="Add a screenshot.")


class _RecentPictures:
    """The last few pictures, in a private folder that goes when Python ends."""

    def __init__(self) -> None:
        self._folder: TemporaryDirectory[str] | None = None

    def keep(self, picture: Frame) -> Path:
        self._folder = self._folder or TemporaryDirectory(prefix="opnb-")
        folder = Path(self._folder.name)
        for old in sorted(folder.glob("*.png"))[: 1 - _PICTURES_KEPT]:
            old.unlink()
        return picture.save(folder / f"perceive-{time.time_ns() // 10**6}.png")


@tool(_Perceive)
def perceive(call: Call, given: _Perceive) -> Data:
    """List the targets, the lines of text, and the rows of each grid and table on the screen now.

    Each x, y is a centre to click. It costs far less than a screenshot.
    """
    finders = written_macro(call, {"steps": [], "map": given.map, "specs": given.specs})
    frame = call.surface.frame()
    focus = call.scaling.box(given.region) if given.region else None
    entries = entries_of(call, finders, frame.scale)
    world = WorldState.find(frame, entries, focus)
    has_areas = any(isinstance(map[label], Text) and map[label].role == "contents" for map, label in entries)
    if given.text or (given.text is None and (focus or not has_areas)):
        world.read_everything()
    kind = type(call.surface).__name__
    data: Data = {
        "world_state": world.to_data(call.scaling),
        "counts": world.counts,
        "labels": {label: type(map[label]).__name__.lower() for map, label in entries},
        "surface": _SURFACE_NAMES.get(kind, kind.lower()),
    }
    if scenes := list(call.bot.scenes):
        data |= {"scene": call.bot.scene(), "scenes": scenes}
    picture = _picture(call, given, world, focus)
    if picture and not call.surface.private:
        data["saved"] = call.state(_RecentPictures).keep(picture)
    if given.return_image or (picture and given.return_image is None):
        call.show(picture or frame)
    return data


def _picture(call: Call, given: _Perceive, world: WorldState, focus: Box | None) -> Frame | None:
    frame, scaling = world.frame, call.scaling
    if focus:
        return scaling.picture(zoom(frame, focus))
    if given.grid:
        # The numbers on the lines must be the agent's coordinates.
        ruled = draw_grid(
            Frame(cv2.resize(frame.masked().pixels, scaling.size, interpolation=cv2.INTER_AREA))
        )
        return Frame(cv2.resize(ruled.pixels, scaling.shrunk(frame.size), interpolation=cv2.INTER_AREA))
    if given.annotate:
        return scaling.picture(draw_matches(frame, [m for found in world.targets.values() for m in found]))
    return None
