"""What every driver is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

from opnb.agents.drivers.turn import Turn
from opnb.core.errors import BadArgument, Error, suggest


class DriverError(Error):
    """The driver is missing, refused, silent or dead."""


class SessionLost(DriverError):
    """The driver no longer has the session that it was asked to resume."""


@dataclass(frozen=True)
class DriverInfo:
    """`advice` says how to make a driver ready. `models` are suggestions: any other name may be given."""

    name: str
    label: str = field(repr=False)
    ready: bool
    advice: str = field(repr=False)
    models: tuple[str, ...] = field(repr=False)
    efforts: tuple[str, ...] = field(repr=False)


class Driver(ABC):
    name: str
    efforts: ClassVar[tuple[str, ...]]
    uses_tokens: ClassVar[bool] = True

    def __init__(self, model: str, effort: str) -> None:
        if effort and effort not in self.efforts:
            raise BadArgument(f"{self.name} has no effort {effort!r}. {suggest(effort, self.efforts)}")
        self.model, self.effort = model, effort

    @property
    def session_key(self) -> str:
        """Drivers with the same key can resume each other's sessions."""
        return self.name

    @abstractmethod
    def take(self, turn: Turn) -> None:
        """Let the model work until it ends its turn, or the turn is halted. Leaves nothing running."""
