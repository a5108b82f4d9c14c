"""What comes back from a case."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from opnb.core.secrets import redact_bytes
from opnb.core.text import counted

if TYPE_CHECKING:
    from opnb.core.frame import Frame
    from opnb.macro.runtime.failure import Failure
    from opnb.macro.trace.trace import Trace

_LOG_BYTES = 8000

Status: TypeAlias = Literal["done", "failed", "timeout", "crashed", "stopped", "not run"]


@dataclass(frozen=True, repr=False)
class EndedRun:
    """What is left of a run once it has come out of its worker. It can be read, but not resumed."""

    ok: bool
    status: str
    reason: str
    frame: "Frame | None" = None
    failure: "Failure | None" = None
    trace: "Trace | None" = None

    def __repr__(self) -> str:
        steps = "" if self.trace is None else f": {counted(len(self.trace), 'step')}"
        return f"<EndedRun {self.status}{steps}>"


class CaseResult(NamedTuple):
    result: Any = None
    run: EndedRun | None = None
    frame: "Frame | None" = None


@dataclass(frozen=True)
class Outcome:
    """`details` is a pickled and compressed CaseResult, as Dask's worker may not know its classes."""

    status: Status
    reason: str = ""
    seconds: float = float("nan")
    log: str = ""
    details: bytes = field(default=b"", repr=False)


def log_tail(scratch: Path) -> str:
    """The end of what a worker has printed, without the secrets that this process knows."""
    with (scratch / "log").open("rb") as log:
        # More is read than is kept, since a secret that the cut runs through would not be recognised.
        log.seek(max(0, log.seek(0, os.SEEK_END) - 4 * _LOG_BYTES))
        return redact_bytes(log.read(4 * _LOG_BYTES))[-_LOG_BYTES:].decode(errors="replace")
