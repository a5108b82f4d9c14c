"""Text: reading what a frame says, and finding a phrase in it."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any, Self

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike
from opnb.core.match import Match
from opnb.vision.finder import Finder, Matches, searched_box
from opnb.vision.text.font.font import Font, FontEngine
from opnb.vision.text.ocr.engine import Engine
from opnb.vision.text.ocr.ink import ColorsLike, palette_of
from opnb.vision.text.ocr.neural import NeuralEngine
from opnb.vision.text.ocr.numbers import first_number, first_seconds, is_cut_from, without_guesses
from opnb.vision.text.ocr.phrases import LONGEST_PATTERN, Expression, Hit, Phrase, in_paragraphs
from opnb.vision.text.ocr.tesseract import TesseractEngine, language_for
from opnb.vision.text.ocr.words import UNKNOWN, Line, Word, box_of, confidence_of, in_rows, shifted, text_of

_Row = list[Line]
_DEFAULTS = {
    "regex": False, "fuzzy": True, "exact": False, "region": None, "colors": None, "font": None,
    "language": "eng", "characters": None, "min_confidence": 0,
}  # fmt: skip
# A match's score lies in a band of its own rank. From the lowest: inside a longer caption, in another case
# and then in the same; a whole caption, in another case and then in the same.
_LOWEST, _BAND = 0.6, 0.1
# OCR cannot be trusted with the case of letters whose two cases have one shape.
_CASELESS = str.maketrans("COPSUVWXZKI0", "copsuvwxzklo")
_ADJOINING = re.compile(r"(?<=[^\W\d] )| [^\W\d]")
_INLINE_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}


class Text(Finder):
    """Reads text, and finds `pattern` in it: a phrase, or a regular expression if compiled or `regex=True`.

    A phrase matches whole words in any letter case. Unless `fuzzy` is off, it forgives OCR's slips, such
    as "1ogs", but never takes one word or number for another. With `exact`, it must be a whole caption.
    `colors` names the text's own RGB colours, which is the surest way over busy scenery, and `characters`
    all that it may hold. A learned `font` reads a bitmap font exactly. Latin scripts, Chinese and Japanese
    need no `language`; for others it is Tesseract's name, as in "rus" or "kor+eng". Words that score below
    `min_confidence` (0 to 1) are left out.

    >>> Text("You get some logs").find(frame)
    >>> Text(region=(3, 306, 397, 13), colors=[(255, 255, 255), (255, 255, 0)]).read(frame)
    """

    kind = "text"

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
        exact: bool = False,
        characters: str | None = None,
    ) -> None:
        if isinstance(pattern, re.Pattern):
            flags = "".join(letter for flag, letter in _INLINE_FLAGS.items() if pattern.flags & flag)
            pattern, regex = f"(?{flags}){pattern.pattern}" if flags else pattern.pattern, True
        _check(pattern, language, characters, min_confidence, regex=regex, fuzzy=fuzzy, exact=exact)
        if not isinstance(font, Font | None):
            raise BadArgument(f"font is a Font, not {font!r}. Make one with Font.learn.")
        self.pattern = pattern
        self.role = "contents" if pattern is None else "objects"
        self.region = None if region is None else Box.of(region)
        self.colors = None if colors is None else palette_of(colors)
        self.font = font
        self.regex = regex
        self.fuzzy = fuzzy
        self.language = language
        self.min_confidence = min_confidence
        self.exact = exact
        self.characters = characters
        self._matcher = None if pattern is None else Expression(pattern) if regex else Phrase(pattern, fuzzy)

    def read(self, frame: Frame, region: BoxLike | None = None) -> str:
        """All the text, with a newline between rows. The pattern plays no part."""
        rows = self._rows(frame, searched_box(frame, self.region, region))
        return "\n".join(" ".join(map(text_of, row)) for row in rows)

    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """Each place where the pattern is: whole captions first, then the same case. With none, each word."""
        if self._matcher is None:
            return _best_first(self.words(frame, region))
        wraps = self._matcher.may_wrap
        lines = self._lines(frame, region, sought="" if self.regex or wraps else self.pattern or "")
        passages = in_paragraphs(lines) if wraps else [[line] for line in lines]
        return _best_first([self._ranked(each, hit) for each in passages for hit in self._hits(each)])

    def best(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """The matches of the highest rank. More than one means that the screen does not say which is meant.

        >>> (save,) = Text("Save").best(frame)
        """
        return self.best_of(self.find(frame, region))

    def best_of(self, matches: Iterable[Match]) -> Matches:
        """Those of the highest rank among some matches from `find`."""
        ranked = _best_first(list(matches))
        return Matches(m for m in ranked if self._matcher is None or _rank(m) == _rank(ranked[0]))

    def is_caption(self, match: Match) -> bool:
        """Whether a match from `find` is a whole caption, and not a part of a longer one."""
        return self._matcher is not None and _rank(match) >= 2

    def near_misses(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """The few runs of words that come closest to the phrase. `text` is what each says instead."""
        if not isinstance(self._matcher, Phrase):
            return Matches()
        misses = [
            self._located(line, hit)._replace(score=hit.quality)
            for line in self._lines(frame, region)
            if not self._hits([line]) and (hit := self._matcher.nearest(line))
        ]
        return Matches(_best_first([miss for miss in misses if miss.score >= 0.4])[:3])

    def lines(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """One match per line or caption, in reading order. The score is the confidence."""
        return Matches(map(self._match, self._lines(frame, region)))

    def words(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """One match per word, in reading order. The score is the confidence."""
        return Matches(self._match((word,)) for line in self._lines(frame, region) for word in line)

    def number(self, frame: Frame, region: BoxLike | None = None) -> int | float | None:
        """The first number, such as -3, 1,250, 0.5 or 12K; None if there is none, or it is not certain.

        With a phrase, it is the first in or after that phrase on its row. With a regular expression, the
        first in its match. A timer is not a number. `read` shows a number that is not certain.

        >>> Text("Coins").number(frame)
        """
        return self._first(first_number, frame, region)

    def seconds(self, frame: Frame, region: BoxLike | None = None) -> int | float | None:
        """A timer such as 4:30, 1:02:03 or 1d 11h, in seconds, or None. It is chosen as `number` chooses.

        >>> Text("Ready in").seconds(frame)
        """
        return self._first(first_seconds, frame, region)

    def matches(self, string: str) -> bool:
        """Whether some line of `string` holds the pattern, or with no pattern, any word."""
        if not isinstance(string, str):
            raise BadArgument(f"matches() takes a string, not {string!r}. To search a frame, use find().")
        lines = map(str.split, unicodedata.normalize("NFC", string).splitlines())
        return any(self._hits([tuple(Word(w, Box(0, 0, 1, 1), 1) for w in line)]) for line in lines if line)

    def to_data(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in _DEFAULTS if getattr(self, name) != _DEFAULTS[name]}
        return {"text": self.pattern, **options}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        options = dict(data)
        return cls(options.pop("text", None), **options)

    def with_pattern(self, pattern: str | re.Pattern[str] | None, *, regex: bool = False) -> "Text":
        """A Text that reads as this one does, and looks for something else."""
        return self._with(pattern=pattern, regex=regex)

    def _with(self, **changes: Any) -> "Text":
        text = Text(**{name: getattr(self, name) for name in ("pattern", *_DEFAULTS)} | changes)
        text.label = self.label
        return text

    def _engine(self) -> Engine:
        if self.font:
            return FontEngine(self.colors, self.characters, font=self.font)
        if language := language_for(self.language, f"{self.pattern} {self.characters}"):
            return TesseractEngine(self.colors, self.characters, language)
        return NeuralEngine(self.colors, self.characters)

    def _rows(self, frame: Frame, box: Box | None, sought: str = "", verify: Box | None = None) -> list[_Row]:
        if box is None:
            return []
        verify = verify and verify.shift(-box.x, -box.y)
        lines = self._engine().read(frame.pixels[box.slices], frame.scale, sought, verify)
        sure = (tuple(word for word in line if word.confidence >= self.min_confidence) for line in lines)
        return in_rows(shifted(line, box.x, box.y) for line in sure if line)

    def _hits(self, lines: Sequence[Line]) -> list[Hit]:
        hits = self._matcher.hits(tuple(chain(*lines))) if self._matcher else [Hit(0, 0, 1)]
        return [hit for hit in hits if not (self.exact and self._matcher) or _is_whole(lines, hit)]

    def _first(
        self, parse: Callable[[str, bool], int | float | None], frame: Frame, region: BoxLike | None
    ) -> int | float | None:
        if (area := searched_box(frame, self.region, region)) is None:
            return None
        rows = self._rows(frame, area)
        numbered = (row for row in rows if re.search(rf"[\dOl{UNKNOWN}]", "".join(self._sought(row))))
        for row in sorted(numbered, key=lambda row: self._labels(row)[0][0]):
            box = box_of(chain(*row))
            verified = chain(*self._rows(frame, area, verify=box))
            doubt = partial(self._doubted_if_cut, frame, area, parse is first_seconds)
            row = [tuple(map(doubt, line)) for line in verified if box.contains(box_of(line).center)]
            exact = self.font is not None and not any(word.doubtful for word in chain(*row))
            for text in self._sought(row):
                # A pattern may ask for what follows a slash.
                value = parse(text.lstrip("/ ") if self._matcher else text, exact)
                # A later number must not stand in for one that cannot be read.
                unread = UNKNOWN in text and not exact
                if value is not None or unread or (parse is first_number and any(map(str.isdigit, text))):
                    # Leaving out a sign or a point that `characters` lacks would make another number.
                    free = self.characters and self._with(characters=None)._first(parse, frame, region)
                    return value if free in (None, value) else None
        return None

    def _doubted_if_cut(self, frame: Frame, area: Box, timer: bool, word: Word) -> Word:
        """A counter can outgrow its region, so a number at the edge is read again with what lies beyond."""
        x, y, w, h = word.box
        clear = area.clip(margin := Box(x - h // 2, y - 1, w + h, h + 2)) == margin
        if clear or not any(map(str.isdigit, word.text)):
            return word
        wider = self._rows(frame, frame.clip(area.union(Box(x - 2 * h, y - h, w + 4 * h, 3 * h))))
        crossing = (each for each in chain(*chain(*wider)) if each.box.clip(area) != each.box)
        cut = any(is_cut_from(word.text, each.text, timer) for each in crossing if each.box.clip(word.box))
        return word._replace(doubtful=word.doubtful or cut)

    def _labels(self, row: _Row) -> list[tuple[int, Hit]]:
        """Each hit with how many words adjoin it, the fewest first: "HP: 5" comes before "Max HP: 9"."""
        text, hits = "\n".join(map(text_of, row)), self._hits(row)
        if not isinstance(self._matcher, Phrase):
            return [(0, hit) for hit in hits]
        # In "Gold: none  Wood: 40", the number belongs to the next label. "Gold: O" is a misread zero.
        own = (hit for hit in hits if not re.match(r"[^\d:]*:(?! ?[Ol]\b)\D*[^\W\d]:", text[hit.start :]))
        return sorted((sum(bool(_ADJOINING.match(text, at)) for at in hit[:2]), hit) for hit in own)

    def _sought(self, row: _Row) -> Iterator[str]:
        """The captions of a row from the phrase on, or the expression's matches, with doubts marked."""
        for _, hit in self._labels(row):
            ends = [hit.end] if self.regex else [end for _, end in _spans(row) if end > hit.start]
            for start, end in pairwise([hit.start, *ends]):
                yield text_of(map(without_guesses, _within(tuple(chain(*row)), Hit(start, end, 1))))

    def _ranked(self, lines: Sequence[Line], hit: Hit) -> Match:
        match = self._located(tuple(chain(*lines)), hit)
        wanted, seen = (filter(str.isalnum, str(t).translate(_CASELESS)) for t in (self.pattern, match.text))
        other_case = any(a != b and a.lower() == b.lower() for a, b in zip(wanted, seen, strict=False))
        rank = 2 * _is_whole(lines, hit) + (self.regex or not other_case)
        return match._replace(score=_LOWEST + _BAND * (rank + max(0.01, match.score)))

    def _lines(self, frame: Frame, region: BoxLike | None, sought: str = "") -> list[Line]:
        return list(chain(*self._rows(frame, searched_box(frame, self.region, region), sought)))

    def _match(self, words: Line) -> Match:
        box = box_of(words)
        label = self.label or self.pattern or "text"
        return Match(label, box, box.center, confidence_of(words), text_of(words))

    def _located(self, line: Line, hit: Hit) -> Match:
        words = tuple(_within(line, hit))
        match = self._match(words)
        # The middle of a phrase that wraps may lie between its lines.
        wraps = (at for at in range(1, len(words)) if words[at].box.x < words[at - 1].box.right)
        center = box_of(words[: next(wraps, None)]).center
        return match._replace(center=center, score=match.score * hit.quality)

    def __repr__(self) -> str:
        shown = [repr(self.pattern)] if self.pattern else []
        shown += [f"{name}={value!r}" for name, value in self.to_data().items() if name != "text"]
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


