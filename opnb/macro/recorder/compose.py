"""Writing actions as a macro: targets, waits, watchers for interruptions, and loops."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeAlias, TypeGuard

from opnb.core.geometry import Box, Point
from opnb.macro.model import builders
from opnb.macro.model.conditions import count, gone, text, visible
from opnb.macro.model.macro import Macro
from opnb.macro.model.steps import ACTION_TIMEOUT, Step
from opnb.macro.model.targets import TargetLike, target
from opnb.macro.recorder.analysis import RecordedAction
from opnb.macro.recorder.target_choice import Pointed
from opnb.macro.recorder.waits import proof_of, wait_after

Unit: TypeAlias = tuple[Step, ...]
"""Steps that go into a loop together or not at all."""

_LONGEST_LOOP = 40
_SAME_PLACE = 4
_SAME_PART = 0.25


def compose(actions: Sequence[RecordedAction], name: str) -> Macro:
    actions = _steadied(actions)
    interruptions = _interruptions(actions)
    routine = [action for action in actions if action.kind not in interruptions]
    proofs = [proof_of(action, routine) for action in routine]
    outcomes, pauses = defaultdict(list), defaultdict(list)
    for action, proof in zip(routine, proofs, strict=True):
        outcomes[action.kind].append(proof)
        pauses[action.kind].append(action.effect.pause)
    many = {action.pointed.label for action in actions if action.pointed and action.pointed.copies > 1}
    many |= {end.label for action in actions for end in action.targets[1:] if _has_copies(end)}
    units = []
    for action, proof, following in zip(routine, proofs, [*routine[1:], None], strict=False):
        # Objects are interchangeable if each gave the same result, as trees do. Controls never are.
        alike = outcomes[action.kind]
        same_result = proof is not None and alike.count(proof) > max(1, len(alike) / 2)
        step = _step(action, None if same_result else many)
        waits = wait_after(action, proof, following, max(pauses[action.kind]))
        units.append((*_checks(action), *_guarded(step, action, following), *waits))
    watchers = [
        builders.watch(action.pointed.present, _step(action, None))
        for action in interruptions.values()
        if action.pointed
    ]
    return Macro(*chain.from_iterable(folded(units)), name=name, watch=watchers)


def folded(units: Sequence[Unit]) -> list[Unit]:
    """Each run of repeats as one loop. Short loops are made first, so that longer ones can hold them."""
    result, period = list(units), 1
    while period <= min(_LONGEST_LOOP, len(result) // 2):
        shorter: list[Unit] = []
        start = 0
        while start < len(result):
            body, times = result[start : start + period], 1
            while result[start + times * period : start + (times + 1) * period] == body:
                times += 1
            shorter.append(
                (builders.repeat(*chain.from_iterable(body), times=times),) if times > 1 else body[0]
            )
            start += times * period if times > 1 else 1
        period = 2 if len(shorter) < len(result) else period + 1
        result = shorter
    return result


def _checks(action: RecordedAction) -> list[Step]:
    """What must be on the screen for the step to do what was shown."""
    used = [each for each in (*action.targets, action.focused) if isinstance(each, Pointed)]
    conditions = [count(label) == 1 for label in dict.fromkeys(each.unique for each in used) if label]
    # Without this, text("Save") would settle for "Save as".
    conditions += [each.present for each in used if each.written]
    if focused := action.focused:
        conditions += [
            visible(label) for label in (focused.label, focused.state) if label and label != focused.unique
        ]
    return [builders.expect(condition, ACTION_TIMEOUT) for condition in conditions]


def _guarded(step: Step, action: RecordedAction, following: RecordedAction | None) -> tuple[Step, ...]:
    """The step, taken only in the state that it was shown in."""
    if (pointed := action.pointed) is None:
        return (step,)
    steps = (builders.expect(visible(pointed.state), ACTION_TIMEOUT), step) if pointed.state else (step,)
    # A toggle that is already as the person left it needs no click, unless keys rely on its focus.
    focus_matters = following is not None and not (following.targets or following.step)
    if pointed.result and action.builder == "click" and not action.options and not focus_matters:
        return (builders.when(gone(pointed.result), *steps),)
    return steps


def _step(action: RecordedAction, particular: set[str] | None) -> Step:
    """`particular` are the labels whose copies must be told apart, or None if any copy will do."""
    if action.step:
        return action.step
    targets = (_target(each, particular) for each in action.targets)
    step: Step = getattr(builders, action.builder)(*targets, **action.options)
    return step


def _target(pointed: Pointed | Point, particular: set[str] | None) -> TargetLike:
    if not isinstance(pointed, Pointed):
        return pointed
    if pointed.written:
        return target(text(pointed.label), at=pointed.at)
    if pointed.control or pointed.cell is not None:
        return target(pointed.label, cell=pointed.cell, region=pointed.region, at=pointed.at)
    if particular is None:
        return pointed.label
    return target(
        pointed.label, near=pointed.match.center if pointed.label in particular else None, at=pointed.at
    )


def _has_copies(end: Pointed | Point) -> TypeGuard[Pointed]:
    return isinstance(end, Pointed) and end.copies > 1


def _steadied(actions: Sequence[RecordedAction]) -> list[RecordedAction]:
    """A hand never does quite the same twice, so what nearly repeats is made to."""
    places: list[Pointed | Point] = []
    areas: dict[object, list[Box]] = defaultdict(list)
    plain = {action.kind for action in actions if "hold" not in action.options}
    result = []
    for action in actions:
        # One slow click among quick ones on the same thing was not meant as a long press.
        quick = replace(
            action, options={name: value for name, value in action.options.items() if name != "hold"}
        )
        action = quick if quick.kind in plain else action
        targets = tuple(_first_near(each, places) for each in action.targets)
        action = replace(action, targets=targets)
        if area := action.effect.area:
            areas[action.kind].append(area)
            earliest = next(other for other in areas[action.kind] if other.clip(area))
            action = replace(action, effect=replace(action.effect, area=earliest))
        result.append(action)
    return result


def _first_near(place: Pointed | Point, earlier: list[Pointed | Point]) -> Pointed | Point:
    for other in earlier:
        if isinstance(place, Point) and isinstance(other, Point) and math.dist(place, other) <= _SAME_PLACE:
            return other
        if isinstance(place, Pointed) and isinstance(other, Pointed) and _same_spot(place, other):
            return replace(place, at=other.at)
    earlier.append(place)
    return place


def _same_spot(one: Pointed, other: Pointed) -> bool:
    if one.label != other.label or one.control:
        return False
    return math.dist(one.at or (0.5, 0.5), other.at or (0.5, 0.5)) <= _SAME_PART


def _interruptions(actions: Sequence[RecordedAction]) -> dict[object, RecordedAction]:
    """Clicks on things that now and then came up by themselves, in the middle of a repeated action."""
    totals = Counter(action.kind for action in actions)
    found = {
        action.kind: action
        for before, action, after in zip(actions, actions[1:], actions[2:], strict=False)
        if action.builder == "click"
        and before.kind == after.kind
        and totals[before.kind] >= 3 * totals[action.kind]
    }
    asked_for = {action.kind for action in actions if not action.appeared}
    return {kind: action for kind, action in found.items() if kind not in asked_for}
