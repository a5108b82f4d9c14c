"""The `tesseract` program, for the scripts that the neural model lacks."""

import io
import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import regex
from PIL import Image

from opnb.core.errors import NotInstalled
from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.contrast import contrast_with
from opnb.vision.text.ocr.engine import StripEngine
from opnb.vision.text.ocr.memo import recall, remembered
from opnb.vision.text.ocr.strips import Strip
from opnb.vision.text.ocr.words import Line, Word, confidence_of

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


def language_for(language: str, sought: str) -> str | None:
    """What Tesseract is to read in, or None if it is not needed. The script of what is sought can tell."""
    if not _NEURAL.issuperset(language.split("+")):
        return language
    named = [name for script, name in _BY_SCRIPT.items() if regex.search(rf"\p{{{script}}}", sought)]
    return "+".join([*named, language]) if named else None


def installed_languages() -> list[str]:
    return _tesseract(["--list-langs"]).splitlines()[1:] if find_tesseract() else []


def find_tesseract() -> str | None:
    """Its installer for Windows leaves it off PATH."""
    roots = os.environ.get("PROGRAMFILES"), (local := os.environ.get("LOCALAPPDATA")) and f"{local}/Programs"
    folders = os.pathsep.join(f"{root}/Tesseract-OCR" for root in roots if root)
    return shutil.which("tesseract") or shutil.which("tesseract", path=folders)


def _tesseract(arguments: list[str], pages: bytes = b"") -> str:
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    command = [find_tesseract() or "tesseract", *arguments]
    done = subprocess.run(command, input=pages, capture_output=True, env=environment)
    if done.returncode:
        raise NotInstalled(f"Tesseract failed. Install it again.\n{done.stderr.decode(errors='replace')}")
    return done.stdout.decode(errors="replace")


@dataclass(frozen=True)
class TesseractEngine(StripEngine):
    language: str = "eng"

    def recognize(self, strips: Iterable[Strip], verify: Box | None, sought: str = "") -> list[list[Line]]:
        """The program is slow to start, so the strips that are new go to it as the pages of one file."""
        known = [(strip, recall(strip.key(self))) for strip in strips]
        new = [strip for strip, lines in known if lines is None]
        read = iter(self._run(new) if new else ())
        found = [(strip, next(read) if lines is None else lines) for strip, lines in known]
        return [remembered(strip.key(self), 20 * strip.box.w, lines.copy) for strip, lines in found]

    def _run(self, strips: list[Strip]) -> list[list[Line]]:
        # Asked for two languages of which it lacks one, the program would go on without it.
        if absent := sorted(set(self.language.split("+")) - set(installed_languages())):
            raise NotInstalled(
                f"Reading {self.language!r} needs Tesseract and its model {absent[0]}.traineddata. Run "
                f"`opnb setup --language {'+'.join(absent)}`, or set TESSDATA_PREFIX to the model's folder."
            )
        first, *rest = (Image.fromarray(_page(strip)) for strip in strips)
        first.save(pages := io.BytesIO(), "TIFF", save_all=True, append_images=rest, dpi=(300, 300))
        arguments = ["-", "-", "-l", self.language, "--psm", "7", "-c", "tessedit_create_tsv=1"]
        arguments += ["-c", f"tessedit_char_whitelist={self.characters} "] if self.characters else []
        words: list[list[Word]] = [[] for _ in strips]
        for row in _tesseract(arguments, pages.getvalue()).splitlines()[1:]:
            _, page, *_, x, _, width, _, confidence, text = row.split("\t")
            (_, _, w, h), sure = strips[int(page) - 1].box, float(confidence) / 100
            left = min(max((int(x) - _MARGIN) * h // _HEIGHT, 0), w - 1)
            box = Box(left, 0, min(max(int(width) * h // _HEIGHT, 1), w - left), h)
            if text.strip():
                words[int(page) - 1].append(Word(text.strip(), box, sure, doubtful=sure < _CERTAIN))
        return [[line] if line and confidence_of(line) >= 0.4 else [] for line in map(tuple, words)]


def _page(strip: Strip) -> Pixels:
    """Dark on white, at the size that Tesseract reads best."""
    ink = cv2.normalize(contrast_with(strip.picture, strip.background), None, 0, 255, cv2.NORM_MINMAX)
    size = max(1, strip.box.w * _HEIGHT // strip.box.h), _HEIGHT
    ink = cv2.resize(ink, size, interpolation=cv2.INTER_AREA if strip.box.h > _HEIGHT else cv2.INTER_CUBIC)
    return ~cv2.copyMakeBorder(ink, *[_MARGIN] * 4, cv2.BORDER_CONSTANT, value=0)
