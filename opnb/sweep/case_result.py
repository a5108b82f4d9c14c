"""In a worker: turning what a job returned or raised into an Outcome."""

import threading
import traceback
import zlib
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from opnb.core.errors import Error, Stopped
from opnb.core.secrets import redact
from opnb.sweep import masked_pickle
from opnb.sweep.outcome import CaseResult, EndedRun, Outcome, Status
from opnb.sweep.serialize import is_a

if TYPE_CHECKING:
    from opnb.core.frame import Frame
    from opnb.surfaces.surface import Surface

_FAILED_TRACE_BYTES = 2 * 2**20
_CAPTURE_TIMEOUT = 5.0


def last_frame(surface: "Surface") -> "Frame | None":
    """Its frame, unless it is private, broken or hung."""
    frames: list[Frame] = []

    def capture() -> None:
        with suppress(Exception):
            frames.append(surface.frame())

    if not surface.private:
        thread = threading.Thread(target=capture, name="opnb-last-frame", daemon=True)
        thread.start()
        thread.join(_CAPTURE_TIMEOUT)
    return frames[0] if frames else None


def is_run(value: object) -> bool:
    return is_a(value, "opnb.core.run.BaseRun") or is_a(value, "opnb.plans.report.PlanReport")


def returned(value: Any, frame: "Frame | None") -> Outcome:
    """A case fails by False, by a run that is not ok, alone or in a dict, or by a dict with a false "ok"."""
    if (isinstance(value, bool) or is_a(value, "numpy.bool")) and not value:
        return outcome("failed", "The job returned False.", CaseResult(value, None, frame))
    fields = value if isinstance(value, dict) else {"": value}
    runs = [_ended(each) for each in fields.values() if is_run(each)]
    run = next((each for each in runs if not each.ok), runs[-1] if runs else None)
    if run and run.status == "stopped":
        return outcome("stopped", run.reason, CaseResult(value, run))
    if fields.get("ok", run is None or run.ok):
        return outcome("done", "", CaseResult(value, run))
    reason = fields.get("reason") or (run.reason if run and not run.ok else "The job returned ok=False.")
    own = fields.get("frame") if is_a(fields.get("frame"), "opnb.core.frame.Frame") else None
    return outcome("failed", str(reason), CaseResult(value, run, own or (run and run.frame) or frame))


def raised(error: BaseException, frame: "Frame | None") -> Outcome:
    carried = getattr(error, "run", None) or getattr(error, "report", None)
    run = _ended(carried) if is_run(carried) else None
    if run or isinstance(error, Stopped):
        reason = str(error)
    elif str(error):
        reason = f"{type(error).__name__}: {error}"
    else:
        reason = f"{type(error).__name__}: {traceback.extract_tb(error.__traceback__)[-1].line}"
    status: Status = "stopped" if isinstance(error, Stopped) else "failed"
    return outcome(status, reason, CaseResult(None, run, (run and run.frame) or frame))


def outcome(status: Status, reason: str, details: CaseResult) -> Outcome:
    try:
        data = masked_pickle.dumps(details, _reduce)
    except Exception as error:
        if details.result is None:
            return Outcome(status, redact(reason))
        why = error if isinstance(error, Error) else f"{error}. Return plain data."
        reason = f"{reason} The job's result cannot be sent back: {why}".strip()
        return outcome("failed", reason, details._replace(result=None))
    return Outcome(status, redact(reason), details=zlib.compress(data, 1))


def _ended(run: Any) -> EndedRun:
    trace = getattr(run, "trace", None)
    if trace is not None and trace.private:
        return EndedRun(run.ok, run.status, run.reason)
    # A sweep may have thousands of runs, so only those that failed keep their last frames.
    if trace is not None:
        trace.store.shrink(0 if run.ok else _FAILED_TRACE_BYTES)
    frame = None if run.ok else getattr(run, "frame", None)
    return EndedRun(run.ok, run.status, run.reason, frame, getattr(run, "failure", None), trace)


def _reduce(thing: Any) -> Any:
    if is_run(thing):
        return EndedRun, tuple(vars(_ended(thing)).values())
    # A map's folder here is scratch, so it is sent back as a map in memory.
    if is_a(thing, "opnb.vision.map.state.MapState"):
        return type(thing), (thing.content, None)
    return None
