"""Looking for a phrase or a regular expression among words that OCR may have misread.

A slip is forgiven only where what was read is no other word or number. "1ogs" passes for "logs" and
"1O" for "10", but "legs" does not pass for "logs", nor "18" for "10".
"""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from opnb.core.errors import BadArgument
from opnb.core.geometry import Box, same_row
from opnb.vision.text.ocr.words import PLAIN_FORMS, UNKNOWN, Line, Word, box_of, text_of

LONGEST_PATTERN = 1000
_REGEX_SECONDS = 2
_MOST_UNROLLED = 2_000_000
_SLIP_COST = 0.05
_CASE_COST = 0.02

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTER = rf"[[\w|{UNKNOWN}]--[_{_UNSPACED}]]"
_TOKEN = regex.compile(
    rf"(?:(?<!\S)[-.](?=\d))?{_LETTER}+(?:(?:(?<=\d)[.,:](?=\d)|(?<=\pL)'(?=\pL)){_LETTER}+)*|\S", regex.V1
)
_THOUSANDS = regex.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
# At a word's end, "rn" and "m" tell real words apart: "burn" and "bum", "corn" and "com".
_INNER_RN = regex.compile("rn(?!s?$)")
_LIGHT_PUNCTUATION = frozenset(".,:;!?'\"()[]{}-_…")

# What OCR may write for a character, where the result is no longer a word.
_WRITTEN_FOR = {
    "l": "1I|", "i": "1|", "I": "1l|", "o": "0", "O": "0", "s": "5", "S": "5", "B": "8", "g": "9",
    "z": "2", "Z": "2", "0": "Oo", "1": "lI|",
}  # fmt: skip


class Hit(NamedTuple):
    """Where a pattern is, as offsets into the words joined by spaces."""

    start: int
    end: int
    quality: float


class _Token(NamedTuple):
    text: str
    start: int
    end: int


class Phrase:
    """Whole words in order, in any letter case. Punctuation between them counts only if `fuzzy` is off."""

    def __init__(self, phrase: str, fuzzy: bool) -> None:
        wanted = _tokens(phrase := unicodedata.normalize("NFC", phrase))
        self._fuzzy = fuzzy
        has_words = any(token.text not in _LIGHT_PUNCTUATION for token in wanted)
        # A last "-" is what tells "Zoom -" from "Zoom +".
        self._skips_punctuation = fuzzy and has_words and wanted[-1].text != "-"
        self._wanted = [token.text for token in self._significant(phrase)]
        # Any two stacked labels would spell a phrase of two words.
        self.may_wrap = len(self._wanted) > 2

    def hits(self, words: Sequence[Word]) -> Iterator[Hit]:
        seen, at = self._significant(text_of(words)), 0
        while at < len(seen):
            if found := self._match_from(seen, at):
                end, cost = found
                yield Hit(seen[at].start, seen[end - 1].end, max(0.5, 1 - cost))
                at = end
            else:
                at += 1

    def nearest(self, words: Sequence[Word]) -> Hit | None:
        """The run of words that is spelt most like the phrase."""
        seen, wanted = self._significant(text_of(words)), " ".join(self._wanted).casefold()
        hits = []
        for run in (seen[at : at + len(self._wanted)] for at in range(len(seen))):
            likeness = Levenshtein.normalized_similarity(wanted, " ".join(t.text for t in run).casefold())
            hits.append(Hit(run[0].start, run[-1].end, likeness))
        return max(hits, key=lambda hit: hit.quality, default=None)

    def _significant(self, text: str) -> list[_Token]:
        return [t for t in _tokens(text) if not (self._skips_punctuation and t.text in _LIGHT_PUNCTUATION)]

    def _match_from(self, seen: list[_Token], at: int) -> tuple[int, float] | None:
        """Where the phrase ends if it starts at `at`, and the cost of the slips on the way."""
        done, total = 0, 0.0
        while done < len(self._wanted):
            # OCR drops and invents spaces, so two words may stand for one, and one for several.
            for wanted_count, seen_count in (1, 1), (2, 1), (1, 2), (3, 1):
                wanted, run = self._wanted[done : done + wanted_count], seen[at : at + seen_count]
                enough = (len(wanted), len(run)) == (wanted_count, seen_count)
                if enough and (cost := self._cost(wanted, run)) is not None:
                    done, at, total = done + wanted_count, at + seen_count, total + cost
                    break
            else:
                return None
        return at, total

    def _cost(self, wanted: list[str], run: list[_Token]) -> float | None:
        parts = [token.text for token in run]
        one, other = "".join(wanted), "".join(parts)
        if abs(len(one) - len(other)) > 2:
            return None
        respaced = len(wanted) + len(run) > 2
        in_company = len(self._wanted) > 1
        if respaced and not (self._fuzzy and in_company and _joinable(wanted) and _joinable(parts)):
            return None
        if one.casefold() == other.casefold():
            return respaced * _SLIP_COST + (one != other) * _CASE_COST
        slip = self._fuzzy and _same_but_for_shapes(one, other, in_company)
        return _SLIP_COST * (1 + respaced) if slip else None


