"""Runs each page's Python blocks in order, as the cells of one notebook in an empty folder.

An expression whose comment is a Python literal must equal it. A block under `<!-- not run: REASON -->` is
left to test_pages.py, which checks its names.
"""

import ast
import io
import json
import tokenize
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

import pytest

import opnb
from opnb.macro import click, text, wait
from opnb.surfaces import lifetime
from opnb.tasks import scheduler
from tests.support.data_folder import data  # noqa: F401
from tests.support.manual import PAGES, Page
from tests.support.site import Site

CATALOGUE = (
    """<input id=q onchange="results.textContent = `3 packets of ${value}`"><p id=results>Search</p>"""
)


def with_claims(source, filename):
    """Compile `source`, with `x  # 3` turned into a check that x is 3."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token.string[1:] for token in tokens if token.type == tokenize.COMMENT}
    tree = ast.parse(source, filename)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Expr) and node.end_lineno in comments:
            with suppress(SyntaxError, ValueError):
                claim = ast.literal_eval(comments[node.end_lineno])
                check = ast.Call(ast.Name("_same", ast.Load()), [node.value, ast.Constant(repr(claim))], [])
                node.value = ast.copy_location(check, node.value)
    return compile(ast.fix_missing_locations(tree), filename, "exec")


def same(value, claim):
    assert value == ast.literal_eval(claim)


@pytest.fixture(scope="module")
def shared_screen():
    with opnb.Browser() as screen:
        yield screen


@pytest.fixture
def names(shared_screen, tmp_path, monkeypatch):
    """What the README says that the examples take as given. Afterwards, what they opened is closed."""
    monkeypatch.chdir(tmp_path)
    Path("maps").mkdir()
    # The same game on a faster clock.
    monkeypatch.setattr(opnb, "demo_url", partial(opnb.demo_url, speed=20))
    shared_screen.resume()
    shared_screen.goto(opnb.demo_url())
    grove = opnb.Map.load("grove")

    def closers():
        return list(lifetime._cell_of)

    earlier = closers()
    yield {name: getattr(opnb.macro, name) for name in opnb.macro.__all__} | {
        "__name__": "__main__",
        "_same": same,
        "opnb": opnb,
        "screen": shared_screen,
        "bot": opnb.Controller(shared_screen, grove),
        "frame": grove.frames["clearing"],
        "chop": opnb.Macro(click("tree"), wait(text("You get some logs", new=True)), name="chop"),
    }
    scheduler.stop()
    for close in reversed(closers()):
        if close not in earlier:
            close()


@pytest.fixture
def page(request, names, monkeypatch):
    """The page, once the reader has done what its prose asks for."""
    page = Page(request.param)
    with ExitStack() as stack:
        match page.path.stem:
            case "README" | "cockpit":
                captured = opnb.Map("my-grove")
                captured.frames["frame"] = names["frame"]
                captured.update({label: names["bot"].map[label] for label in ("tree", "log")})
            case "studio":
                names["bot"].map.frames["frame"] = names["frame"]
            case "sandbox":
                monkeypatch.setenv("HOME", str(Path.cwd()))
                Path("scores").mkdir()
            case "plans":
                url = stack.enter_context(closing(Site())).page(CATALOGUE)
                names["screen"].goto(url)
                plan = json.loads(page.blocks("json")[0].source) | {"startUrl": url}
                Path("search.json").write_text(json.dumps(plan))
        yield page


WITH_EXAMPLES = [name for name in PAGES if any(block.runs for block in Page(name).blocks("python"))]


@pytest.mark.parametrize("page", WITH_EXAMPLES, indirect=True)
def test_the_examples_run(page, names):
    for block in page.blocks("python"):
        if block.runs:
            exec(with_claims(block.source, str(page.path)), names)


def test_a_false_claim_fails():
    exec(with_claims("1 + 1  # 2\n1 + 1  # not 3\n", "page"), {"_same": same})
    with pytest.raises(AssertionError):
        exec(with_claims("if True:\n    1 + 1  # 3\n", "page"), {"_same": same})
