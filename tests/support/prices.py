"""A painted table of text, for tests of maps and the studio."""

from PIL import Image, ImageDraw, ImageFont

from opnb import Box, Frame

TABLE = Box(40, 50, 400, 150)
ROWS = [
    ["Item", "Stock", "Price"],
    ["Oak logs", "120", "37.50"],
    ["Iron ore", "", "112.00"],
    ["Raw trout", "48", "9.25"],
]


def prices(scale=1):
    image = Image.new("RGB", (480 * scale, 240 * scale), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(18 * scale)
    draw.text((20 * scale, 12 * scale), "General store", "navy", font)
    for number, row in enumerate(ROWS):
        for x, text in zip((56, 220, 340), row, strict=True):
            draw.text((x * scale, (60 + 34 * number) * scale), text, "black", font)
    return Frame(image, scale)


def rows_of(table):
    return [list(table.columns), *table.to_numpy().tolist()]
