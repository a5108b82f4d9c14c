"""A local chess page: Lichess's board component, with chess.js for the rules and a weak opponent."""

import base64
import json
import tempfile
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

import opnb

_HERE = Path(__file__).resolve().parent
_BOARD = "@lichess-org/chessground"
_MODULES = {"chessground": f"{_BOARD}/dist/chessground.min.js", "chess.js": "chess.js/dist/esm/chess.js"}
_STYLES = [f"{_BOARD}/assets/chessground.{name}.css" for name in ("base", "brown", "cburnett")]
_FOLDER = tempfile.TemporaryDirectory(prefix="opnb-chess-")


def url(side="white", size=480, seed=1, opening=""):
    """A new game. The opponent keeps to its part of `opening`, which is both sides' moves: "e4 e5 Nf3"."""
    return f"{_page().as_uri()}?{urlencode({'side': side, 'size': size, 'seed': seed, 'opening': opening})}"


@cache
def _page():
    """A file cannot import modules from other files, so the page carries them inside it."""
    imports = {
        name: "data:text/javascript;base64," + base64.b64encode(_installed(path)).decode()
        for name, path in _MODULES.items()
    }
    html = (_HERE / "chessground.html").read_bytes()
    html = html.replace(b"/* styles */", b"".join(map(_installed, _STYLES)))
    page = Path(_FOLDER.name, "chess.html")
    page.write_bytes(html.replace(b"/* imports */", json.dumps({"imports": imports}).encode()))
    return page


def _installed(path):
    for folder in _HERE.parents:
        if (file := folder / "node_modules" / path).exists():
            return file.read_bytes()
    raise opnb.NotInstalled(
        f"{path} is missing. Run: npm install --prefix {_HERE.parent} {_BOARD}@10.1.1 chess.js@1.4.0"
    )
