"""Reading text, against `pytesseract.image_to_string` and stock RapidOCR.

For a line, every round reads one that it has not seen, over new scenery, so nothing comes from memory. opnb
gets a 1280x720 frame, the line's region and its colour, and does all the rest. pytesseract gets that region
already masked and enlarged, is told that it is one line, and runs on one thread, which is its fastest for so
little. The font is learned from other lines. A result counts only if the reading was right.

For a caption, opnb and RapidOCR each get a whole desktop frame from OPNB_SAMPLES, with no region or colours:
first one that is all new, and then the same with a pointer drawn somewhere on it. The times are summed.
"""

import os
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytesseract
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Levenshtein
from rapidocr import RapidOCR

from benchmarks.measure import Figure, median_seconds, millis, speedup
from opnb import Box, Font, Frame, Text
from opnb.vision.text.ocr.memo import forget_all

ROUNDS = 20
WARM_UP = 2
YELLOW = (255, 255, 0)
LINE = Box(8, 690, 400, 16)
WORDS = "you get some logs swing your axe at the tree bank is full copper ore rock level coins quest".split()  # noqa: SIM905
CAPTIONS = {
    "bubble": "Level 1", "bubble-menu": "Steve", "bubble-turned": "Level 1", "freecell": "Control",
    "freecell-tight": "Score", "gnumeric": "Format", "gnumeric-dialog": "Title", "lab": "File",
    "lab-110": "Terminal", "lab-dark": "Settings", "lab-menu": "New",
}  # fmt: skip
LOADING = """
import time, numpy, psutil
from opnb.vision.text.ocr import models
began, before = time.perf_counter(), psutil.Process().memory_info().rss
for model in "det", "rec", "ascii":
    models.run(model, numpy.zeros((32, 320, 3), numpy.uint8))
print(time.perf_counter() - began, psutil.Process().memory_info().rss - before)
"""


def figures() -> Iterator[Figure]:
    with patch.dict(os.environ, OMP_THREAD_LIMIT="1"):
        yield from _one_line()
    if os.environ.get("OPNB_SAMPLES"):
        yield from _whole_frames()
    yield from _loading()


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


def _whole_frames() -> Iterator[Figure]:
    folder, engine = (
        Path(os.environ["OPNB_SAMPLES"], "screens"),
        RapidOCR(params={"Global.log_level": "error"}),
    )
    peer = new = changed = 0.0
    engine(_frame(0, ["warm up"]).to_pil())
    for name, caption in CAPTIONS.items():
        frame, text = Frame.open(folder / f"{name}.png"), Text(caption)
        pointed = [_with_pointer(frame, random.Random(f"{name}{seed}")) for seed in range(5)]

        def find(frame: Frame, text: Text = text) -> None:
            assert text.find(frame), text

        peer += median_seconds(lambda _, frame=frame: engine(frame.to_pil()), 2, 0)
        new += median_seconds(lambda _, frame=frame: (forget_all(), find(frame)), 3, 0)
        # Each is one small change from the frame before it: a pointer moves.
        changed += median_seconds(lambda n, pointed=pointed: find(pointed[n]), len(pointed), 0)
    yield speedup(f"Find a caption on each of {len(CAPTIONS)} new frames", new, "RapidOCR", peer, 3)
    yield speedup("The same after a small change", changed, "RapidOCR", peer, 20)


def _loading() -> Iterator[Figure]:
    seconds, size = map(float, subprocess.check_output([sys.executable, "-c", LOADING]).split())
    yield Figure("Load the OCR engine", millis(seconds), "", "", "< 1 s", seconds < 1)
    yield Figure("Memory that it takes", f"{size / 1e6:.0f} MB", "", "", "< 200 MB", size < 200e6)


def _with_pointer(frame: Frame, chance: random.Random) -> Frame:
    image, (x, y) = frame.to_pil(), (chance.randrange(side - 20) for side in frame.size)
    ImageDraw.Draw(image).polygon([(x, y), (x, y + 18), (x + 5, y + 13), (x + 12, y + 13)], "white", "black")
    return Frame(image)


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
