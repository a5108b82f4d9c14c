"""Each trial uses one part as a user would. It returns what it saw, or raises."""

import subprocess
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil
from jupyter_core.paths import jupyter_path
from PIL import Image, ImageDraw, ImageFont

from opnb.core.errors import Error
from opnb.core.frame import Frame
from opnb.surfaces.browser import Browser
from opnb.surfaces.browser.executable import find_chromium
from opnb.surfaces.desktop import check_desktop
from opnb.surfaces.sandbox import Sandbox
from opnb.vision.text.ocr.tesseract import installed_languages
from opnb.vision.text.text import Text
from opnb.widgets.cockpit.cockpit import ENTRY
from opnb.widgets.linked import LinkedWidget

PROVIDER_SECONDS = 15

_PHRASE = "Ready to read"
_WIDGET_EXTENSIONS = ("anywidget", "@jupyter-widgets/jupyterlab-manager", "opnb")


def try_browser() -> str:
    with Browser(size=(640, 360)) as screen:
        screen.evaluate("onmousedown = () => { document.body.style.background = '#0000ff' }; null")
        screen.click(20, 20)
        if screen.frame().pixels[180, 320].tolist() != [0, 0, 255]:
            raise Error("The browser started, but its frame did not show the effect of a click.")
    return f"{find_chromium()} took a click and showed it"


def try_ocr() -> str:
    image = Image.new("RGB", (260, 48), "white")
    ImageDraw.Draw(image).text((10, 8), _PHRASE, "black", ImageFont.load_default(26))
    if (read := Text().read(Frame(image))) != _PHRASE:
        raise Error(f"OCR read {read!r} from a picture of {_PHRASE!r}.")
    others = ", ".join(installed_languages()) or "none"
    return f"read a line; Tesseract's languages, for other scripts: {others}"


def try_sandbox() -> str:
    with Sandbox(["sleep", "60"], size=(320, 200)) as screen:
        screen.click(20, 20)
        screen.frame()
    return "a program ran in bubblewrap, on a display of its own"


def try_desktop() -> str:
    check_desktop()
    return "can be used once a person consents"


def try_widgets() -> str:
    folders = [Path(folder) for folder in jupyter_path("labextensions")]
    for extension in _WIDGET_EXTENSIONS:
        if not any((folder / extension / "package.json").is_file() for folder in folders):
            raise Error(f"JupyterLab cannot find its extension {extension}.")
    # A whole Cockpit would start the scheduler, and a check-up must not run anybody's tasks.
    LinkedWidget(ENTRY).close()
    return f"built for JupyterLab {version('jupyterlab')} and ipykernel {version('ipykernel')}"


def try_provider(command: str) -> str:
    """Run the shell command with which the user checks some other tool, and give its first line."""
    with subprocess.Popen(
        command,
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as shell:
        try:
            output, _ = shell.communicate(timeout=PROVIDER_SECONDS)
        except subprocess.TimeoutExpired:
            root = psutil.Process(shell.pid)
            for process in [*root.children(recursive=True), root]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            raise Error(f"Its check did not end within {PROVIDER_SECONDS} s.") from None
    first_line = output.strip().partition("\n")[0]
    if shell.returncode:
        raise Error(f"Its check exited with {shell.returncode}. {first_line}".strip())
    return first_line or "its check passed"
