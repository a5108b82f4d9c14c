"""What an Agent adds to its controller's event stream. Its actions are the Toolbox's events."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from opnb.core.events import Event, RunEnded, RunStarted

Status: TypeAlias = Literal[
    "done", "failed", "blocked", "answered", "budget", "stuck", "stopped", "cancelled", "error"
]
"""The agent chooses the first three, with `finish`. It has `answered` when it replied without that."""

PromptKind: TypeAlias = Literal["prompt", "retry", "steer", "note"]


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentStarted(RunStarted):
    conversation: str
    prompt: str
    driver: str
    model: str = ""
    effort: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompted(Event):
    """The user spoke. A retry replaces the last prompt and all that followed it; a note ends a hand-off."""

    run_id: str
    text: str
    kind: PromptKind = "prompt"


@dataclass(frozen=True, slots=True, kw_only=True)
class Said(Event):
    """The whole of one block of the model's Markdown so far. It replaces the last event of that `block`."""

    run_id: str
    block: str
    text: str
    thinking: bool = False
    final: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Metered(Event):
    """What the run has used so far. Tokens are `estimated` while the driver has not reported them all."""

    run_id: str
    steps: int
    tokens: int
    estimated: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class AgentEnded(RunEnded):
    answer: str
    tokens: int
