"""The `tesseract` program, for the scripts that the neural model lacks."""

import io
import os
import shutil
import subprocess
from dataclasses import dataclass

import cv2
import regex
from PIL import Image

from opnb.core.errors import NotInstalled
from opnb.core.frame import Pixels
from opnb.vision.text.ocr.engine import StripEngine
from opnb.vision.text.ocr.ink import contrast_with
from opnb.vision.text.ocr.memo import Memo
from opnb.vision.text.ocr.strips import Strip
from opnb.vision.text.ocr.words import Line, Word, bytes_in, confidence_of

# Tesseract's names for the languages whose letters the neural model has. Vietnamese has some that it lacks.
_NEURAL = frozenset(
    "afr aze bos bre cat ceb ces chi_sim chi_tra cos cym dan deu eng epo est eus fao fil fin fra fry gla gle "  # noqa: SIM905
    "glg hat hrv hun ind isl ita jav jpn lat lav lit ltz mlt mri msa nld nor oci pol por que ron slk slv spa "
    "sqi srp_latn sun swa swe ton tur uzb".split()
)
_BY_SCRIPT = {
    "Cyrillic": "rus", "Hangul": "kor", "Arabic": "ara", "Hebrew": "heb", "Thai": "tha", "Devanagari": "hin",
}  # fmt: skip
_HEIGHT = 32
_MARGIN = 12
_CERTAIN = 0.9

_lines: Memo[list[Line]] = Memo(2_000_000, lambda lines: bytes_in(*lines))


def language_for(language: str, sought: str) -> str | None:
    """What Tesseract is to read in, or None if it is not needed. The script of what is sought can tell."""
    if not _NEURAL.issuperset(language.split("+")):
        return language
    named = [name for script, name in _BY_SCRIPT.items() if regex.search(rf"\p{{{script}}}", sought)]
    return "+".join([*named, language]) if named else None


def installed_languages() -> list[str]:
    if not shutil.which("tesseract"):
        return []
    return (
        subprocess.run(["tesseract", "--list-langs"], capture_output=True, check=False)
        .stdout.decode(errors="replace")
        .splitlines()[1:]
    )


@dataclass(frozen=True)
class TesseractEngine(StripEngine):
    language: str = "eng"

    def recognize(self, strips: list[Strip], verify: bool, sought: str = "") -> list[list[Line]]:
        """The program is slow to start, so the strips that are new go to it as the pages of one file."""
        known = [_lines.peek(strip.picture, self) for strip in strips]
        new = [strip for strip, lines in zip(strips, known, strict=True) if lines is None]
        read = iter(self._run(new) if new else ())
        found = [next(read) if lines is None else lines for lines in known]
        return [
            _lines.get(strip.picture, self, lines.copy) for strip, lines in zip(strips, found, strict=True)
        ]

    def _run(self, strips: list[Strip]) -> list[list[Line]]:
        first, *rest = (Image.fromarray(_page(strip)) for strip in strips)
        first.save(pages := io.BytesIO(), "TIFF", save_all=True, append_images=rest, dpi=(300, 300))
        command = ["tesseract", "-", "-", "-l", self.language, "--psm", "7", "-c", "tessedit_create_tsv=1"]
        command += ["-c", f"tessedit_char_whitelist={self.characters} "] if self.characters else []
        # Asked for two languages of which it lacks one, the program would go on without it.
        if absent := sorted(set(self.language.split("+")) - set(installed_languages())):
            raise NotInstalled(
                f"Reading {self.language!r} needs Tesseract and its model {absent[0]}.traineddata. Run "
                f"`opnb setup --language {'+'.join(absent)}`, or set TESSDATA_PREFIX to the model's folder."
            )
        environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
        done = subprocess.run(
            command, input=pages.getvalue(), capture_output=True, env=environment, check=False
        )
        if done.returncode:
            raise NotInstalled(
                f"Tesseract failed: {done.stderr.decode(errors='replace').strip()} Install it again."
            )
        words: list[list[Word]] = [[] for _ in strips]
        for row in done.stdout.decode().splitlines()[1:]:
            _, page, *_, x, _, width, _, confidence, text = row.split("\t")
            strip, sure = strips[int(page) - 1], float(confidence) / 100
            left, right = (
                round((at - _MARGIN) * strip.box.h / _HEIGHT) for at in (int(x), int(x) + int(width))
            )
            left = min(max(left, 0), strip.box.w - 1)
            box = strip.columns(left, min(max(right, left + 1), strip.box.w)).box.shift(
                -strip.box.x, -strip.box.y
            )
            if text.strip():
                words[int(page) - 1].append(Word(text.strip(), box, sure, doubtful=sure < _CERTAIN))
        return [[line] if line and confidence_of(line) >= 0.4 else [] for line in map(tuple, words)]


def _page(strip: Strip) -> Pixels:
    """Dark on white, at the size that Tesseract reads best."""
    ink = cv2.normalize(contrast_with(strip.picture, strip.background), None, 0, 255, cv2.NORM_MINMAX)
    size = max(1, strip.box.w * _HEIGHT // strip.box.h), _HEIGHT
    ink = cv2.resize(ink, size, interpolation=cv2.INTER_AREA if strip.box.h > _HEIGHT else cv2.INTER_CUBIC)
    return ~cv2.copyMakeBorder(ink, *[_MARGIN] * 4, cv2.BORDER_CONSTANT, value=0)
