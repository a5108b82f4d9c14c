"""Programs outside the browser. Truth is their state, their level file or their accessibility tree.

They need Debian's aisleriot, frozen-bubble, sgt-puzzles and xboard, and the packages of `accuracy.programs`.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path

import chess

import opnb
from benchmarks.accuracy.programs import desktop
from benchmarks.accuracy.sprites.shots import Shot
from benchmarks.accuracy.sprites.web import positions
from opnb import Box, Frame
from tests.support.aisleriot import FreeCell
from tests.support.waiting import eventually

_XBOARD = """/usr/games/xboard -ncp -size 49 -overrideLineGap 1 -moveHistoryUp false -evalGraphUp false
    -engineOutputUp false -useBoardTexture true
    -liteBackTextureFile /usr/share/games/xboard/themes/textures/wood_l.png
    -darkBackTextureFile /usr/share/games/xboard/themes/textures/wood_d.png"""


def _at_rest(screen: opnb.Sandbox, region: Box | None = None) -> Frame:
    """A frame whose region is drawn, and has not changed for two seconds."""
    before, box = screen.frame(), region or screen.windows[-1].box
    while True:
        time.sleep(2)
        frame = screen.frame()
        if frame.crop(box).same_pixels(before.crop(box)) and frame.crop(box).pixels.std() > 10:
            return frame
        before = frame


def aisleriot(folder: Path) -> Iterator[Shot]:
    with FreeCell(folder) as game:
        for condition in ["teach"] + ["same"] * 5:
            frame = game.drawn()
            # Room is left for a loose box to stay within the strip.
            yield Shot(condition, frame, [(name, box.pad(-1)._replace(h=19)) for name, box in game.strips()])
            game.deal()


def frozen_bubble(_: Path) -> Iterator[Shot]:
    levels = Path("/usr/share/games/frozen-bubble/data/levels").read_text().split("\n\n")
    for condition, level in [("teach", 1), ("teach", 2), ("same", 3), ("same", 5), ("same", 9), ("same", 20)]:
        command = [
            "/usr/games/frozen-bubble",
            "--no-sound",
            "--no-fullscreen",
            "--no-time-limit",
            f"--level={level}",
        ]
        with opnb.Sandbox(command, size=(660, 530)) as screen:
            x, y = eventually(lambda: screen.windows)[0].box[:2]
            objects = [
                (color, Box(x + 190 + 32 * column + 16 * (row % 2), y + 44 + 28 * row, 32, 32))
                for row, line in enumerate(levels[level - 1].splitlines())
                for column, color in enumerate(line.split())
                if color != "-"
            ]
            launcher = Box(x + 290, y + 380, 60, 100)
            yield Shot(condition, _at_rest(screen, Box(x + 190, y + 44, 256, 280)), objects, [launcher])


def _cells(puzzle: str, description: str) -> list[str]:
    """What each cell of a game id holds, or "" for none. A letter is a run of empty cells."""
    if puzzle == "pegs":
        return [{"P": "peg", "H": "hole", "O": ""}[each] for each in description]
    cells = []
    for each in description.split(",")[0]:
        cells += [f"digit {each}"] if each.isdigit() else [""] * max(0, ord(each) - ord("a") + 1)
        cells += ["tree"] * (puzzle == "tents")
    return cells


def puzzles(_: Path) -> Iterator[Shot]:
    # The parameters, the cells along a side, their pitch, and the margins before and after them.
    layouts = {
        "solo": ("3x3", 9, 48, 24, 25),
        "tents": ("8x8", 8, 32, 16, 50),
        "pegs": ("7x7random", 7, 33, 16, 16),
    }
    for seed, condition in enumerate(["teach", "same", "same"]):
        for puzzle, (parameters, side, pitch, before, after) in layouts.items():
            program = f"/usr/games/sgt-{puzzle}"
            game = subprocess.check_output(
                [program, "--generate", "1", f"{parameters}#{seed}"], text=True
            ).strip()
            with opnb.Sandbox([program, game], size=(520, 570)) as screen:
                eventually(lambda: screen.windows)
                frame, window = _at_rest(screen), screen.windows[0].box
            size = before + side * pitch + after
            x, y = window.x + (window.w - size) // 2 + before, window.bottom - size + before
            objects = [
                (name, Box(x + pitch * (n % side), y + pitch * (n // side), pitch, pitch).pad(-3))
                for n, name in enumerate(_cells(puzzle, game.split(":")[1])[: side * side])
                if name
            ]
            yield Shot(condition, frame, objects)


def xboard(folder: Path) -> Iterator[Shot]:
    for condition, board in zip(["teach"] + ["same"] * 4, positions(), strict=False):
        (position := folder / "position.fen").write_text(board.fen())
        command = [*_XBOARD.split(), "-lpf", str(position)]
        with opnb.Sandbox(command, size=(520, 600), share=[folder]) as screen:
            eventually(lambda: screen.windows)
            frame, window = _at_rest(screen), screen.windows[0].box
        x, y = window.x + 1, window.bottom - 400
        objects = [
            (
                piece.symbol(),
                Box(x + 50 * chess.square_file(at), y + 50 * (7 - chess.square_rank(at)), 49, 49).pad(-2),
            )
            for at, piece in board.piece_map().items()
        ]
        yield Shot(condition, frame, objects)


def aliens(folder: Path) -> Iterator[Shot]:
    """The example game that comes with pygame."""
    silent = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    subprocess.run(
        [sys.executable, Path(__file__).with_name("aliens.py"), folder], env=os.environ | silent, check=True
    )
    for number, sprites in enumerate(json.loads((folder / "sprites.json").read_text())):
        frame = Frame.open(folder / f"{number}.png")
        boxes = [Box(*box) for _, box in sprites]
        clear = [
            frame.box.clip(box) == box and sum(bool(box.clip(other)) for other in boxes) == 1 for box in boxes
        ]
        objects = [(name, box) for (name, _), box, shows in zip(sprites, boxes, clear, strict=True) if shows]
        ignored = [box for box, shows in zip(boxes, clear, strict=True) if not shows]
        yield Shot("teach" if number < 3 else "same", frame, [each for each in objects if each[0]], ignored)


def toolbars(program: str) -> Callable[[Path], Iterator[Shot]]:
    """The icons of a program's toolbar buttons."""

    def capture(folder: Path) -> Iterator[Shot]:
        # Larger text moves the icons, which keep their size.
        views = [("teach", "light", 1), ("same", "light", 1.25), ("dark", "dark", 1)]
        if program == "featherpad":
            # Qt follows no GTK theme, and its icons grow with its text.
            views = [("teach", "light", 1), ("same", "light", 1)]
        for condition, theme, text_size in views:
            png, icons = desktop(program, folder, theme, text_size, "icons")
            objects = [(re.sub(r"\s+", " ", name), Box(*box)) for box, name in icons]
            yield Shot(condition, Frame.open(BytesIO(png)), objects)

    return capture