class Expression:
    """A regular expression, searched for in each line. It may come from a file, so its time is limited."""

    may_wrap = False

    def __init__(self, source: str) -> None:
        if _unrolled(source) * len(source) > _MOST_UNROLLED:
            raise BadArgument(f"{source!r} repeats too much to compile. Use * or + in place of large counts.")
        try:
            self._compiled = regex.compile(source)
        except (regex.error, RecursionError) as error:
            raise BadArgument(f"{source!r} is not a regular expression: {error}.") from None

    def hits(self, words: Sequence[Word]) -> Iterator[Hit]:
        try:
            found = list(self._compiled.finditer(text_of(words), timeout=_REGEX_SECONDS))
        except TimeoutError:
            raise BadArgument(
                f"The regular expression {self._compiled.pattern!r} ran for over {_REGEX_SECONDS} s. "
                "Rewrite it without nested repeats."
            ) from None
        return (Hit(*each.span(), 1) for each in found if each[0].strip())


def _unrolled(source: str) -> int:
    """At most how many times the regex package, which writes repeats out, copies any part of a pattern."""
    repeats = regex.findall(r"(\)?)(?:\{(\d+)|\+)", regex.sub(r"#.*\n|\s", "", source))
    of_groups = [int(count or 1) + 1 for group, count in repeats if group]
    return math.prod(of_groups) * max((int(count or 1) for group, count in repeats if not group), default=1)


def _tokens(text: str) -> list[_Token]:
    return [
        _Token(found[0].replace(",", "") if _THOUSANDS.fullmatch(found[0]) else found[0], *found.span())
        for found in _TOKEN.finditer(text.translate(PLAIN_FORMS))
    ]


def _joinable(parts: list[str]) -> bool:
    """Closing the space between two numbers would make a third."""
    return not any(a[-1].isdigit() and b[0].isdigit() for a, b in pairwise(parts))


def _same_but_for_shapes(wanted: str, seen: str, in_company: bool) -> bool:
    """Whether `seen` is `wanted` with characters swapped for others that are drawn the same."""
    if seen.isdigit() != wanted.isdigit() and (seen.isdigit() or seen.isalpha()):
        # A number and a word. Only a lone stroke or ring can be either, and only its neighbours can tell.
        return seen in set("1lIO" if in_company else "l") & set(_WRITTEN_FOR.get(wanted, ""))
    wanted, seen = (_INNER_RN.sub("m", text).replace("vv", "w") for text in (wanted, seen))
    if len(wanted) != len(seen):
        return False
    # In a code such as "B8" or "S5", a letter and a digit are equally likely.
    is_code = not wanted.isalpha() and any(map(str.isalpha, wanted)) and any(map(str.isdigit, wanted))
    slips = ((a, b) for a, b in zip(wanted, seen, strict=True) if a.casefold() != b.casefold())
    return all(b in _WRITTEN_FOR.get(a, "") and not (is_code and {a, b} & set("2589")) for a, b in slips)


def in_paragraphs(lines: Iterable[Line]) -> list[list[Line]]:
    """Lines in reading order, gathered where one was too long and runs on in the next."""
    paragraphs: list[list[Line]] = []
    unfinished: list[tuple[Box, list[Line]]] = []
    for line in lines:
        box = box_of(line)
        unfinished = [(above, each) for above, each in unfinished if box.y - above.bottom <= above.h]
        found = next((each for each in unfinished if _runs_on(each[0], box, line[0])), None)
        if found:
            unfinished.remove(found)
        else:
            paragraphs.append([])
        paragraph = found[1] if found else paragraphs[-1]
        paragraph.append(line)
        unfinished.append((box, paragraph))
    return paragraphs


def _runs_on(above: Box, box: Box, first: Word) -> bool:
    aligned = min(abs(above.x - box.x), abs(above.center.x - box.center.x)) <= above.h
    no_room = above.w + above.h + first.box.w > box.w
    return aligned and no_room and not same_row(above, box) and 0.6 <= box.h / above.h <= 1.7
