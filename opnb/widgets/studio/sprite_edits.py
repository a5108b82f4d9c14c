"""Gestures on sprites."""

from dataclasses import fields

from opnb.core.errors import BadArgument
from opnb.core.geometry import Box, BoxLike, Point, PointLike
from opnb.vision.map.content import own_box
from opnb.vision.sprite import Sprite
from opnb.vision.sprite.allowances import Allowances
from opnb.widgets.capture import OPNB
from opnb.widgets.studio.gesture import EditContext
from opnb.widgets.studio.undo import MatchMark

CUT = OPNB.dot("Sprite").dot("cut")


def add_sprite(gesture: EditContext, box: BoxLike) -> None:
    gesture.name_new("sprite")
    gesture.assign(CUT(gesture.frame, Box.of(box)))


def recut(gesture: EditContext, box: BoxLike, was: BoxLike) -> None:
    """Cut afresh the look that matched in the box `was`."""
    old, box = gesture.finder(Sprite), Box.of(box)
    sprite: Sprite = old.value
    gesture.marks = ()
    # A sprite with other looks, or with a region, keeps the zoom that those were made at.
    frame = gesture.frame if len(sprite.images) == 1 and own_box(sprite) is None else gesture.seen()
    gesture.assign(old.dot("recut")(frame, box, was=Box.of(was)))


def add_look(gesture: EditContext, box: BoxLike) -> None:
    gesture.assign(gesture.finder(Sprite).dot("with_variant")(CUT(gesture.seen(), Box.of(box))))


def remove_look(gesture: EditContext, look: int) -> None:
    gesture.assign(gesture.finder(Sprite).dot("without_variant")(look))


def refine(gesture: EditContext, box: BoxLike, look: int) -> None:
    old = gesture.finder(Sprite)
    new = old.dot("refined")(gesture.seen(), Box.of(box), **_variant(look))
    gesture.assign(new)
    before, after = old.value.mask(look), new.value.mask(look)
    gesture.message = (
        f"The mask lost {(before & ~after).sum()} pixels and gained {(after & ~before).sum()}."
        if (before != after).any()
        else "The mask already agrees with that sighting."
    )


def brush(gesture: EditContext, points: list[PointLike], radius: int, keep: bool, look: int) -> None:
    path = _corners([Point.of(point) for point in points])
    gesture.assign(gesture.finder(Sprite).dot("painted")(path, radius=radius, keep=keep, **_variant(look)))


def threshold(gesture: EditContext, value: float) -> None:
    gesture.assign(gesture.finder(Sprite).dot("with_threshold")(value))


def allow(gesture: EditContext, name: str, value: bool | float | list[float] | None) -> None:
    given = {name: tuple(value) if isinstance(value, list) else value}
    if name not in (each.name for each in fields(Allowances)):
        raise BadArgument(f"A sprite has no allowance called {name!r}.")
    gesture.assign(gesture.finder(Sprite).dot("allowing")(**given))


def mark(gesture: EditContext, box: BoxLike, right: bool) -> None:
    """Tune the threshold on every mark so far, and pin their frames so that `check` keeps them true."""
    sprite, new = gesture.finder(Sprite), MatchMark(gesture.frame_name, Box.of(box), right)
    others = (old for old in gesture.marks if old.frame != new.frame or not same_place(old.box, new.box))
    gesture.marks = marks = (*others, new)
    gesture.assign(sprite.dot("tuned")([(gesture.seen(each.frame), each.box, each.right) for each in marks]))
    for name in dict.fromkeys(each.frame for each in marks):
        found = gesture.map.dot("find")(gesture.label, gesture.map.dot("frames")[name])
        pinned = gesture.history.map.frames.kept(name).expect
        if sorted(match.center for match in found.value) != _sorted_points(pinned.get(gesture.label)):
            gesture.call("pin", name, expect={**pinned, gesture.label: found})


def same_place(one: Box, other: Box) -> bool:
    return one.contains(other.center) and other.contains(one.center)


def _sorted_points(expected: object) -> list[tuple[int, int]] | None:
    return sorted(expected) if isinstance(expected, list) else None


def _variant(look: int) -> dict[str, int]:
    return {"variant": look} if look else {}


def _corners(path: list[Point]) -> list[Point]:
    """A stroke without the points that lie on the way between their neighbours, to keep its line short."""
    kept: list[Point] = []
    for point in path:
        if len(kept) > 1:
            (ax, ay), (bx, by) = kept[-2:]
            (ux, uy), (vx, vy) = (bx - ax, by - ay), (point.x - bx, point.y - by)
            if ux * vy == uy * vx and ux * vx + uy * vy >= 0:
                kept.pop()
        kept.append(point)
    return kept
