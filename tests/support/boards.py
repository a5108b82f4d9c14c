"""Generated boards of many styles, each on a cluttered page, and pages that have no board."""

import io
import random
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from opnb.core.frame import Frame

WORDS = ["score", "level", "New game", "time 0:42", "moves", "Resign", "the quick fox", "Settings", "1024"]


@dataclass
class Board:
    frame: Frame
    rect: tuple
    rows: int
    cols: int

    def point(self, rng):
        x, y, w, h = self.rect
        return round(x + w * rng.uniform(0.03, 0.97)), round(y + h * rng.uniform(0.03, 0.97))

    def holds(self, grid):
        """Whether the grid has the right cells, each with its center in the middle half of the true one."""
        x, y, w, h = self.rect
        return (grid.rows, grid.cols) == (self.rows, self.cols) and all(
            abs((grid.cell(row, col).center.x - x) * self.cols / w - col - 0.5) < 0.25
            and abs((grid.cell(row, col).center.y - y) * self.rows / h - row - 0.5) < 0.25
            for row in range(self.rows)
            for col in range(self.cols)
        )


def color(rng, low=0, high=255):
    return tuple(rng.randint(low, high) for _ in range(3))


def shade(base, by):
    """Lighter or darker, whichever there is room for."""
    by = -by if not 0 <= sum(base) / 3 + 1.5 * by <= 255 else by
    return tuple(min(255, max(0, part + by)) for part in base)


def scenery(rng, size):
    noise = np.random.default_rng(rng.getrandbits(32))
    coarse = noise.integers(20, 200, (size[1] // 60 + 2, size[0] // 60 + 2, 3), np.uint8)
    image = Image.fromarray(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC))
    draw = ImageDraw.Draw(image)
    for _ in range(60):
        x, y, reach = rng.randrange(size[0]), rng.randrange(size[1]), rng.randint(8, 70)
        corners = [(x + rng.randint(-reach, reach), y + rng.randint(-reach, reach)) for _ in range(4)]
        draw.polygon(corners, fill=color(rng, 20, 200))
    return image


def page(rng, size):
    """A window with a bar, panels and words."""
    ground = rng.choice([color(rng, 225, 255), color(rng, 10, 50), color(rng, 60, 200)])
    image = Image.new("RGB", size, ground)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, size[0], rng.randint(18, 44)), fill=shade(ground, -40))
    for _ in range(rng.randint(2, 6)):
        x, y = rng.randrange(size[0]), rng.randrange(size[1])
        box = x, y, x + rng.randint(50, 260), y + rng.randint(22, 200)
        draw.rectangle(box, fill=shade(ground, rng.randint(10, 40)), outline=shade(ground, -70))
        draw.text((x + 6, y + 4), rng.choice(WORDS), fill=shade(ground, 110), font=ImageFont.load_default(14))
    return image


def prose(rng, size):
    image = Image.new("RGB", size, "white")
    height = rng.randint(11, 26)
    for y in range(8, size[1], round(height * 1.4)):
        line = " ".join(rng.choices(WORDS, k=20))
        ImageDraw.Draw(image).text((8, y), line, fill="black", font=ImageFont.load_default(height))
    return image


