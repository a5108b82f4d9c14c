"""The operator notebook: automate anything that has a screen.

The public names are listed in `__init__.pyi`. Each loads on first use, so a script that opens no
widget never imports one.
"""

import importlib
import typing as _typing

import lazy_loader

from opnb.core import control_channel as _control_channel

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Each of these names is both a function and a package. Python binds a package to its name only when it is
# first imported, so importing it here and unbinding it leaves the name to the function.
for _name in ("doctor", "history"):
    importlib.import_module(f"{__name__}.{_name}")
    globals().pop(_name, None)


def _sweep_progress(work: _typing.Any) -> _typing.Any:
    from opnb.widgets.sweep import progress_in_cell

    return progress_in_cell(work)


# Only after attach_stub does importing the package leave its name to the function.
from opnb.sweep import hooks as _sweep_hooks  # noqa: E402

_sweep_hooks.progress_in_notebook = _sweep_progress

# In a Jupyter kernel, this lets the STOP key and the menu bar's STOP button reach it.
_control_channel.install()
