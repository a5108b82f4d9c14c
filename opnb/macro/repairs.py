"""`bot.repairs`: what agents have changed to mend macros, for the user to accept or undo."""

import html
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, overload

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.text import counted, data_url, preformatted
from opnb.vision.finder import finder_class
from opnb.vision.map import Map
from opnb.vision.map.content import Content
from opnb.vision.map.repairs import RepairRecord


class Repair:
    """One change that an agent made, and that got a run past a failed step.

    Until it is accepted, the guards judge each click that relies on it.
    """

    def __init__(self, map: Map, id: str) -> None:
        self.id = id
        self._map = map
        self._last = map.snapshot().repairs[id]

    @property
    def _record(self) -> RepairRecord:
        self._last = self._map.snapshot().repairs.get(self.id, self._last)
        return self._last

    @property
    def status(self) -> str:
        """One of "kept", "accepted" and "undone"."""
        if self.id not in self._map.snapshot().repairs:
            return "undone"
        return "accepted" if self._record.accepted else "kept"

    @property
    def summary(self) -> str:
        return self._record.summary

    @property
    def step(self) -> str:
        """The step that had failed."""
        return self._record.step

    @property
    def failure(self) -> str:
        return self._record.failure

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self._record.time).astimezone()

    @property
    def python(self) -> str:
        """What makes the same change by hand."""
        return self._record.python

    @property
    def before(self) -> Frame | None:
        """The screen when the step failed. A real desktop's is not kept."""
        return self._record.before

    @property
    def after(self) -> Frame | None:
        """The screen once the step had passed."""
        return self._record.after

    def accept(self) -> None:
        """Make it your own, so that the guards no longer judge it."""
        self._map.change(
            lambda content: content.with_repair(self.id, self._in(content).changed(accepted=True))
        )

    def undo(self) -> None:
        """Put back what it changed."""
        self._map.refresh()
        for label, changed in self._in(self._map.snapshot()).entries.items():
            if self._map.checksum(label) != changed.checksum:
                raise BadArgument(
                    f"{label!r} has changed since this repair, and undoing it would lose that. Undo any "
                    "later repair first, or accept this one and edit the entry."
                )
        self._map.change(self._undone)

    def _undone(self, content: Content) -> Content:
        for label, changed in self._in(content).entries.items():
            if kind := changed.kind and finder_class(changed.kind):
                content = content.with_finder(label, kind.from_data(changed.data))
            elif any(entry.depends_on == label for entry in content.entries.values()):
                raise BadArgument(f"An entry is anchored to this repair's {label!r}. Free it first.")
            else:
                content = content.relabelled(label, None)
        return replace(content, repairs={id: each for id, each in content.repairs.items() if id != self.id})

    def _in(self, content: Content) -> RepairRecord:
        if self.id not in content.repairs:
            raise BadArgument("This repair has been undone already.")
        return content.repairs[self.id]

    def __repr__(self) -> str:
        return f"<Repair {self.status}: {self.summary}>"

    def _repr_html_(self) -> str:
        pictures = (
            f"<img alt='{name}' title='{name}' width='320' src='{data_url(frame.to_jpeg(), 'image/jpeg')}'>"
            for name, frame in (("Before", self.before), ("After", self.after))
            if frame
        )
        return (
            f"<p><code>{html.escape(repr(self))}</code></p>{' → '.join(pictures)}{preformatted(self.python)}"
        )


class Repairs(Sequence[Repair]):
    """A map's repairs, the oldest first."""

    def __init__(self, map: Map) -> None:
        self._repairs = [Repair(map, id) for id in map.snapshot().repairs]

    @overload
    def __getitem__(self, index: int) -> Repair: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Repair]: ...
    def __getitem__(self, index: Any) -> Any:
        return self._repairs[index]

    def __len__(self) -> int:
        return len(self._repairs)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self)) or f"<{counted(0, 'repair')}>"

    def _repr_html_(self) -> str | None:
        return "".join(repair._repr_html_() for repair in self) or None