def stripes(rng, size):
    image = page(rng, size)
    step, ink = rng.randint(12, 50), color(rng)
    for y in range(60, size[1] - 40, step):
        ImageDraw.Draw(image).rectangle((40, y, size[0] - 40, y + step // 2), fill=ink)
    return image.transpose(Image.Transpose.TRANSPOSE) if rng.random() < 0.5 else image


def static(rng, size):
    return Image.fromarray(
        np.random.default_rng(rng.getrandbits(32)).integers(0, 256, (*size[::-1], 3), np.uint8)
    )


def piece(draw, rng, cell, kinds, fill):
    left, top, right, bottom = cell
    x, y, radius = (left + right) / 2, (top + bottom) / 2, fill * min(right - left, bottom - top) / 2
    kind, ink = rng.choice(kinds)
    box = x - radius, y - radius, x + radius, y + radius
    if kind == "disc":
        draw.ellipse(box, fill=ink, outline=shade(ink, -70))
    elif kind == "square":
        draw.rounded_rectangle(box, radius / 4, fill=ink, outline=shade(ink, -70))
    elif kind == "digit":
        draw.text((x, y), rng.choice("123458"), ink, ImageFont.load_default(max(8, 1.8 * radius)), "mm")
    else:
        draw.regular_polygon(
            (x, y, radius), kind, rotation=45 * (kind == 4), fill=ink, outline=shade(ink, -70)
        )


def chequered(draw, rng, cells, base):
    other = shade(base, rng.choice([-1, 1]) * rng.randint(12, 70))
    for (row, col), (left, top, right, bottom) in cells.items():
        ink = shade(base, 35) if rng.random() < 0.03 else (base, other)[(row + col) % 2]
        draw.rectangle((left, top, right - 1, bottom - 1), fill=ink)


def lined(draw, rng, cells, base, alpha=255):
    ink, width = shade(base, -rng.randint(25, 110)), rng.choice([1, 1, 2, 3])
    for left, top, right, bottom in cells.values():
        draw.rectangle((left, top, right - 1, bottom - 1), fill=(*base, alpha))
    for left, top, right, bottom in cells.values():
        draw.line([(left, top), (right, top), (right, bottom), (left, bottom), (left, top)], ink, width)


def dashed(draw, rng, cells, base):
    ink, width = shade(base, -rng.randint(60, 110)), rng.choice([1, 1, 2, 3])
    dash, gap = rng.choice([(2, 2), (3, 3), (4, 4), (6, 3), (5, 8), (10, 6)])
    left, top, right, bottom = (*cells[0, 0][:2], *cells[max(cells)][2:])
    draw.rectangle((left, top, right, bottom), fill=base)
    for x in {side for cell in cells.values() for side in cell[::2]}:
        for y in range(top, bottom, dash + gap):
            draw.rectangle((x, y, x + width - 1, min(y + dash - 1, bottom)), fill=ink)
    for y in {side for cell in cells.values() for side in cell[1::2]}:
        for x in range(left, right, dash + gap):
            draw.rectangle((x, y, min(x + dash - 1, right), y + width - 1), fill=ink)


def translucent(draw, rng, cells, _):
    lined(draw, rng, cells, color(rng, 120, 200), rng.randint(90, 170))


def sudoku(draw, rng, cells, base):
    lined(draw, rng, cells, base)
    for (row, col), (left, top, right, bottom) in cells.items():
        draw.line((left, top, right, top), shade(base, -120), 4 * (row % 3 == 0))
        draw.line((left, top, left, bottom), shade(base, -120), 4 * (col % 3 == 0))


def bevelled(draw, rng, cells, _):
    grey, opened = rng.randint(120, 205), rng.random()
    for left, top, right, bottom in cells.values():
        rim = max(1, (right - left) // 9)
        if rng.random() < opened:
            draw.rectangle((left, top, right - 1, bottom - 1), fill=(grey - 50,) * 3)
            draw.rectangle((left + 1, top + 1, right - 1, bottom - 1), fill=(grey,) * 3)
        else:
            draw.rectangle((left, top, right - 1, bottom - 1), fill=(grey - 65,) * 3)
            draw.polygon([(left, top), (right - 1, top), (left, bottom - 1)], fill=(grey + 50,) * 3)
            draw.rectangle((left + rim, top + rim, right - 1 - rim, bottom - 1 - rim), fill=(grey,) * 3)


def tiled(draw, rng, cells, base, roundness=None):
    first, last = cells[0, 0], cells[max(cells)]
    side = min(first[2] - first[0], first[3] - first[1])
    half = max(1, round(side * rng.uniform(0.03, 0.14)))
    radius = side * (rng.choice([0, 0.05, 0.14]) if roundness is None else roundness)
    draw.rectangle((first[0] - half, first[1] - half, last[2] + half, last[3] + half), fill=base)
    inks = [shade(base, rng.randint(14, 50))] * 5 + [shade(base, 75), shade(base, -60)]
    outline = rng.choice([None, shade(base, -45)])
    for left, top, right, bottom in cells.values():
        box = left + half, top + half, right - half - 1, bottom - half - 1
        draw.rounded_rectangle(box, radius, fill=rng.choice(inks), outline=outline)


def holes(draw, rng, cells, base):
    tiled(draw, rng, cells, base, roundness=0.5)


def plain(draw, _, cells, base):
    draw.rectangle((*cells[0, 0][:2], *cells[max(cells)][2:]), fill=base)


STYLES = {
    style.__name__: style
    for style in (chequered, lined, dashed, translucent, sudoku, bevelled, tiled, holes, plain)
}
BLANKS = {blank.__name__: blank for blank in (page, scenery, prose, stripes, static)}


def degraded(rng, image):
    """The picture as it is, or smoothly rescaled, noisy or through JPEG; and how much larger it became."""
    harm = rng.choice(["none", "none", "rescale", "noise", "jpeg"])
    if harm == "rescale":
        factor = rng.choice([0.8, 1.25, 1.5])
        return image.resize([round(side * factor) for side in image.size], Image.Resampling.BILINEAR), factor
    if harm == "noise":
        noise = np.random.default_rng(rng.getrandbits(32)).normal(0, 3, (*image.size[::-1], 3))
        return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8)), 1
    if harm == "jpeg":
        image.save(buffer := io.BytesIO(), "JPEG", quality=88)
        return Image.open(buffer), 1
    return image, 1


def board(style, seed):
    rng = random.Random(f"{style}{seed}")
    size = 800, 600
    rows, cols = (9, 9) if style == "sudoku" else (rng.randint(3, 12), rng.randint(3, 16))
    across = rng.uniform(24 if style in ("holes", "plain") else 16, min(720 / cols, 520 / rows, 130))
    oblong = style in ("lined", "translucent", "tiled") and rng.random() < 0.5
    down = max(16, across * rng.uniform(0.55, 1)) if oblong else across
    if rng.random() < 0.6:
        across, down = int(across), int(down)
    x, y = rng.randint(8, int(size[0] - 8 - cols * across)), rng.randint(8, int(size[1] - 8 - rows * down))
    cells = {
        (row, col): tuple(round(v) for k in (0, 1) for v in (x + (col + k) * across, y + (row + k) * down))
        for row in range(rows)
        for col in range(cols)
    }
    image = (scenery if style == "translucent" or rng.random() < 0.25 else page)(rng, size)
    draw, base = ImageDraw.Draw(image, "RGBA"), color(rng, 30, 225)
    STYLES[style](draw, rng, cells, base)
    shapes = ["disc", "square", 3, 4, 6] + ["digit"] * (style != "plain")
    kinds = [(rng.choice(shapes), shade(color(rng), 0)) for _ in range(rng.randint(2, 6))]
    if style == "plain":
        kinds = [(kind, shade(base, rng.choice([-1, 1]) * rng.randint(50, 90))) for kind, _ in kinds]
    share = {"plain": 1, "holes": 0}.get(style, rng.choice([0, 0.3, 0.6, 1]))
    fill = rng.uniform(0.55, 0.65 if style in ("tiled", "bevelled") else 0.85)
    for cell in cells.values():
        if rng.random() < share:
            piece(draw, rng, cell, kinds, fill)
    image, factor = degraded(rng, image)
    return Board(Frame(image), tuple(v * factor for v in (x, y, cols * across, rows * down)), rows, cols)


def blank(style, seed):
    rng = random.Random(f"{style}{seed}")
    return Frame(degraded(rng, BLANKS[style](rng, (640, 480)))[0])
