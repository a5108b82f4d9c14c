"""Runs the trials, and turns each failure into a finding with its repair."""

import os
import sys
from collections.abc import Callable
from functools import partial

from opnb.agents.drivers import available_drivers
from opnb.doctor import checks
from opnb.doctor.report import Check, Report, Status
from opnb.install.packages import how_to_install
from opnb.install.programs import SANDBOX_PROGRAMS, missing

_PROVIDERS = {
    "Desktop control provider": "ACO_DESKTOP_PROVIDER_CHECK",
    "Host dynamic control provider": "ACO_DYNAMIC_PROVIDER_CHECK",
}
_REINSTALL_OCR = (
    f"Run: {sys.executable} -m pip install --force-reinstall --no-deps onnxruntime rapidocr~=3.10.0"
)
_REINSTALL_WIDGETS = f"Run: {sys.executable} -m pip install --force-reinstall anywidget jupyterlab-widgets"


def doctor() -> Report:
    """Try the browser, OCR, the sandbox, the desktop and the widgets. Nothing is installed or changed."""
    return Report(
        (
            _attempt("Browser", checks.try_browser, "missing", how_to_install(["chromium"])),
            _attempt("OCR", checks.try_ocr, "missing", _REINSTALL_OCR),
            _sandbox(),
            _attempt("Desktop", checks.try_desktop, "optional"),
            _attempt("Widgets", checks.try_widgets, "missing", _REINSTALL_WIDGETS),
            _agents(),
            *(_provider(name, variable) for name, variable in _PROVIDERS.items()),
        )
    )


def _sandbox() -> Check:
    if not SANDBOX_PROGRAMS:
        return Check("Sandbox", "optional", "needs Linux")
    absent = missing(SANDBOX_PROGRAMS)
    return _attempt("Sandbox", checks.try_sandbox, "warn", how_to_install(absent) if absent else "")


def _agents() -> Check:
    if ready := [driver.name for driver in available_drivers() if driver.ready]:
        return Check("Agent drivers", "ok", ", ".join(ready))
    return Check("Agent drivers", "optional", "none is ready; opnb.available_drivers() says how to get each")


def _provider(name: str, variable: str) -> Check:
    if command := os.environ.get(variable):
        return _attempt(name, partial(checks.try_provider, command), "warn", f"Mend or unset {variable}.")
    return Check(name, "optional", f"{variable} is not set")


def _attempt(name: str, trial: Callable[[], str], if_broken: Status, fix: str = "") -> Check:
    try:
        return Check(name, "ok", trial())
    # A broken installation fails in ways of its own, and the other parts must still be tried.
    except Exception as error:
        return Check(name, if_broken, str(error) or type(error).__name__, fix)
