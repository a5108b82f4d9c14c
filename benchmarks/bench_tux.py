"""A sprite taught from one clip of Tux walking right, on later frames of live SuperTux.

The first level is played without its enemies, so that Tux is alive in every frame. He walks both ways,
stands and jumps. A frame counts if the best match has him in its middle: nothing else there is so dark.
"""

import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Figure
from opnb import Frame, Sandbox, Sprite

LEVEL = Path("/usr/share/games/supertux2/levels/world1/welcome_antarctica.stl")
COMMAND = "/usr/games/supertux2 --renderer sdl --disable-sound --disable-music -w -g 800x600"
START = (90, 340, 48, 46)
MOVES = [("", 0.6), ("left", 0.9), ("", 0.6), ("right", 0.6), ("", 0.5), ("space", 0.6), ("left", 0.5)] * 2


def played(screen: Sandbox, key: str, seconds: float) -> list[Frame]:
    if key:
        screen.key_down(key)
    frames = screen.record_clip(seconds)
    if key:
        screen.key_up(key)
    return frames


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        enemy = r"\((snowball|smartball)\s(?:[^()]|\([^()]*\))*\)"
        (level := Path(folder, "level.stl")).write_text(re.sub(enemy, "", LEVEL.read_text()))
        with Sandbox(f"{COMMAND} {level}", size=(800, 640), share=[folder]) as screen:
            deadline = time.monotonic() + 60
            while screen.frame().pixels[100:300].mean() < 150:
                assert time.monotonic() < deadline, "SuperTux did not reach its level"
                screen.hold("space", 0.2)
                time.sleep(1)
            time.sleep(2)
            clip = [screen.frame(), *played(screen, "right", 1.4)]
            frames = [frame for move in MOVES for frame in played(screen, *move)]
    strict, tux = Sprite.cut(clip[0], START), Sprite.from_clip(clip, START).allowing(mirror=True)

    def found(sprite: Sprite) -> int:
        best = ((frame, match) for frame in frames for match in sprite.find(frame)[:1])
        return sum(
            np.median(frame.pixels[frame.clip(match.box.pad(-14)).slices]) < 90 for frame, match in best
        )

    ours, peer = found(tux), found(strict)
    share = ours / len(frames)
    name = "Tux, from one clip, facing either way"
    yield Figure(name, f"{ours} of {len(frames)}", f"One cut: {peer}", f"{share:.0%}", "≥ 95%", share >= 0.95)
