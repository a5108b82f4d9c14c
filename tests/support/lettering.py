"""Frames with text on them, for tests of reading."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from opnb import Box, Frame

WHITE, BLACK, YELLOW, CYAN = (255, 255, 255), (0, 0, 0), (255, 255, 0), (0, 255, 255)
SANS, MONO, BOLD = "DejaVuSans.ttf", "DejaVuSansMono.ttf", "DejaVuSans-Bold.ttf"


class Canvas:
    def __init__(self, size=(400, 40), background=WHITE):
        self.image = Image.new("RGB", size, background)
        self.pen = ImageDraw.Draw(self.image)

    @classmethod
    def scenery(cls, seed, size=(400, 40)):
        """Busy blotches in every colour but the purest."""
        canvas = cls(size)
        blotches = np.random.default_rng(seed).integers(10, 200, (size[1] // 5, size[0] // 5, 3), np.uint8)
        canvas.image.paste(Image.fromarray(cv2.resize(blotches, size, interpolation=cv2.INTER_LINEAR)))
        return canvas

    def smooth(self, text, at=(8, 8), size=14, color=BLACK, face=SANS):
        """Write anti-aliased text, as a toolkit or a browser does, and return its box."""
        font = ImageFont.truetype(face, size)
        self.pen.fontmode = "L"
        self.pen.text(at, text, color, font)
        left, top, right, bottom = self.pen.textbbox(at, text, font)
        return Box.of((left, top, right - left, bottom - top))

    def bitmap(self, text, at=(8, 8), size=12, color=WHITE, face=SANS, shadow=True):
        """Write hard-edged glyphs on whole pixels, as a game does, and return the line's box."""
        font = ImageFont.truetype(face, size)
        self.pen.fontmode = "1"
        for offset, ink in [(1, BLACK)] * shadow + [(0, color)]:
            x = at[0]
            for char in text:
                self.pen.text((x + offset, at[1] + offset), char, ink, font)
                x += round(self.pen.textlength(char, font))
        return Box(at[0] - 2, at[1], x - at[0] + 4, round(size * 1.3))

    def frame(self, scale=1):
        return Frame(np.asarray(self.image).repeat(scale, axis=0).repeat(scale, axis=1), scale)


def label(text, size=14, color=BLACK, background=WHITE, face=SANS):
    """A frame that holds one smooth line and little else."""
    canvas = Canvas((round(size * 0.7 * len(text)) + 20, round(size * 1.3) + 16), background)
    canvas.smooth(text, size=size, color=color, face=face)
    return canvas.frame()


def game_line(text, seed=0, scale=1, **style):
    """A sample for `Font.learn`: bitmap text over scenery."""
    canvas = Canvas.scenery(seed, (600, 40))
    box = canvas.bitmap(text, **style)
    return canvas.frame(scale), box.scale(scale), text
