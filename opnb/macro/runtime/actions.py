"""Carrying out a step that sends input: aim, act, verify, and try again.

Each part notes how far it got in the step's Progress, so a step that is cut short and taken up again
neither repeats its input nor loses it.
"""

import time
from dataclasses import replace

from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.macro.model.conditions import Changed, Condition
from opnb.macro.model.steps import Action, Answer, Click, Drag, Move, Scroll
from opnb.macro.model.targets import Target
from opnb.macro.runtime import targeting
from opnb.macro.runtime.dispatch import presses_needed, send
from opnb.macro.runtime.evaluator import Baseline, Judge
from opnb.macro.runtime.failure import StepFailed
from opnb.macro.runtime.frame_cache import Eyes, same_outside
from opnb.macro.runtime.page_prompts import await_prompt
from opnb.macro.runtime.run_context import Progress, Stage
from opnb.macro.runtime.targeting import Spot

TOOLTIP_SECONDS = 1.0
"""How long the pointer rests on a candidate whose tooltip has not come."""
_TOOLTIP_LAG = 0.12
"""For how long the last candidate's tooltip may still be showing."""
_GLOW = 8
"""How far beyond a button its pressed look may reach."""


def act(stage: Stage, step: Action, progress: Progress) -> None:
    while True:
        if progress.acted:
            stage.eyes.look()
        elif _aim_and_send(stage, step, progress):
            break
        if (judge := progress.judge) is None:
            return
        seconds = step.timeout if step.within is None else step.within
        if stage.wait_for(judge, seconds if progress.tries >= 0 else 0, progress, required=True):
            break
        progress.tries += 1
        if progress.tries > step.retries:
            tries = f", on any of {progress.tries} tries" if step.retries else ""
            advice = "If the effect comes later, raise timeout=. If the input was missed, add retries=."
            # Once resumed, it looks once more with the mended map, and acts again only if that fails too.
            progress.tries = -1
            raise StepFailed(judge.failure("verify", f"within {seconds:g} s of the action{tries}", advice))
        stage.end_row(progress, f"{judge.condition!r} did not come true. Trying again.")
        _start_over(progress)
        stage.budgets.charge_step()
        stage.begin_row(progress)
    assert progress.judge
    progress.judge.move_on()
    stage.idleness.reset()
    by_change = any(isinstance(leaf, Changed) for leaf in progress.judge.condition.leaves)
    if isinstance(step, Click) and by_change and _only_lit_up(stage.eyes, step, progress):
        stage.eyes.blink()


def _start_over(progress: Progress) -> None:
    progress.acted, progress.presses, progress.judge = False, 0, None
    progress.frame, progress.point, progress.matches = None, None, ()


def aims(step: Action) -> list[str | Point | Target]:
    if isinstance(step, Drag):
        return [step.start, step.end]
    return [step.target] if isinstance(step, Click | Move | Scroll) else []


def _aim_and_send(stage: Stage, step: Action, progress: Progress) -> bool:
    """Returns whether the effect was verified already, during the press."""
    eyes = stage.eyes
    spots = _aim(stage, step, progress)
    stage.reins.check()
    if not progress.presses:
        _note_before(stage, step, spots, progress)
    judge = progress.judge
    quick = judge is not None and _can_end_press(step, judge)
    verified = stage.hover.guessed = False

    def seen(frame: Frame) -> bool:
        nonlocal verified
        assert judge
        eyes.accept(frame)
        stage.hover.guessed = False
        verified = judge.holds() and not stage.hover.guessed
        return verified

    if spots:
        button = None if isinstance(step, Move) else getattr(step, "button", "wheel")
        stage.hover.note(spots[-1].point, spots[-1].box, spots[-1].match, button)
    surface, before = eyes.surface, eyes.surface.presses
    try:
        send(surface, step, [spot.point for spot in spots], progress.presses, seen if quick else None)
        progress.acted = True
    finally:
        progress.presses += surface.presses - before
        progress.acted |= surface.presses - before >= presses_needed(step)
        if not verified:
            eyes.blink()
    if judge and (stage.hover.guessed or not quick):
        eyes.look()
    return verified


def _can_end_press(step: Action, judge: Judge) -> bool:
    """Only a cheap test that is false so far can show that a plain click has been noticed."""
    plain = isinstance(step, Click) and step.clicks == 1 and step.hold is None
    return plain and not (judge.condition.reads or judge.condition.watch_seconds or judge.holds())


