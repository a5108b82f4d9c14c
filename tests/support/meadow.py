"""A small generated screenshot with something for each of the studio's tools."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from opnb import Box, Frame

CRATES = [Box(30, 30, 32, 32), Box(110, 40, 32, 32), Box(60, 120, 32, 32)]
DENTED = Box(190, 30, 32, 32)
"""A crate with a stain: like enough to match until it is marked wrong."""
BARREL = Box(180, 120, 32, 32)
LAMPS = [Box(20, 190, 12, 12), Box(60, 190, 12, 12)]
DIM_LAMP = Box(100, 190, 12, 12)
BOARD = Box(280, 30, 160, 120)
SIGN = Box(4, 232, 300, 36)
SAYS = ["the quick brown fox", "brown oxen quit"]


def _tiles(seed):
    """Warm colours in blocks of four pixels, with the corners left out."""
    colors = np.random.default_rng(seed).integers((150, 20, 0), (256, 120, 200), (8, 8, 3), dtype=np.uint8)
    alpha = np.full((8, 8), 255, np.uint8)
    alpha[::7, ::7] = 0
    return np.dstack([colors, alpha]).repeat(4, axis=0).repeat(4, axis=1)


def meadow(seed=0):
    """`seed` changes the grass alone."""
    grass = np.random.default_rng(seed).integers(-6, 7, (270, 480, 1)) + np.array(
        [50, 130, 60 + 90 * (seed % 2)]
    )
    image = Image.fromarray(grass.astype(np.uint8))
    dented = _tiles(1)
    dented[8:24, 8:24, 1] += 24
    for box, art in [*((box, _tiles(1)) for box in CRATES), (DENTED, dented), (BARREL, _tiles(2))]:
        image.paste(sprite := Image.fromarray(art), box[:2], sprite)
    pen = ImageDraw.Draw(image)

    def fill(box, color):
        pen.rectangle((box.x, box.y, box.right - 1, box.bottom - 1), color)

    for box, color in [*((lamp, (0, 220, 255)) for lamp in LAMPS), (DIM_LAMP, (0, 180, 215))]:
        fill(box, color)
    for row, col in np.ndindex(6, 8):
        fill(Box(BOARD.x + 20 * col, BOARD.y + 20 * row, 20, 20), ("#f0d9b5", "#7a6a58")[(row + col) % 2])
    fill(Box(0, 228, 480, 42), (20, 20, 30))
    for row, line in enumerate(SAYS):
        for col, letter in enumerate(line):
            pen.text((10 + 9 * col, 235 + 16 * row), letter, "white", ImageFont.load_default_imagefont())
    return Frame(image)
