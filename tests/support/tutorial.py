"""Running a tutorial's cells in the test's own process, so that a test can step in between them."""

from pathlib import Path

import nbformat

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


class Tutorial(dict):
    """The notebook's variables. Closing it closes its `screen`."""

    def __init__(self, name):
        cells = nbformat.read(NOTEBOOKS / name, as_version=4).cells
        self.cells = [cell.source for cell in cells if cell.cell_type == "code"]

    def run_until(self, words=None):
        """Run the cells before the next one that holds `words`, which is taken out and returned."""
        while self.cells:
            source = self.cells.pop(0)
            if words and words in source:
                return source
            exec(source.replace("opnb.Cockpit(bot)", ""), self)
        assert words is None, f"No cell holds {words!r}"
        return None

    def close(self):
        if "screen" in self:
            self["screen"].close()
