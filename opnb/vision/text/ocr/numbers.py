"""The number or the timer in a caption."""

import re
from decimal import Decimal

from opnb.vision.text.ocr.words import PLAIN_FORMS, UNKNOWN, Word

_LOOKALIKES = str.maketrans("OolI", "0011")
_MISREAD = re.compile(r"(?<![^\W\d])(?=[OolI]*\d)[\dOolI]+(?![^\W\d])|(?:^|(?<=[:=])|(?<=[:=] ))[Ol](?=$|/)")
_POWERS = {"k": 3, "m": 6, "b": 9, "bn": 9, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_POWERS |= {"千": 3, "万": 4, "萬": 4, "百万": 6, "千万": 7, "亿": 8, "億": 8, "万亿": 12, "兆": 12}
_NUMBER = re.compile(
    r"(?P<sign>(?<![A-Za-z\d)])-[$€£¥]?)?"
    r"(?P<digits>\d+(?:[.,']\d+| \d{3}(?!\d))*|(?<![\w.])\.\d+(?:[.,]\d+)*)"
    r"(?:[eE](?P<exponent>[-+]?\d\d?)(?!\w)"
    r"|(?P<unit>(?:[kKMB]|bn| ?(?i:thousand|(?:m|b|tr)illion))(?![A-Za-z\d])"
    r"| ?(?:[百千]万|万亿|[万萬亿億兆]|千(?![克米卡瓦]))))?"
)
# A whole part in groups, by each mark that may group it, and then any fraction.
_GROUPED = re.compile(
    r"([1-9]\d{0,2}(?:(?:,\d\d)*,\d{3}|(?:,\d{3})+))(?:\.(\d+))?|([1-9]\d{0,2}(?:['. ]\d{3})+)(?:[.,](\d+))?"
)
_PLAIN = re.compile(r"(\d*)(?:[.,](\d+))?")
# What may be a misread part of the number beside it. Before a slash, a whole number may have been lost.
_DIGIT_BEFORE = re.compile(
    r"(?:(?<![^\W\d])(?:[ABDGQSTZabegqsz]|[Il]+[.,])|[&§?])$|[@®©][.,]?$|[®©]|/ ?$|^- $"
)
_DIGIT_AFTER = re.compile(r"[.,]?(?:[ADGQSTZ](?![^\W\d])|[&@®©§]|(?<=[.,])!|[Babgqz?][.,]?\d|/[.,]\d)")
_GOES_ON = re.compile(
    r": ?\d\d|-\d\d-\d|/\d\d?/\d| ?[¼-¾]"  # a time, a date or a fraction
    r"|\|?\d| [.,] ?\d|\. \d|, \d{3}\b|(?:(?<!\d\d)| \d) \d(?!\S)"  # more figures, widely spaced
    r"|(?<=[\d.,]{3})(?:\.\.|…)"  # an ellipsis after more figures than a countdown has
    r"| [kKM]\b| ?(?i:[a-z]*illion|lakh|crore)| ?(?:Q[ai]|S[xp]|[OD]c|Mio|Mrd|[mbt]n)\b"  # a magnitude
)
# Accounts write a loss as (8.50), - 8 or 8-, and a million as $1m. Other screens mean other things by them.
_AMBIGUOUS = re.compile(r"(?:^|:) ?(?:[$€£]?\([$€£]?[\d,]+\.\d\d\)|- [$€£]?\d)|\d-(?!\S)|[$€£][\d.]+[mb]\b")
_SECONDS_IN = {
    604800: "w|wks?|weeks?|周", 86400: "d|days?|天|日", 3600: "h|hrs?|hours?|小时|時間|时|時",
    60: "m|mins?|minutes?|分钟|分", 1: "s|secs?|seconds?|秒",
}  # fmt: skip
_DURATION = re.compile(
    "".join(rf"(?:(\d+(?:\.\d+)?) ?(?:{names})(?![a-z]),? ?(?:and )?)?" for names in _SECONDS_IN.values())
    + r"(?:(?:(?:(\d+):)?(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?))?",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"\d+(?:[:.]\d+)*")
_LONGEST = 100


def without_guesses(word: Word) -> Word:
    """The word, with `UNKNOWN` for each digit if it is in doubt."""
    if not word.doubtful:
        return word
    # A lone stroke or ring would pass for a digit, and a dash may be a sign.
    return word._replace(text=re.sub(r"\d|^[Ol-]$", UNKNOWN, word.text))


def is_cut_from(part: str, whole: str, timer: bool) -> bool:
    """Whether `part` has a number, or a timer, that `whole` does not have as it stands."""
    find = (_CLOCK if timer else _NUMBER).findall
    return not set(find(_tidied(part, False))) <= set(find(_tidied(whole, False)))


def first_number(text: str, exact: bool = False) -> int | float | None:
    """The first number, or None if there is none or it cannot be read whole and for certain.

    Unless the text is `exact`, OCR's habit of writing "1O" for 10 or "Ore: O" for none is undone first.
    """
    text = _tidied(text, exact)
    found = _NUMBER.search(text)
    if not found or len(found[0]) > _LONGEST:
        return None
    before, after = text[: found.start()], text[found.end() :]
    if not exact and (UNKNOWN in before or _DIGIT_BEFORE.search(before) or _DIGIT_AFTER.match(after)):
        return None
    timer = _DURATION.match(text, found.start("digits"))
    is_timer = timer and sum(map(bool, timer.groups())) > 1
    digits = found["digits"]
    # One dot is a decimal point, but one comma before three digits groups them.
    parts = (digits.count(",") == 1 and _GROUPED.fullmatch(digits)) or _PLAIN.fullmatch(digits)
    parts = parts or _GROUPED.fullmatch(digits)
    unclear = _GOES_ON.match(text, found.end()) or _AMBIGUOUS.search(before + found[0] + after[:2])
    if not parts or is_timer or unclear or _touches_unknown(before, after):
        return None
    whole, fraction, *_ = [*(re.sub(r"\D", "", part) for part in parts.groups() if part is not None), ""]
    # "12 500" may be two numbers, unless a fraction or a currency shows it to be an amount.
    if " " in digits and not (fraction or re.search(r"[$€£¥₽]", before[-2:] + found[0] + after[:2])):
        return None
    power = _POWERS.get((found["unit"] or "").strip().lower(), int(found["exponent"] or 0)) - len(fraction)
    value = int(whole + fraction) * (-1 if found["sign"] else 1)
    number: int | float = value * 10**power if power >= 0 else value / 10**-power
    return number


def first_seconds(text: str, exact: bool = False) -> int | float | None:
    """The first timer, such as "4:30", "1:02:03" or "1d 11h", or None unless all of it is understood."""
    text = _tidied(text, exact)
    for start in re.finditer(r"(?<![\d.,:])\d|(?<=[^\d][:,])\d", text[: 10 * _LONGEST]):
        found = _DURATION.match(text, start.start())
        if not found or not found[0]:
            continue
        before, after = text[: found.start()], text[found.end() :]
        begun = re.search(rf"[\d{UNKNOWN}][a-z]* ?:? ?$|\d\.$", before) or (UNKNOWN in before and not exact)
        goes_on = re.match(rf" ?[:.]?[\d{UNKNOWN}]| ?[ap]\.?m\b", after, re.IGNORECASE)
        if begun or goes_on or _touches_unknown(before, after):
            return None
        sizes = [*_SECONDS_IN, 86400, 3600, 60, 1]
        # After days, "11:30" may be hours and minutes.
        if (found[9] and not found[7] and any(found.groups()[:5])) or (found[7] and int(found[8]) > 59):
            return None
        parts = zip(found.groups("0"), sizes, strict=True)
        total = sum(Decimal(part.replace(",", ".")) * size for part, size in parts)
        sign = -1 if re.search(r"(?<![\w)])-$", before) else 1
        return sign * (int(total) if total == int(total) else float(total))
    return None


def _tidied(text: str, exact: bool) -> str:
    text = text.translate(PLAIN_FORMS)
    return text if exact else _MISREAD.sub(lambda found: found[0].translate(_LOOKALIKES), text)


def _touches_unknown(before: str, after: str) -> bool:
    """An unread glyph beside the digits may be one more digit, a sign or a decimal point."""
    follows = re.match(rf"[.,:']*{UNKNOWN}| {UNKNOWN}{{3}}(?!{UNKNOWN})", after)
    return before.rstrip(".,:'").endswith(UNKNOWN) or bool(follows)
