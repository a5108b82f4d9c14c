"""Carrying out a step that sends input: find its targets, act, verify, and try again.

Each part notes how far it got in the step's Progress, so a step that is cut short and taken up again
neither repeats its input nor loses it.
"""

import time
from collections.abc import Callable
from dataclasses import replace

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.macro.model.conditions import Changed, Condition
from opnb.macro.model.input_steps import Click, MovePointer
from opnb.macro.model.steps import Action, Attempt
from opnb.macro.model.targets import Target
from opnb.macro.runtime import targeting
from opnb.macro.runtime.evaluator import Evaluator, ScreenBaseline
from opnb.macro.runtime.failure import StepError
from opnb.macro.runtime.frame_cache import FrameCache, same_outside
from opnb.macro.runtime.hover import GLOW
from opnb.macro.runtime.run_context import Progress, RunContext
from opnb.macro.runtime.targeting import Location

TOOLTIP_SECONDS = 1.0
"""How long the pointer rests on a candidate whose tooltip has not come."""
_TOOLTIP_LAG = 0.12
"""For how long the last candidate's tooltip may still be showing."""


def act(context: RunContext, step: Action, progress: Progress, prepare: Callable[[], None]) -> None:
    while True:
        context.frames.look()
        if not progress.acted:
            prepare()
            if _locate_and_send(context, step, progress):
                break
        if (evaluator := progress.evaluator) is None:
            return
        seconds = step.timeout if step.within is None else step.within
        if context.wait_for(evaluator, seconds if progress.tries >= 0 else 0, progress, required=True):
            break
        progress.tries += 1
        if progress.tries > step.retries:
            tries = f", on any of {progress.tries} tries" if step.retries else ""
            limit = "timeout" if step.within is None else "within"
            advice = f"If the effect comes later, raise {limit}=. If the input was missed, add retries=."
            # Once resumed, it looks once more with the fixed map, and acts again only if that fails too.
            progress.tries = -1
            raise StepError(evaluator.failure("verify", f"within {seconds:g} s of the action{tries}", advice))
        context.end_row(progress, f"{evaluator.condition!r} did not come true. Trying again.")
        _start_over(progress)
        context.budgets.charge_step()
        context.begin_row(progress)
    assert progress.evaluator
    progress.evaluator.consume()
    context.idle_detector.reset()
    by_change = any(isinstance(leaf, Changed) for leaf in progress.evaluator.condition.leaves)
    if isinstance(step, Click) and by_change and _may_be_pressed_look(context.frames, step, progress):
        context.frames.invalidate()


def _start_over(progress: Progress) -> None:
    progress.acted, progress.presses, progress.evaluator = False, 0, None
    progress.frame, progress.point, progress.matches = None, None, ()


def _locate_and_send(context: RunContext, step: Action, progress: Progress) -> bool:
    """Returns whether the effect was verified already, during the press."""
    frames = context.frames
    locations = _locate(context, step, progress)
    context.control.check()
    if not progress.presses:
        _note_before(context, step, locations, progress)
    evaluator = progress.evaluator
    quick = evaluator is not None and _can_end_press(step, evaluator)
    verified = context.hover.prober.guessed = False

    def seen(frame: Frame) -> bool:
        nonlocal verified
        assert evaluator
        frames.accept(frame)
        context.hover.prober.guessed = False
        verified = evaluator.holds() and not context.hover.prober.guessed
        return verified

    if locations:
        button = None if isinstance(step, MovePointer) else getattr(step, "button", "wheel")
        _note_pointer(context, locations[-1], button)
    surface, before = frames.surface, frames.surface.presses
    try:
        step.send(
            surface, Attempt([each.point for each in locations], progress.presses, seen if quick else None)
        )
        progress.acted = True
    finally:
        progress.presses += surface.presses - before
        progress.acted |= surface.presses - before >= step.presses_needed()
        if not verified:
            frames.invalidate()
    if evaluator and (context.hover.prober.guessed or not quick):
        frames.look()
    return verified