def _spans(lines: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Where each line starts and ends, when they are joined by spaces."""
    return pairwise(accumulate((len(text_of(line)) + 1 for line in lines), initial=0))


def _is_whole(lines: Sequence[Line], hit: Hit) -> bool:
    """Whether the captions that a hit touches say nothing else, punctuation and symbols aside."""
    text, touched = text_of(chain(*lines)), [s for s in _spans(lines) if s[0] <= hit.end and s[1] > hit.start]
    rest = text[touched[0][0] : hit.start] + text[hit.end : touched[-1][1]] if touched else ""
    # "C++" and "C#" are other names than "C".
    return not any(map(str.isalnum, rest)) and not text.startswith(("+", "#"), hit.end)


def _rank(match: Match) -> int:
    return math.ceil(round((match.score - _LOWEST) / _BAND, 6)) - 1


def _best_first(matches: Sequence[Match]) -> Matches:
    return Matches(sorted(matches, key=lambda match: -match.score))


def _check(
    pattern: object, language: object, characters: object, min_confidence: object, **switches: object
) -> None:
    if pattern is not None and not (isinstance(pattern, str) and pattern.strip()):
        raise BadArgument(f"A pattern is a string with something in it, not {pattern!r}. Put it in quotes.")
    if pattern and len(pattern) > LONGEST_PATTERN:
        raise BadArgument(f"A pattern has at most {LONGEST_PATTERN:,} characters. Look for a part of it.")
    for name, switch in switches.items():
        if not isinstance(switch, bool):
            raise BadArgument(f"{name} is true or false, not {switch!r}.")
    if not isinstance(language, str) or not re.fullmatch(r"\w+(\+\w+)*", language, re.ASCII):
        raise BadArgument(f"language is Tesseract's name, such as 'rus' or 'kor+eng', not {language!r}.")
    if characters is not None and not (isinstance(characters, str) and characters.strip()):
        raise BadArgument(
            f"characters is a string of all that may be read, such as '0123456789/', not {characters!r}."
        )
    if not isinstance(min_confidence, int | float) or not 0 <= min_confidence <= 1:
        raise BadArgument(f"min_confidence is a number from 0 to 1, not {min_confidence!r}.")
