"""Whole words and phrases in a control's label."""

import re
import unicodedata
from collections.abc import Iterable

RISKY_WORDS = (
    *("pay", "buy", "order", "sell", "withdraw", "transfer", "send", "delete"),
    *("purchase", "checkout", "payment", "resend", "reorder", "preorder"),
)


def plain(text: str) -> str:
    """The words in lower case, one space apart. Characters that show as nothing do not split a word."""
    shown = "".join(
        each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf"
    )
    return " ".join(re.findall(r"[^\W\d_]+|\d+", shown.casefold()))


def first_of(phrases: Iterable[str], label: str) -> str | None:
    words = f" {plain(label)} "
    return next((phrase for phrase in phrases if f" {phrase} " in words), None)


def listed(given: str | Iterable[str]) -> list[str]:
    """A list as it is, or the parts of a string between its commas."""
    return [each.strip() for each in (given.split(",") if isinstance(given, str) else given) if each.strip()]
