"""The typed event stream. A surface emits its own events; a Controller passes those on and adds runs."""

import time
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from opnb.core.frame import Frame
from opnb.core.geometry import Point
from opnb.core.match import Match
from opnb.core.signal import Signal
from opnb.core.text import storable


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    time: float = field(default_factory=time.time)


EventStream: TypeAlias = Signal[Event]


@dataclass(frozen=True, slots=True, kw_only=True)
class Acted(Event):
    """A program began a gesture. `detail` never holds a secret's value; `end` is where a drag goes."""

    action: str
    point: Point | None = None
    end: Point | None = None
    detail: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice(Event):
    """Something happened on the surface that its frames do not show: a tab, dialog, download or crash."""

    kind: str
    text: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", storable(self.text))


@dataclass(frozen=True, slots=True, kw_only=True)
class StopChanged(Event):
    stopped: bool
    reason: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class SurfaceChanged(Event):
    """The surface's size, tabs, address, dialog or consent changed, or a Controller moved to another."""


RunKind: TypeAlias = Literal["task", "agent", "plan", "macro"]
"""A run of one kind can contain runs of the kinds after it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RunStarted(Event):
    """A run began or was resumed. `parent` is the id of the task, agent or plan that it is part of."""

    run_id: str
    name: str
    kind: RunKind = "macro"
    parent: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class RunPaused(Event):
    run_id: str
    paused: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class StepStarted(Event):
    """`number` counts the steps that the run has begun; `place` locates the step in its macro."""

    run_id: str
    number: int
    place: str
    action: str
    target: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class StepEnded(Event):
    """`point` is where the step acted, and `matches` is what it saw when it decided."""

    run_id: str
    number: int
    place: str
    action: str
    target: str = ""
    seconds: float
    point: Point | None = None
    matches: tuple[Match, ...] = ()
    error: str | None = None

    def __repr__(self) -> str:
        at = f" at {self.point}" if self.point else ""
        ended = "failed after" if self.error else "in"
        return f"<Step {self.number}: {self.action} {self.target!r}{at} {ended} {self.seconds:.3f} s>"


@dataclass(frozen=True, slots=True, kw_only=True)
class Repaired(Event):
    """An agent's repair was kept. `map` is the folder that holds it, and `pictures` are before and after."""

    id: str
    run_id: str
    map: str
    summary: str
    python: str
    pictures: tuple[Frame, ...] = field(repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class WatcherFired(Event):
    name: str
    run_id: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ApprovalAsked(Event):
    """An agent's `action` waits for the user, because the control's `label` holds the risky `word`."""

    id: str
    action: str
    label: str
    word: str
    point: Point | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ApprovalSettled(Event):
    id: str
    approved: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class RunEnded(Event):
    """A plan gives the paths of its `report` and its last `screenshot`."""

    run_id: str
    kind: RunKind = "macro"
    parent: str = ""
    status: str
    reason: str
    steps: int
    seconds: float
    report: str = ""
    screenshot: str = ""
