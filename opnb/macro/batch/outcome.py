"""How a row ended."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple


class RowOutcome(NamedTuple):
    status: str
    """A run's status, or "uncertain" or "skipped"."""
    reason: str = ""
    values: Mapping[str, Any] = MappingProxyType({})

    @property
    def is_final(self) -> bool:
        return self.status in ("done", "skipped")
