"""What can be checked of the manual without running it."""

import ast
import importlib
import inspect
import pkgutil
import shlex
from contextlib import suppress

import pytest

import opnb
from opnb import cli
from scripts import api_reference
from tests.support.manual import PAGES, ROOT, Page

FILE_SUFFIXES = (".css", ".html", ".js", ".json", ".py", ".sqlite3")
every_page = pytest.mark.parametrize("name", PAGES)


class Names(ast.NodeVisitor):
    """Follows code as far as it is opnb's. A class stands for its instances, and None for the unknown."""

    def __init__(self):
        modules = (opnb, opnb.macro)
        self.known = {name: getattr(module, name) for module in modules for name in module.__all__}
        del self.known["macro"]
        self.known |= {"opnb": opnb, "screen": opnb.Browser, "bot": opnb.Controller, "frame": opnb.Frame}

    def visit_ImportFrom(self, node):
        for alias in node.names:
            found = pkgutil.resolve_name(f"{node.module}:{alias.name}") if _is_ours(node.module) else None
            self.known[alias.asname or alias.name] = found

    def visit_Assign(self, node):
        value = self.visit(node.value)
        for target in node.targets:
            if isinstance(target, ast.Name):
                self.known[target.id] = value
            self.visit(target)

    def visit_Name(self, node):
        return self.known.get(node.id)

    def visit_Attribute(self, node):
        owner = self.visit(node.value)
        if inspect.ismodule(owner):
            return pkgutil.resolve_name(f"{owner.__name__}.{node.attr}")
        if inspect.isclass(owner) and node.attr not in api_reference.attributes(owner):
            member = getattr(owner, node.attr)
            return member if inspect.isroutine(member) and callable(member) else None
        return None

    def visit_Call(self, node):
        self.generic_visit(node)
        function = self.visit(node.func)
        is_instance = inspect.isclass(function) and not ast.unparse(node.func).endswith(function.__name__)
        if is_instance or not callable(function):
            return None
        if keywords := {keyword.arg: None for keyword in node.keywords if keyword.arg}:
            inspect.signature(function).bind_partial(**keywords)
        return function if inspect.isclass(function) else None


def _is_ours(module):
    return module.partition(".")[0] == "opnb"


@pytest.mark.parametrize("name", [name for name in PAGES if ROOT / name != api_reference.PAGE])
def test_blocks_and_inline_code_name_only_what_exists(name):
    page, names = Page(name), Names()
    for block in page.blocks("python"):
        compile(block.source, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        names.visit(ast.parse(block.source))
    for span in page.spans():
        if not span.endswith(FILE_SUFFIXES):
            with suppress(SyntaxError):
                names.visit(ast.parse(span, mode="eval"))


@pytest.mark.parametrize(
    "wrong", ["opnb.Browzer", "bot.clik('a')", "s = opnb.Desktop()\ns.goto", "opnb.Agent('a').run(chek=1)"]
)
def test_a_wrong_name_is_noticed(wrong):
    with pytest.raises((AttributeError, TypeError)):
        Names().visit(ast.parse(wrong))


@every_page
def test_commands_parse(name, monkeypatch):
    for line in "".join(block.source for block in Page(name).blocks("sh")).replace("\\\n", "").splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if program.rpartition("/")[2] == "opnb":
            monkeypatch.setattr(importlib.import_module(f"opnb.cli.{words[0]}"), "main", lambda _: 0)
            assert cli.main(words) == 0, line


@every_page
def test_links_lead_somewhere(name):
    for path, anchor in Page(name).links():
        assert path.exists()
        assert not anchor or anchor in Page(path).anchors()


def test_the_readme_lists_every_page_and_tutorial():
    listed = {path for path, _ in Page("README.md").links()}
    wanted = [*ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/[0-9]*.ipynb")]
    assert [path.name for path in wanted if path not in listed] == []


def test_every_picture_is_shown():
    shown = {path for name in PAGES for path, _ in Page(name).links()}
    assert not set(ROOT.glob("docs/images/*")) - shown


def test_the_api_reference_is_current():
    written = api_reference.PAGE.read_text("utf-8")
    assert written == api_reference.render(), "Run: .venv/bin/python -m scripts.api_reference"
