"""A small game on a painted surface: coloured blocks that can be clicked, and lines of text."""

import threading
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from opnb.core.geometry import Box
from opnb.surfaces.inputs import Button, Key, Move, Typed
from opnb.vision.color import Color
from opnb.vision.map import Map
from tests.support.painted import PaintedSurface

COLORS = {"apple": (220, 30, 30), "plum": (130, 40, 200), "popup": (250, 220, 0), "basket": (30, 160, 60)}
SIDE = 16
LOG_BOX = Box(0, 200, 320, 100)
TIP_BOX = Box(0, 170, 320, 26)
_LOG_LINES = 4


def tabletop_map():
    map = Map()
    for label, color in COLORS.items():
        map[label] = Color(color, color)
    map["log"], map["tip"] = LOG_BOX, TIP_BOX
    return map


@cache
def _font():
    return ImageFont.load_default(17)


class Tabletop(PaintedSurface):
    """`blocks` maps a center to a kind. By default a click takes an apple or closes a popup."""

    def __init__(self, **blocks):
        super().__init__((320, 300), self._react)
        self.blocks = {center: kind for kind, centers in blocks.items() for center in centers}
        self.log, self.tip, self.tips = [], "", {}
        self.clicked = []
        self.on_click = self.take
        self._drawing = threading.RLock()
        self.draw()

    def take(self, center, kind):
        if kind in ("apple", "popup"):
            self.remove(center)

    def put(self, kind, center):
        with self._drawing:
            self.blocks[center] = kind
            self.draw()

    def remove(self, center):
        with self._drawing:
            del self.blocks[center]
            self.draw()

    def say(self, *lines):
        with self._drawing:
            self.log = [*self.log, *lines][-_LOG_LINES:]
            self.draw()

    def draw(self):
        image = Image.new("RGB", (320, 300), (20, 20, 20))
        pen = ImageDraw.Draw(image)
        for (x, y), kind in self.blocks.items():
            pen.rectangle((x - SIDE // 2, y - SIDE // 2, x + SIDE // 2, y + SIDE // 2), COLORS[kind])
        pen.text((8, TIP_BOX.y + 2), self.tip, "white", _font())
        for n, line in enumerate(self.log, _LOG_LINES - len(self.log)):
            pen.text((8, LOG_BOX.y + 2 + 24 * n), line, "white", _font())
        self.paint(image)

    @property
    def presses_at(self):
        return [event.point for event in self.received if isinstance(event, Button) and event.down]

    @property
    def typed(self):
        return "".join(event.text for event in self.received if isinstance(event, Typed))

    @property
    def keys(self):
        return [event.key for event in self.received if isinstance(event, Key) and event.down]

    def _under(self, point):
        return next(
            (center for center in self.blocks if Box(*center, 1, 1).pad(SIDE // 2).contains(point)), None
        )

    def _react(self, event):
        if isinstance(event, Move) and self.tips:
            self.tip = self.tips.get(self._under(event.point), "")
            self.draw()
        elif isinstance(event, Button) and event.down:
            center = self._under(event.point)
            self.clicked.append(self.blocks.get(center, "nothing"))
            self.on_click(center, self.blocks.get(center))
