import json
import re

import pytest

from opnb.widgets import bundle
from opnb.widgets.cockpit.cockpit import ENTRY


def sources(entry):
    return json.loads(re.search(r"export default widget\((.*)\);$", bundle.script(entry))[1])["sources"]


def test_every_module_is_shipped_after_those_it_imports():
    shipped = sources(ENTRY)
    assert {f"cockpit/front/{path.name}" for path in ENTRY.parent.glob("*.js")} <= set(shipped)
    assert list(shipped)[-1] == "cockpit/front/cockpit.js"
    for index, source in enumerate(shipped.values()):
        imported = re.findall(r'from "([^"]+)";', source)
        assert set(imported) <= {f"opnb:{name}" for name in list(shipped)[:index]}


def test_line_numbers_are_those_of_the_files():
    for name, source in sources(ENTRY).items():
        original = (bundle.WIDGETS / name).read_text(encoding="utf-8").split("\n")
        for line, kept in zip(original, source.split("\n"), strict=True):
            assert kept in re.sub(r"/\*\* @type .*?\*/ ", "", line) or "opnb:" in kept


@pytest.mark.parametrize("widget", ["cockpit", "studio"])
def test_each_front_end_is_small_and_fetches_nothing(widget):
    shipped = bundle.script(bundle.WIDGETS / widget / "front" / f"{widget}.js")
    assert len(shipped.encode()) < 150_000
    assert set(re.findall(r"https?://[\w.]+", shipped)) == {"http://www.w3.org"}
