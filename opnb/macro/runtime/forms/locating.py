"""Waiting for the one control that a step's caption names."""

import math
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

from opnb.core.geometry import Box, Point
from opnb.core.match import Match
from opnb.macro.model.conditions import TextCondition
from opnb.macro.model.form_steps import CaptionStep
from opnb.macro.runtime.forms.form_input import FormInput
from opnb.macro.runtime.targeting import DOUBT_SECONDS, distance_to
from opnb.vision.form.captions import Caption, FormView
from opnb.vision.form.changes import is_still
from opnb.vision.text.text import Text

_ANCHORS = ("near", "right_of", "left_of", "above", "below")
_LISTED = 8


class _Captioned(Protocol):
    @property
    def caption(self) -> Caption: ...
    @property
    def box(self) -> Box: ...


C = TypeVar("C", bound=_Captioned)


class Locator(Generic[C]):
    """`controls` gives the controls that some captions may name, and `noun` says what those are."""

    def __init__(
        self,
        form: FormInput,
        step: CaptionStep,
        noun: str,
        controls: Callable[[FormView, list[Caption]], list[C]],
    ) -> None:
        self._form, self._step, self._noun, self._controls = form, step, noun, controls
        self._view = FormView(form.frame)
        self._captions: list[Caption] = []
        self._found: list[C] | None = None

    def wait(self) -> C:
        """Fails the step if there is none in time, or if there are several."""
        form, frames, tied_since = self._form, self._form.context.frames, math.inf

        def is_decided() -> bool:
            nonlocal tied_since
            found = self.now()
            if len(found) > 1:
                tied_since = min(tied_since, frames.looked_at)
                return frames.looked_at > tied_since + DOUBT_SECONDS
            # Reading takes long enough for a dialog to slide, so the place is checked once more.
            return bool(found) and self._stays(found[0])

        form.until(is_decided, self._step.timeout)
        if len(found := self._found or []) != 1:
            self._fail(found)
        control = found[0]
        form.progress.matches = [control.caption.as_match()]
        return control

    def now(self) -> list[C]:
        frame = self._form.frame
        if self._found is None or not is_still(self._view.frame, frame, frame.box):
            self._view = FormView(frame)
            self._captions = self._form.context.frames.run_observing(self._read_captions)
            self._found = self._chosen(self._controls(self._view, self._captions))
        return self._found

    def _stays(self, control: C) -> bool:
        read = self._view.frame
        return is_still(read, self._form.settle(control.caption.box, 0.03), control.caption.box)

    def _read_captions(self) -> list[Caption]:
        wanted, frames, view = self._step.caption, self._form.context.frames, self._view
        regions = [self._step.region]
        if isinstance(wanted, Box):
            found = [Caption(wanted, "")]
        elif isinstance(wanted, str):
            found = view.named(wanted)
        elif isinstance(wanted, TextCondition) and not wanted.partial:
            found, regions = view.named(wanted.phrase), [*regions, wanted.region]
        else:
            found = [Caption(match.box, match.text or "") for match in frames.find(wanted)]
        boxes = [frames.labels.box(region, view.frame) for region in regions]
        return [each for each in found if all(box and box.contains(each.box.center) for box in boxes)]

    def _chosen(self, controls: list[C]) -> list[C]:
        step = self._step
        controls = list({control.box: control for control in reversed(controls)}.values())[::-1]
        distances = dict.fromkeys(controls, 0.0)
        for relation in _ANCHORS:
            if (given := getattr(step, relation)) is not None:
                anchor = self._anchor(given)
                for control in controls:
                    places = control.caption.box, control.caption.box.union(control.box)
                    spans = (distance_to(_match(box), relation, anchor) for box in places if anchor)
                    distances[control] += min(spans, default=math.inf)
        ranked = sorted((c for c in controls if distances[c] < math.inf), key=distances.__getitem__)
        if step.nth is not None:
            return ranked[step.nth : step.nth + 1]
        return [each for each in ranked if distances[each] - distances[ranked[0]] < each.caption.size / 4]

    def _anchor(self, anchor: object) -> Match | None:
        if isinstance(anchor, Point | Box):
            return _match(anchor if isinstance(anchor, Box) else Box(*anchor, 1, 1))
        frames = self._form.context.frames
        found, text = frames.find(anchor), frames.labels.phrase_finder(anchor)  # type: ignore[arg-type]
        return None if not found or (text and len(found := text.best_of(found)) > 1) else found[0]

    def _fail(self, found: Sequence[C]) -> None:
        step, form = self._step, self._form
        expected = f"one {self._noun} with the caption {step.caption!r}"
        if found:
            places = ", ".join(str(each.box.center) for each in found[:_LISTED])
            advice = "Say which with below=, above=, right_of=, left_of=, region=, near= or nth=."
            form.fail(
                expected,
                f"{len(found)} that fit equally well, at {places}",
                advice,
                [_match(c.box) for c in found],
            )
        expected += f" within {step.timeout:g} s"
        if captions := [each.as_match() for each in self._captions]:
            placed = step.nth is not None or any(getattr(step, name) is not None for name in _ANCHORS)
            saw = f"the caption at {captions[0].center}, but no {self._noun} that clearly belongs to it"
            advice = "Check the step's anchors and nth=. " * placed + "If it is there, use click() on it."
            form.fail(expected, saw, advice, captions)
        phrase = step.caption if isinstance(step.caption, str) else getattr(step.caption, "phrase", None)
        saw, like = similar_to(phrase, self._view) if phrase else ("no match", [])
        form.fail(
            expected,
            saw,
            "Give the caption's whole wording. If it is out of view, scroll_to() it first.",
            like,
        )


def similar_to(phrase: str, view: FormView) -> tuple[str, list[Match]]:
    """What a failure says of the captions that come closest to a phrase."""
    text, lines = Text(phrase), Text().lines(view.frame, view.area)
    close = [*text.find(view.frame, view.area), *text.near_misses(view.frame, view.area)]
    like = list(dict.fromkeys(line for each in close for line in lines if line.box.contains(each.center)))[:3]
    return "no such caption" + f". The closest: {', '.join(repr(each.text) for each in like)}" * bool(
        like
    ), like


def _match(box: Box) -> Match:
    return Match("", box, box.center, 1.0)
