"""Values that can be typed but are never shown or stored."""

import getpass
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote, quote_plus

from opnb.core.errors import BadArgument, Error

KEYRING_SERVICE = "opnb"
_SHORTEST_LASTING_GUESS = 8

_guessers: list[None] = []
_guessing = threading.Lock()
_revealed: dict[str, str] = {}
prompted: dict[str, str] = {}
"""The values that were typed at a prompt, which a sweep passes on to its workers on this machine."""


class SecretMissing(Error):
    """A secret has no value, and there is nobody to ask."""


@dataclass(frozen=True, repr=False)
class Secret:
    """A named value from the environment, the system keyring or a prompt, in that order.

    The environment variable is the name as written, or in capitals.

    >>> screen.type(Secret("farm_password"))
    """

    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[\w.-]+", self.name):
            raise BadArgument("A Secret takes a name of letters, digits, '_', '.' or '-', never the value.")

    def reveal(self) -> str:
        """The value, for typing it. From now on `redact` masks it."""
        value = (
            os.environ.get(self.name)
            or os.environ.get(self.name.upper())
            or prompted.get(self.name)
            or self._from_keyring()
            or self._from_prompt()
        )
        conceal(value, self.name)
        return value

    def _from_keyring(self) -> str | None:
        import keyring.errors

        try:
            return keyring.get_password(KEYRING_SERVICE, self.name)
        except keyring.errors.KeyringError:
            return None

    def _from_prompt(self) -> str:
        missing = SecretMissing(
            f"The secret {self.name!r} has no value. Set the environment variable {self.name.upper()}, "
            f"or run: keyring set {KEYRING_SERVICE} {self.name}"
        )
        # A prompt from another thread would have no cell or terminal of its own to appear in.
        if threading.current_thread() is not threading.main_thread():
            raise missing
        try:
            value = getpass.getpass(f"Value of the secret {self.name!r}: ")
        except (EOFError, OSError, NotImplementedError) as error:
            raise missing from error
        if not value:
            raise missing
        prompted[self.name] = value
        return value

    def __repr__(self) -> str:
        return f"<Secret {self.name!r} hidden>"


def conceal(value: str, name: str = "") -> None:
    """Have `redact` mask a value from now on."""
    # A field drops line breaks, and a page trims and collapses white space.
    for text in filter(None, {value, value.strip(), "".join(value.splitlines()), " ".join(value.split())}):
        # A form can put it in an address, and an error message can quote it.
        forms = text, quote(text, safe=""), _as_a_form_sends(text), repr(text)[1:-1]
        _revealed.update({form: name for form in forms if form not in _revealed or name})


@contextmanager
def guessing() -> Iterator[None]:
    """For work that conceals whatever only looks secret. Short values with no name are masked just meanwhile.

    A "1" for a field named token_count would otherwise garble every text for as long as Python runs.
    """
    with _guessing:
        _guessers.append(None)
    try:
        yield
    finally:
        with _guessing:
            _guessers.pop()
            for form, name in () if _guessers else _revealed.copy().items():
                if not name and len(form) < _SHORTEST_LASTING_GUESS:
                    del _revealed[form]


def _as_a_form_sends(value: str) -> str:
    return quote_plus(value, safe="*").replace("~", "%7E")


def redact(text: str) -> str:
    """Replace the value of every secret revealed so far with its name."""
    if not (marks := {value: f"<{name or 'secret'}>" for value, name in _revealed.copy().items()}):
        return text
    # Text is masked more than once on its way, and a name can hold its own value.
    marks = {mark: mark for mark in marks.values()} | marks
    longest_first = sorted(marks, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), lambda hit: marks[hit[0]], text)
