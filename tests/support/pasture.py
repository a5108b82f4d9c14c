"""The tutorial's 3D pasture, with the true box of everything in view."""

import base64
from pathlib import Path
from typing import NamedTuple

import opnb
from opnb import Box, Frame

URL = (Path(__file__).parents[2] / "notebooks" / "bots" / "pasture.html").as_uri()


class Pose(NamedTuple):
    frame: Frame
    things: list[dict]

    def boxes(self, kind, least=100):
        """Those of the things of a kind that show at least so many pixels."""
        things = (each for each in self.things if each["kind"] == kind and each["pixels"] >= least)
        return [Box.of(each["box"]).scale(self.frame.scale) for each in things]

    def clear(self, kind):
        return [box for box in self.boxes(kind, 300) if box.clip(self.frame.box.pad(-2)) == box]


def poses(numbers):
    with opnb.Browser(URL) as screen:
        for number in numbers:
            png, things = screen.evaluate(
                f"pasture.pose({number}), [canvas.toDataURL(), pasture.state().things]"
            )
            yield Pose(Frame.open(base64.b64decode(png.partition(",")[2])), things)
