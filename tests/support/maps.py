"""A small painted game for tests of maps, drawn at any scale, zoom and place."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from opnb import Box, Color, Frame, Grid, Map, Region, Sprite, Text

SIZE = 480, 320
COIN = Box(40, 60, 24, 24)
HEART = Box(20, 12, 24, 24)
BAG = Box(320, 60, 144, 108)
STATUS = Box(8, 276, 200, 32)


def _art(seed):
    blocks = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), np.uint8)
    return Image.fromarray(blocks.repeat(4, axis=0).repeat(4, axis=1))


def game(*, coins=((40, 60), (150, 130)), heart=HEART[:2], status="Gold 120", size=SIZE):
    """The bag keeps to the right of the picture, and the status line to the bottom."""
    image = Image.new("RGB", size, (60, 110, 70))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(18)
    bag, line = BAG.shift(size[0] - SIZE[0], 0), STATUS.shift(0, size[1] - SIZE[1])
    draw.rectangle((bag.x - 4, bag.y - 30, bag.right + 3, bag.bottom + 3), fill=(70, 55, 40))
    draw.text((bag.x + 4, bag.y - 26), "Backpack 3x4", "white", font)
    for _, cell in Grid(bag, 3, 4, gutter=4).cells():
        draw.rectangle((cell.x, cell.y, cell.right - 1, cell.bottom - 1), fill=(130, 110, 85))
    draw.rectangle((line.x - 3, line.y - 3, line.right + 2, line.bottom + 2), fill="black", outline="grey")
    draw.text((line.x + 8, line.y + 5), status, "white", font)
    draw.text((110, 14), "Quest: the lost key", "yellow", font)
    draw.ellipse((220, 200, 240, 220), fill=(250, 20, 20))
    for coin in coins:
        image.paste(_art(1), coin)
    if heart:
        image.paste(_art(2), heart)
    return image


def shown(image, *, scale=1, zoom=1, offset=(0, 0), window=None):
    """A frame of a window that shows `image` enlarged by `zoom` at `offset`."""
    factor = scale * zoom
    smoothing = Image.Resampling.NEAREST if factor % 1 == 0 else Image.Resampling.BILINEAR
    frame = Image.new("RGB", [round(side * scale) for side in window or image.size], (12, 12, 16))
    enlarged = image.resize([round(side * factor) for side in image.size], smoothing)
    frame.paste(enlarged, [round(at * scale) for at in offset])
    return Frame(frame, scale)


def calibrated(name=None, *, scale=1, keep_frame=True):
    """A map of the game, with an entry of each kind."""
    frame, made = shown(game(), scale=scale), Map(name)
    if keep_frame:
        made.frames["start"] = frame
    made["coin"] = Sprite.cut(frame, COIN.scale(scale), background="keep")
    made["heart"] = Sprite.cut(frame, HEART.scale(scale), background="keep")
    made["berry"] = Color((240, 0, 0), (255, 40, 40), min_area=100)
    made["bag"] = Grid(BAG.scale(scale), 3, 4, gutter=4 * scale)
    made["status"] = Text(region=STATUS.scale(scale))
    made["health"] = Region(Box(28, 0, 50, 24).scale(scale), anchor="heart")
    return made


def near(box, expected, pixels=2):
    return max(abs(a - b) for a, b in zip(box, expected, strict=True)) <= pixels


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
