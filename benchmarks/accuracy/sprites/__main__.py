"""Capture the programs, or score one way of finding things on them and print a Markdown table."""

import argparse
import random
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accuracy.sprites import native, shots, web
from benchmarks.accuracy.sprites.methods import METHODS
from benchmarks.accuracy.sprites.shots import CONDITIONS, Shot
from opnb import Box, Point
from tests.support.isolation import isolate

TUNED = {
    "aisleriot": native.aisleriot,
    "chessground": web.chessground,
    "frozen-bubble": native.frozen_bubble,
    "gnumeric": native.toolbars("gnumeric"),
    "jupyterlab": web.jupyterlab,
    "miniwob": web.miniwob,
    "sgt-puzzles": native.puzzles,
}
HELD_OUT = {
    "aliens": native.aliens,
    "geany": native.toolbars("geany"),
    "featherpad": native.toolbars("featherpad"),
    "xboard": native.xboard,
}
_MOST_SLACK = 3


def dragged(box: Box, shot: Shot, seed: int) -> Box:
    """The box as a person draws it, a few pixels loose on each side."""
    left, top, right, bottom = random.Random(f"{box}{seed}").choices(range(_MOST_SLACK + 1), k=4)
    return shot.frame.clip((box.x - left, box.y - top, left + box.w + right, top + box.h + bottom))


def outcomes(points: list[Point], shot: Shot, label: str) -> Iterator[tuple[str, Point]]:
    """A point is right on an object that no earlier point took."""
    left = shot.boxes(label)
    for point in points:
        if under := [box for box in left if box.pad(1).contains(point)]:
            left.remove(under[0])
            yield "found", point
        elif not any(box.contains(point) for box in shot.unscored(label)):
            yield "false", point
    yield from (("missed", box.center) for box in left)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy.sprites", description=__doc__)
    parser.add_argument("method", nargs="?", choices=[*METHODS, "capture"], default="cut")
    parser.add_argument("--held-out", action="store_true", help="score the third that is never tuned on")
    parser.add_argument("--only", default="", help="a regular expression for PROGRAM/CONDITION/LABEL")
    parser.add_argument("--seed", type=int, default=0, help="draws the boxes another way")
    arguments = parser.parse_args()
    isolate()
    if arguments.method == "capture":
        for program, capture in (TUNED | HELD_OUT).items():
            if re.search(arguments.only, program) and not shots.load(program):
                with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                    shots.save(program, list(capture(Path(folder))))
        return

    counts = defaultdict(Counter)
    for program in HELD_OUT if arguments.held_out else TUNED:
        captured = shots.load(program)
        taught = [shot for shot in captured if shot.condition == "teach"]
        for label in dict.fromkeys(label for shot in taught for label, _ in shot.objects):
            tried = [
                (number, shot)
                for number, shot in enumerate(captured)
                if shot.condition != "teach"
                and re.search(arguments.only, f"{program}/{shot.condition}/{label}")
            ]
            examples = [
                (s.frame, [dragged(box, s, arguments.seed) for box in s.boxes(label)]) for s in taught
            ]
            search = METHODS[arguments.method](examples) if tried else None
            for number, shot in tried:
                found = list(outcomes(search(shot.frame), shot, label))
                for row in program, "All":
                    counts[shot.condition, row].update(outcome for outcome, _ in found)
                mistakes = [f"{outcome} {tuple(point)}" for outcome, point in found if outcome != "found"]
                # Whoever sees the held-out mistakes will tune on them.
                if mistakes and not arguments.held_out:
                    print(f"{program}/{shot.condition}/{label} in {number}.png:", *mistakes[:4], flush=True)
    if not counts:
        parser.error(f"there is nothing to score; run `{parser.prog} capture` first")
    print("| Frames | Program | Objects | Found | False matches |\n|---|---|---|---|---|")
    for condition, row in sorted(counts, key=lambda key: (CONDITIONS.index(key[0]), key[1] == "All", key[1])):
        found, missed, false = (counts[condition, row][key] for key in ("found", "missed", "false"))
        print(
            f"| {condition} | {row} | {found + missed} | {found} ({found / (found + missed):.1%}) | {false} |"
        )


if __name__ == "__main__":
    main()
