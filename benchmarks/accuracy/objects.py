"""Score detectors on the RuneScape Classic frames in the folder that `OPNB_SAMPLES` names.

Each label is learnt from its two or three frames, and sought in all the others. A match is right if its
center is within 3 pixels of a visible pixel of an object that no other match took. Recall is over the objects
that are large and whole. The game's renderer gave the truth.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from opnb import Detector, Frame, Map, Match

HELD_OUT = "167"
"""The places that are never tuned on. A frame's name begins with its place."""


class ObjectFrames:
    def __init__(self, samples: Path) -> None:
        self.folder = samples / "rsc" / "objects"
        truth = json.loads((self.folder / "truth.json").read_text())
        self.objects, self.teach = truth["frames"], truth["teach"]

    def frame(self, name: str) -> Frame:
        return Frame.open(self.folder / name)

    def learn(self, label: str) -> Detector:
        def boxes(name: str) -> list[list[int]]:
            return [
                each["box"] for each in self.objects[name] if each["label"] == label and each["pixels"] >= 100
            ]

        return Detector.learn([(self.frame(name), boxes(name)) for name in self.teach[label]])

    def tried(self, label: str) -> list[str]:
        return [name for name in self.objects if name not in self.teach[label]]

    def counts(self, label: str, name: str, matches: Iterable[Match]) -> Counter[str]:
        free = {number: each for number, each in enumerate(self.objects[name], 1) if each["label"] == label}
        counts = Counter(objects=sum(each["clear"] for each in free.values()))
        mask = cv2.imread(str(self.folder / "masks" / name), cv2.IMREAD_GRAYSCALE)
        rows, columns = np.indices(mask.shape)
        for x, y in (match.center for match in matches):
            # The tabs are translucent, so what lies under them is neither there nor absent.
            if y < 37 and x > 310:
                continue
            distances = np.where(np.isin(mask, list(free)), np.hypot(columns - x, rows - y), np.inf)
            counts["matches"] += 1
            if distances.min() <= 3:
                counts.update(right=1, found=free.pop(mask.flat[distances.argmin()])["clear"])
        return counts


def main() -> None:
    frames, game = ObjectFrames(Path(os.environ["OPNB_SAMPLES"])), Map()
    game.update({label: frames.learn(label) for label in frames.teach})
    rows = {name: Counter() for name in (*game, "Tuned places", "Held-out places", "All", "All, in one map")}
    for name in frames.objects:
        frame = frames.frame(name)
        for label in (label for label in game if name in frames.tried(label)):
            for row in label, "Held-out places" if name[0] in HELD_OUT else "Tuned places", "All":
                rows[row].update(frames.counts(label, name, game[label].find(frame)))
            rows["All, in one map"].update(frames.counts(label, name, game.find(label, frame)))
    print("| | Objects | Precision | Recall |\n|---|---|---|---|")
    for name, row in rows.items():
        precision, recall = row["right"] / row["matches"], row["found"] / row["objects"]
        print(f"| {name} | {row['objects']} | {precision:.1%} | {recall:.1%} |")


if __name__ == "__main__":
    main()
