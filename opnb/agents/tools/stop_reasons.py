"""Why a macro ended, in the words of Operator's `stopped_reason`."""

import re
from typing import Any

from opnb.agents.tools.call import Data
from opnb.core.errors import SurfaceError
from opnb.macro.model.form_steps import FormStep
from opnb.macro.model.nodes import InvalidMacro, folded
from opnb.macro.model.targets import Target
from opnb.macro.runtime.run import MacroFailed, Run

_ERRORS_SHOWN = 5
_STEPS = re.compile(r"(?:steps\[\d+\]\.?)+")


def stopped_reason(run: Run, ops: list[Data], counts: dict[str, int], watcher: str) -> str | None:
    """`ops` are those that the macro was made from, if any. `watcher` is the last one that fired."""
    if run.ok:
        return None
    if run.status == "yielded":
        row = run.trace.tail(1)[0]
        if row.action == "yield_to_planner":
            return f"yield:{run.reason if row.target else ''}"
        return f"watch:{watcher}"
    if not (failure := run.failure):
        return "stopped"
    step: Any = dict(run.macro.root.walk()).get(failure.place)
    _, op = _op_at(ops, failure.place)
    aim = getattr(step, "target", None)
    label, index = (
        (str(aim.label), aim.nth) if isinstance(aim, Target) else (aim if isinstance(aim, str) else "", 0)
    )
    condition = op.get("cond") or getattr(step, "condition", failure.step)
    match failure.kind:
        case "target" if label:
            return unknown_target(label, index, counts)
        case "target" | "read" | "scene" | "no_effect":
            return f"failed:{failure.step}"
        case "verify" if isinstance(step, FormStep):
            return f"failed:{failure.step}"
        case "verify" | "expect" if failure.kind == "verify" or folded(op.get("op")) == "wait_ms":
            return f"verify_failed:{folded(op.get('op', getattr(step, 'kind', '')))}@{label}"
        case "expect":
            return f"assert_failed:{condition}"
        case "wait":
            return f"wait_timeout:{condition}"
        case "repeat":
            return f"repeat_max:{getattr(step, 'times', '')}"
        case "watcher" if watcher:
            return f"watch:{watcher}"
        case "steps":
            return "step_budget"
        case "seconds":
            return "wall_clock"
    error = cause(run)
    return f"surface_error: {error}" if isinstance(error, SurfaceError) else f"error: {failure.saw}"


def cause(run: Run) -> BaseException | None:
    """The error that made a step fail, such as a guard's refusal."""
    try:
        if run.failure:
            run.wait()
    except MacroFailed as error:
        return error.__cause__
    return None


def unknown_target(label: str, index: int, counts: dict[str, int]) -> str:
    return f"unknown_target:{label}[{index}] (visible: {counts})"


def refusal(error: InvalidMacro, ops: Any) -> tuple[str, Data]:
    """The reason for a macro that never began, and the op of its first problem if that is known."""
    places = [_op_at(ops, problem) for problem in error.problems[:_ERRORS_SHOWN]]
    problems = [
        _STEPS.sub(f"{place}.", problem, 1).replace(".:", ":", 1) if place else problem
        for problem, (place, _) in zip(error.problems, places, strict=False)
    ]
    return f"invalid_macro: {'; '.join(problems)}", places[0][1]


def _op_at(ops: list[Data], place: str) -> tuple[str, Data]:
    """The path and the op that became the step at `place`."""
    path, op = [], {"ops": ops}
    steps = _STEPS.match(place) if ops else None
    for number in re.findall(r"\d+", steps[0] if steps else ""):
        origins = [n for n, each in enumerate(op["ops"]) for _ in range(_steps_in(each))]
        path.append(f"ops[{origins[int(number)]}]")
        op = op["ops"][origins[int(number)]]
    return ".".join(path), op if path else {}


def _steps_in(op: Data) -> int:
    return 2 if folded(op["op"]) == "wait_ms" and op.get("verify") is not None else 1