def _only_lit_up(eyes: Eyes, step: Click, progress: Progress) -> bool:
    """Whether the change may be just a button's pressed look, with the click's real effect still to come."""
    if not eyes.surface._frames_may_precede_release:
        return False
    if not (progress.matches and progress.frame):
        return True
    clicked = progress.matches[0]
    if same_outside(clicked.box.pad(_GLOW), progress.frame, eyes.now.frame):
        return True
    return any(clicked.box.contains(match.center) for match in eyes.find(clicked.label, _region(step)))


def _region(step: Click) -> str | Box | None:
    return step.target.region if isinstance(step.target, Target) else None


def _note_before(stage: Stage, step: Action, spots: list[Spot], progress: Progress) -> None:
    now = stage.eyes.now
    baseline = Baseline(now)
    # Moving the pointer out of the way must not hide what the action before it brings.
    if not isinstance(step, Move):
        stage.idleness.before_action(now.frame, stage.budgets.max_idle)
        stage.before_action = baseline
    progress.frame, progress.point = now.frame, spots[0].point if spots else None
    progress.matches = [spot.match for spot in spots if spot.match]
    if step.verify is not None:
        progress.judge = stage.judge(step.verify, baseline, spots[-1].box if spots else None)


def _aim(stage: Stage, step: Action, progress: Progress) -> list[Spot]:
    eyes, wanted = stage.eyes, aims(step)
    eyes.look()
    if isinstance(step, Answer):
        await_prompt(stage, step, progress)
    if isinstance(step, Click) and step.tooltip is not None:
        return [_by_tooltip(stage, step, step.tooltip, progress)]
    if not stage.poll(lambda last: _in_view(stage, wanted, last), step.timeout, progress):
        missing = next(aim for aim in wanted if not targeting.spots(aim, eyes, stage.hover))
        raise StepFailed(targeting.not_found(missing, eyes, step.timeout))
    return [targeting.spots(aim, eyes, stage.hover)[0] for aim in wanted]


def _in_view(stage: Stage, wanted: list[str | Point | Target], last_chance: bool) -> bool:
    def missing() -> list[str | Point | Target]:
        return [aim for aim in wanted if not targeting.spots(aim, stage.eyes, stage.hover)]

    if not (absent := missing()):
        return True
    searches = [
        (aim.label, aim.region) if isinstance(aim, Target) else (aim, None)
        for aim in absent
        if not isinstance(aim, Point)
    ]
    return stage.hover.uncover(searches, lambda: not missing(), last_chance)


def _by_tooltip(stage: Stage, step: Click, tooltip: Condition, progress: Progress) -> Spot:
    """Hover over each candidate in turn. Once all are wrong, go round again until the time is up."""
    eyes, deadline = stage.eyes, time.monotonic() + step.timeout
    refusal = None
    while True:
        left = max(0, deadline - time.monotonic())
        if not stage.poll(lambda last: _in_view(stage, [step.target], last), left, progress):
            raise StepFailed(refusal or targeting.not_found(step.target, eyes, step.timeout))
        spots = targeting.spots(step.target, eyes, stage.hover)
        spot = next((s for s in spots if not any(box.contains(s.point) for box in progress.hovered)), None)
        if spot is None:
            progress.hovered.clear()
            if refusal and not left:
                raise StepFailed(replace(refusal, matches=tuple(s.match for s in spots if s.match)))
            continue
        judge = stage.judge(tooltip, Baseline(eyes.now), spot.box)
        if _shows_tooltip(stage, spot, judge, progress):
            progress.hovered.clear()
            return spot
        progress.hovered.append(
            spot.box if spot.match is None else spot.match.box.union(Box(*spot.point, 1, 1))
        )
        advice = "Check the tooltip's wording and its region."
        refusal = judge.failure("target", f"over any {step.target!r}", advice)


def _shows_tooltip(stage: Stage, spot: Spot, judge: Judge, progress: Progress) -> bool:
    stale = judge.holds()
    stage.hover.note(spot.point, spot.box, spot.match, None)
    send(stage.eyes.surface, Move.of(target=spot.point), [spot.point])
    if stale:
        stage.reins.cancel.sleep(_TOOLTIP_LAG)
    stage.eyes.blink()
    stage.eyes.look()
    return stage.wait_for(judge, TOOLTIP_SECONDS, progress)
