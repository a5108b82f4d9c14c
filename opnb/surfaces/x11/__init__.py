"""X displays: starting a private one, and reading and driving any of them in process.

Only Linux has python-xlib. The names in `__init__.pyi` load on first use, so any system can import this.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
