"""A fresh install on Windows. Only test_wine.py runs these, since they write to Program Files."""

import os
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont

import opnb
from opnb.cli import _COMMANDS
from opnb.install.packages import how_to_install
from opnb.macro import click, text
from opnb.surfaces.browser.executable import find_chromium
from opnb.vision.text.ocr.tesseract import find_tesseract


def test_every_public_name_and_command_imports():
    assert sys.platform == "win32"
    assert not find_spec("Xlib")
    for package in (opnb, opnb.macro, opnb.tasks):
        assert all(getattr(package, name) is not None for name in package.__all__)
    assert all(import_module(f"opnb.cli.{name}").main for name in _COMMANDS)
    with pytest.raises(opnb.SurfaceError, match="needs Linux"):
        opnb.Sandbox("notepad")


def test_edge_tesseract_and_winget_are_found_where_windows_keeps_them():
    def installed(root, name):
        (path := Path(os.environ[root], name)).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        return path

    assert installed("PROGRAMFILES(X86)", "Microsoft/Edge/Application/msedge.exe") == find_chromium()
    tesseract = installed("PROGRAMFILES", "Tesseract-OCR/tesseract.exe")
    assert tesseract.samefile(find_tesseract())
    tesseract.unlink()
    installed("WINDIR", "winget.exe")
    assert how_to_install(["tesseract", "tesseract:rus"]).endswith("--id UB-Mannheim.TesseractOCR")


def test_a_saved_task_reads_text_and_another_process_finds_it_in_the_history():
    image = Image.new("RGB", (300, 60), "white")
    ImageDraw.Draw(image).text((20, 15), "Cancel      Harvest", "black", ImageFont.load_default(24))
    opnb.Task("Zoë's harvest", opnb.Macro(click(text("Harvest"))), schedule="30 9 * * *").save()
    with opnb.Replay([opnb.Frame(image)]) as screen:
        assert opnb.Task.load("Zoë's harvest").run(opnb.Controller(screen, opnb.Map())).status == "done"
        assert screen.pointer.x > 120
    listed = subprocess.run(
        [sys.executable, "-m", "opnb", "tasks", "history"], capture_output=True, check=True
    )
    assert b"harvest" in listed.stdout
    assert b"done" in listed.stdout
