"""What every driver is."""

import random
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

from opnb.agents.drivers.turn import ModelTurn
from opnb.agents.tools import Ending
from opnb.core.errors import BadArgument, Error, suggest

MOST_RETRIES = 15
"""For one request. With waits that double from the first to the longest, that is about nine minutes."""
FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0

CONTEXT_FULL = re.compile(
    r"context[ _](window|length|size)|(prompt|input) is too long|input token count|request[ _]too[ _]large",
    re.IGNORECASE,
)
"""How providers, local servers and CLIs say that the history no longer fits."""


class DriverError(Error):
    """The driver is missing, refused, silent or dead."""


class SessionLost(DriverError):
    """The session is gone, or has outgrown the context window. A new one could go on."""


class TransientError(DriverError):
    """A failure that waiting may fix: a rate limit, an overload, a server error or a broken connection."""

    def __init__(self, message: str, retry_after: float | None = None, retries: int = MOST_RETRIES) -> None:
        super().__init__(message)
        self.retry_after, self.retries = retry_after, retries


@dataclass(frozen=True)
class DriverInfo:
    """`advice` is Markdown that says how to make a driver ready. Once it is, `account` says who pays.

    `models` are suggestions: any other name may be given.
    """

    name: str
    label: str = field(repr=False)
    ready: bool
    advice: str = field(repr=False)
    models: tuple[str, ...] = field(repr=False)
    efforts: tuple[str, ...] = field(repr=False)
    account: str = ""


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

    def take(self, turn: ModelTurn) -> None:
        """Let the model work until it ends its turn, or the turn is halted. Leaves nothing running."""
        steps = turn.box.steps
        while not turn.halted:
            try:
                self.attempt(turn)
                return
            except TransientError as error:
                if turn.box.ending:
                    return  # Only the model's closing words are missing.
                if turn.box.steps > steps:
                    steps, turn.retries = turn.box.steps, 0
                _back_off(turn, error)

    @abstractmethod
    def attempt(self, turn: ModelTurn) -> None:
        """One try at `take`. After a TransientError, the next goes on from the last finished tool call."""


def _back_off(turn: ModelTurn, error: TransientError) -> None:
    if turn.retries >= error.retries:
        raise DriverError(f"{error} It was tried {turn.retries + 1} times.") from error
    # The jitter keeps the cases of a sweep from all coming back at once.
    backoff = min(FIRST_WAIT * 2**turn.retries, LONGEST_WAIT) * random.uniform(0.8, 1)
    seconds = max(backoff, error.retry_after or 0)
    if seconds > turn.box.seconds_left:
        reason = f"{error} The time budget would run out in the {max(seconds, 1):,.0f} s until the next try."
        turn.box.finish(Ending("budget", reason))
        turn.halt()
        return
    turn.retries += 1
    turn.announce_retry(str(error), seconds)
    turn.sleep(seconds)


def cell_lines(*lines: str) -> str:
    """Lines to paste into a notebook, as a block that reads well as Markdown and as plain text."""
    return "\n\n" + "".join(f"    {line}\n" for line in lines) + "\n"


def key_line(variable: str) -> str:
    """A line that asks for a key, so that the key is not saved with the notebook."""
    return f'import getpass, os; os.environ["{variable}"] = getpass.getpass()'
