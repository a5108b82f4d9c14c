"""Font: a game's bitmap font, learned from a few typed lines and then read exactly."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from opnb.core.errors import BadArgument
from opnb.core.frame import Pixels, encode_png
from opnb.core.geometry import Box
from opnb.vision.text.font import stored
from opnb.vision.text.font.atlas import Atlas
from opnb.vision.text.font.decoding import decode, inks_in
from opnb.vision.text.font.glyph import Gaps, Glyph
from opnb.vision.text.font.learning import learn
from opnb.vision.text.font.samples import SampleLike, at_own_size, sample_of
from opnb.vision.text.ocr.engine import Engine
from opnb.vision.text.ocr.ink import MOST_COLORS, ColorsLike, Palette, color_mask, palette_of
from opnb.vision.text.ocr.words import UNKNOWN, Line

if TYPE_CHECKING:
    import pandas as pd

_SHEET_COLUMNS = 26


class Font:
    """Glyphs that are matched pixel for pixel, at any whole scale. Make one with `Font.learn`.

    A glyph that it has not learned reads as `Font.UNKNOWN`, "�". A Font never changes.

    >>> font = Font.learn([(frame, (3, 306, 397, 13), "You get some wood")])
    >>> Text(font=font).read(frame)
    """

    UNKNOWN = UNKNOWN

    def __init__(self, glyphs: Sequence[Glyph], gaps: Gaps, colors: Palette, any_color: bool) -> None:
        self._glyphs = tuple(sorted(set(glyphs)))
        self._gaps = gaps
        self._colors = colors
        self._any_color = any_color
        self._atlas = Atlas(self._glyphs, dict(sorted(gaps.items())))

    @classmethod
    def learn(cls, samples: Iterable[SampleLike], colors: ColorsLike | None = None) -> "Font":
        """Learn from `(frame, box, text)` samples: a box round one line, and exactly what it says.

        `colors` are the text's exact RGB colours, without its shadow or outline. If they are left out they
        are worked out from the samples, and the font then reads in other colours too.
        """
        return cls._taught(samples, None if colors is None else palette_of(colors), None)

    def extend(self, samples: Iterable[SampleLike], colors: ColorsLike | None = None) -> "Font":
        """A new Font that knows these lines too. Where they disagree with this one, they win."""
        given = () if colors is None else palette_of(colors)
        return self._taught(samples, (given or None) if self._any_color else self._colors + given, self)

    @property
    def characters(self) -> str:
        """Every character that it reads, in order."""
        return "".join(sorted({glyph.text for glyph in self._glyphs if len(glyph.text) == 1}))

    @property
    def colors(self) -> Palette:
        """The colours that it was learned in."""
        return self._colors

    def to_data(self) -> dict[str, Any]:
        """Plain data for JSON or YAML, which `from_data` reads back."""
        return stored.dump(self._glyphs, self._gaps, self._colors, self._any_color)

    @classmethod
    def from_data(cls, data: Any) -> "Font":
        return cls(*stored.load(data))

    def to_pandas(self) -> "pd.DataFrame":
        """One row per glyph. `drop` is how far it hangs below the baseline."""
        import pandas as pd

        rows = [(glyph.text, glyph.shape.width, glyph.shape.height, glyph.drop) for glyph in self._glyphs]
        return pd.DataFrame(rows, columns=["text", "width", "height", "drop"])

    @classmethod
    def _taught(cls, given: Iterable[SampleLike], colors: Palette | None, base: "Font | None") -> "Font":
        if not isinstance(given, Iterable) or not (samples := [sample_of(each, colors) for each in given]):
            raise BadArgument("A font learns from a list of at least one (frame, box, text).")
        glyphs, gaps = learn(at_own_size(samples), base._glyphs if base else ())
        used = (*(base._colors if base else ()), *(color for sample in samples for color in sample.colors))
        gaps, any_color = (base._gaps | gaps, base._any_color) if base else (gaps, colors is None)
        # By way of its stored form, so that no font can be made that could not be loaded again.
        return cls.from_data(stored.dump(glyphs, gaps, tuple(dict.fromkeys(used))[:MOST_COLORS], any_color))

    def __reduce__(self) -> tuple[Any, ...]:
        return Font.from_data, (self.to_data(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Font) and self.to_data() == other.to_data()

    def __hash__(self) -> int:
        return hash(self._glyphs)

    def _repr_png_(self) -> bytes:
        width, height = self._atlas.widest + 3, self._atlas.height + 3
        columns = min(len(self._glyphs), _SHEET_COLUMNS)
        sheet = np.full((-(-len(self._glyphs) // columns) * height + 2, columns * width + 2, 3), 32, np.uint8)
        for number, glyph in enumerate(self._glyphs):
            row, column = divmod(number, columns)
            y, x = row * height + 2 + self._atlas.rise - glyph.rise, column * width + 2
            sheet[y : y + glyph.shape.height, x : x + glyph.shape.width][glyph.shape.bits] = 255
        return encode_png(sheet.repeat(2, axis=0).repeat(2, axis=1))

    def __repr__(self) -> str:
        known = self.characters
        return f"<Font of {len(known)} characters: {known[:100]!r}{'…' if len(known) > 100 else ''}>"


@dataclass(frozen=True, kw_only=True)
class FontEngine(Engine):
    """A Font as Text's engine. What it reads is exact, so there is nothing to verify."""

    font: Font

    def read(self, pixels: Pixels, scale: float, sought: str = "", verify: Box | None = None) -> list[Line]:
        atlas, colors = self.font._atlas, self.colors or self.font.colors
        any_color = self.font._any_color and self.colors is None
        lines = decode(inks_in(pixels, colors, atlas) if any_color else color_mask(pixels, colors), atlas)
        if self.characters is None:
            return lines
        others = re.compile(f"[^{re.escape(self.characters)}{UNKNOWN}]")
        limited = ((word._replace(text=others.sub("", word.text)) for word in line) for line in lines)
        return [line for words in limited if (line := tuple(word for word in words if word.text))]
