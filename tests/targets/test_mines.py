"""The bot sees pixels only. The mines that the game's id encodes give the verdict."""

import hashlib
import itertools
import subprocess

import numpy as np
import pandas as pd
import pytest

import opnb
from notebooks.bots import mines
from opnb.core.events import Acted
from tests.support.waiting import eventually

MINES = "/usr/games/sgt-mines"
BOARDS = ["9x9n10", "9x9n35", "16x16n40"]


def layout_of(game_id):
    """An id ends in a bitmap, each half of which is masked by SHA-1 digests of the other."""
    width, height = map(int, game_id.split(":")[0].split("x"))
    digits = game_id.split(",m")[1]
    data = np.frombuffer(bytes.fromhex(digits + "0" * (len(digits) % 2)), np.uint8).copy()
    first, second = np.split(data, [len(data) // 2])
    for seed, target in (first, second), (second, first):
        stream = b"".join(hashlib.sha1(seed.tobytes() + b"%d" % n).digest() for n in range(len(target)))
        target ^= np.frombuffer(stream, np.uint8)[: len(target)]
        data[-1] &= 0xFF << (-width * height % 8) & 0xFF
    return np.unpackbits(data)[: width * height].reshape(height, width)


def won_board(layout):
    padded = np.pad(layout, 1)
    return [
        [
            mines.COVERED if mine else padded[row : row + 3, col : col + 3].sum()
            for col, mine in enumerate(line)
        ]
        for row, line in enumerate(layout)
    ]


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(10 if metafunc.config.getoption("--full") else 1))


def test_a_board_is_won_without_touching_a_mine(seed):
    generate = [MINES, "--generate", "1", f"{BOARDS[seed % 3]}#{seed}"]
    game_id = subprocess.run(generate, capture_output=True, text=True, check=True).stdout.strip()
    layout = layout_of(game_id)
    assert layout.sum() == int(BOARDS[seed % 3].split("n")[1])

    with opnb.Sandbox([MINES, game_id], size=(640, 560)) as screen:
        bot = opnb.Controller(screen, mines.learn(screen))
        events = []
        screen.events.subscribe(events.append)
        mines.play(bot)
        # A won board flashes for a moment.
        eventually(lambda: mines.read(bot.map, screen.frame()).to_numpy().tolist() == won_board(layout))

    clicks = [bot.map["board"].at(event.point) for event in events if isinstance(event, Acted)]
    assert clicks
    assert not any(layout[cell] for cell in clicks)


@pytest.mark.parametrize("seed_of_board", range(20))
def test_the_solver_finds_exactly_the_cells_that_are_certain(seed_of_board):
    random = np.random.default_rng(seed_of_board)
    cells = list(np.ndindex(4, 4))
    order = [cells[index] for index in random.permutation(16)]
    mined, opened, covered = order[:3], order[-5:], order[:-5]

    def numbers(layout):
        return [sum(abs(r - row) < 2 and abs(c - col) < 2 for r, c in layout) for row, col in opened]

    table = pd.DataFrame(mines.COVERED, range(4), range(4), dtype=object)
    for cell, number in zip(opened, numbers(mined), strict=True):
        table.iat[cell] = number
    fitting = [layout for layout in itertools.combinations(covered, 3) if numbers(layout) == numbers(mined)]
    assert mines.safe_cells(table, 3) == sorted(set(covered).difference(*fitting))
    assert mines.safe_cells(table, 12) is None
