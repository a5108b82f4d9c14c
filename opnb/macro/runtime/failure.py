"""Why a run failed, with the frames and matches to fix it from."""

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import cv2
import numpy as np

from opnb.core.errors import Error
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.core.secrets import redact
from opnb.vision.overlay import draw_matches

Kind: TypeAlias = Literal[
    "target",
    "verify",
    "wait",
    "expect",
    "read",
    "repeat",
    "watcher",
    "scene",
    "no_effect",
    "steps",
    "seconds",
    "error",
]

FIX_THE_MAP = "If its look has changed, cut it again from bot.last_run.frame and call bot.last_run.resume()."
_BLANK = 8
"""How far the pixels of a blank frame may differ."""


@dataclass(frozen=True, repr=False)
class Failure:
    """`frame` is what the step last saw, and `before` the screen before it acted, if it did."""

    kind: Kind
    expected: str
    saw: str
    advice: str = ""
    place: str = ""
    step: str = ""
    frame: Frame | None = None
    before: Frame | None = None
    matches: tuple[Match, ...] = ()
    near_misses: tuple[Match, ...] = ()
    regions: dict[str, Box] = field(default_factory=dict)
    scenes: tuple[str, ...] = ()
    """The scenes that a `go_to` passed before it failed."""

    def __post_init__(self) -> None:
        # OCR may have read a secret off the screen.
        vars(self).update(
            expected=redact(self.expected),
            saw=redact(self.saw),
            matches=tuple(map(redacted, self.matches)),
            near_misses=tuple(map(redacted, self.near_misses)),
        )

    @classmethod
    def of(cls, error: Exception, expected: str = "the step to be carried out") -> "Failure":
        return cls("error", expected, f"{type(error).__name__}: {error}")

    def picture(self) -> Frame | None:
        """The frame with the matches, the near misses and the regions that were looked at."""
        return self.frame and draw_matches(self.frame, self.matches, self.near_misses, self.regions)

    def noting_blank(self) -> "Failure":
        """Where the frame shows nothing, say so in place of advice to cut a sprite from it."""
        if self.frame is None or FIX_THE_MAP not in self.advice:
            return self
        pixels = self.frame.pixels
        if int(cv2.absdiff(pixels, np.full_like(pixels, pixels[0, 0])).max()) > _BLANK:
            return self
        shade = "black" if pixels[0, 0].max() <= _BLANK else "one colour"
        advice = (
            f"The frame is blank: all of it is {shade}. The program may be loading or hidden, or the display "
            "asleep. Once it shows, call bot.last_run.resume()."
        )
        return replace(self, advice=self.advice.replace(FIX_THE_MAP, advice), near_misses=())

    def __str__(self) -> str:
        heading = f"{self.place} {self.step} failed.".strip()
        saw = self.saw.rstrip(".").replace("\n", "\n     ")
        lines = [heading, f"Expected: {self.expected}.", f"Saw: {saw}.", self.advice]
        return "\n".join(filter(None, lines))

    def __repr__(self) -> str:
        return f"<Failure {self.kind} at {self.place}>"


def redacted(match: Match) -> Match:
    return match._replace(text=redact(match.text)) if match.text else match


class StepError(Error):
    """Carries a Failure up to the engine, which adds the place. Users meet MacroFailed."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure
