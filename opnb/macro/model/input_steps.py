"""The steps that send input."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, cast

from pydantic import AfterValidator, Field, PlainValidator

from opnb.core.errors import BadArgument
from opnb.core.secrets import Secret
from opnb.macro.model.conditions import ConditionField
from opnb.macro.model.nodes import AnyCase, Number, OrParam, Seconds, parse_text
from opnb.macro.model.steps import WAIT_TIMEOUT, Action, Attempt, Step, StepRunner
from opnb.macro.model.targets import TargetField
from opnb.surfaces.inputs import ButtonName
from opnb.surfaces.keys import parse_chord
from opnb.surfaces.surface import MAX_MOVE, Surface

if TYPE_CHECKING:
    from opnb.surfaces.browser import Browser

DRAG_SECONDS = 0.3

Chord: TypeAlias = Annotated[str, AfterValidator(lambda keys: parse_chord(keys) and keys), OrParam]
MouseButton: TypeAlias = Annotated[ButtonName, AnyCase, OrParam]
_Distance: TypeAlias = Annotated[float, Field(ge=-MAX_MOVE, le=MAX_MOVE), OrParam]
TextField: TypeAlias = Annotated[str | Secret, PlainValidator(parse_text), OrParam]


class _WithKeys(Action):
    """A pointer gesture during which `keys` are held."""

    keys: Chord | None = None

    def send(self, surface: Surface, attempt: Attempt) -> None:
        # A gesture that is cut short ends its turn at the input, which releases the keys.
        if keys := surface.live and self.keys:
            surface.key_down(keys)
        self._gesture(surface, attempt)
        if keys:
            surface.key_up(keys)

    @abstractmethod
    def _gesture(self, surface: Surface, attempt: Attempt) -> None: ...

    def _key_count(self) -> int:
        return len(parse_chord(self.keys)) if self.keys else 0


class Click(_WithKeys):
    kind, positional = "click", ("target",)
    target: TargetField
    button: MouseButton = "left"
    clicks: Annotated[int, Field(ge=1), OrParam] = 1
    hold: Seconds | None = None
    tooltip: ConditionField | None = None

    def _gesture(self, surface: Surface, attempt: Attempt) -> None:
        surface._click(attempt.points[0], self.button, self.clicks, self.hold, attempt.effect_seen)

    def presses_needed(self) -> float:
        return self._key_count() + self.clicks


class MovePointer(Action):
    kind, positional = "move", ("target",)
    target: TargetField

    def send(self, surface: Surface, attempt: Attempt) -> None:
        surface.move(*attempt.points[0])


class Drag(_WithKeys):
    kind, positional = "drag", ("start", "end")
    start: TargetField
    end: TargetField
    duration: Seconds = DRAG_SECONDS
    button: MouseButton = "left"

    def _gesture(self, surface: Surface, attempt: Attempt) -> None:
        surface.drag(attempt.points[0], attempt.points[1], duration=self.duration, button=self.button)


class Scroll(_WithKeys):
    kind, positional = "scroll", ("target",)
    target: TargetField
    dx: Number = 0
    dy: Number = 0

    def _gesture(self, surface: Surface, attempt: Attempt) -> None:
        surface.scroll(*attempt.points[0], self.dx, self.dy)

    def presses_needed(self) -> float:
        return self._key_count() + 1


class TypeText(Action):
    kind, positional = "type_text", ("text",)
    text: TextField

    def send(self, surface: Surface, attempt: Attempt) -> None:
        surface._type(self.text, skip=attempt.presses_sent)


class Answer(Action):
    """For a browser's dialogs and dropdown lists, which its frames do not show."""

    kind, positional = "answer", ("text",)
    text: TextField | None = None
    accept: bool = True

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if self.text is not None and not self.accept:
            raise BadArgument("accept=False cancels the dialog, so it takes no text.")

    def prepare(self, runner: StepRunner) -> None:
        browser, expected = cast("Browser", runner.surface), "a dialog or a dropdown list"
        if not browser.live:
            return
        if not hasattr(browser, "prompt"):
            runner.fail(
                "a browser",
                f"a {type(browser).__name__}",
                "Here a dialog is part of the picture, so click it.",
            )
        if not runner.poll(lambda: browser.prompt is not None, self.timeout):
            runner.fail(
                f"{expected} within {self.timeout:g} s", "none is open", "Open it with the step before."
            )
        # A macro may come from a file or a model, and must not send the user's files to a page.
        if self.accept and (prompt := browser.prompt) and prompt.kind == "file":
            runner.fail(
                expected,
                "a file chooser",
                "A macro cannot choose files. Call screen.answer(path) from Python.",
            )

    def send(self, surface: Surface, attempt: Attempt) -> None:
        if (browser := cast("Browser", surface)).live:
            browser.answer(self.text) if self.accept else browser.dismiss()


class Press(Action):
    kind, positional = "press", ("keys",)
    keys: Chord

    def send(self, surface: Surface, attempt: Attempt) -> None:
        surface.press(self.keys)

    def presses_needed(self) -> float:
        return len(parse_chord(self.keys))


class Hold(Action):
    kind, positional = "hold", ("keys", "seconds")
    keys: Chord
    seconds: Seconds

    def send(self, surface: Surface, attempt: Attempt) -> None:
        surface.hold(self.keys, self.seconds)


class HoldUntil(Step):
    kind, function, positional = "hold_until", "hold", ("keys",)
    keys: Chord
    until: ConditionField
    timeout: Seconds = WAIT_TIMEOUT
    required: bool = True

    def run(self, runner: StepRunner) -> None:
        runner.hold_until(self.keys, self.until, self.timeout, required=self.required)


class KeyDown(Action):
    kind, positional = "key_down", ("keys",)
    keys: Chord

    def prepare(self, runner: StepRunner) -> None:
        runner.keys.add(self.keys)

    def send(self, surface: Surface, attempt: Attempt) -> None:
        surface.key_down(self.keys)


class KeyUp(Action):
    kind, positional = "key_up", ("keys",)
    keys: Chord

    def prepare(self, runner: StepRunner) -> None:
        runner.keys.forget(self.keys)

    def send(self, surface: Surface, attempt: Attempt) -> None:
        surface.key_up(self.keys)


class MoveBy(Action):
    kind, positional = "move_by", ("dx", "dy")
    dx: _Distance
    dy: _Distance

    def send(self, surface: Surface, attempt: Attempt) -> None:
        surface.move_by(self.dx, self.dy)
