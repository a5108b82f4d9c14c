"""Rules on the source's shape. import-linter checks the order of the packages."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import grimp

import opnb


def test_no_modules_import_each_other_in_a_ring():
    """Imports for types only, and those inside functions, count too. CycleError names the ring."""
    graph = grimp.build_graph("opnb", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("opnb.core.run") < order.index("opnb.tasks.run")


def test_no_two_classes_have_the_same_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in Path(opnb.__file__).parent.rglob("*.py"))
    names = Counter(
        node.name.lstrip("_") for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, times in names.items() if times > 1] == []


def test_names_that_the_source_gives_as_text_exist():
    """Sweeps recognise classes by name, so as not to import them. A move would switch that off silently."""
    sources = "".join(path.read_text("utf-8") for path in Path(opnb.__file__).parent.rglob("*.py"))
    names = re.findall(r'"(opnb(?:\.[a-z_]+)+)[.:]([A-Z]\w+)"', sources)
    assert len(names) > 5
    assert [name for module, name in names if not hasattr(import_module(module), name)] == []
