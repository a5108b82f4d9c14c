"""A run on its way into the history, and the part of its trace that is kept."""

import json
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from opnb.core.events import StepEnded
from opnb.core.frame import Frame
from opnb.core.secrets import redact
from opnb.history.runs import RunRecord
from opnb.macro.trace.frame_store import Key
from opnb.macro.trace.row_log import storable_row
from opnb.macro.trace.trace import Trace

MOST_STEPS = 10_000
MOST_FRAMES = 40
_LONGEST_ROW = 20_000


class HistoryEntry:
    """A macro brings its own trace. That of a plan or an agent is put together from its events."""

    def __init__(self, record: RunRecord) -> None:
        self.record = record
        self.trace = Trace(record.name)
        self.pictures: deque[tuple[int, bytes]] = deque(maxlen=MOST_FRAMES)
        """PNGs by step, which stay encoded until they are wanted."""
        self.desktop_frames = False

    def update(self, **changes: Any) -> None:
        for name in changes.keys() & {"reason", "answer"}:
            changes[name] = redact(changes[name])
        self.record = replace(self.record, **changes)

    def add_row(self, action: str, target: object, *, seconds: float = 0, error: str | None = None) -> int:
        text = target if isinstance(target, str) else json.dumps(target, ensure_ascii=False)
        number = len(self.trace) + 1
        row = StepEnded(
            run_id=self.record.id,
            number=number,
            place="",
            action=action,
            target=redact(text)[:_LONGEST_ROW],
            seconds=seconds,
            error=error and redact(error)[:_LONGEST_ROW],
        )
        self.trace.rows.append(row)
        return number

    def kept(self, steps: int = MOST_STEPS, frames: int = MOST_FRAMES) -> Trace:
        """The last `steps` rows, with the frames of failures, the last frames, and a sample of the rest."""
        kept = Trace(self.record.name, frame_budget=2**40)
        kept.private = self.trace.private
        for row in self.trace.tail(steps):
            kept.rows.append(storable_row(row))
        if not frames or (kept.private and not self.desktop_frames):
            return kept
        store, last = self.trace.store, None
        keys = [key for row in kept for after in (False, True) if (key := (row.number, after)) in store]
        chosen = [(key, store.get(key)) for key in _choose(keys, [*filter(store.is_failure, keys)], frames)]
        for number, png in list(self.pictures)[-frames:]:
            chosen.append(((number, False), Frame.open(png)))
        for key, frame in chosen:
            if frame is not None:
                last = last if last is not None and last.same_pixels(frame) else frame
                kept.store.add(key, last, failure=store.is_failure(key))
                # Settling here keeps the store off its worker thread, which is gone while Python exits.
                len(kept.store)
        return kept


def _choose(keys: list[Key], failures: list[Key], most: int) -> list[Key]:
    if len(keys) <= most:
        return sorted(keys)
    chosen = {*failures[-max(most // 4, 1) :], *keys[-max(most // 4, 1) :]}
    spread = np.linspace(0, len(keys) - 1, max(most - len(chosen), 0), endpoint=False)
    return sorted(chosen | {keys[int(index)] for index in spread})
