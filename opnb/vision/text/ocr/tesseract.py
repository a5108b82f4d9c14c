"""Tesseract, asked to read one clean line at a time: in this process if possible, or else as a program."""

import functools
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict, deque
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from opnb.core.errors import NotInstalled
from opnb.core.frame import Pixels

_RAW_LINE = 13
_LSTM_ONLY = 1
# Lines arrive dark on light, so Tesseract's second try on the negative would only cost time.
_SETTINGS = {"tessedit_do_invert": "0", "user_defined_dpi": "300"}
_HOW_TO_INSTALL = {
    "darwin": "Run `brew install tesseract tesseract-lang`",
    "win32": "Run `winget install UB-Mannheim.TesseractOCR` and put its folder on PATH",
}
# Where packages put the models, for a kernel whose PATH lacks the program or a machine with only the data.
_USUAL_FOLDERS = ("share/tessdata", "share/tesseract/tessdata", "share/tesseract-ocr/*/tessdata")
_USUAL_PREFIXES = (sys.prefix, "/usr", "/usr/local", "/opt/homebrew", "/opt/local")

# An engine serves one thread at a time and is slow to start, so threads borrow them from here.
_idle_engines: defaultdict[str, deque[Any]] = defaultdict(deque)


class Reading(NamedTuple):
    """One word, and the columns of the image that it spans."""

    text: str
    left: int
    right: int
    confidence: float
    in_dictionary: bool


def read_line(image: Pixels, language: str) -> list[Reading]:
    """The words in a grey image of one line of dark text on white."""
    read = _read_in_process if _has_tesserocr() else _read_with_program
    return [word for word in read(image, language) if word.text]


def languages() -> list[str]:
    """The names of the installed language models."""
    return sorted({model.stem for folder in _model_folders() for model in folder.glob("*.traineddata")})


@functools.cache
def _has_tesserocr() -> bool:
    return find_spec("tesserocr") is not None


def _read_in_process(image: Pixels, language: str) -> list[Reading]:
    import tesserocr

    idle = _idle_engines[language]
    try:
        engine = idle.pop()
    except IndexError:
        engine = _start_engine(language)
    height, width = image.shape
    engine.SetImageBytes(image.tobytes(), width, height, 1, width)
    engine.Recognize()
    level = tesserocr.RIL.WORD
    words = []
    for word in tesserocr.iterate_level(engine.GetIterator(), level):
        if not word.Empty(level):
            left, _, right, _ = word.BoundingBox(level)
            text, confidence = word.GetUTF8Text(level).strip(), word.Confidence(level) / 100
            words.append(Reading(text, left, right, confidence, word.WordIsFromDictionary()))
    idle.append(engine)
    return words


def _start_engine(language: str) -> Any:
    import tesserocr

    folder = _folder_of(language)
    try:
        return tesserocr.PyTessBaseAPI(str(folder), language, _RAW_LINE, oem=_LSTM_ONLY, variables=_SETTINGS)
    except RuntimeError as error:
        raise NotInstalled(
            f"Tesseract could not load its {language!r} model from {folder}. Install that model again."
        ) from error


def _read_with_program(image: Pixels, language: str) -> list[Reading]:
    import pytesseract

    if not shutil.which("tesseract"):
        raise _no_tesseract()
    _require(language)
    settings = " ".join(f"-c {name}={value}" for name, value in _SETTINGS.items())
    try:
        table = pytesseract.image_to_data(image, language, f"--psm {_RAW_LINE} --oem {_LSTM_ONLY} {settings}")
    except pytesseract.TesseractError as error:
        raise NotInstalled(f"Tesseract failed: {error.message} Install it again.") from error
    rows = (row.split("\t") for row in table.splitlines()[1:])
    # The program does not say which words it knows, so none may be taken for a misreading.
    return [
        Reading(text.strip(), int(left), int(left) + int(width), float(confidence) / 100, True)
        for *_, left, _, width, _, confidence, text in rows
    ]


@functools.cache
def _require(language: str) -> None:
    """Asked for two languages of which it lacks one, the program would go on without it."""
    _folder_of(language)


def _folder_of(language: str) -> Path:
    """The folder with every model that `language`, such as "eng+deu", names."""
    names = language.split("+")
    for folder in _model_folders():
        if all((folder / f"{name}.traineddata").is_file() for name in names):
            return folder
    installed = languages()
    name = next((name for name in names if name not in installed), names[0])
    raise NotInstalled(
        f"Tesseract has no model for the language {language!r}, only {', '.join(installed)}. Install it "
        f"(Debian and Ubuntu: `sudo apt install tesseract-ocr-{name.replace('_', '-')}`), or set "
        f"TESSDATA_PREFIX to a folder that holds {name}.traineddata."
    )


def _model_folders() -> list[Path]:
    """The wheel of tesserocr brings the library, but no models and no idea of where the system has them."""
    folders = [Path(chosen)] if (chosen := os.environ.get("TESSDATA_PREFIX")) else []
    if program := shutil.which("tesseract"):
        listing = subprocess.run([program, "--list-langs"], capture_output=True, check=False).stdout
        folders += map(Path, re.findall(r'languages in "(.+)"', os.fsdecode(listing)))
    for prefix in _USUAL_PREFIXES:
        folders += (folder for usual in _USUAL_FOLDERS for folder in sorted(Path(prefix).glob(usual))[::-1])
    if stocked := [folder for folder in folders if any(folder.glob("*.traineddata"))]:
        return stocked
    raise _no_tesseract()


def _no_tesseract() -> NotInstalled:
    how = _HOW_TO_INSTALL.get(sys.platform, "Run `opnb setup` or `sudo apt install tesseract-ocr`")
    return NotInstalled(
        f"Reading text needs Tesseract, which is not installed. {how}. "
        "A bitmap font taught with Font.learn needs no Tesseract."
    )
