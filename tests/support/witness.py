"""A real program that writes down its input, so that tests judge a surface by what arrived."""

import shutil
from pathlib import Path

from tests.support.waiting import eventually

PAGE = Path(__file__).with_name("witness.html")
MARK, MARK_COLOR = (123, 77), (255, 0, 255)


class Witness:
    """`read()` gives every line of the program's log."""

    def __init__(self, read):
        self._read = read
        self._forgotten = 0

    def forget(self):
        self._forgotten = len(self._read())

    def saw(self, *kinds):
        lines = [line.split() for line in self._read()[self._forgotten :]]
        return [line for line in lines if line[0] in kinds]

    def awaits(self, count, *kinds):
        eventually(lambda: len(self.saw(*kinds)) >= count)
        return self.saw(*kinds)

    def buttons(self, count):
        return [(edge, name, int(x), int(y)) for edge, name, x, y, *_ in self.awaits(count, "down", "up")]

    @property
    def text(self):
        return bytes.fromhex("".join(line[1] for line in self.saw("text"))).decode()

    def typed(self, expected):
        eventually(lambda: len(self.text) >= len(expected))
        return self.text


class NativeWitness(Witness):
    """Run `command` on an X display. Without a geometry it fills the screen."""

    def __init__(self, folder, geometry=""):
        folder.mkdir(exist_ok=True)
        log = folder / "witness.log"
        log.touch()
        script = shutil.copy(PAGE.with_suffix(".tcl"), folder)
        self.folder = folder
        self.command = ["wish", str(script), str(log), geometry]
        super().__init__(lambda: log.read_text(encoding="utf-8").split("\n")[:-1])
