"""Changing a YAML file by editing its text, so every line that is not concerned stays as it was.

A round trip through a YAML library would re-indent the file, and it attaches a comment to the value
above, so that deleting one entry would take the next one's comment with it.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml.nodes import CollectionNode, MappingNode, Node

from opnb.core.errors import BadFile
from opnb.core.text import composed
from opnb.vision.map.file.document import Bare, Document, Place, decoded

_INLINE_KEYS = {"screen"}
_WORDS = {"null", "true", "false", "yes", "no", "on", "off"}
_COMMENT = re.compile(r"""(?:^|(?<=\s))(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*'|(#.*))""", re.MULTILINE)
_SHARED_VALUE = re.compile(r"[\s\[{,]&\S|<<")
_PLACEHOLDER = "opnb-unchanged-"


class _Replacement(NamedTuple):
    start: int
    end: int
    text: str


def render(values: Mapping[str, Any], indent: int = 0) -> str:
    """Block YAML, with lists on one line."""
    return "".join(f"{' ' * indent}{_inline(k)}:{_after_key(k, v, indent)}\n" for k, v in values.items())


def spliced(
    data: bytes, old: dict[str, Any], new: dict[str, Any], renames: Mapping[Place, str], path: Path
) -> tuple[bytes, dict[str, Any]]:
    """A file that holds `old`, changed as little as possible to hold `new`; and the values that it has."""
    text = decoded(data, path).removesuffix("\n") + "\n"
    folds = _Folds(text, old, new)
    if edited := _edited(folds.text, folds.values, renames, path):
        text, values = folds.expanded(edited)
    else:
        # An alias ties several places to one piece of text. They are written out, below the comments.
        text = "".join(f"{comment}\n" for comment in _comments(text)) + render(new)
        values = Document(path, text).plain
    if b"\r\n" in data:
        text = text.replace("\n", "\r\n")
    return text.encode("utf-8-sig" if data.startswith(b"\xef\xbb\xbf") else "utf-8"), values


def _edited(text: str, values: dict[str, Any], renames: Mapping[Place, str], path: Path) -> Document | None:
    """None if the edited text does not read back as `values`."""
    with suppress(BadFile):
        document = Document(path, text)
        edits = _Editor(text, renames).mapping(document.root, document.plain, values, ())
        pieces: list[str] = []
        done = 0
        for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
            pieces += text[done:start], replacement
            done = end
        edited = Document(path, "".join(pieces) + text[done:])
        if edited.plain == as_read(values):
            return edited
    return None


class _Folds:
    """The file with one placeholder key for each run of unchanged items in a section.

    YAML is slow to parse, so this keeps the cost of a save from growing with the map.
    """

    def __init__(self, text: str, old: dict[str, Any], new: dict[str, Any]) -> None:
        self.text, self.values = text, dict(new)
        self._hidden: dict[str, tuple[str, str, dict[str, Any]]] = {}
        """For each placeholder: its line, and the text and the items that it stands for."""
        if not _SHARED_VALUE.search(text) and _PLACEHOLDER not in text:
            for section, items in old.items():
                if isinstance(items, dict) and new.get(section):
                    self._fold(section, items)

    def expanded(self, edited: Document) -> tuple[str, dict[str, Any]]:
        text, values = edited.text, dict(edited.plain)
        for line, hidden, _ in self._hidden.values():
            text = text.replace(line, hidden)
        for section, folded in edited.plain.items():
            if isinstance(folded, dict):
                values[section] = {}
                for key, item in folded.items():
                    values[section] |= self._hidden[key][2] if key in self._hidden else {key: item}
        return text, values

    def _fold(self, section: str, items: dict[str, Any]) -> None:
        block = re.search(
            rf"(?m)^{section}:(?: +#.*| *)\n(?: *(?:#.*)?\n)*(( +)(?:.*\n)(?:[ #].*\n|\n)*)", self.text
        )
        if not block:
            return
        body, indent, new = block[1], block[2], dict(self.values[section])
        starts = [line.start() for line in re.finditer(rf"(?m)^{indent}[^\s#-]", body)]
        # Each item begins one such line. Any more, and the layout is not one that can be cut by lines.
        if len(starts) != len(items) or body[len(indent)] in "{!":
            return
        pieces = []
        # The last item stays, since new ones go between it and the comments that end the section.
        spans = zip(items, starts, starts[1:], strict=False)
        for unchanged, group in groupby(spans, lambda span: new.get(span[0], ...) is items[span[0]]):
            run = list(group)
            piece = body[run[0][1] : run[-1][2]]
            if unchanged:
                placeholder = f"{_PLACEHOLDER}{len(self._hidden)}"
                line = f"{indent}{placeholder}:\n"
                self._hidden[placeholder] = line, piece, {key: new.pop(key) for key, _, _ in run}
                new[placeholder], piece = None, line
            pieces.append(piece)
        self.values[section] = new
        self.text = self.text[: block.start(1)] + "".join(pieces) + self.text[block.start(1) + starts[-1] :]


def as_read(value: Any) -> Any:
    """What a Document makes of `value` once it is written."""
    if isinstance(value, Mapping):
        return {key: as_read(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_read(item) for item in value]
    return value if value is None or isinstance(value, str) else Bare(_inline(value))


class _Editor:
    def __init__(self, text: str, renames: Mapping[Place, str]) -> None:
        self.text = text
        self.renames = renames

    def mapping(
        self, node: MappingNode, old: dict[str, Any], new: dict[str, Any], place: Place
    ) -> Iterator[_Replacement]:
        keys = [composed(key.value) for key, _ in node.value]
        kept = [self.renames.get((*place, key), key) for key in keys]
        if node.flow_style and set(kept) != set(new):
            yield self._replaced(node.start_mark.index, self._end(node), _inline(new))
            return
        for name, now, (key, value) in zip(keys, kept, node.value, strict=True):
            if now not in new:
                yield self._removed(key, value)
                continue
            if now != name:
                yield _Replacement(key.start_mark.index, key.end_mark.index, _inline(now))
            if old[name] == as_read(new[now]):
                continue
            if isinstance(value, MappingNode) and isinstance(new[now], dict) and new[now]:
                yield from self.mapping(value, old[name], new[now], (*place, name))
            else:
                yield self._rewritten(key, value, new[now], inline=bool(node.flow_style))
        if added := {key: value for key, value in new.items() if key not in kept}:
            end = self._line_end(self._end(node))
            yield _Replacement(end, end, render(added, node.value[0][0].start_mark.column))

    def _rewritten(self, key: Node, old: Node, new: Any, *, inline: bool) -> _Replacement:
        written = f" {_inline(new)}" if inline else _after_key(key.value, new, key.start_mark.column)
        start, end = self.text.index(":", key.end_mark.index) + 1, self._pair_end(key, old)
        if written.startswith("\n"):
            # A comment beside the key stays beside it.
            line_end = self._line_end(end) - 1
            comments = "".join(f"  {comment}" for comment in _comments(self.text[start:line_end]))
            return _Replacement(start, line_end, comments + written)
        return self._replaced(start, end, written)

    def _replaced(self, start: int, end: int, written: str) -> _Replacement:
        comments = "".join(f"  {comment}" for comment in _comments(self.text[start:end]))
        if not comments:
            return _Replacement(start, end, written)
        line_end = self._line_end(end) - 1
        return _Replacement(start, line_end, written + self.text[end:line_end] + comments)

    def _removed(self, key: Node, value: Node) -> _Replacement:
        """The pair's lines go. Comments on them stay, since only their author knows what they are about."""
        start = self.text.rfind("\n", 0, key.start_mark.index) + 1
        end = self._line_end(self._pair_end(key, value))
        indent = " " * key.start_mark.column
        return _Replacement(
            start, end, "".join(f"{indent}{comment}\n" for comment in _comments(self.text[start:end]))
        )

    def _end(self, node: Node) -> int:
        """Where a value's own text stops. A block's end mark runs on over the comments after it."""
        if not isinstance(node, CollectionNode) or node.flow_style:
            end: int = node.end_mark.index
            while end > node.start_mark.index and self.text[end - 1].isspace():
                end -= 1
            return end
        return self._pair_end(*node.value[-1]) if isinstance(node, MappingNode) else self._end(node.value[-1])

    def _pair_end(self, key: Node, value: Node) -> int:
        if value.start_mark.index == value.end_mark.index:
            return self.text.index(":", key.end_mark.index) + 1
        return max(self._end(value), int(key.end_mark.index))

    def _line_end(self, index: int) -> int:
        return self.text.index("\n", index) + 1


def _comments(text: str) -> list[str]:
    return [comment for comment in _COMMENT.findall(text) if comment]


def _after_key(key: str, value: Any, indent: int) -> str:
    if isinstance(value, Mapping) and value and key not in _INLINE_KEYS and not _is_file(value):
        return "\n" + render(value, indent + 2).removesuffix("\n")
    return "" if value is None else f" {_inline(value)}"


def _is_file(value: Mapping[str, Any]) -> bool:
    return len(value) == 1 and next(iter(value)).startswith("$")


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if not isinstance(value, str):
        return json.dumps(value)
    if isinstance(value, Bare):
        return value
    is_word = re.fullmatch(r"[\w$]([\w./ -]*[\w.])?", value) and value.lower() not in _WORDS
    if is_word and not Bare.PATTERN.fullmatch(value):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in quoted)
