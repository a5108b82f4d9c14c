"""Putting a recording's frames in order, each with the action that led to it."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

from PIL import Image

from opnb.core.errors import BadArgument, BadFile
from opnb.core.events import StepEnded
from opnb.core.files import PathLike, as_path
from opnb.core.frame import Frame

_ACTIONS = {"click", "move", "drag", "scroll", "type_text", "press", "hold"}


@runtime_checkable
class Recording(Protocol):
    """What a Replay needs of a Trace."""

    private: bool

    def __iter__(self) -> Iterator[StepEnded]: ...

    def has_frame(self, number: int, *, after: bool = False) -> bool: ...

    def frame(self, number: int, *, after: bool = False) -> Frame | None: ...


class Recorded(Protocol):
    """A Run."""

    @property
    def trace(self) -> Recording: ...


Source: TypeAlias = Recording | Recorded | Frame | PathLike | Iterable[Frame | PathLike]


@dataclass(frozen=True)
class Still:
    """`cause` is the recorded action just before this frame, which waiting alone does not get past."""

    load: Callable[[], Frame | None]
    cause: StepEnded | None = None


def stills_of(source: object) -> list[Still]:
    if isinstance(source, Recording):
        stills = list(_from_trace(source))
    elif isinstance(source, Frame):
        stills = [Still(lambda: source)]
    elif isinstance(source, str | os.PathLike):
        stills = [Still(partial(Frame.open, path)) for path in _pictures_at(as_path(source))]
    elif isinstance(source, list | tuple | Iterator):
        stills = [still for each in source for still in stills_of(each)]
    else:
        raise BadArgument(
            f"A Replay plays a Run, a Trace, Frames, pictures or a folder, not {type(source).__name__}."
        )
    if not stills:
        raise BadArgument("There are no frames to replay.")
    return stills


def _from_trace(trace: Recording) -> Iterator[Still]:
    cause = None
    for row in trace:
        if trace.has_frame(row.number):
            yield Still(partial(trace.frame, row.number), cause)
            cause = None
            # A step that never found its target sent nothing.
            if row.action in _ACTIONS and (row.point or not row.error):
                cause = row
            if trace.has_frame(row.number, after=True):
                yield Still(partial(trace.frame, row.number, after=True), cause)
                cause = None
    if cause:
        yield Still(partial(trace.frame, cause.number), cause)


def _pictures_at(path: Path) -> list[Path]:
    if zipfile.is_zipfile(path):
        raise BadFile(path, "is not a picture. If it is a saved trace, use Replay(Trace.load(path)).")
    if not path.is_dir():
        return [path]
    readable = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    pictures = (p for p in path.iterdir() if p.suffix.lower() in readable and not p.name.startswith("."))
    return sorted(pictures, key=_counting_order)


def _counting_order(path: Path) -> list[str | int]:
    """`shot-2` comes before `shot-10`."""
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
