from . import clipboard as clipboard
from . import devices as devices
from . import windows as windows
from . import xvfb as xvfb
from .capture import ScreenCapture as ScreenCapture
from .xvfb import Xvfb as Xvfb
