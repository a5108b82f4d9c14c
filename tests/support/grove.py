"""Grove's true state, and a person playing it."""

from opnb import Box
from opnb.surfaces.inputs import Button, Move
from tests.support.waiting import eventually


def state(screen):
    return screen.evaluate("grove.state()")


def ready(screen, kind):
    """The boxes of the trees, rocks or bank that can be used now."""
    return [Box.of(t["box"]) for t in state(screen)["things"] if t["kind"] == kind and t["ready"]]


def steer_click(screen, point):
    for event in (Move(point), Button(point, "left", True), Button(point, "left", False)):
        screen.steer(event)


def use(screen, kind, nth=0):
    """Click a thing as a person would, and wait until the work is done and drawn."""
    boxes = eventually(lambda: ready(screen, kind))
    clicks = len(state(screen)["clicks"])
    steer_click(screen, boxes[nth % len(boxes)].center)
    eventually(lambda: len((now := state(screen))["clicks"]) > clicks and not now["busy"])
