"""Handing a tree of ES modules to anywidget, which takes only one, with no build step."""

import json
import re
from functools import cache
from pathlib import Path

WIDGETS = Path(__file__).parent.resolve()
SHARED = WIDGETS / "front"

_IMPORT = re.compile(r'^((?:import|export|\}) (?:[^"\n]* )?)"(\.\.?/[^"]+)";$', re.MULTILINE)
# Type casts, comments on lines of their own, and indentation: much of the size, and no use to a browser.
_UNREAD = re.compile(
    r"^ */\*(?:(?!\*/).)*\*/$|/\*\* @type [^*\n]*\*/ |^ *//[^\n]*|^ +", re.MULTILINE | re.DOTALL
)


@cache
def script(entry: Path) -> str:
    """`front/loader.js`, given `entry`, all that it imports by relative path, and the CSS files beside it."""
    entry = entry.resolve()
    sources: dict[str, str] = {}
    _collect(SHARED / "link.js", sources)
    _collect(entry, sources)
    sheets = {
        _name(path): re.sub(r"(?<=[{};,])\n+", "", _read(path))
        for path in [SHARED / "theme.css", *sorted(entry.parent.glob("*.css"))]
    }
    parts = json.dumps({"sources": sources, "sheets": sheets}, ensure_ascii=False)
    return f"{_read(SHARED / 'loader.js')}\nexport default widget({parts});"


def _name(path: Path) -> str:
    return path.relative_to(WIDGETS).as_posix()


def _collect(path: Path, sources: dict[str, str]) -> str:
    """Add a module after those that it imports, and return its name. Imports must not form a cycle."""
    name = _name(path)
    if name not in sources:

        def link(found: re.Match[str]) -> str:
            return f'{found[1]}"opnb:{_collect((path.parent / found[2]).resolve(), sources)}";'

        sources[name] = _IMPORT.sub(link, _read(path))
    return name


def _read(path: Path) -> str:
    # Line breaks stay, so that a stack trace's line numbers are those of the file.
    return _UNREAD.sub(lambda found: "\n" * found[0].count("\n"), path.read_text(encoding="utf-8"))
