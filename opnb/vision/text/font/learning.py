"""Cutting typed lines into glyphs, and noting the gaps between them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median_low, mode
from typing import NamedTuple

import numpy as np

from opnb.core.errors import BadArgument
from opnb.vision.text.font.alignment import Aligner, Evidence, Unit, usual_width
from opnb.vision.text.font.glyph import Bits, Gaps, Glyph, Shape, may_share_a_shape, trimmed
from opnb.vision.text.font.samples import Sample
from opnb.vision.text.ocr.marks import Marks

_ROUNDS = 3
_WORST_FIT = 1.0
"""The cost of alignment, per character, past which the ink is not that text."""
_HANGING = "gjpqyQJç"


class _Joint(NamedTuple):
    """The column of some touching characters at which the second starts."""

    unit: Unit
    column: int

    def parts(self) -> list[Unit]:
        bits = self.unit.shape.bits
        head = bits & (np.arange(bits.shape[1]) < self.column)
        return _split(self.unit, 1, head, bits & ~head)

    def rivals(self) -> list[int]:
        """The columns next to this one that part a pair about as cleanly, and no less evenly."""
        links, middle = dict(_links(self.unit)), _proportional(self.unit)
        return [
            column
            for column in (self.column - 1, self.column + 1)
            if column in links
            and len(self.unit.text) == 2
            and links[column] <= links[self.column] + 1
            and abs(column - middle) <= abs(self.column - middle)
        ]


def learn(samples: Sequence[Sample], known: Sequence[Glyph]) -> tuple[list[Glyph], Gaps]:
    """The known glyphs with those of the samples, which overrule them; and the gaps in the samples."""
    aligned = _aligned(samples, known)
    lines, guesses = _separated(aligned, known)
    fresh = _settled(_glyphs(lines, known))
    fresh += _other_cuts(guesses, [*known, *fresh], [*known, *(unit for line in aligned for unit in line)])
    drawn = {glyph[1:]: glyph.text for glyph in fresh}
    kept = [old for old in known if may_share_a_shape(old.text, drawn.get(old[1:], old.text))]
    gaps: defaultdict[str, list[int]] = defaultdict(list)
    for line in lines:
        for one, other in pairwise(line):
            gaps[one.text[-1] + " " * other.after_space + other.text[0]].append(other.left - one.right)
    return sorted({*kept, *fresh}), {pair: median_low(widths) for pair, widths in gaps.items()}


def _aligned(samples: Sequence[Sample], known: Sequence[Glyph]) -> list[list[Unit]]:
    """Align each line, then again in the light of all the others."""
    aligners = [Aligner(sample.ink, sample.text) for sample in samples]
    results: list[tuple[float, list[Unit]]] = [(0, [])] * len(samples)
    sightings = Counter((glyph.text, glyph.shape) for glyph in known)
    for _ in range(_ROUNDS):
        before = [units for _, units in results]
        for number, aligner in enumerate(aligners):
            sightings -= Counter(unit[:2] for unit in results[number][1])
            results[number] = aligner.align(Evidence(sightings))
            sightings += Counter(unit[:2] for unit in results[number][1])
        if before == [units for _, units in results]:
            break
    for sample, (cost, _) in zip(samples, results, strict=True):
        if cost > 1 + _WORST_FIT * len(sample.text):
            raise BadArgument(
                f"The ink in the box does not fit {sample.text!r}. Type exactly what the line says, put the "
                "box round all of it and nothing else, and give colors= every colour that it uses."
            )
    return [units for _, units in results]


def _separated(lines: list[list[Unit]], known: Sequence[Glyph]) -> tuple[list[list[Unit]], list[_Joint]]:
    """Cut touching characters apart, and list the cuts that were guessed. Each cut may free others."""
    guesses: list[_Joint] = []
    while True:
        shapes: defaultdict[str, set[Shape]] = defaultdict(set)
        pieces: list[Glyph | Unit] = [*known, *(unit for line in lines for unit in line)]
        for each in pieces:
            shapes[each.text].add(each.shape)
        parts = {unit: _parted(unit, shapes) for line in lines for unit in line}
        if all(len(each) == 1 for each in parts.values()):
            if (joint := _weakest_joint(parts)) is None:
                return lines, guesses
            guesses.append(joint)
            parts[joint.unit] = joint.parts()
        lines = [[part for unit in line for part in parts[unit]] for line in lines]


def _weakest_joint(units: Iterable[Unit]) -> _Joint | None:
    """Where no known shape helps: the one pair that is held together least, near its middle."""
    joined = (unit for unit in units if len(unit.text) > 1)
    joints = [(weakness, _Joint(unit, column)) for unit in joined for weakness, column in _joints(unit)]
    return min(joints)[1] if joints else None


def _other_cuts(guesses: list[_Joint], glyphs: list[Glyph], certain: list[Glyph | Unit]) -> list[Glyph]:
    """A guessed cut may be a column out, so a character seen in no other way gets those shapes too."""
    drops = {glyph[:2]: glyph.drop for glyph in glyphs}
    taken, seen_whole = {glyph.shape for glyph in glyphs}, {each.text for each in certain}
    others = []
    for guess, column in ((each, rival) for each in guesses for rival in each.rivals()):
        for part, other in zip(guess.parts(), _Joint(guess.unit, column).parts(), strict=True):
            # A bare bar or dot would be read in too many places.
            distinct = other.shape not in taken and not other.shape.solid
            if distinct and part[:2] in drops and part.text not in seen_whole:
                others.append(Glyph(other.text, other.shape, drops[part[:2]] + other.bottom - part.bottom))
                taken.add(other.shape)
    return others


def _joints(unit: Unit) -> Iterator[tuple[float, int]]:
    """Columns at which the second character may start, each with the doubt about it."""
    width, proportional = unit.shape.width, _proportional(unit)
    for column, links in _links(unit):
        off = min(abs(column - proportional), abs(column - width / len(unit.text)))
        if links <= 2 and off <= 1.5:
            yield links + off / 2 + len(unit.text) / 2, column


def _links(unit: Unit) -> Iterator[tuple[int, int]]:
    """Each column, and how many of its pixels touch the column before."""
    bits = unit.shape.bits
    return enumerate((bits[:, :-1] & bits[:, 1:]).sum(axis=0).tolist(), 1)


def _proportional(unit: Unit) -> float:
    """Where the second character would start if each had its usual width."""
    return unit.shape.width * usual_width(unit.text[0]) / sum(map(usual_width, unit.text))


def _parted(unit: Unit, shapes: defaultdict[str, set[Shape]]) -> list[Unit]:
    if len(unit.text) == 1:
        return [unit]
    for at, left, right in _cuts(unit.text, unit.shape.bits, shapes):
        if left.any() and right.any():
            return _split(unit, at, left, right)
    return [unit]


def _cuts(text: str, bits: Bits, shapes: defaultdict[str, set[Shape]]) -> Iterator[tuple[int, Bits, Bits]]:
    """Ways to part touching characters, the surest first: where the text splits, and the ink on each side."""
    heads = [fit for shape in sorted(shapes[text[0]]) for fit in _fits(shape.bits, bits)]
    mirrored = (_fits(shape.bits[:, ::-1], bits[:, ::-1]) for shape in sorted(shapes[text[-1]]))
    tails = [fit[:, ::-1] for fits in mirrored for fit in fits]
    if len(text) == 2:
        yield from ((1, head, tail) for head in heads for tail in tails if np.array_equal(head | tail, bits))
    yield from ((1, head, bits & ~head) for head in heads)
    yield from ((len(text) - 1, bits & ~tail, tail) for tail in tails)
    marks = Marks(bits.view(np.uint8))
    if len(marks) - 1 == len(text) and not set(text) & set('ij!?:;="%'):
        head = marks.labels == 1 + np.argmin(marks.x[1:])
        yield 1, head, bits & ~head
    width, odd = divmod(bits.shape[1], len(text))
    if len(set(text)) == 1 and not odd and np.array_equal(bits[:, width:], bits[:, :-width]):
        head = bits & (np.arange(bits.shape[1]) < width)
        yield 1, head, bits & ~head


def _fits(glyph: Bits, bits: Bits) -> Iterator[Bits]:
    """Each placing of `glyph` that accounts for the left edge of `bits`."""
    height, width = glyph.shape
    for top in range(len(bits) - height + 1 if width < bits.shape[1] else 0):
        placed = np.zeros_like(bits)
        placed[top : top + height, :width] = glyph
        if not (placed & ~bits).any() and np.array_equal(placed[:, 0], bits[:, 0]):
            yield placed


def _split(whole: Unit, at: int, head: Bits, tail: Bits) -> list[Unit]:
    def part(text: str, ink: Bits, after_space: bool) -> Unit:
        left, top, bits = trimmed(ink)
        return Unit(text, Shape.of(bits), whole.left + left, whole.top + top, after_space)

    return [part(whole.text[:at], head, whole.after_space), part(whole.text[at:], tail, False)]


def _glyphs(lines: list[list[Unit]], known: Sequence[Glyph]) -> Counter[Glyph]:
    """Stand each line on its baseline. The lines that show it best go first, and guide the rest."""
    drops = {glyph[:2]: glyph.drop for glyph in known}
    seen: Counter[Glyph] = Counter()
    for line in sorted(lines, key=lambda line: -len(_standing(line))):
        votes = [unit.bottom - drops[unit[:2]] for unit in line if unit[:2] in drops]
        baseline = mode(votes or [unit.bottom for unit in _standing(line) or line])
        for unit in line:
            seen[Glyph(unit.text, unit.shape, unit.bottom - baseline)] += 1
            drops.setdefault(unit[:2], unit.bottom - baseline)
    return seen


def _standing(line: list[Unit]) -> list[Unit]:
    return [unit for unit in line if unit.text.isalnum() and not set(unit.text) & set(_HANGING)]


def _settled(seen: Counter[Glyph]) -> list[Glyph]:
    """Where one shape was typed as two characters, the commoner wins: the other is a slip of the keys."""
    winners: dict[tuple[Shape, int], Glyph] = {}
    glyphs = []
    for glyph, count in seen.most_common():
        winner = winners.setdefault((glyph.shape, glyph.drop), glyph)
        if may_share_a_shape(winner.text, glyph.text):
            glyphs.append(glyph)
        elif count == seen[winner]:
            raise BadArgument(
                f"The same shape was typed as {winner.text!r} and as {glyph.text!r}. "
                "Check the typed lines for a slip, or add one more that has either."
            )
    return glyphs
