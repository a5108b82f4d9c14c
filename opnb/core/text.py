"""Making text from a page, a model or a user fit to store and to show."""

import unicodedata
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from itertools import count

from opnb.core.secrets import redact


def encodable(text: str) -> str:
    """A page or a model can produce half of a surrogate pair, which UTF-8, and so SQLite and JSON, refuse."""
    return text.encode(errors="replace").decode()


def storable(text: str) -> str:
    """With secrets masked, and valid as UTF-8."""
    return encodable(redact(text))


def composed(name: str) -> str:
    """One spelling for accented letters, which macOS and some editors save in two parts."""
    return unicodedata.normalize("NFC", name)


def printable(text: str) -> str:
    """Without the codes that steer a terminal. Line breaks stay."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in text)


def preformatted(text: str) -> str:
    """As HTML that keeps its line breaks and wraps."""
    return f"<pre style='white-space:pre-wrap'>{escape(encodable(text))}</pre>"


def data_url(content: bytes, media_type: str = "image/png") -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def numbered(stem: str, separator: str = "-", suffix: str = "") -> Iterator[str]:
    """The names to try until one is free: "a.png", "a-2.png", "a-3.png" and so on."""
    return (f"{stem}{separator}{n}{suffix}" if n > 1 else stem + suffix for n in count(1))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
