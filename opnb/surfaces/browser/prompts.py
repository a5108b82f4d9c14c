"""The questions that a page asks outside its own picture: dialogs, lists, pickers and file choosers."""

import datetime
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, cast, get_args

from playwright.async_api import Dialog, FileChooser, Frame
from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import BadArgument, BadFile, suggest
from opnb.core.files import PathLike, as_path
from opnb.core.secrets import Secret, redact

PickerKind: TypeAlias = Literal[
    "select", "suggestions", "date", "time", "datetime-local", "month", "week", "color"
]
Kind: TypeAlias = (
    Literal["alert", "confirm", "prompt", "beforeunload", "username", "password", "file"] | PickerKind
)
Answer: TypeAlias = str | int | Secret | datetime.date | datetime.time | PathLike | Sequence[PathLike] | None

# For each kind of picker, a value as HTML writes it, and how to write a date or a time that way.
_FORMATS = {
    "date": ("2031-12-25", "%Y-%m-%d"),
    "time": ("18:30", "%H:%M:%S"),
    "datetime-local": ("2031-12-25T18:30", "%Y-%m-%dT%H:%M:%S"),
    "month": ("2031-12", "%Y-%m"),
    "week": ("2031-W52", "%G-W%V"),
    "color": ("#ff8800", ""),
}
_SHOWN_CHARACTERS = 200


@dataclass(frozen=True, repr=False)
class Prompt:
    """What a page asks. `options` are a list's labels, and `groups` the heading that each stands under.

    `multiple` is whether a file chooser takes several files.
    """

    kind: Kind
    message: str
    default: str = ""
    options: tuple[str, ...] = ()
    multiple: bool = False
    groups: tuple[str, ...] = field(default=(), compare=False)

    @property
    def takes_keys(self) -> bool:
        """Whether keys work in it, as they do in a list or a picker."""
        return self.kind in get_args(PickerKind)

    @property
    def names(self) -> tuple[str, ...]:
        """What chooses each option: its label, with a number such as " (2)" where that repeats."""
        seen, names = Counter[str](), []
        for label in self.options:
            seen[label] += 1
            names.append(f"{label} ({seen[label]})" if seen[label] > 1 else label)
        return tuple(names)

    def __repr__(self) -> str:
        options = f" options={len(self.options)}" if self.options else ""
        return f"<Prompt {self.kind} {self.message[:_SHOWN_CHARACTERS]!r}{options}>"


class Question(ABC):
    """A prompt, with the means to reply to it."""

    prompt: Prompt
    notice: str
    """One sentence that says what opened."""
    blocks_page = False

    @abstractmethod
    async def answer(self, value: Answer) -> None:
        """Raises `BadArgument` or `BadFile`, and stays open, if the value does not suit."""

    @abstractmethod
    async def dismiss(self) -> None: ...


class DialogQuestion(Question):
    blocks_page = True

    def __init__(self, dialog: Dialog) -> None:
        self._dialog = dialog
        message = dialog.message or ("Leave this page?" if dialog.type == "beforeunload" else "")
        self.prompt = Prompt(cast(Kind, dialog.type), redact(message), redact(dialog.default_value))
        self.notice = (
            f"The page opened a dialog ({dialog.type}): {self.prompt.message[:_SHOWN_CHARACTERS]!r}."
        )

    async def answer(self, value: Answer) -> None:
        if value is False:
            raise BadArgument("answer() accepts a dialog. To refuse it, call dismiss().")
        if self.prompt.kind != "prompt":
            await self._dialog.accept()
        elif value is None or isinstance(value, str | int | float):
            await self._dialog.accept(self._dialog.default_value if value is None else str(value))
        else:
            raise BadArgument(f"This prompt takes text, not {type(value).__name__}.")

    async def dismiss(self) -> None:
        await self._dialog.dismiss()


