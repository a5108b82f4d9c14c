"""A surface from outside the package: a lamp that a click switches, and that logs to a file."""

from pathlib import Path

import numpy as np

import opnb
from opnb.surfaces.inputs import Button


class Lamp(opnb.Surface):
    kind = "lamp"
    size = (64, 48)

    def __init__(self, log: str, brightness: int):
        self.log, self.brightness, self.on = log, brightness, False
        super().__init__()

    def to_data(self):
        return {"log": self.log, "brightness": self.brightness}

    def _capture(self):
        return opnb.Frame(np.full((48, 64, 3), self.brightness * self.on, np.uint8))

    def _send(self, event):
        if isinstance(event, Button) and event.down:
            self.on = not self.on
            with Path(self.log).open("a") as file:
                file.write(f"{self.brightness * self.on}\n")

    def _close(self):
        pass
