"""What an agent changed in a map to mend a macro, kept with the map until the user accepts or undoes it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, InstanceOf

from opnb.core.frame import Frame


class ChangedEntry(BaseModel):
    """`kind` and `data` are the finder's from before, and are empty if the label is new."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: str = ""
    data: Any = None
    checksum: str = ""
    """Of the entry as the repair left it."""


class RepairRecord(BaseModel):
    """`captions` and `watch` hold only for the macro whose `key` this is. Entries hold for any."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    format: Literal[1] = 1
    macro: str
    step: str
    failure: str = ""
    time: float = 0
    accepted: bool = False
    summary: str = ""
    python: str = ""
    entries: dict[str, ChangedEntry] = {}
    captions: dict[str, str] = {}
    watch: list[dict[str, Any]] = []
    allow_words: list[str] = []
    before: InstanceOf[Frame] | None = None
    after: InstanceOf[Frame] | None = None

    def changed(self, **fields: Any) -> "RepairRecord":
        return self.model_copy(update=fields)

    def relabelled(self, old: str, new: str | None) -> "RepairRecord":
        if old not in self.entries:
            return self
        renamed = ((new if label == old else label, entry) for label, entry in self.entries.items())
        return self.changed(entries={label: entry for label, entry in renamed if label is not None})

    def to_data(self) -> dict[str, Any]:
        fields = {name: value for name, value in self if value or name == "macro"}
        return fields | {"entries": {label: dict(entry) for label, entry in self.entries.items()}}
