"""Which allowance would find an object that a sprite misses. Each is tried before it is named."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.vision.finder import Matches
from opnb.vision.sprite.allowances import Allowances
from opnb.vision.sprite.multiscale import MultiscaleSearch
from opnb.vision.sprite.tolerant import TolerantSearch, same_object

_QUICK: list[dict[str, Any]] = [{"mirror": True}, {"rotation": True}, {"cover": 0.25}, {"recolor": True}]
_SLOW: list[dict[str, Any]] = [{"scale": (0.5, 2)}, {"cover": 0.5}, {"rotation": True, "scale": (0.5, 2)}]
_POSTURES = [{"deform": True}, {"mirror": True, "deform": True}]
_MOST_LOOKS = 4
"""With more looks than this, trying the slow allowances would hold up the report of a failure."""


def advised(
    strict: MultiscaleSearch,
    allowed: Allowances,
    label: str,
    frame: Frame,
    box: Box,
    ratio: float,
    found: Matches,
    misses: Matches,
) -> Matches:
    """`misses`, with advice on those that an allowance finds. If nothing was `found`, it may add one."""
    misses = Matches(misses)
    if found and allowed:
        return misses
    tries = list(_worth_trying(allowed, strict.images, everything=not found))
    if misses and "use sprite." in (misses[0].text or ""):
        # Something that is tilted or covered can also pass at a slightly other size.
        tries = [more for more in tries if more in ({"rotation": True}, {"cover": 0.25})]
    for more in tries:
        search = TolerantSearch(strict, replace(allowed, **more))
        # With matches at hand, only the misses are worth a look.
        places = [miss.box.pad(max(miss.box[2:]) // 2).clip(box) for miss in misses] if found else [box]
        new = [
            match
            for place in filter(None, places)
            for match in search.matches(label, frame, place, ratio)
            if not any(same_object(match, other) for other in found)
        ]
        told = False
        for number, miss in enumerate(misses):
            if match := next((each for each in new if same_object(miss, each)), None):
                misses[number], told = _told(match, miss, more), True
        if new and not (told or found):
            return Matches([_told(new[0], new[0]._replace(score=strict.threshold - 0.01), more), *misses])
        if told:
            return Matches(sorted(misses, key=lambda miss: "use sprite." not in (miss.text or "")))
    return misses


def _worth_trying(
    allowed: Allowances, images: Sequence[Pixels], everything: bool
) -> Iterator[dict[str, Any]]:
    # A button with another caption would pass for another posture, so only cut-outs are said to have any.
    is_figure = (images[0][..., 3] < 128).mean() > 0.2
    for more in _QUICK + [*_SLOW, *_POSTURES * int(is_figure)] * everything:
        wider = replace(allowed, **more)
        narrows = wider.cover < allowed.cover or (allowed.scale and "scale" in more)
        if (
            wider != allowed
            and not narrows
            and (len(images) * (1 + allowed.mirror) <= _MOST_LOOKS or more == {"mirror": True})
        ):
            yield more


def _told(match: Match, miss: Match, more: dict[str, Any]) -> Match:
    """The strict search's own reason stays where it describes the difference."""
    own = None if "use sprite." in (miss.text or "") else miss.text
    states = {
        "mirror": "is mirrored",
        "rotation": f"is turned by {match.angle:.0f}°",
        "scale": f"is {match.scale:.2g} times the sprite's size",
        "recolor": own or "has other colours",
        "cover": own or "is partly hidden",
        "deform": own or "has another posture",
    }
    why = " and ".join(states[name] for name in more)
    advice = f"if it is the same thing, use sprite.{Allowances(**more)}"
    return match._replace(score=miss.score, text=f"{why}; {advice}")
