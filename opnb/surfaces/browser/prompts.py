"""The questions that a page asks outside its own picture: dialogs, dropdown lists and file choosers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast

from playwright.async_api import Dialog, FileChooser, Frame
from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import BadArgument, BadFile, suggest
from opnb.core.files import PathLike, as_path
from opnb.core.secrets import Secret, redact

Kind: TypeAlias = Literal["alert", "confirm", "prompt", "beforeunload", "select", "file"]
Answer: TypeAlias = str | int | Secret | PathLike | Sequence[PathLike] | None

_SHOWN_CHARACTERS = 200


@dataclass(frozen=True, repr=False)
class Prompt:
    """`options` are a select's labels. `multiple` is whether a file chooser takes several files."""

    kind: Kind
    message: str
    default: str = ""
    options: tuple[str, ...] = ()
    multiple: bool = False

    def __repr__(self) -> str:
        options = f" options={len(self.options)}" if self.kind == "select" else ""
        return f"<Prompt {self.kind} {self.message[:_SHOWN_CHARACTERS]!r}{options}>"


class Question(ABC):
    """A prompt, with the means to reply to it."""

    prompt: Prompt
    news: str
    """One sentence that says what opened."""

    @abstractmethod
    async def answer(self, value: Answer) -> None:
        """Raises `BadArgument` or `BadFile`, and stays open, if the value does not suit."""

    @abstractmethod
    async def dismiss(self) -> None: ...


class DialogQuestion(Question):
    """The one kind of question that holds up the page's scripts, painting and input."""

    def __init__(self, dialog: Dialog) -> None:
        self._dialog = dialog
        message = dialog.message or ("Leave this page?" if dialog.type == "beforeunload" else "")
        self.prompt = Prompt(cast(Kind, dialog.type), redact(message), redact(dialog.default_value))
        self.news = f"The page opened a dialog ({dialog.type}): {self.prompt.message[:_SHOWN_CHARACTERS]!r}."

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


@dataclass(frozen=True)
class Picker:
    """A dropdown's list, a calendar or a palette. `binding` names the function where page.js keeps it."""

    frame: Frame
    binding: str

    async def is_open(self) -> bool:
        """The page's report that it closed can come later than the next input."""
        with suppress(PlaywrightError):
            return bool(await self.frame.evaluate("name => window[name].isOpen()", self.binding))
        return False

    async def close(self) -> None:
        # An open picker takes the key for itself, so the page never sees it.
        if await self.is_open():
            await self.frame.page.keyboard.down("Escape")


class SelectQuestion(Question):
    def __init__(self, picker: Picker, prompt: Prompt) -> None:
        self._picker, self.prompt = picker, prompt
        self.news = f"A dropdown opened with {len(prompt.options)} options."

    async def answer(self, value: Answer) -> None:
        choice = [self._picker.binding, self._index(value)]
        await self._picker.close()
        await self._picker.frame.evaluate("([name, index]) => window[name].choose(index)", choice)

    async def dismiss(self) -> None:
        await self._picker.close()

    def _index(self, value: Answer) -> int:
        options = self.prompt.options
        if isinstance(value, int) and 0 <= value < len(options):
            return value
        if not isinstance(value, str):
            raise BadArgument(
                f"Give an option's label, or its index from 0 to {len(options) - 1}, not {value!r}."
            )
        if value in options:
            return options.index(value)
        alike = [index for index, label in enumerate(options) if _plain(label) == _plain(value)]
        if len(alike) != 1:
            raise BadArgument(f"The dropdown has no option {redact(value)!r}. {suggest(value, options)}")
        return alike[0]


class FileQuestion(Question):
    def __init__(self, chooser: FileChooser) -> None:
        self._chooser = chooser
        message = "Choose files" if chooser.is_multiple() else "Choose a file"
        self.prompt = Prompt("file", message, multiple=chooser.is_multiple())
        self.news = "The page opened a file chooser."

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
