"""Cutting typed lines into glyphs, and noting the gaps between them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_low, mode

import numpy as np

from opnb.core.errors import BadArgument
from opnb.vision.glyphs.alignment import Aligner, Evidence, Unit, usual_width
from opnb.vision.glyphs.glyph import Bits, Gaps, Glyph, Shape, may_share_a_shape, trimmed
from opnb.vision.glyphs.samples import Sample
from opnb.vision.ocr.marks import Marks

_ROUNDS = 3
_WORST_FIT = 1.0
"""The cost of alignment, per character, past which the ink is not that text."""
_HANGING = "gjpqyQJç"


def learn(samples: Sequence[Sample], known: Sequence[Glyph]) -> tuple[list[Glyph], Gaps]:
    """The known glyphs with those of the samples, which overrule them; and the gaps in the samples."""
    lines = _separated(_aligned(samples, known), known)
    seen = _glyphs(lines, known)
    fresh = _settled(seen)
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


def _separated(lines: list[list[Unit]], known: Sequence[Glyph]) -> list[list[Unit]]:
    """Cut touching characters apart. Each one that comes free may free others."""
    while True:
        shapes: defaultdict[str, set[Shape]] = defaultdict(set)
        pieces: list[Glyph | Unit] = [*known, *(unit for line in lines for unit in line)]
        for each in pieces:
            shapes[each.text].add(each.shape)
        cut = [[part for unit in line for part in _parted(unit, shapes)] for line in lines]
        if cut == lines and (cut := _with_weakest_joint_cut(lines)) == lines:
            return lines
        lines = cut


def _with_weakest_joint_cut(lines: list[list[Unit]]) -> list[list[Unit]]:
    """Where no known shape helps, cut the one pair that is held together least, near its middle."""
    joints = [
        (weakness, unit, column)
        for unit in {unit for line in lines for unit in line if len(unit.text) > 1}
        for weakness, column in _joints(unit)
    ]
    if not joints:
        return lines
    _, whole, column = min(joints)
    bits = whole.shape.bits
    head = bits & (np.arange(bits.shape[1]) < column)
    parts = [_part(whole, whole.text[0], head, whole.after_space), _part(whole, whole.text[1:], bits & ~head)]
    return [[part for unit in line for part in (parts if unit == whole else [unit])] for line in lines]


def _joints(unit: Unit) -> Iterator[tuple[float, int]]:
    """Columns at which the second character may start, each with the doubt about it."""
    bits, width = unit.shape.bits, unit.shape.width
    proportional = width * usual_width(unit.text[0]) / sum(map(usual_width, unit.text))
    for column, links in enumerate((bits[:, :-1] & bits[:, 1:]).sum(axis=0).tolist(), 1):
        off = min(abs(column - proportional), abs(column - width / len(unit.text)))
        if links <= 2 and off <= 1.5:
            yield links + off / 2 + len(unit.text) / 2, column


def _parted(unit: Unit, shapes: defaultdict[str, set[Shape]]) -> list[Unit]:
    if len(unit.text) == 1:
        return [unit]
    for at, left, right in _cuts(unit.text, unit.shape.bits, shapes):
        if left.any() and right.any():
            return [_part(unit, unit.text[:at], left, unit.after_space), _part(unit, unit.text[at:], right)]
    return [unit]


def _cuts(text: str, bits: Bits, shapes: defaultdict[str, set[Shape]]) -> Iterator[tuple[int, Bits, Bits]]:
    """Ways to part touching characters, the surest first: where the text splits, and the ink on each side."""
    heads = [fit for shape in sorted(shapes[text[0]]) for fit in _fits(shape.bits, bits)]
    tails = [
        fit[:, ::-1]
        for shape in sorted(shapes[text[-1]])
        for fit in _fits(shape.bits[:, ::-1], bits[:, ::-1])
    ]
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


def _part(whole: Unit, text: str, ink: Bits, after_space: bool = False) -> Unit:
    left, top, bits = trimmed(ink)
    return Unit(text, Shape.of(bits), whole.left + left, whole.top + top, after_space)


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
