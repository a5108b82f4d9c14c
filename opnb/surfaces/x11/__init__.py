"""X displays: starting a private one, and reading and driving any of them in process."""

from opnb.surfaces.x11.capture import ScreenCapture
from opnb.surfaces.x11.xvfb import Xvfb

__all__ = ["ScreenCapture", "Xvfb"]
