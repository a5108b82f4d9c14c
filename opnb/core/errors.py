"""Every error that opnb raises on purpose. A message says what happened and what to do next."""

import traceback
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from os import PathLike

mask: Callable[[str], str] = str
"""Masks secrets in a message. `secrets.py`, which imports this module, sets it."""


class Error(Exception):
    """The base of all opnb errors."""

    def __str__(self) -> str:
        return mask(Exception.__str__(self))


class BadArgument(Error, ValueError):
    """A call was given a value that it cannot use."""


class Problems(BadArgument):
    """All that is wrong with one input. Each of `problems` starts with its place."""

    most_shown = 10

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        hidden = len(self.problems) - self.most_shown
        return mask("\n".join([*self.problems[: self.most_shown], *[f"…and {hidden} more."] * (hidden > 0)]))


class OutOfFrame(BadArgument):
    """A point or box lies outside the frame."""


class UnknownLabel(Error, KeyError):
    """The map has no entry of that name."""


class BadFile(Error, ValueError):
    """A file cannot be read, or cannot be written without losing something."""

    def __init__(self, path: str | PathLike[str], problem: str, line: int | None = None) -> None:
        super().__init__(path, problem, line)
        self.path = path
        self.problem = problem
        self.line = line

    def __str__(self) -> str:
        place = f"{self.path}, line {self.line}" if self.line else self.path
        return mask(f"{place}: {self.problem}")


class _ShortTraceback(Error):
    """An error that is no fault in opnb's code, so a notebook shows only the user's own lines."""

    def _render_traceback_(self) -> list[str]:
        walked = traceback.walk_tb(self.__traceback__)
        own = (each for each in walked if each[0].f_globals.get("__name__") == "__main__")
        lines = [f"Line {each.lineno}: {each.line}" for each in traceback.StackSummary.extract(own)]
        cause = self.__cause__
        foreign = "".join(traceback.format_exception(cause)) if cause and not isinstance(cause, Error) else ""
        return [*mask(foreign).splitlines(), *lines, f"{type(self).__name__}: {self}"]


class Failed(_ShortTraceback):
    """A run ended short of its goal. Each kind holds the run or its report."""

    def __reduce__(self) -> tuple[type[Error], tuple[object, ...]]:
        # A run belongs to its process, so only the message crosses to another.
        return Error, self.args


class NotInstalled(Error):
    """A program or package that this feature needs is missing."""


class Stopped(_ShortTraceback):
    """STOP was pressed. Input is refused until `resume()`."""

    reason = ""
    """What was given to `stop()`."""


class Interrupted(Error):
    """The run was cancelled, or its cell was interrupted."""


class StillRunning(_ShortTraceback, TimeoutError):
    """`wait(timeout)` gave up before the run ended. The run goes on."""


class Blocked(Error):
    """An action needs a consent or permission that it does not have."""


class SurfaceError(Error):
    """The browser, sandbox or desktop could not do what was asked."""


class SurfaceClosed(SurfaceError):
    """The surface was closed on purpose."""


class SurfaceCrashed(SurfaceError):
    """The program behind the surface ended by itself."""


class SurfaceBusy(SurfaceError):
    """Another driver is using the surface."""


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence for an error about an unknown `name`: the nearest known one, or else a few of them."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    if not by_folded:
        return "There are none yet."
    shown = ", ".join(repr(option) for option in sorted(by_folded.values())[:12])
    return f"Choose from {shown}{', …' if len(by_folded) > 12 else '.'}"
