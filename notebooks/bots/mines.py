"""Plays Mines, from Simon Tatham's puzzle collection, from its pixels."""

import time

import numpy as np

import opnb
from opnb.macro import click, text

COVERED = "?"
PATIENCE = 20
# Mines gives each number a colour of its own.
INKS = {
    1: (0, 0, 255),
    2: (0, 127, 0),
    3: (255, 0, 0),
    4: (0, 0, 127),
    5: (127, 0, 0),
    6: (0, 127, 127),
    7: (0, 0, 0),
    8: (127, 127, 127),
}


def learn(screen):
    """A map of the game's window. A window is there before it is drawn, so this waits for its status bar."""
    area = screen.window("Mines").box
    game = opnb.Map()
    game["status"] = opnb.Text(region=(area.x, area.bottom - 30, area.w, 30))
    opnb.Controller(screen, game).wait(text("Marked", "status"), PATIENCE)
    frame = screen.frame()
    game.set("board", opnb.Grid.detect(frame, near=area.center), frame=frame)
    return game


def read(game, frame):
    """A table of each open cell's number, and "?" for the rest."""
    board = game.grid("board", frame)
    # A covered cell has the colour of the margin round the board, and an open one is darker.
    margin = frame.pixels[board.box.center.y, board.box.x - board.cell(0, 0).w // 2]

    def read_cell(cell):
        colors = cell.crop(cell.box.pad(-4)).pixels.reshape(-1, 3).astype(int)
        if (colors == margin).all(axis=1).mean() > 0.3:
            return COVERED
        inked = {number: (abs(colors - ink).max(axis=1) < 12).sum() for number, ink in INKS.items()}
        return max(inked, key=inked.get) if any(inked.values()) else 0

    return board.read(frame, read_cell)


def safe_cells(table, mines):
    """The covered cells that hold no mine in any layout that fits the numbers. None if no layout fits."""
    cells = dict(np.ndenumerate(table.to_numpy()))
    covered = {cell for cell, number in cells.items() if number == COVERED}
    clues = {(frozenset(covered), mines)}
    for (row, col), number in cells.items():
        if number != COVERED:
            around = {(row + down, col + across) for down in (-1, 0, 1) for across in (-1, 0, 1)}
            clues.add((frozenset(around & covered), number))
    groups, numbers = zip(*clues, strict=True)

    # Decide one cell at a time. Layouts that leave every clue needing the same are merged, which keeps
    # them few, and each remembers the cells that are mined in any of its members.
    layouts, room = {numbers: frozenset()}, [len(group) for group in groups]
    for cell in sorted(covered):
        touched = [index for index, group in enumerate(groups) if cell in group]
        for index in touched:
            room[index] -= 1
        earlier, layouts = layouts, {}
        for needs, mined in earlier.items():
            for placed in (set(), {cell}):
                left = list(needs)
                for index in touched:
                    left[index] -= len(placed)
                if all(0 <= left[index] <= room[index] for index in touched):
                    layouts[tuple(left)] = layouts.get(tuple(left), frozenset()) | mined | placed
    mined = layouts.get((0,) * len(groups))
    return None if mined is None else sorted(covered - mined)


def look(bot, mines, clicked):
    """Read the board once it shows what came of the clicks on the cells `clicked`."""
    deadline = time.monotonic() + PATIENCE
    while True:
        frame = bot.surface.frame()
        table = read(bot.map, frame)
        # A cell that is still drawn pressed looks like a 0. Then a click or its numbers have yet to show.
        if _is_settled(table, clicked) and safe_cells(table, mines) is not None:
            return table
        if time.monotonic() > deadline:
            raise TimeoutError(f"This is not a board in play:\n{table}")
        bot.surface.next_frame(frame, timeout=1)


def play(bot):
    """Clear a board that has its first cell open, with no guess. Gives the cells that were clicked."""
    mines = bot.map.text("status").with_pattern("/").number(bot.surface.frame())
    clicked = []
    while safe := safe_cells(look(bot, mines, clicked), mines):
        bot.run(opnb.Macro(*(click("board", cell=cell) for cell in safe), name="open safe cells"))
        clicked += safe
    bot.wait(text("COMPLETED", region="status"))
    return clicked


def _is_settled(table, clicked):
    """Every clicked cell is open, and so is every cell beside a 0."""
    cells = table.to_numpy()
    beside = (
        cells[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2] for row, col in np.argwhere(cells == 0)
    )
    return all(cells[cell] != COVERED for cell in clicked) and not any((b == COVERED).any() for b in beside)
