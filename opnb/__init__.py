"""The operator notebook: automate anything that has a screen.

The public names are listed in `__init__.pyi`. Each loads on first use, so a script that opens no
widget never imports one. `doctor`, `history` and `sweep` are functions as well as packages, and
lazy_loader keeps each name for the function.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _connect_to_jupyter() -> None:
    from pkgutil import resolve_name

    from opnb.core import control_channel
    from opnb.sweep import hooks

    # This lets the STOP key and the menu bar's STOP button reach a kernel that shows no widget.
    control_channel.install()
    hooks.progress_in_notebook = lambda sweep: resolve_name("opnb.widgets.sweep:progress_in_cell")(sweep)


def _connect_to_upper_layers() -> None:
    from importlib import import_module

    from opnb.core import batch_hooks, guard_hook, scene_hooks

    batch_hooks.journal = lambda *given: import_module("opnb.history.batches").Journal(*given)
    scene_hooks.rules = lambda: import_module("opnb.macro.scenes.for_maps")
    guard_hook.judging = lambda bot, words: import_module("opnb.guards.repaired").judging(bot, words)


_connect_to_jupyter()
_connect_to_upper_layers()
