"""Generated art and grounds, for planting sprites whose true places are known."""

import io
import itertools

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from opnb import Box, Frame

GROUNDS = ("plain", "gradient", "meadow", "noise", "clouds", "tiles")
ARTS = ("tree", "gem", "ring", "token", "sword", "static")


def ground(kind, rng, size=(320, 200)):
    width, height = size

    def field(cell, channels=1):
        coarse = rng.random((height // cell + 2, width // cell + 2, channels))
        return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC).reshape(height, width, channels)

    base = rng.integers(50, 206, 3)
    if kind == "plain":
        pixels = np.tile(base, (height, width, 1))
    elif kind == "gradient":
        pixels = (
            base
            + np.linspace(-45, 45, width)[:, None]
            + np.linspace(0, rng.integers(-40, 40, 3), height)[:, None]
        )
    elif kind == "noise":
        pixels = base + rng.normal(0, 14, (height, width, 3))
    elif kind == "clouds":
        pixels = base + 110 * (field(40, 3) - 0.5) + 30 * (field(6) - 0.5)
    elif kind == "tiles":
        shades = base + rng.integers(-40, 40, (4, 3))
        pixels = shades[rng.integers(0, 4, (height // 16 + 1, width // 16 + 1))].repeat(16, 0).repeat(16, 1)
    else:
        terrains = np.array([(84, 146, 66), (140, 174, 80), (160, 130, 86)])
        pixels = terrains[(field(50)[..., 0] * 3).clip(0, 2).astype(int)] + 9 * (field(5) * 3 - 1).round()
        for color in [(250, 240, 90), (240, 240, 240), (50, 105, 50), (50, 105, 50)]:
            for x, y in rng.integers(0, size, (width * height // 1500, 2)):
                pixels[y : y + 2, x : x + 2] = color
    return pixels[:height, :width].clip(0, 255).astype(np.uint8)


def art(kind, rng, side=32):
    """An RGBA picture. A gem is smooth; the others have hard edges."""
    fine = 4 if kind == "gem" else 1
    full = side * fine
    image = Image.new("RGBA", (full, full))
    pen = ImageDraw.Draw(image)
    bright = rng.permutation([rng.integers(200, 256), rng.integers(0, 40), rng.integers(0, 120)])

    def shade(color, light):
        return tuple(int(min(255, part * light)) for part in color)

    def box(*edges):
        return [round(edge * (full - 1)) for edge in edges]

    if kind == "tree":
        pen.rectangle(box(0.4, 0.6, 0.6, 1), fill=(107, 66, 35), outline=(27, 26, 18))
        pen.ellipse(box(0, 0, 1, 0.72), fill=(31, 100, 51), outline=(27, 26, 18))
        for x, y in rng.uniform((0.18, 0.12), (0.62, 0.42), (9, 2)):
            pen.ellipse(box(x, y, x + 0.2, y + 0.18), fill=shade((60, 150, 70), rng.uniform(0.5, 1.4)))
    elif kind == "gem":
        turns = np.linspace(0, 2 * np.pi, rng.integers(5, 9)) + rng.random()
        corners = [tuple(box(0.5 + 0.5 * np.cos(turn), 0.5 + 0.5 * np.sin(turn))) for turn in turns]
        for first, second in itertools.pairwise(corners):
            pen.polygon([first, second, tuple(box(0.45, 0.4))], fill=shade(bright, rng.uniform(0.5, 1.1)))
    elif kind == "ring":
        pen.ellipse(box(0, 0, 1, 1), outline=shade(bright, 1), width=full // 4)
    elif kind == "token":
        pen.ellipse(box(0, 0, 1, 1), fill=shade(bright, 1))
    elif kind == "sword":
        pen.line(box(0.05, 0.95, 0.95, 0.05), fill=(235, 240, 250), width=3)
        pen.line(box(0.1, 0.6, 0.4, 0.9), fill=shade(bright, 1), width=3)
        pen.line(box(0.05, 0.95, 0.22, 0.78), fill=(60, 30, 10), width=3)
    else:
        dots = rng.integers(0, 256, (side // 4, side // 4, 3), np.uint8)
        image = Image.fromarray(dots).resize((side, side), Image.NEAREST).convert("RGBA")
    return np.array(image.resize((side, side), Image.BOX))


def recolored(image):
    return image[..., [1, 2, 0, 3]]


def greyed(image):
    grey = cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGBA2GRAY)
    return np.dstack([grey, grey, grey, image[..., 3]])


def dimmed(image):
    return (image * (0.55, 0.55, 0.55, 1)).astype(np.uint8)


def button(caption, face=(240, 240, 240), ink=(40, 40, 40), scale=1):
    image = Image.new("RGBA", (80 * scale, 30 * scale), face)
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 80 * scale - 1, 30 * scale - 1), outline=(200, 200, 200), width=scale)
    pen.text(
        (40 * scale, 15 * scale), caption, fill=ink, font=ImageFont.load_default(14 * scale), anchor="mm"
    )
    return np.array(image)


def paste(pixels, image, x, y):
    box = Box(int(x), int(y), image.shape[1], image.shape[0])
    opacity = image[..., 3:] / 255
    pixels[box.slices] = (image[..., :3] * opacity + pixels[box.slices] * (1 - opacity)).round()
    return box


def scatter(pixels, images, rng, gap=14):
    """Paste each image at a random place of its own, and give their boxes."""
    pitch = np.max([image.shape[1::-1] for image in images], axis=0) + 2 * gap
    columns, rows = pixels.shape[1::-1] // pitch
    cells = rng.permutation(columns * rows)[: len(images)]
    corners = (
        np.column_stack(np.divmod(cells, rows)) * pitch + gap // 2 + rng.integers(0, gap + 1, (len(cells), 2))
    )
    return [paste(pixels, image, *corner) for image, corner in zip(images, corners, strict=True)]


def noisy(pixels, rng, sigma=6):
    return (pixels + rng.normal(0, sigma, pixels.shape)).round().clip(0, 255).astype(np.uint8)


def compressed(pixels, quality=75):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def enlarged(pixels, factor, smooth):
    """A frame of the same scene at another scale."""
    image = Image.fromarray(pixels)
    size = round(image.width * factor), round(image.height * factor)
    return Frame(image.resize(size, Image.BILINEAR if smooth else Image.NEAREST), factor)


def hit_counts(matches, boxes):
    """How many matches each box holds, and then how many lie in none."""
    counts = [sum(Box.of(box).contains(match.center) for match in matches) for box in boxes]
    return counts, len(matches) - sum(counts)


def finds_exactly(matches, boxes):
    return hit_counts(matches, boxes) == ([1] * len(boxes), 0)


def posed(image, angle=0, scale=1, mirrored=False):
    """Mirrored, then resized, then turned clockwise about its middle."""
    picture = Image.fromarray(image[:, ::-1] if mirrored else image).convert("RGBa")
    picture = picture.resize([round(side * scale) for side in picture.size], Image.BILINEAR)
    padded = Image.new("RGBa", (picture.width + 8, picture.height + 8))
    padded.paste(picture, (4, 4))
    return np.array(padded.rotate(-angle, Image.BILINEAR, expand=True).convert("RGBA"))


def walker(step, coat=(200, 40, 40)):
    """One of eight postures of a figure that faces right."""
    image = Image.new("RGBA", (160, 192))
    pen, swing = ImageDraw.Draw(image), 40 * np.sin(step * np.pi / 4)
    for side, color in (-1, (20, 20, 90)), (1, (40, 40, 140)):
        pen.line((76, 130, 76 + side * swing, 184), fill=color, width=20)
    pen.rounded_rectangle((44, 60, 108, 140), 16, fill=coat, outline=(20, 10, 10), width=4)
    pen.line((76, 78, 76 - swing, 124), fill=(250, 220, 60), width=14)
    pen.ellipse((50, 6, 110, 66), fill=(245, 205, 170), outline=(20, 10, 10), width=4)
    pen.polygon((104, 28, 134, 40, 104, 50), fill=(240, 130, 20))
    pen.ellipse((86, 22, 98, 36), fill=(0, 0, 0))
    return np.array(image.resize((40, 48), Image.BOX))
