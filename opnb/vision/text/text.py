"""Text: reading what a frame says, and finding a phrase in it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike
from opnb.core.match import Match
from opnb.vision.finder import Finder, Matches, searched_box
from opnb.vision.text.font.font import Font
from opnb.vision.text.ocr.numbers import first_number, without_guesses
from opnb.vision.text.ocr.palette import ColorsLike, palette_of
from opnb.vision.text.ocr.phrases import LONGEST_PATTERN, Expression, Hit, Phrase
from opnb.vision.text.ocr.reader import read_lines
from opnb.vision.text.ocr.words import (
    UNKNOWN,
    Line,
    Word,
    box_of,
    confidence_of,
    in_paragraphs,
    in_rows,
    shifted,
    text_of,
)

_DEFAULTS = {
    "regex": False, "fuzzy": True, "region": None, "colors": None, "font": None, "language": "eng",
    "min_confidence": 0,
}  # fmt: skip
_INLINE_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}


class Text(Finder):
    """Reads text, and finds `pattern` in it: a phrase, or a regular expression if compiled or `regex=True`.

    A phrase matches whole words in any letter case. Unless `fuzzy` is off, it forgives OCR's slips, such
    as "1ogs", but never takes one word or number for another. `colors` names the text's own RGB colours,
    which is the surest way over busy scenery. A learned `font` takes the place of Tesseract. `language` is
    Tesseract's name for one or several, as in "deu" or "eng+jpn". Words that score below `min_confidence`
    (0 to 1) are left out.

    >>> Text("You get some logs").find(frame)
    >>> Text(region=(3, 306, 397, 13), colors=[(255, 255, 255), (255, 255, 0)]).read(frame)
    """

    def __init__(
        self,
        pattern: str | re.Pattern[str] | None = None,
        *,
        region: BoxLike | None = None,
        colors: ColorsLike | None = None,
        font: Font | None = None,
        regex: bool = False,
        fuzzy: bool = True,
        language: str = "eng",
        min_confidence: float = 0,
    ) -> None:
        if isinstance(pattern, re.Pattern):
            flags = "".join(letter for flag, letter in _INLINE_FLAGS.items() if pattern.flags & flag)
            pattern, regex = f"(?{flags}){pattern.pattern}" if flags else pattern.pattern, True
        _check(pattern, regex, fuzzy, language, min_confidence)
        if not isinstance(font, Font | None):
            raise BadArgument(f"font is a Font, not {font!r}. Make one with Font.learn.")
        self.pattern = pattern
        self.region = None if region is None else Box.of(region)
        self.colors = None if colors is None else palette_of(colors)
        self.font = font
        self.regex = regex
        self.fuzzy = fuzzy
        self.language = language
        self.min_confidence = min_confidence
        self._matcher = None if pattern is None else Expression(pattern) if regex else Phrase(pattern, fuzzy)

    def read(self, frame: Frame, region: BoxLike | None = None) -> str:
        """All the text, with a newline between rows. The pattern plays no part."""
        return "\n".join(" ".join(map(text_of, row)) for row in self._rows(frame, region))

    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """Each place where the pattern is, best first. With no pattern, each word."""
        if self._matcher is None:
            return _best_first(self.words(frame, region))
        lines = self._lines(frame, region)
        passages = [tuple(chain(*each)) for each in in_paragraphs(lines)] if self._matcher.may_wrap else lines
        return _best_first(
            [self._located(words, hit) for words in passages for hit in self._matcher.hits(words)]
        )

    def near_misses(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """The few runs of words that come closest to the phrase. `text` is what each says instead."""
        if self._matcher is None:
            return Matches()
        misses = [
            self._located(line, hit)._replace(score=hit.quality)
            for line in self._lines(frame, region)
            if not any(self._matcher.hits(line)) and (hit := self._matcher.nearest(line))
        ]
        return Matches(_best_first([miss for miss in misses if miss.score >= 0.4])[:3])

    def lines(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """One match per line, in reading order. The score is the confidence."""
        return Matches(map(self._match, self._lines(frame, region)))

    def words(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """One match per word, in reading order. The score is the confidence."""
        return Matches(self._match((word,)) for line in self._lines(frame, region) for word in line)

    def number(self, frame: Frame, region: BoxLike | None = None) -> int | float | None:
        """The first number, such as -3, 1,250, 0.5 or 12K; None if there is none, or it is not certain.

        With a phrase, it is the first in or after that phrase on its row. With a regular expression, the
        first in its match. One that Tesseract was unsure of is not certain, though `read` shows it.

        >>> Text("Coins").number(frame)
        """
        for row in self._rows(frame, region):
            words = [word for line in row for word in line]
            for hit in self._matcher.hits(words) if self._matcher else [Hit(0, 0, 1)]:
                part = list(_within(words, hit if self.regex else hit._replace(end=len(text_of(words)))))
                text = text_of(part if self.font else map(without_guesses, part))
                # A pattern may ask for what follows a slash.
                number = first_number(
                    text.lstrip("/ ") if self._matcher else text, exact=self.font is not None
                )
                # A later number must not stand in for one that cannot be read.
                if number is not None or any(map(str.isdigit, text)) or (UNKNOWN in text and not self.font):
                    return number
        return None

    def matches(self, string: str) -> bool:
        """Whether some line of `string` holds the pattern, or with no pattern, any word."""
        if not isinstance(string, str):
            raise BadArgument(f"matches() takes a string, not {string!r}. To search a frame, use find().")
        nowhere = Box(0, 0, 1, 1)
        lines = [
            [Word(word, nowhere, 1) for word in line.split()]
            for line in unicodedata.normalize("NFC", string).splitlines()
        ]
        return any(any(self._matcher.hits(line)) if self._matcher else line for line in lines)

    def with_pattern(self, pattern: str | re.Pattern[str] | None, *, regex: bool = False) -> "Text":
        """A Text that reads as this one does, and looks for something else."""
        text = Text(
            pattern, region=self.region, colors=self.colors, font=self.font, regex=regex, fuzzy=self.fuzzy,
            language=self.language, min_confidence=self.min_confidence,
        )  # fmt: skip
        text.label = self.label
        return text

    def _rows(self, frame: Frame, region: BoxLike | None) -> list[list[Line]]:
        box = searched_box(frame, self.region, region)
        if box is None:
            return []
        pixels = frame.pixels[box.slices]
        if self.font:
            lines = self.font.read_lines(pixels, self.colors)
        else:
            lines = read_lines(pixels, self.colors, self.language)
        sure = (tuple(word for word in line if word.confidence >= self.min_confidence) for line in lines)
        return in_rows(shifted(line, box.x, box.y) for line in sure if line)

    def _lines(self, frame: Frame, region: BoxLike | None) -> Iterator[Line]:
        return (line for row in self._rows(frame, region) for line in row)

    def _match(self, words: Line) -> Match:
        box = box_of(words)
        return Match(
            self.label or self.pattern or "text", box, box.center, confidence_of(words), text_of(words)
        )

    def _located(self, line: Line, hit: Hit) -> Match:
        words = tuple(_within(line, hit))
        match = self._match(words)
        # The middle of a phrase that wraps may lie between its lines.
        wraps = (at for at in range(1, len(words)) if words[at].box.x < words[at - 1].box.right)
        return match._replace(
            center=box_of(words[: next(wraps, None)]).center, score=match.score * hit.quality
        )

    def __repr__(self) -> str:
        shown = [repr(self.pattern)] if self.pattern else []
        shown += [
            f"{name}={getattr(self, name)!r}" for name in _DEFAULTS if getattr(self, name) != _DEFAULTS[name]
        ]
        return f"<{' '.join(['Text', *shown])}>"


def _within(line: Sequence[Word], hit: Hit) -> Iterator[Word]:
    """The words that a hit covers. Where it covers part of one, that part's place is estimated."""
    offset = 0
    for word in line:
        length = len(word.text)
        start, end = max(0, hit.start - offset), min(length, hit.end - offset)
        if start < end:
            x, y, w, h = word.box
            left, right = w * start // length, w * end // length
            yield word._replace(text=word.text[start:end], box=Box(x + left, y, max(1, right - left), h))
        offset += length + 1


def _best_first(matches: Sequence[Match]) -> Matches:
    return Matches(sorted(matches, key=lambda match: -match.score))


def _check(pattern: object, regex: object, fuzzy: object, language: object, min_confidence: object) -> None:
    if pattern is not None and not (isinstance(pattern, str) and pattern.strip()):
        raise BadArgument(f"A pattern is a string with something in it, not {pattern!r}. Put it in quotes.")
    if pattern and len(pattern) > LONGEST_PATTERN:
        raise BadArgument(f"A pattern has at most {LONGEST_PATTERN:,} characters. Look for a part of it.")
    for name, switch in ("regex", regex), ("fuzzy", fuzzy):
        if not isinstance(switch, bool):
            raise BadArgument(f"{name} is true or false, not {switch!r}.")
    if not isinstance(language, str) or not re.fullmatch(r"\w+(\+\w+)*", language, re.ASCII):
        raise BadArgument(f"language is Tesseract's name, such as 'deu' or 'eng+jpn', not {language!r}.")
    if not isinstance(min_confidence, int | float) or not 0 <= min_confidence <= 1:
        raise BadArgument(f"min_confidence is a number from 0 to 1, not {min_confidence!r}.")
