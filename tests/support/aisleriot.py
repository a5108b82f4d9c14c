"""AisleRiot's FreeCell in a Sandbox, with seeded deals and the game's own state.

Its rules are a Scheme file. One of the same name, earlier on the load path, loads the real one and then
writes out the cards whenever the game asks whether it is over, which it does after each deal and move.
"""

import json
import time
from pathlib import Path

import opnb
from tests.support.waiting import eventually

_RULES = """
(load-compiled (search-path %load-compiled-path "freecell.go"))
(define dice (seed->random-state {seed}))
(module-set! (resolve-module '(aisleriot interface)) 'aisleriot-random (lambda (n) (random n dice)))
(define (card-name card)
  (string (string-ref " A23456789TJQK" (get-value card)) (string-ref "CDHS" (get-suit card))))
(define (slot-names slot) (string-join (map card-name (reverse (get-cards slot)))))
(define (reporting-game-over)
  (with-output-to-file "{folder}/state.new"
    (lambda () (write (string-join (map slot-names (iota 16)) ","))))
  (rename-file "{folder}/state.new" "{folder}/state")
  (game-over))
(set-lambda new-game button-pressed button-released button-clicked button-double-clicked reporting-game-over
            game-won get-hint get-options apply-options timeout droppable?)
"""


class FreeCell:
    def __init__(self, folder, seed=1):
        self._state = Path(folder, "state")
        Path(folder, "freecell.scm").write_text(_RULES.format(folder=folder, seed=seed))
        command = ["env", f"GUILE_LOAD_PATH={folder}", "GUILE_AUTO_COMPILE=0", "/usr/games/sol", "--freecell"]
        self.screen = opnb.Sandbox(command, size=(840, 660), share=[folder])
        eventually(self._state.exists)
        x, y, width, _ = eventually(lambda: self.screen.windows)[0].box
        self._box = opnb.Box(x, y + 210, width, 300)

    @property
    def slots(self):
        """Four cells, four foundations and eight columns. Each lists names such as "7H", lowest first."""
        return [slot.split() for slot in json.loads(self._state.read_text()).split(",")]

    def deal(self):
        before, frame = self.slots, self.drawn()
        self.screen.press("ctrl+n")
        eventually(lambda: self.slots != before and not self._table().same_pixels(frame.crop(self._box)))

    def drawn(self):
        """A frame of a fresh deal, once its cards are painted and at rest."""

        def at_rest():
            before = self._table()
            time.sleep(0.2)
            return (before.pixels == 255).all(axis=2).mean() > 0.2 and before.same_pixels(self._table())

        eventually(at_rest)
        return self.screen.frame()

    def _table(self):
        return self.screen.frame().crop(self._box)

    def strips(self):
        """The name of each card of a fresh deal, and a box within the strip of it that shows."""
        x, y = self.screen.windows[0].box[:2]
        return [
            (name, opnb.Box(x + 12 + 100 * column, y + 216 + 27 * row, 76, 23))
            for column, names in enumerate(self.slots[8:])
            for row, name in enumerate(names)
        ]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.screen.close()
