"""Frames of real programs, each with the true box of every object. They are cached outside the repository."""

import json
from dataclasses import dataclass, field

from benchmarks.accuracy.corpus import CACHE
from opnb import Box, Frame

CONDITIONS = ("same", "zoomed", "dark")


@dataclass
class Shot:
    """`condition` is "teach", or how the frame differs from those: one of `CONDITIONS`.

    A label may end in "@" and a look, such as a size. Finding another look of a thing is not counted either
    way, and nor is anything in the `ignored` boxes, where the program's state does not say what shows.
    """

    condition: str
    frame: Frame
    objects: list[tuple[str, Box]]
    ignored: list[Box] = field(default_factory=list)

    def boxes(self, label: str) -> list[Box]:
        return [box for each, box in self.objects if each == label]

    def unscored(self, label: str) -> list[Box]:
        thing = label.partition("@")[0]
        looks = [box for each, box in self.objects if each != label and each.partition("@")[0] == thing]
        return self.ignored + looks


def save(program: str, shots: list[Shot]) -> None:
    folder = CACHE / "sprites" / program
    folder.mkdir(parents=True, exist_ok=True)
    for number, shot in enumerate(shots):
        shot.frame.save(folder / f"{number}.png")
    truth = [(shot.condition, shot.objects, shot.ignored) for shot in shots]
    (folder / "truth.json").write_text(json.dumps(truth))


def load(program: str) -> list[Shot]:
    """Empty if the program has not been captured."""
    path = CACHE / "sprites" / program / "truth.json"
    return [
        Shot(
            condition,
            Frame.open(path.with_name(f"{number}.png")),
            [(label, Box.of(box)) for label, box in objects],
            [Box.of(box) for box in ignored],
        )
        for number, (condition, objects, ignored) in enumerate(
            json.loads(path.read_text()) if path.exists() else []
        )
    ]
