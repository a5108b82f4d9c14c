"""How far apart a font sets its glyphs, so that a space can be told from the room round a narrow letter."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median, pvariance

from opnb.vision.text.font.glyph import Gaps, Glyph

_ROUNDS = 8


class Spacing:
    """Each character has its own margin on either side. They are fitted to the gaps that were seen."""

    def __init__(self, glyphs: Sequence[Glyph], gaps: Gaps) -> None:
        self._seen = gaps
        widths = {glyph.text: glyph.shape.width for glyph in glyphs if len(glyph.text) == 1}
        tight = {pair: gap for pair, gap in gaps.items() if len(pair) == 2}
        spaced = {pair[::2]: gap for pair, gap in gaps.items() if len(pair) == 3}
        pitch = _fixed_pitch(tight, widths)
        self._usual = median(tight.values()) / 2 if tight else 0.5
        start = {char: (pitch - width) / 2 for char, width in widths.items()} if pitch else {}
        self._before, self._after = dict(start), dict(start)
        self._fit(tight, start)
        if spaced:
            self.space = max(1, median(gap - self.gap(*pair) for pair, gap in spaced.items()))
            self._fit({pair: gap - self.space for pair, gap in spaced.items()} | tight, start)
        else:
            self.space = pitch or max(2, 0.6 * median(glyph.shape.width for glyph in glyphs))
        self.touches = min(tight.values(), default=1) <= 0

    def gap(self, one: str, other: str) -> float:
        """The blank columns to expect between two neighbours in a word."""
        seen = self._seen.get(one + other)
        return self._margins(one, other) if seen is None else seen

    def is_space(self, one: str, other: str, gap: float) -> bool:
        return gap - self.gap(one, other) > 0.55 * self.space

    def _margins(self, one: str, other: str) -> float:
        return self._after.get(one, self._usual) + self._before.get(other, self._usual)

    def _fit(self, gaps: Mapping[str, float], start: Mapping[str, float]) -> None:
        for _ in range(_ROUNDS):
            for side, margins in enumerate((self._after, self._before)):
                asked: dict[str, list[float]] = {}
                for pair, gap in gaps.items():
                    char = pair[side]
                    error = gap - self._margins(*pair)
                    asked.setdefault(char, []).append(margins.get(char, self._usual) + error)
                for char, values in asked.items():
                    # The starting guess keeps a vote, so that one odd pair does not decide.
                    margins[char] = (sum(values) + start.get(char, self._usual) / 2) / (len(values) + 0.5)


def _fixed_pitch(gaps: Gaps, widths: Mapping[str, int]) -> float | None:
    """The step from one character to the next, if that is steadier than the gap between them."""
    pairs = [pair for pair in gaps if set(pair) <= widths.keys()]
    steps = [gaps[pair] + (widths[pair[0]] + widths[pair[1]]) / 2 for pair in pairs]
    if pairs and pvariance(steps) <= pvariance(gaps[pair] for pair in pairs):
        return fmean(steps)
    return None
