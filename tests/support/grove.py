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


def nth_box(game, kind, nth):
    """None while it is spent. Those count too, so that `nth` does not depend on what has grown back."""
    thing = [thing for thing in game["things"] if thing["kind"] == kind][nth]
    return Box.of(thing["box"]) if thing["ready"] else None


def use(screen, kind, nth=None):
    """Click a thing as a person would, and wait until the work is done and drawn."""
    if nth is None:
        box = eventually(lambda: ready(screen, kind))[0]
    else:
        box = eventually(lambda: nth_box(state(screen), kind, nth))
    clicks = len(state(screen)["clicks"])
    steer_click(screen, box.center)
    eventually(lambda: len((now := state(screen))["clicks"]) > clicks and not now["busy"])
