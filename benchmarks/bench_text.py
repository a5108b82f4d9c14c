"""Reading text, against `pytesseract.image_to_string`.

Every round reads a line that it has not seen, over new scenery, so nothing comes from memory. opnb gets a
1280x720 frame, the line's region and its colour, and does all the rest. pytesseract gets that region already
masked and enlarged, is told that it is one line, and runs on one thread, which is its fastest for so little.
The font is learned from other lines. A result counts only if the reading was right.

The last rows look for a phrase in a whole frame with no region or colours: first in a frame that is all new,
and then after a figure has moved, as on a live screen. pytesseract reads the whole frame each time.
"""

import os
import random
from collections.abc import Callable, Iterator
from unittest.mock import patch

import cv2
import numpy as np
import pytesseract
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Levenshtein

from benchmarks.measure import Figure, median_seconds, speedup
from opnb import Box, Font, Frame, Text
from opnb.vision.text.ocr.memo import forget_all

ROUNDS = 20
WARM_UP = 2
YELLOW = (255, 255, 0)
LINE = Box(8, 690, 400, 16)
WORDS = "you get some logs swing your axe at the tree bank is full copper ore rock level coins quest".split()  # noqa: SIM905


def figures() -> Iterator[Figure]:
    with patch.dict(os.environ, OMP_THREAD_LIMIT="1"):
        yield from _one_line()
        yield from _whole_frame()


def _one_line() -> Iterator[Figure]:
    lines = [_sentence(seed) for seed in range(WARM_UP + ROUNDS)]
    frames = [_frame(seed, [line]) for seed, line in enumerate(lines)]
    masks = [cv2.inRange(frame.crop(LINE).pixels, YELLOW, YELLOW) for frame in frames]
    pages = [Image.fromarray(255 - cv2.resize(mask, None, fx=3, fy=3)) for mask in masks]
    peer = median_seconds(lambda n: pytesseract.image_to_string(pages[n], config="--psm 7"), ROUNDS, WARM_UP)
    taught = [" ".join(WORDS[start : start + 6]) for start in range(0, len(WORDS), 6)]
    font = Font.learn([(_frame(99, [line]), LINE, line) for line in taught], colors=YELLOW)
    for name, text, target in (
        ("Read a line", Text(region=LINE, colors=YELLOW), 10),
        ("Read a line with a learned font", Text(region=LINE, font=font), 100),
    ):
        forget_all()
        ours = median_seconds(lambda n, text=text: text.read(frames[n]), ROUNDS, WARM_UP)
        right = Levenshtein.normalized_similarity("".join(map(text.read, frames)), "".join(lines))
        assert right >= 0.98, f"{name}: only {right:.1%} of the characters were right"
        yield speedup(name, ours, "pytesseract", peer, target)


def _whole_frame() -> Iterator[Figure]:
    rounds = 5
    chats = [[_sentence(10 * seed + n) for n in range(4)] + ["You get some logs."] for seed in range(8)]
    new = [_frame(seed, chat) for seed, chat in enumerate(chats)]
    moved = [_frame(0, chats[0], figure_at=100 + 9 * step) for step in range(8)]
    peer = median_seconds(lambda n: pytesseract.image_to_string(new[n].to_pil()), rounds, WARM_UP)

    def finding(frames: list[Frame], before: Callable[[], None]) -> float:
        def work(number: int) -> None:
            before()
            assert Text("You get some logs").find(frames[number])

        return median_seconds(work, rounds, WARM_UP)

    yield speedup("Find a phrase anywhere in a new frame", finding(new, forget_all), "pytesseract", peer, 1)
    yield speedup("The same after a figure moves", finding(moved, lambda: None), "pytesseract", peer, 5)


def _sentence(seed: int) -> str:
    return " ".join(random.Random(seed).choices(WORDS, k=7))


def _frame(seed: int, chat: list[str], figure_at: int = 100) -> Frame:
    """Blotchy ground, a figure, and shadowed bitmap text whose last line is in `LINE`."""
    blotches = np.random.default_rng(seed).integers((20, 60, 10), (90, 150, 60), (45, 80, 3), np.uint8)
    image = Image.fromarray(cv2.resize(blotches, (1280, 720), interpolation=cv2.INTER_LINEAR))
    pen, face = ImageDraw.Draw(image), ImageFont.truetype("DejaVuSans.ttf", 12)
    pen.fontmode = "1"
    pen.ellipse((figure_at, 300, figure_at + 24, 340), (60, 80, 200), (0, 0, 0), 2)
    for back, line in enumerate(reversed(chat)):
        for offset, color in (1, (0, 0, 0)), (0, YELLOW):
            x = LINE.x + 2 + offset
            for char in line:
                pen.text((x, LINE.y - LINE.h * back + offset), char, color, face)
                x += round(pen.textlength(char, face))
    return Frame(image)
