"""A macro's runs over the rows of a table, in an order that never enters a finished row twice."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal, TypeAlias, get_args

import pandas as pd

from opnb.core import batch_hooks
from opnb.core.errors import BadArgument, Failed, SurfaceBusy, suggest
from opnb.core.secrets import redact
from opnb.core.tables import TextSafeFrame
from opnb.core.text import counted
from opnb.macro.batch import progress
from opnb.macro.batch.outcome import RowOutcome
from opnb.macro.batch.rows import Rows
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import InvalidMacro
from opnb.macro.model.parameters import names_read
from opnb.macro.runtime.run import MacroFailed, Run

Decision: TypeAlias = Literal["redo", "done", "skip"]
Reporter: TypeAlias = Callable[[int, int], AbstractContextManager[Callable[[], None]]]
"""Takes how many rows there are and how many are finished. It gives what to call after each further one."""

_RUNNING, _DONE, _SKIPPED = (
    RowOutcome("running"),
    RowOutcome("done"),
    RowOutcome("skipped", "It was skipped."),
)
_log = logging.getLogger("opnb")


class UnfinishedBatch(Failed):
    """An earlier batch entered some of these rows and did not finish. No input was sent."""


class BatchTable(TextSafeFrame):
    """The rows that have begun: each one's `status`, `reason`, and the values that were read."""

    _batch: "Batch | None" = None

    @property
    def _constructor(self) -> type[TextSafeFrame]:
        return TextSafeFrame

    def resume(self, unfinished: Decision | None = None, *, check: bool | None = None) -> "BatchTable":
        """Go on with the rows that are not finished, and give the new table.

        A row that failed or was stopped goes on from its step, and one that is uncertain is left so.
        With `unfinished`, such rows are entered again ("redo"), or marked "done" or skipped ("skip").
        """
        if self._batch is None:
            raise BadArgument("A copy of the table cannot be resumed. Use bot.last_batch.resume().")
        return self._batch.resume(unfinished, check)


