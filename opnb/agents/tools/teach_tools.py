"""Tools with which an agent adds to the map and saves macros, so that the next run needs no model."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import Field

from opnb.agents.tools.argument_policy import confined, written_macro
from opnb.agents.tools.call import Call, Data, Rectangle, tool
from opnb.agents.tools.macro_tools import MacroArguments, MacroJob, run_job
from opnb.agents.tools.results import Learned
from opnb.agents.tools.world_state import WorldState
from opnb.core.errors import BadArgument, Blocked, suggest
from opnb.macro.model import validation
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import Strict
from opnb.vision.map import folders
from opnb.vision.map.content import checked_label
from opnb.vision.overlay import draw_matches
from opnb.vision.region import Region
from opnb.vision.sprite import Sprite
from opnb.vision.text.text import Text

_NAME = r"^[A-Za-z]([A-Za-z0-9_-]{0,46}[A-Za-z0-9])?$"


@dataclass
class Taught:
    """The map's entries and the macro files as the agent left them. Once changed, they are the user's."""

    entries: dict[str, object] = field(default_factory=dict)
    macro_files: dict[str, bytes] = field(default_factory=dict)


class _Teach(Strict):
    kind: Literal["sprite", "region", "text"]
    label: str
    region: Rectangle = Field(description="[x, y, w, h] on the screen as it is now.")
    variant: bool = Field(
        False, description="Add another look to a sprite of yours, instead of replacing it."
    )


@tool(_Teach)
def teach(call: Call, given: _Teach) -> Data:
    """Add a label to the user's map, for perceive and macros to use now and in later runs.

    A sprite is found wherever that picture is: box one object, and its background is removed. A region is
    a fixed place to click. A text area is read at each look. You can change only labels that you made.
    """
    map, label, frame = call.bot.map, checked_label(given.label), call.surface.frame()
    if label in map and map[label] is not call.state(Taught).entries.get(label):
        raise Blocked(f"{label!r} is the user's own entry, which you cannot change. Choose another label.")
    box = call.scaling.box(given.region)
    entry: Sprite | Region | Text
    if given.kind == "sprite":
        entry = Sprite.cut(frame, box)
        # A real desktop's frame is not written to disk.
        source = "screen.frame()" if call.surface.private else f"bot.map.frames[{map.frames.add(frame)!r}]"
        code = f"opnb.Sprite.cut({source}, {box})"
        if given.variant and isinstance(old := map.get(label), Sprite):
            entry, code = old.with_variant(entry), f"bot.map[{label!r}].with_variant({code})"
    elif given.kind == "region":
        entry, code = Region(box), f"opnb.Region({box})"
    else:
        entry, code = Text(region=box), f"opnb.Text(region={box})"
    map.set(label, entry, frame=frame)
    call.state(Taught).entries[label] = map[label]
    call.bot.events.emit(Learned(kind=given.kind, name=label, python=f"bot.map[{label!r}] = {code}"))
    world = WorldState.find(frame, [(map, label)])
    if given.kind == "sprite":
        call.show(draw_matches(frame, world.targets[label]))
    return {"ok": True, "world_state": world.to_data(call.scaling), "counts": world.counts}


class _Save(MacroArguments):
    name: str = Field(pattern=_NAME)
    ops: list[Data] = Field(description="As for game_macro.")
    specs: list[Data] = Field([], description="As for game_macro.")


@tool(_Save)
def save_macro(call: Call, given: _Save) -> Data:
    """Save game_macro's arguments under a name, for run_macro and for the user. It does not run them."""
    saved = call.state(Taught).macro_files
    macro = written_macro(call, given.model_dump(exclude={"name"}), name=given.name)
    labels = validation.resolver_for(macro.root, lambda: call.bot.map, call.surface)
    validation.check(macro.root, labels, call.surface.size)
    path = _path(call, given.name)
    its_own = given.name in saved and not (path.is_file() and path.read_bytes() != saved[given.name])
    if not its_own and (os.path.lexists(path) or given.name in call.macros):
        raise Blocked(
            f"There is a macro {given.name!r} already, which you cannot replace. Choose another name."
        )
    macro.save(path)
    saved[given.name] = path.read_bytes()
    call.macros[given.name] = macro
    call.bot.events.emit(Learned(kind="macro", name=given.name, python=macro.to_python()))
    return {"ok": True, "saved": path}


class _RunMacro(Strict):
    name: str | None = Field(None, pattern=_NAME)


@tool(_RunMacro)
def run_macro(call: Call, given: _RunMacro) -> Data:
    """Run a macro that save_macro saved, in this run or an earlier one. With no name, list them."""
    names = sorted(path.stem for path in call.macro_folder.glob("*.json") if not path.is_symlink())
    if given.name is None:
        return {"macros": names}
    if given.name not in names:
        raise BadArgument(f"There is no saved macro {given.name!r}. {suggest(given.name, names)}")
    return run_job(call, MacroJob(confined(call, Macro.load(_path(call, given.name)).filled({}).root)))


def _path(call: Call, name: str) -> Path:
    return folders.spelled_on_disk(call.macro_folder, f"{folders.file_stem(name)}.json")