class PickerQuestion(Question):
    """A field's calendar, clock or palette. `binding` names the function on which page.js keeps its state."""

    def __init__(self, prompt: Prompt, frame: Frame, binding: str) -> None:
        self.prompt, self.frame, self._binding = prompt, frame, binding
        self.covers_page = prompt.kind != "suggestions"
        self.notice = f"A {prompt.kind} picker opened. It takes a value such as {self._example!r}."

    async def is_open(self) -> bool:
        """The page's report that it closed can come later than the next input."""
        with suppress(PlaywrightError):
            return bool(await self._call("isOpen"))
        return False

    async def answer(self, value: Answer) -> None:
        text = self._text(value)
        if problem := await self._call("problemWith", text):
            raise BadArgument(
                f"The {self.prompt.kind} field does not take {redact(text)!r}. "
                f"{redact(str(problem))} Write it like {self._example!r}."
            )
        await self._choose(text)

    async def dismiss(self) -> None:
        if not self.covers_page:
            await self._call("hideSuggestions")
        # An open picker takes the key for itself, so the page never sees it.
        elif await self.is_open():
            await self.frame.page.keyboard.down("Escape")

    async def _choose(self, choice: str | int) -> None:
        await self.dismiss()
        await self._call("choose", choice)

    async def _call(self, function: str, argument: object = None) -> object:
        script = "([binding, name, argument]) => window[binding][name](argument)"
        return await self.frame.evaluate(script, [self._binding, function, argument])

    @property
    def _example(self) -> str:
        return _FORMATS.get(self.prompt.kind, ("", ""))[0]

    def _text(self, value: Answer) -> str:
        if isinstance(value, str):
            return value.strip()
        wanted = datetime.date if self.prompt.kind != "time" else (datetime.time, datetime.datetime)
        if isinstance(value, wanted) and (pattern := _FORMATS[self.prompt.kind][1]):
            text = format(value, pattern)
            return text.removesuffix(":00") if "%S" in pattern else text
        raise BadArgument(f"A {self.prompt.kind} picker takes text such as {self._example!r}, not {value!r}.")


class ListQuestion(PickerQuestion):
    """A dropdown's list, or the suggestions of a text field's `<datalist>`."""

    def __init__(self, prompt: Prompt, frame: Frame, binding: str) -> None:
        super().__init__(prompt, frame, binding)
        what = "A dropdown" if self.covers_page else "A list of suggestions"
        self.notice = f"{what} opened with {len(prompt.options)} options."

    async def answer(self, value: Answer) -> None:
        await self._choose(self._index(value))

    def _index(self, value: Answer) -> int:
        options = self.prompt.options
        if isinstance(value, int) and 0 <= value < len(options):
            return value
        if not isinstance(value, str):
            raise BadArgument(
                f"Give an option's label, or its index from 0 to {len(options) - 1}, not {value!r}."
            )
        for names in options, self.prompt.names:
            if value in names:
                return names.index(value)
        alike = [index for index, label in enumerate(options) if _plain(label) == _plain(value)]
        if len(alike) != 1:
            raise BadArgument(f"The dropdown has no option {redact(value)!r}. {suggest(value, options)}")
        return alike[0]


class FileQuestion(Question):
    def __init__(self, chooser: FileChooser) -> None:
        self._chooser = chooser
        message = "Choose files" if chooser.is_multiple() else "Choose a file"
        self.prompt = Prompt("file", message, multiple=chooser.is_multiple())
        self.notice = "The page opened a file chooser."

    async def answer(self, value: Answer) -> None:
        given = [value] if isinstance(value, str | os.PathLike) else value
        if not (
            isinstance(given, Sequence) and given and all(isinstance(p, str | os.PathLike) for p in given)
        ):
            raise BadArgument(f"A file chooser takes a path or a list of paths, not {value!r}.")
        if len(given) > 1 and not self.prompt.multiple:
            raise BadArgument(f"This file chooser takes one file, not {len(given)}.")
        paths = [as_path(path).absolute() for path in given]
        for path in paths:
            if not path.exists():
                raise BadFile(path, "does not exist. Check the path.")
        await self._chooser.set_files(paths)

    async def dismiss(self) -> None:
        await self._chooser.element.dispatch_event("cancel")


def _plain(label: str) -> str:
    return " ".join(label.split()).casefold()
