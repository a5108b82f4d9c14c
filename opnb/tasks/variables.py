"""`{{variables}}`: finding them in a task, and filling them in so that each value stays text."""

import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias
from urllib.parse import quote

from opnb.core.errors import BadArgument, suggest

MAX_VALUE_LENGTH = 100_000

_BLANK = re.compile(r"\{\{([A-Za-z0-9_][A-Za-z0-9_ -]*)\}\}")
_TEXT_KEYS = ("prompt", "text", "phrase", "value", "contains", "label", "name", "reason", "params")
_URL_KEYS = ("url", "startUrl")
_HOST_IS_FIXED = re.compile(r"([a-z][a-z0-9+.-]*://[^/?#{}\\]+[/?#]|grove\?)", re.IGNORECASE)
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")

_Change: TypeAlias = Callable[[str, str], str]


class MissingVariables(BadArgument):
    """A task was run without a value for each of `names`."""

    def __init__(self, *names: str) -> None:
        super().__init__(*names)
        self.names = list(names)

    def __str__(self) -> str:
        example = dict.fromkeys(self.names, "...")
        return (
            f"The task needs a value for {', '.join(self.names)}. "
            f"Pass variables={example}, or --var NAME=VALUE."
        )


def names_in(data: Any) -> list[str]:
    """The variables in JSON data. One in a place where its value could be more than text is refused."""
    names: dict[str, None] = {}

    def note(key: str, text: str) -> str:
        if found := _BLANK.findall(text):
            _check_place(key, text)
            names.update(dict.fromkeys(name.rstrip() for name in found))
        return text

    _changed(data, note)
    return list(names)


def chosen(variables: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for each variable: the given one, trimmed, or else its default."""
    values = dict(variables)
    for name, value in given.items():
        if name not in variables:
            raise BadArgument(f"{name!r} is not a variable of this task. {suggest(name, variables)}")
        if not isinstance(value, str | Real | tuple | None):
            raise BadArgument(f"The variable {name!r} takes text or a number, not {type(value).__name__}.")
        if len(text := str(value).strip()) > MAX_VALUE_LENGTH:
            raise BadArgument(f"The variable {name!r} may have {MAX_VALUE_LENGTH:,} characters at most.")
        if text and value is not None:
            values[name] = value if isinstance(value, tuple) else text
    if missing := [name for name, value in values.items() if value is None]:
        raise MissingVariables(*missing)
    return values


def filled(data: Any, values: Mapping[str, Any]) -> Any:
    """One pass, so a value that looks like a variable is left as it is."""

    def fill(key: str, text: str) -> str:
        return _BLANK.sub(lambda blank: as_text(key, name := blank[1].rstrip(), str(values[name])), text)

    return _changed(data, fill)


def as_text(key: str, name: str, value: str) -> str:
    """The form that a value takes under a key."""
    if key == "prompt":
        return value
    if key in _URL_KEYS:
        if value in (".", ".."):
            raise BadArgument(f"The variable {name!r} is part of an address, so it cannot be {value!r}.")
        return quote(value, safe="", errors="replace")
    if key == "selector" and re.search(r"""["'`\\]|>>""", value):
        raise BadArgument(f"The variable {name!r} is part of a selector. Leave out quotes, '\\' and '>>'.")
    if _CONTROL.search(value):
        raise BadArgument(
            f"The variable {name!r} has a line break or tab, which would act as a key. Remove it."
        )
    return value


def _check_place(key: str, text: str) -> None:
    if key in _URL_KEYS:
        if not _HOST_IS_FIXED.match(text.strip()):
            raise BadArgument(
                f"In {text!r}, a variable must come after the host: https://example.com/{{{{x}}}}"
            )
    elif key == "selector":
        if _BLANK.search(_QUOTED.sub("", text)):
            raise BadArgument(f'In the selector {text!r}, put the variable in quotes: text="{{{{x}}}}"')
    elif key not in _TEXT_KEYS:
        raise BadArgument(
            f"{key!r} cannot hold a variable, as {text!r} does. Only text, URLs and selectors can."
        )


def _changed(data: Any, change: _Change, key: str = "") -> Any:
    if isinstance(data, dict):
        return {name: _changed(item, change, key if key == "params" else name) for name, item in data.items()}
    if isinstance(data, list):
        return [_changed(item, change, key) for item in data]
    return change(key, data) if isinstance(data, str) else data
