"""Tries each part as a user would, and turns each failure into a finding with its repair."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

import psutil
from jupyter_core.paths import jupyter_path
from PIL import Image, ImageDraw, ImageFont

from opnb.agents.drivers import available_drivers
from opnb.core.errors import Error
from opnb.core.frame import Frame
from opnb.doctor.report import Check, Report, Status
from opnb.install.packages import how_to_install
from opnb.install.programs import SANDBOX_PROGRAMS, missing
from opnb.install.trials import try_browser, try_sandbox
from opnb.surfaces.desktop import check_desktop
from opnb.surfaces.user_namespaces import NamespacesRefused
from opnb.vision.text.ocr.tesseract import installed_languages
from opnb.vision.text.text import Text
from opnb.widgets.cockpit.cockpit import ENTRY
from opnb.widgets.linked import LinkedWidget

_PROVIDERS = {
    "Desktop control provider": "ACO_DESKTOP_PROVIDER_CHECK",
    "Host dynamic control provider": "ACO_DYNAMIC_PROVIDER_CHECK",
}
_REINSTALL_OCR = (
    f"Run: {sys.executable} -m pip install --force-reinstall --no-deps onnxruntime rapidocr~=3.10.0"
)
if sys.platform == "win32":
    _REINSTALL_OCR += "\nIf a DLL is missing, run: winget install --exact --id Microsoft.VCRedist.2015+.x64"
_REINSTALL_WIDGETS = f"Run: {sys.executable} -m pip install --force-reinstall anywidget jupyterlab-widgets"
PROVIDER_SECONDS = 15

_PHRASE = "Ready to read"
_WIDGET_EXTENSIONS = ("anywidget", "@jupyter-widgets/jupyterlab-manager", "opnb")


def doctor() -> Report:
    """Try the browser, OCR, the sandbox, the desktop and the widgets. Nothing is installed or changed."""
    return Report(
        (
            _attempt("Browser", try_browser, "missing", how_to_install(["chromium"])),
            _attempt("OCR", _try_ocr, "missing", _REINSTALL_OCR),
            _sandbox(),
            _attempt("Desktop", _try_desktop, "optional"),
            _attempt("Widgets", _try_widgets, "missing", _REINSTALL_WIDGETS),
            _agents(),
            *(_provider(name, variable) for name, variable in _PROVIDERS.items()),
        )
    )


def _sandbox() -> Check:
    if not SANDBOX_PROGRAMS:
        return Check("Sandbox", "optional", "needs Linux")
    absent = missing(SANDBOX_PROGRAMS)
    return _attempt("Sandbox", try_sandbox, "warn", how_to_install(absent) if absent else "")


def _agents() -> Check:
    if ready := [driver.name for driver in available_drivers() if driver.ready]:
        return Check("Agent drivers", "ok", ", ".join(ready))
    return Check("Agent drivers", "optional", "none is ready; opnb.available_drivers() says how to get each")


def _provider(name: str, variable: str) -> Check:
    if command := os.environ.get(variable):
        return _attempt(name, partial(_try_provider, command), "warn", f"Fix or unset {variable}.")
    return Check(name, "optional", f"{variable} is not set")


def _attempt(name: str, trial: Callable[[], str], if_broken: Status, fix: str = "") -> Check:
    """`trial` returns what it saw, or raises."""
    try:
        return Check(name, "ok", trial())
    except NamespacesRefused as error:
        return Check(name, if_broken, error.cause, error.repair)
    # A broken installation fails in ways of its own, and the other parts must still be tried.
    except Exception as error:
        return Check(name, if_broken, str(error) or type(error).__name__, fix)


def _try_ocr() -> str:
    image = Image.new("RGB", (260, 48), "white")
    ImageDraw.Draw(image).text((10, 8), _PHRASE, "black", ImageFont.load_default(26))
    if (read := Text().read(Frame(image))) != _PHRASE:
        raise Error(f"OCR read {read!r} from a picture of {_PHRASE!r}.")
    others = ", ".join(installed_languages()) or "none"
    return f"read a line; Tesseract's languages, for other scripts: {others}"


def _try_desktop() -> str:
    check_desktop()
    return "can be used once a person consents"


def _try_widgets() -> str:
    folders = [Path(folder) for folder in jupyter_path("labextensions")]
    for extension in _WIDGET_EXTENSIONS:
        if not any((folder / extension / "package.json").is_file() for folder in folders):
            raise Error(f"JupyterLab cannot find its extension {extension}.")
    # A whole Cockpit would start the scheduler, and a check-up must not run anybody's tasks.
    LinkedWidget(ENTRY).close()
    return f"built for JupyterLab {version('jupyterlab')} and ipykernel {version('ipykernel')}"


def _try_provider(command: str) -> str:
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
