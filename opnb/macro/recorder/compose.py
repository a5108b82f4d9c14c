"""Writing takes as a macro: targets, waits, watchers for interruptions, and loops."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

from opnb.core.geometry import Box, Point
from opnb.macro.model import builders
from opnb.macro.model.conditions import visible
from opnb.macro.model.macro import Macro
from opnb.macro.model.steps import Step
from opnb.macro.model.targets import TargetLike, target
from opnb.macro.recorder.analysis import Take
from opnb.macro.recorder.target_choice import Named
from opnb.macro.recorder.waits import proof_of, wait_after

Beat: TypeAlias = tuple[Step, ...]
"""Steps that go into a loop together or not at all."""

_LONGEST_LOOP = 40
_SAME_PLACE = 3


def compose(takes: Sequence[Take], name: str) -> Macro:
    takes = _steadied(takes)
    interruptions = _interruptions(takes)
    routine = [take for take in takes if take.kind not in interruptions]
    proofs = [proof_of(take, routine) for take in routine]
    outcomes, pauses = defaultdict(list), defaultdict(list)
    for take, proof in zip(routine, proofs, strict=True):
        outcomes[take.kind].append(proof)
        pauses[take.kind].append(take.effect.pause)
    many = {aim.label for take in takes for aim in take.aims if isinstance(aim, Named) and aim.copies > 1}
    beats = []
    for index, (take, proof) in enumerate(zip(routine, proofs, strict=True)):
        # Copies are interchangeable only if each gave the same result, as trees do and rows of a table don't.
        same_result = proof is not None and outcomes[take.kind].count(proof) > max(
            1, len(outcomes[take.kind]) / 2
        )
        following = routine[index + 1] if index + 1 < len(routine) else None
        step = _step(take, set() if same_result else many)
        beats.append((step, *wait_after(take, proof, following, max(pauses[take.kind]))))
    watchers = [
        builders.watch(visible(take.named.label), _step(take, set()))
        for take in interruptions.values()
        if take.named
    ]
    return Macro(*chain.from_iterable(folded(beats)), name=name, watch=watchers)


def folded(beats: Sequence[Beat]) -> list[Beat]:
    """Each run of repeats as one loop. Short loops are made first, so that longer ones can hold them."""
    result, period = list(beats), 1
    while period <= min(_LONGEST_LOOP, len(result) // 2):
        shorter: list[Beat] = []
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


def _step(take: Take, particular: set[str]) -> Step:
    step: Step = getattr(builders, take.verb)(
        *(_target(aim, particular) for aim in take.aims), **take.options
    )
    return step


def _target(aim: Named | Point, particular: set[str]) -> TargetLike:
    if not isinstance(aim, Named):
        return aim
    if aim.cell is not None:
        return target(aim.label, cell=aim.cell)
    return target(aim.label, near=aim.match.center) if aim.label in particular else aim.label


def _steadied(takes: Sequence[Take]) -> list[Take]:
    """A hand never does quite the same twice, so what nearly repeats is made to."""
    points: list[Point] = []
    areas: dict[object, list[Box]] = defaultdict(list)
    plain = {take.kind for take in takes if "hold" not in take.options}
    result = []
    for take in takes:
        # One slow click among quick ones on the same thing was not meant as a long press.
        quick = replace(take, options={name: value for name, value in take.options.items() if name != "hold"})
        take = quick if quick.kind in plain else take
        aims = tuple(aim if isinstance(aim, Named) else _first_near(aim, points) for aim in take.aims)
        take = replace(take, aims=aims)
        if area := take.effect.area:
            areas[take.kind].append(area)
            earliest = next(other for other in areas[take.kind] if other.clip(area))
            take = replace(take, effect=replace(take.effect, area=earliest))
        result.append(take)
    return result


def _first_near(point: Point, known: list[Point]) -> Point:
    near = next((p for p in known if max(abs(p.x - point.x), abs(p.y - point.y)) <= _SAME_PLACE), None)
    if near is None:
        known.append(point)
    return near or point


def _interruptions(takes: Sequence[Take]) -> dict[object, Take]:
    """Clicks on things that now and then came up by themselves, in the middle of a repeated action."""
    totals = Counter(take.kind for take in takes)
    found = {
        take.kind: take
        for before, take, after in zip(takes, takes[1:], takes[2:], strict=False)
        if take.verb == "click" and before.kind == after.kind and totals[before.kind] >= 3 * totals[take.kind]
    }
    asked_for = {take.kind for take in takes if not take.appeared}
    return {kind: take for kind, take in found.items() if kind not in asked_for}
