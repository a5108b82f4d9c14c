"""The number in a piece of text."""

import re

from opnb.vision.text.ocr.words import UNKNOWN, Word

LOOK_ALIKES = str.maketrans("OolI|", "00111")
_MISREAD = re.compile(
    r"(?<![^\W\d])(?=[OolI|]*\d)[\dOolI|]+(?![^\W\d])|(?:^|(?<=[:=])|(?<=[:=] ))[Ol|](?=$|/)"
)
_NUMBER = re.compile(
    r"(?P<sign>(?<![\w)])[-−–][$€£¥]?)?(?P<digits>\d+(?:[.,]\d+)*|(?<![\w.])\.\d+(?:[.,]\d+)*)(?P<unit>[kKMB](?!\w))?"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_GROUPED_WITH_DOTS = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3}){2,}|(?:\.\d{3})+,\d+)")
# What may be a misread part of the number beside it. Before a slash, a whole number may have been lost.
_DIGIT_BEFORE = re.compile(r"(?:(?<![^\W\d])[ABDGQSTZabegqsz]|[&§?])$|[@®©][.,]?$|[®©]|/ ?$|^[-−–] $")
_DIGIT_AFTER = re.compile(r"[.,]?(?:[ADGQSTZ](?![^\W\d])|[&@®©§]|[Babgqz?][.,]?\d|/[.,]\d)")
_UNITS = {"": 0, "k": 3, "K": 3, "M": 6, "B": 9}
_LONGEST = 100
_CERTAIN = 0.8
"""The least confidence in a word for its digits to be believed."""


def doubted(word: Word) -> Word:
    """The word, with too little confidence for any digits in it to be believed."""
    if not any(map(str.isdigit, word.text)):
        return word
    return word._replace(confidence=min(word.confidence, 0.75 * _CERTAIN))


def without_guesses(word: Word) -> Word:
    """The word, with `UNKNOWN` for each digit if Tesseract was unsure of it."""
    if word.confidence >= _CERTAIN:
        return word
    # A lone stroke or ring would pass for a digit, but is as likely to be scenery.
    return word._replace(text="" if word.text in {"O", "l", "|"} else re.sub(r"\d", UNKNOWN, word.text))


def first_number(text: str, exact: bool = False) -> int | float | None:
    """The first number, or None if there is none or it cannot be read for certain.

    Unless the text is `exact`, OCR's habit of writing "1O" for 10 or "Ore: O" for none is undone first.
    """
    if not exact:
        text = _MISREAD.sub(lambda found: found[0].translate(LOOK_ALIKES), text)
    found = _NUMBER.search(text)
    if not found or len(found[0]) > _LONGEST:
        return None
    # OCR leaves only digits unread, so that was the first number.
    if not exact and UNKNOWN in text[: found.start()]:
        return None
    if not exact and (_DIGIT_BEFORE.search(text[: found.start()]) or _DIGIT_AFTER.match(text, found.end())):
        return None
    # An unlearned glyph beside the digits may be one more digit, a sign or a decimal point.
    if text[: found.start()].rstrip(".,").endswith(UNKNOWN):
        return None
    if text[found.end() :].lstrip(".,").startswith(UNKNOWN):
        return None
    digits = found["digits"]
    if _GROUPED.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _GROUPED_WITH_DOTS.fullmatch(digits):
        digits = digits.replace(".", "")
    whole, _, fraction = digits.replace(",", ".").partition(".")
    if "." in fraction:
        return None
    value = int(whole + fraction) * (-1 if found["sign"] else 1)
    power = _UNITS[found["unit"] or ""] - len(fraction)
    number: int | float = value * 10**power if power >= 0 else value / 10**-power
    return number
