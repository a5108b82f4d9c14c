"""The tools' specs and results, and the events that a Toolbox emits."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from opnb.core.events import Event
from opnb.core.text import data_url, preformatted, storable

_LONGEST_ERROR = 4000


@dataclass(frozen=True)
class ToolSpec:
    """`schema` is the JSON Schema of the arguments."""

    name: str
    description: str = field(repr=False)
    schema: dict[str, Any] = field(repr=False)


@dataclass(frozen=True, repr=False)
class ToolResult:
    """A JSON object as `text`, and PNGs. An error has no image. `private` images show a real desktop."""

    text: str
    images: tuple[bytes, ...] = ()
    is_error: bool = False
    private: bool = False

    @classmethod
    def of(cls, data: dict[str, Any], images: Sequence[bytes] = (), private: bool = False) -> Self:
        """With secrets masked. It is an error if `data` has the key "error"."""
        data = masked(data)
        if is_error := "error" in data:
            # Gemini CLI would paste an error's image into its text.
            data["error"], images, private = data["error"][:_LONGEST_ERROR], (), False
        return cls(
            json.dumps(data, ensure_ascii=False, separators=(",", ":")), tuple(images), is_error, private
        )

    @property
    def data(self) -> dict[str, Any]:
        return dict(json.loads(self.text))

    def __repr__(self) -> str:
        text = self.text if len(self.text) <= 100 else f"{self.text[:100]}…"
        return f"<ToolResult {text} images={len(self.images)}>"

    def _repr_html_(self) -> str:
        shown = () if self.private else self.images
        images = (f"<img alt='' width='640' src='{data_url(png)}'>" for png in shown)
        return preformatted(self.text) + "".join(images)


@dataclass(frozen=True)
class Ending:
    """Why the tools take no more calls. `own` is whether the agent chose it, by calling `finish`."""

    status: Literal["done", "failed", "blocked", "budget", "stuck", "stopped", "cancelled"]
    reason: str

    @property
    def own(self) -> bool:
        return self.status in ("done", "failed", "blocked")


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolStarted(Event):
    call_id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolEnded(Event):
    call_id: str
    name: str
    result: ToolResult
    seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class ControlChanged(Event):
    """A person has taken control, perhaps at the agent's request, or has handed it back with a note."""

    person: bool
    reason: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Learned(Event):
    """The agent made an entry of the map, a scene or a macro. `python` makes the same thing."""

    kind: str
    name: str
    python: str


def masked(value: Any) -> Any:
    """Plain JSON data with no secret in it. Masking comes before escaping, which would hide a secret."""
    if isinstance(value, dict):
        return {masked(str(key)): masked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [masked(item) for item in value]
    if isinstance(value, int | float | None):
        return value
    return storable(str(value))
