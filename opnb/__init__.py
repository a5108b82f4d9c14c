"""The operator notebook: automate anything that has a screen.

The public names are listed in `__init__.pyi`. Each loads on first use, so a script that opens no
widget never imports one.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
