"""Whole words and phrases in a control's label."""

import re
import unicodedata
from collections.abc import Iterable

from opnb.core.errors import BadArgument

RISKY_WORDS = (
    *("pay", "buy", "order", "sell", "withdraw", "transfer", "send", "delete"),
    *("purchase", "checkout", "payment", "resend", "reorder", "preorder"),
)
# "Check out now" is a checkout, and "Check out our blog" is not.
_CHECK_OUT = re.compile(r" check out (?=$|(now|with|as|securely|\d+) )")


def plain(text: str) -> str:
    """The words in lower case, one space apart. Characters that show as nothing do not split a word."""
    shown = "".join(
        each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf"
    )
    return " ".join(re.findall(r"[^\W\d_]+|\d+", shown.casefold()))


def first_of(phrases: Iterable[str], label: str) -> str | None:
    words = _CHECK_OUT.sub(" checkout ", f" {plain(label)} ")
    return next((phrase for phrase in phrases if f" {phrase} " in words), None)


def listed(given: str | Iterable[str]) -> list[str]:
    """A list as it is, or the parts of a string between its commas."""
    parts = (
        given.split(",") if isinstance(given, str) else list(given) if isinstance(given, Iterable) else None
    )
    if parts is None or not all(isinstance(each, str) for each in parts):
        raise BadArgument(f"Expected a list of strings, or one string with commas, not {given!r}.")
    return [each.strip() for each in parts if each.strip()]