def _can_end_press(step: Action, evaluator: Evaluator) -> bool:
    """Only a cheap test that is false so far can show that a plain click has been noticed."""
    plain = isinstance(step, Click) and step.clicks == 1 and step.hold is None
    return plain and not (evaluator.condition.reads or evaluator.condition.watch_seconds or evaluator.holds())


def _may_be_pressed_look(frames: FrameCache, step: Click, progress: Progress) -> bool:
    """Whether the change may be just a button's pressed look, with the click's real effect still to come."""
    if frames.is_settled or not frames.surface._frames_may_precede_release:
        return False
    if not (progress.matches and progress.frame):
        return True
    clicked = progress.matches[0]
    if same_outside(clicked.box.pad(GLOW), progress.frame, frames.now.frame):
        return True
    target = step.target
    label, region = (target.label, target.region) if isinstance(target, Target) else (target, None)
    if isinstance(label, Point) or frames.labels.phrase_finder(label):
        return True
    return any(clicked.box.contains(match.center) for match in frames.find(label, region))


def _note_pointer(context: RunContext, location: Location, button: str | None) -> None:
    context.hover.note(location.point, location.box, location.label, button)


def _note_before(context: RunContext, step: Action, locations: list[Location], progress: Progress) -> None:
    now = context.frames.now
    baseline = ScreenBaseline(now)
    # Moving the pointer out of the way must not hide what the action before it brings.
    if not isinstance(step, MovePointer):
        context.idle_detector.before_action(now.frame, context.budgets.max_idle)
        context.before_action = baseline
    progress.frame, progress.point = now.frame, locations[0].point if locations else None
    progress.matches = [location.match for location in locations if location.match]
    if step.verify is not None:
        progress.evaluator = context.evaluator(
            step.verify, baseline, locations[-1].box if locations else None
        )


def _locate(context: RunContext, step: Action, progress: Progress) -> list[Location]:
    if isinstance(step, Click) and step.tooltip is not None:
        return [_by_tooltip(context, step, step.tooltip, progress)]
    return targeting.locate_moving(context, step.targets(), step.timeout, progress)


def _by_tooltip(context: RunContext, step: Click, tooltip: Condition, progress: Progress) -> Location:
    """Hover over each candidate in turn. Once all are wrong, go round again until the time is up."""
    frames, deadline = context.frames, time.monotonic() + step.timeout
    refusal = None
    while True:
        left = max(0, deadline - time.monotonic()) if refusal else step.timeout
        try:
            (locations,) = targeting.locate(context, [step.target], left, progress, allow_ties=True)
        except StepError as error:
            if refusal and error.failure.kind == "target":
                raise StepError(refusal) from None
            raise
        location = next(
            (s for s in locations if not any(box.contains(s.point) for box in progress.hovered)), None
        )
        if location is None:
            progress.hovered.clear()
            if refusal and not left:
                raise StepError(replace(refusal, matches=tuple(s.match for s in locations if s.match)))
            continue
        evaluator = context.evaluator(tooltip, ScreenBaseline(frames.now), location.box)
        if _shows_tooltip(context, location, evaluator, progress):
            progress.hovered.clear()
            return location
        progress.hovered.append(
            location.box if location.match is None else location.match.box.union(Box(*location.point, 1, 1))
        )
        advice = "Check the tooltip's wording and its region."
        refusal = evaluator.failure("target", f"over any {step.target!r}", advice)


def _shows_tooltip(context: RunContext, location: Location, evaluator: Evaluator, progress: Progress) -> bool:
    stale = evaluator.holds()
    _note_pointer(context, location, None)
    context.frames.surface.move(location.point)
    if stale:
        context.control.cancel.sleep(_TOOLTIP_LAG)
    context.frames.invalidate()
    context.frames.look()
    return context.wait_for(evaluator, TOOLTIP_SECONDS, progress)