class Batch:
    def __init__(self, rows: Rows, prepare: Callable[[Macro], Run], owners: tuple[object, object]) -> None:
        """`owners` are the controller and the surface, whose earlier batches count as this one's."""
        self.rows = rows
        self.outcomes: dict[int, RowOutcome] = {}
        self.reporter: Reporter | None = progress.shown
        self.check = False
        self._names = names_read(rows.macro.root)
        for name in {"status", "reason"}.intersection(self._names):
            raise InvalidMacro(f"The result has a column {name!r} of its own. Give read() another name.")
        self._prepare = prepare
        self._journal = batch_hooks.journal(rows.job, rows.keys(), *owners)
        self._current: tuple[int, Run] | None = None
        """The row that is running, or that ended short and can go on from its step."""
        self._busy = threading.Lock()

    def take_up(self, previous: "Batch | None", *, restart: bool) -> bool:
        """Adopt what unfinished batches did with these rows, and say whether they did anything."""
        if previous and previous._busy.locked():
            raise SurfaceBusy("A batch is running on this controller. Wait for it, or stop it.")
        if previous and previous._current and previous._current[1].ok:
            # Its run was resumed directly, which its record has yet to hear.
            previous._settle()
            previous._journal.rewrite(previous.outcomes)
        self.outcomes = self._journal.take_up(restart=restart)
        if previous and previous._current and self._journal.replaces(previous._journal):
            position, run = previous._current
            if position in self.outcomes and run.macro == self.rows.macro_for(position):
                self._current = position, run
        return bool(self.outcomes)

    def summary(self) -> str:
        """What was taken up."""
        self._settle()
        done = sum(outcome.status == "done" for outcome in self.outcomes.values())
        said = f"An earlier batch finished {done:,} of these {counted(len(self.rows), 'row')}."
        if unfinished := self._unfinished():
            said += f" It may have entered part of {self._listed(unfinished)}: look, and tidy up."
        return said

    def refusal(self) -> UnfinishedBatch:
        choices = "\nTo settle that row, pass 'redo', 'done' or 'skip' to resume." * bool(self._unfinished())
        return UnfinishedBatch(
            f"{self.summary()}\nCall bot.last_batch.resume() for the rest, or pass restart=True to enter "
            f"every row again.{choices}"
        )

    def table(self) -> BatchTable:
        # Another thread may be running the batch, so nothing is changed here.
        current = self._current
        begun = sorted((self.outcomes | ({current[0]: _outcome_of(current[1])} if current else {})).items())
        outcomes = [outcome for _, outcome in begun]
        columns: dict[str, Any] = {
            "status": pd.Series([outcome.status for outcome in outcomes], dtype=str),
            "reason": pd.Series([redact(outcome.reason) for outcome in outcomes], dtype=str),
        }
        for name in self._names:
            values = [outcome.values.get(name) for outcome in outcomes]
            # Beside a gap or a fraction, pandas would make a float of a long id.
            mixed = len(set(map(type, values))) > 1
            exact = mixed and any(isinstance(value, int) for value in values)
            columns[name] = pd.Series(values, dtype=object if exact else None)
        table = BatchTable(columns)
        table.index = self.rows.index[[position for position, _ in begun]]
        table._batch = self
        return table

    def resume(self, unfinished: Decision | None = None, check: bool | None = None) -> BatchTable:
        if unfinished is not None and unfinished not in (choices := get_args(Decision)):
            raise BadArgument(f"{unfinished!r} is not what to do with a row. {suggest(unfinished, choices)}")
        if not self._busy.acquire(blocking=False):
            raise SurfaceBusy("This batch is running already.")
        try:
            self._settle()
            if self._finished() < len(self.rows):
                self._journal.check_not_replaced()
                self._decide(unfinished)
                self._run_rows(self.check if check is None else check)
            self._journal.close(finished=self._finished() == len(self.rows))
        finally:
            self._busy.release()
        if uncertain := [n for n in self._unfinished() if self.outcomes[n].status == "uncertain"]:
            _log.warning("Still uncertain: %s. Resume with redo, done or skip.", self._listed(uncertain))
        return self.table()

    def _decide(self, decision: Decision | None) -> None:
        for position in self._unfinished() if decision else ():
            self._current = None
            if decision == "redo":
                del self.outcomes[position]
            elif decision == "skip":
                self.outcomes[position] = _SKIPPED
            else:
                self.outcomes[position] = RowOutcome(
                    "done", "Marked as done.", self.outcomes[position].values
                )

    def _run_rows(self, check: bool) -> None:
        self._journal.rewrite(self.outcomes)
        reporter = self.reporter or (lambda *_: nullcontext(lambda: None))
        with self._journal.running(), reporter(len(self.rows), self._finished()) as row_done:
            first = [self._current[0]] if self._current else []
            for position in first + [n for n in range(len(self.rows)) if n not in self.outcomes]:
                if not self._run_row(position, check):
                    return
                row_done()

    def _run_row(self, position: int, check: bool) -> bool:
        label = self.rows.label(position)
        if resumed := self._current:
            run = resumed[1]
        else:
            run = self._prepare(self.rows.macro_for(position))
            run.name = redact(f"{run.name}, {label}")
        # On disk before the first input, so that a kill at any moment leaves the row uncertain at worst.
        self._journal.note(position, _RUNNING, sync=True)
        try:
            self._current = position, run
            if not resumed:
                run.launch(background=False, check=False)
            else:
                run.resume(check=False)
            run.wait(check=check)
        except MacroFailed as error:
            reason = run.reason.replace("bot.last_run.resume()", "bot.last_batch.resume()")
            error.args = (redact(f"At {label}: {reason}"),)
            raise
        finally:
            if not (resumed or run.done):
                self._current = None
            self._settle()
            self._journal.note(position, self.outcomes.get(position))
        return run.ok

    def _settle(self) -> None:
        """Bring the current row up to date with its run, which the user may have resumed directly."""
        if self._current:
            position, run = self._current
            self.outcomes[position] = outcome = _outcome_of(run)
            if outcome.is_final:
                self._current = None

    def _finished(self) -> int:
        return sum(outcome.is_final for outcome in self.outcomes.values())

    def _unfinished(self) -> list[int]:
        return sorted(position for position, outcome in self.outcomes.items() if not outcome.is_final)

    def _listed(self, positions: list[int]) -> str:
        return redact(", ".join(map(self.rows.label, positions[:5])) + ", …" * (len(positions) > 5))


def _outcome_of(run: Run) -> RowOutcome:
    values = {name: redact(v) if isinstance(v, str) else v for name, v in run.values.copy().items()}
    if run.ok:
        return RowOutcome("done", "", values) if values else _DONE
    return RowOutcome(run.status, run.reason, values)
