"""A small web app with loading screens and a popup, and a person who walks through it."""

from pathlib import Path

from opnb.core.geometry import Point
from opnb.surfaces.inputs import Button, Move

PAGE = Path(__file__).with_name("arcade.html")
SIZE = 560, 360
WALK = ["Shop", "Basket", "Back", "Back", "Levels", "No thanks", "Back", "Settings", "Back"]
"""The buttons of a tour, on which the popup comes up over the levels."""
NAMES = {"welcome-back": "home", "daily-deals": "shop", "pick-a-level": "levels", "limited-offer": "offer"}

_CENTER = """caption => {
  const button = [...document.querySelectorAll("button")].find(each => each.textContent == caption);
  const box = button.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""


def center_script(caption):
    return f"({_CENTER})({caption!r})"


def click(screen, caption):
    point = Point.of(screen.evaluate(center_script(caption)))
    for event in Move(point), Button(point, "left", True), Button(point, "left", False, held=0.05):
        screen.steer(event)
