"""A program that outlives the test's process: it keeps each line that is entered in a file."""

import os
import signal
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from opnb.surfaces.inputs import Key, Typed
from tests.support.painted import PaintedSurface


class Ledger(PaintedSurface):
    """It kills the process that drives it on entering line number `kills_at`."""

    kind = "ledger"

    def __init__(self, path, shows="", kills_at=None):
        super().__init__()
        self._path, self._kills_at, self._line = Path(path), kills_at, ""
        image = Image.new("RGB", self.size, "white")
        ImageDraw.Draw(image).text((10, 10), shows, "black", ImageFont.load_default(24))
        self.paint(image)

    def _send(self, event):
        if isinstance(event, Typed):
            self._line += event.text
        elif isinstance(event, Key) and event.down:
            with self._path.open("a") as file:
                print(self._line, file=file)
            self._line = ""
            if len(self._path.read_text().splitlines()) == self._kills_at:
                os.kill(os.getpid(), signal.SIGKILL)
