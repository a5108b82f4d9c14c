"""A font as plain data, in which a person can still make out the glyphs."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from opnb.core.errors import BadArgument
from opnb.vision.text.font.glyph import Gaps, Glyph, Shape, trimmed
from opnb.vision.text.ocr.ink import Palette, palette_of

FORMAT = 1
LARGEST_GLYPH = 256
MOST_GLYPHS = 10_000


class _StoredGlyph(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    text: str = Field(pattern=r"^\S{1,8}$")
    rows: str = Field(pattern=r"^[#. ]*#[#. ]*$", max_length=LARGEST_GLYPH * (LARGEST_GLYPH + 1))
    drop: int = Field(0, ge=-LARGEST_GLYPH, le=LARGEST_GLYPH)


class _StoredFont(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: int
    colors: list[Any]
    any_color: bool = False
    glyphs: list[_StoredGlyph] = Field(min_length=1, max_length=MOST_GLYPHS)
    gaps: dict[Annotated[str, Field(pattern=r"^\S ?\S$")], Annotated[int, Field(ge=-1000, le=100_000)]] = {}


def dump(glyphs: Sequence[Glyph], gaps: Gaps, colors: Palette, any_color: bool) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "colors": [list(color) for color in colors],
        "any_color": any_color,
        "glyphs": [{"text": g.text, "rows": " ".join(g.shape.rows), "drop": g.drop} for g in glyphs],
        "gaps": dict(sorted(gaps.items())),
    }


def load(data: Any) -> tuple[list[Glyph], Gaps, Palette, bool]:
    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise BadArgument(f"This font has format {data['format']}, and opnb reads {FORMAT}. Upgrade opnb.")
    try:
        font = _StoredFont.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("font", *first["loc"])))
        raise BadArgument(f"{place}: {first['msg']}. Fix it, or learn the font again.") from None
    return [_glyph(glyph) for glyph in font.glyphs], font.gaps, palette_of(font.colors), font.any_color


def _glyph(stored: _StoredGlyph) -> Glyph:
    rows = tuple(stored.rows.split())
    if len(set(map(len, rows))) > 1 or max(len(rows), len(rows[0])) > LARGEST_GLYPH:
        raise BadArgument(
            f"The rows of the glyph {stored.text!r} must have one length, and make a picture of at most "
            f"{LARGEST_GLYPH}×{LARGEST_GLYPH}. Fix it, or learn the font again."
        )
    _, top, bits = trimmed(Shape(rows).bits)
    return Glyph(stored.text, Shape.of(bits), stored.drop - (len(rows) - top - len(bits)))
