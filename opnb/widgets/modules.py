"""Handing a tree of ES modules to anywidget, which takes only one, with no build step."""

import json
import re
from functools import cache
from pathlib import Path

WIDGETS = Path(__file__).parent.resolve()

_IMPORT = re.compile(r'^((?:import|export|\}) (?:[^"\n]* )?)"(\.\.?/[^"]+)";$', re.MULTILINE)
# Comments on lines of their own, and indentation: a third of the size, and no use to a browser.
_UNREAD = re.compile(r"^ */\*(?:(?!\*/).)*\*/$|^ *//[^\n]*|^ +", re.MULTILINE | re.DOTALL)


@cache
def script(entry: Path) -> str:
    """`front/loader.js`, given the source of `entry` and of all that it imports by relative path."""
    sources: dict[str, str] = {}
    _collect(WIDGETS / "front" / "link.js", sources)
    _collect(entry.resolve(), sources)
    loader = _read(WIDGETS / "front" / "loader.js")
    return f"{loader}\nexport default widget({json.dumps(list(sources.items()), ensure_ascii=False)});"


@cache
def stylesheet(folder: Path) -> str:
    """The shared theme, then every CSS file in `folder`."""
    sheets = [WIDGETS / "front" / "theme.css", *sorted(folder.glob("*.css"))]
    return "\n".join(map(_read, sheets))


def _collect(path: Path, sources: dict[str, str]) -> str:
    """Add a module after those that it imports, and return its name. Imports must not form a cycle."""
    name = path.relative_to(WIDGETS).as_posix()
    if name not in sources:

        def link(found: re.Match[str]) -> str:
            return f'{found[1]}"opnb:{_collect((path.parent / found[2]).resolve(), sources)}";'

        sources[name] = _IMPORT.sub(link, _read(path))
    return name


def _read(path: Path) -> str:
    # Line breaks stay, so that a stack trace's line numbers are those of the file.
    return _UNREAD.sub(lambda found: "\n" * found[0].count("\n"), path.read_text(encoding="utf-8"))
