"""The steps that work a form or a menu by its captions, and the functions that make them."""

import re
from typing import Annotated, Any, TypeAlias, Unpack

from pydantic import AfterValidator, Field, PlainValidator

from opnb.core.errors import BadArgument
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.core.secrets import Secret
from opnb.macro.model.conditions import Condition, RegionLike, TextCondition, parse_label
from opnb.macro.model.inline_finders import InlineFinder
from opnb.macro.model.nodes import OrParam, Place, Seconds, Whole, parse_text
from opnb.macro.model.python_source import Source, SourceWriter, one_line, shorten
from opnb.macro.model.steps import ACTION_TIMEOUT, Step, StepRunner
from opnb.macro.model.targets import AnchorField, ChoiceOptions, TargetField, TargetLike
from opnb.macro.model.typed_values import as_typed
from opnb.vision.finder import Finder

SCROLL_TIMEOUT = 120.0
_LONGEST_CAPTION = 400
_DEEPEST_MENU = 12

CaptionLike: TypeAlias = str | Condition | Finder | Match


def parse_value(value: Any) -> str | Secret:
    if isinstance(value, bool):
        raise BadArgument("Expected a string, a number or a Secret. For a checkbox, use check().")
    text = parse_text(value)
    if isinstance(text, str):
        check_typable(text := text.replace("\r\n", "\n"))
    return text


def check_typable(value: str) -> None:
    if re.search(r"[\x00-\x09\x0b-\x1f\x7f]", value):
        raise BadArgument("A tab or another control character would leave the field. Use type_text() for it.")


def _parse_words(value: Any) -> str:
    if isinstance(value, TextCondition) and value.given().keys() <= {"phrase", "exact"}:
        return value.phrase
    words = None if isinstance(value, bool) else as_typed(value)
    if not (isinstance(words, str) and words.strip() and len(words) <= _LONGEST_CAPTION):
        raise BadArgument(f"Expected words on the screen, such as 'Name', not {shorten(repr(value))}.")
    return words


def _parse_caption(value: Any) -> str | TextCondition | InlineFinder | Box:
    if isinstance(value, Match):
        return value.box
    if isinstance(value, list | tuple) and len(value) == 4:
        return Box.of(value)
    return (
        parse_label(value)
        if isinstance(value, dict | Condition | Finder | InlineFinder)
        else _parse_words(value)
    )


_Words: TypeAlias = Annotated[str, PlainValidator(_parse_words), OrParam]


class FormStep(Step):
    """A step that looks, acts and checks its own result, as often as its control needs."""

    timeout: Seconds = ACTION_TIMEOUT

    def run(self, runner: StepRunner) -> None:
        runner.work_form(self)

    def arguments(self) -> dict[str, Any]:
        fields = self.given()
        return dict(sorted(fields.items(), key=lambda item: item[0] == "timeout"))


class CaptionStep(FormStep):
    caption: Annotated[str | TextCondition | InlineFinder | Box, PlainValidator(_parse_caption), OrParam]
    nth: Whole | None = None
    near: AnchorField | None = None
    right_of: AnchorField | None = None
    left_of: AnchorField | None = None
    above: AnchorField | None = None
    below: AnchorField | None = None
    region: Place | None = None


class Fill(CaptionStep):
    kind, positional = "fill", ("caption", "value")
    value: Annotated[str | Secret, PlainValidator(parse_value), OrParam]


class SetToggle(CaptionStep):
    kind, positional = "check", ("caption",)
    on: Annotated[bool, OrParam] = True


class Choose(CaptionStep):
    kind, positional = "choose", ("caption", "option")
    option: _Words


def _not_empty(path: tuple[str, ...]) -> tuple[str, ...]:
    if not path:
        raise BadArgument("Name the menu and its items, as in menu('File', 'New').")
    return path


class Menu(FormStep):
    kind = "menu"
    path: Annotated[tuple[_Words, ...], Field(max_length=_DEEPEST_MENU), AfterValidator(_not_empty)]

    def subject(self) -> str:
        return shorten(" → ".join(each if isinstance(each, str) else one_line(each) for each in self.path))

    def source(self, writer: SourceWriter) -> Source:
        options = self.arguments()
        return writer.call(self.kind, options.pop("path"), options)


class ScrollTo(FormStep):
    kind, positional = "scroll_to", ("target",)
    target: TargetField
    region: Place | None = None
    timeout: Seconds = SCROLL_TIMEOUT


class CaptionOptions(ChoiceOptions, total=False):
    """How to choose among captions with the same words, as for `target`, and how long to wait for one."""

    timeout: float


def fill(caption: CaptionLike, value: str | float | Secret, **options: Unpack[CaptionOptions]) -> Step:
    """Replace the content of the field that belongs to a caption, and read it back.

    The caption is the whole of the words that stand left of the field, above it or in it.

    >>> fill("City", "Oslo", below=text("Delivery address"))
    """
    return Fill.of(caption=caption, value=value, **options)


def check(caption: CaptionLike, on: bool = True, **options: Unpack[CaptionOptions]) -> Step:
    """Leave a checkbox, a radio button or a switch on or off. It is clicked only if need be."""
    return SetToggle.of(caption=caption, on=on, **options)


def choose(caption: CaptionLike, option: str | float, **options: Unpack[CaptionOptions]) -> Step:
    """Pick an option from a caption's dropdown, list or radio buttons, scrolling to it if need be."""
    return Choose.of(caption=caption, option=option, **options)


def menu(*path: str, timeout: float = ACTION_TIMEOUT) -> Step:
    """Open a menu, walk through its submenus, and click the last item.

    >>> menu("File", "Export", "PDF")
    """
    return Menu.of(path=path, timeout=timeout)


def scroll_to(target: TargetLike, region: RegionLike = None, *, timeout: float = SCROLL_TIMEOUT) -> Step:
    """Turn the wheel over `region` until a target is in view and at rest: down to the end, and then up.

    >>> scroll_to(text("Zambia"), region="countries")
    """
    return ScrollTo.of(target=target, region=region, timeout=timeout)
