"""Values that can be typed but are never shown or stored, and the one place that masks them in text."""

import getpass
import logging
import os
import re
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from opnb.core import errors
from opnb.core.errors import BadArgument, Error
from opnb.core.secret_search import misreadings, occurrences

KEYRING_SERVICE = "opnb"
_SHORTEST_LASTING_VALUE = 8
_LONGEST_READING = 20_000
"""Text that quotes OCR is no longer than this, and a search for misreadings in more would be slow."""

_scopes: list[None] = []
_scopes_lock = threading.Lock()
_revealed: dict[str, str] = {}
"""Each value to mask, with the name of its Secret or else an empty one."""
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
    if value and (name or value not in _revealed):
        _revealed[value] = name


def any_concealed() -> bool:
    return bool(_revealed)


def concealed_in(text: str) -> set[str]:
    """The concealed values that `text` holds."""
    return {value for _, _, value in occurrences(text.encode(errors="surrogatepass"), _revealed.copy())}


@contextmanager
def guessing() -> Iterator[None]:
    """For work that conceals whatever only looks secret. Short values with no name are masked just meanwhile.

    A "1" for a field named token_count would otherwise garble every text for as long as Python runs.
    """
    with _scopes_lock:
        _scopes.append(None)
    try:
        yield
    finally:
        with _scopes_lock:
            _scopes.pop()
            for value, name in () if _scopes else _revealed.copy().items():
                if not name and len(value) < _SHORTEST_LASTING_VALUE:
                    del _revealed[value]


def redact(text: str) -> str:
    """Replace every concealed value, however it is encoded, with `<name>`. Mask text before cutting it."""
    if not _revealed:
        return text
    data = text.encode(errors="surrogatepass")
    masked = redact_bytes(data)
    return text if masked is data else masked.decode(errors="replace")


def redact_bytes(data: bytes) -> bytes:
    """`redact` for text in any charset. With nothing to mask, the result is `data` itself."""
    marks = {value: f"<{name or 'secret'}>".encode() for value, name in _revealed.copy().items()}
    found = occurrences(data, marks)
    if len(data) <= _LONGEST_READING:
        exact = {at for start, end, _ in found for at in range(start, end)}
        found += [hit for hit in misreadings(data, marks) if exact.isdisjoint(range(hit[0], hit[1]))]
    if not found:
        return data
    # Text is masked more than once on its way, and a name can hold its own value.
    old_marks = re.finditer(b"|".join(map(re.escape, set(marks.values()))), data)
    marked = {at for mark in old_marks for at in range(*mark.span())}
    pieces, done = [], 0
    for start, end, value in sorted(found, key=lambda each: (each[0], -each[1])):
        if not marked.issuperset(range(start, end)):
            if start >= done:
                pieces += [data[done:start], marks[value]]
            done = max(done, end)
    return b"".join([*pieces, data[done:]]) if pieces else data


def _redact_log(record: logging.LogRecord) -> bool:
    text = record.getMessage()
    if record.exc_info and record.exc_info[1]:
        text += "\n" + "".join(traceback.format_exception(record.exc_info[1]))
    if (masked := redact(text)) != text:
        record.msg, record.args, record.exc_info = masked, (), None
    return True


errors.mask = redact
logging.getLogger("opnb").addFilter(_redact_log)
