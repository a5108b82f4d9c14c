"""A program of several screens on a painted surface. Each has its colour, and keys lead between them."""

import threading

from PIL import Image, ImageDraw

import opnb
from opnb.macro import click, press, visible
from opnb.surfaces.inputs import Button, Key
from tests.support.painted import PaintedSurface

COLORS = {
    "home": (200, 30, 30),
    "shop": (30, 160, 60),
    "levels": (40, 80, 220),
    "play": (150, 40, 200),
    "offer": (250, 220, 0),
    "button": (0, 220, 220),
}
KEYS = {
    "home": {"s": "shop", "l": "levels"},
    "shop": {"escape": "home", "l": "levels"},
    "levels": {"escape": "home"},
    "play": {"escape": "levels"},
    "advert": {"escape": "home"},
    "loading": {"escape": "home"},
}


class Menus(PaintedSurface):
    """`screen` is the truth. A click on the button in "levels" plays. "x" closes the popup."""

    def __init__(self):
        super().__init__((160, 120), self._react)
        self.popup, self.keys, self.visited = False, [], []
        self.divert = lambda screen: screen
        """Decides where an input really leads. None loses it."""
        self.show("home")

    def show(self, screen, *, popup=None):
        self.screen, self.popup = screen, self.popup if popup is None else popup
        self.visited.append(screen)
        image = Image.new("RGB", self.size, (20, 20, 20))
        pen = ImageDraw.Draw(image)
        if screen in COLORS:
            pen.rectangle((5, 5, 155, 30), COLORS[screen])
        if screen == "levels":
            pen.rectangle((60, 60, 100, 80), COLORS["button"])
        if self.popup:
            pen.rectangle((40, 45, 120, 100), COLORS["offer"])
        self.paint(image)

    def load(self, screen, seconds):
        threading.Timer(seconds, lambda: self.screen == "loading" and self.show(screen)).start()
        return "loading"

    def _react(self, event):
        if not (isinstance(event, Key | Button) and event.down):
            return
        key = event.key.lower() if isinstance(event, Key) else "click"
        self.keys.append(key)
        if self.popup:
            self.show(self.screen, popup=key != "x")
            return
        wanted = "play" if (self.screen, key) == ("levels", "click") else KEYS[self.screen].get(key)
        if screen := wanted and self.divert(wanted):
            self.show(screen)


def add_scenes(bot):
    for label, color in COLORS.items():
        bot.map[label] = opnb.Color(color, color)
    bot.scenes.add("home", visible("home"), exits={"shop": press("s"), "levels": press("l")})
    bot.scenes.add("shop", visible("shop"), exits={"home": press("escape"), "levels": press("l")})
    bot.scenes.add("levels", visible("levels"), exits={"home": press("escape"), "play": click("button")})
    bot.scenes.add("play", visible("play"), exits={"levels": press("escape")})
    bot.scenes.add("offer", visible("offer"), dismiss=press("x"))
    bot.scenes.unknown = press("escape")
    return bot
