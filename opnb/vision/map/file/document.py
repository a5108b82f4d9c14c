"""Reading a YAML file into plain values, remembering the line of each.

Every scalar stays a string, or None when it is left empty. The schema decides what it means, so a label
such as `no` or a pattern such as `007` is never turned into something else.
"""

import re
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from opnb.core.errors import BadFile, suggest
from opnb.core.text import composed

MAX_BYTES = 500_000
MAX_DEPTH = 16
MAX_VALUES = 200_000

Place: TypeAlias = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class Bare(str):
    """A number or boolean that is written without quotes. It differs from the same text in quotes."""

    __slots__ = ()
    PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE | re.ASCII)

    @property
    def value(self) -> bool | float:
        if self.isalpha():
            return self.lower() == "true"
        return int(self) if self.lstrip("+-").isdigit() else float(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bare) and str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def decoded(data: bytes, path: Path) -> str:
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(path, "is not UTF-8 text. Save it again as UTF-8.", line) from None
    if "\xa0" not in text:
        return text
    # Text pasted from a web page has no-break spaces in its indents and after its keys.
    return re.sub("(?m)^[ \xa0]+|:\xa0", lambda gap: gap[0].replace("\xa0", " "), text)


class Document:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        self._lines: dict[Place, int] = {}
        self._values = 0
        root = self._compose()
        if not isinstance(root, MappingNode):
            raise self.error((), "is not a map: it should start with the line `format: 1`.")
        self.root = root
        self.plain: dict[str, Any] = self._plain(root, ())

    def error(self, place: Place, problem: str) -> BadFile:
        """An error at the line of `place`, or of the nearest thing that holds it."""
        while place and place not in self._lines:
            place = place[:-1]
        return BadFile(self.path, problem, self._lines.get(place, 1))

    def parse(self, model: type[Model], value: object, place: Place = ()) -> Model:
        """Check `value`, found at `place`, against a model."""
        if not isinstance(value, dict):
            raise self.error(place, f"{place[-1]!r} needs keys under it: {', '.join(model.model_fields)}.")
        if model.model_config.get("extra") == "forbid":
            for key in value:
                if key not in model.model_fields:
                    raise self.error(
                        (*place, key), f"Unknown key {key!r}. {suggest(key, model.model_fields)}"
                    )
        try:
            return model.model_validate({key: item for key, item in value.items() if item is not None})
        except ValidationError as error:
            first = error.errors()[0]
            key = str(first["loc"][0])
            if key not in value or value[key] is None:
                raise self.error((*place, key), f"The key {key!r} needs a value. Add one.") from None
            wanted = model.model_fields[key].description or first["msg"].removeprefix("Input should be ")
            raise self.error(
                (*place, *first["loc"]), f"{key!r} should be {wanted}, not {_shown(value[key])}."
            ) from None

    def _compose(self) -> Node | None:
        try:
            self._check_depth()
            root: Node | None = YAML(typ="safe", pure=True).compose(self.text)
        except MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            rows = self.text.split("\n")
            line = min(mark.line + 1, len(rows))
            began = f" (in what starts on line {error.context_mark.line + 1})" if error.context_mark else ""
            fix = "Indent with spaces, not tabs." if "\t" in rows[line - 1] else "Check indents and brackets."
            raise BadFile(self.path, f"is not valid YAML: {error.problem}{began}. {fix}", line) from None
        except (YAMLError, AssertionError) as error:
            line = self.text.count("\n", 0, getattr(error, "position", 0)) + 1
            raise BadFile(self.path, f"is not valid YAML: {str(error).splitlines()[0]}", line) from None
        return root

    def _check_depth(self) -> None:
        """The composer recurses, so nesting is measured on the flat stream of events first."""
        depth = 0
        for event in YAML(typ="safe", pure=True).parse(self.text):
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise BadFile(self.path, f"nests deeper than {MAX_DEPTH} levels.", event.start_mark.line + 1)

    def _plain(self, node: Node, place: Place, depth: int = 0) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            raise self.error(place, "has aliases that expand too far. Write the values out.")
        if not str(node.tag).startswith("tag:yaml.org,2002:") or "python" in str(node.tag):
            raise self.error(place, f"The tag {str(node.tag)!r} has no meaning in a map. Quote or remove it.")
        if isinstance(node, ScalarNode):
            if node.tag == _NULL:
                return None
            return Bare(node.value) if not node.style and Bare.PATTERN.fullmatch(node.value) else node.value
        if isinstance(node, MappingNode):
            return self._mapping(node, place, depth)
        for index, item in enumerate(node.value):
            self._lines[*place, index] = item.start_mark.line + 1
        return [self._plain(item, (*place, index), depth + 1) for index, item in enumerate(node.value)]

    def _mapping(self, node: Node, place: Place, depth: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key_node, value in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, ScalarNode):
                raise BadFile(self.path, "A key must be plain text. Put it in quotes.", line)
            if key_node.tag == _MERGE:
                parents = self._plain(value, place, depth + 1)
                for parent in parents if isinstance(parents, list) else [parents]:
                    if not isinstance(parent, dict):
                        raise BadFile(self.path, "`<<` merges keys, so it needs an alias of some.", line)
                    inherited = parent | inherited
                continue
            key = composed(key_node.value)
            if key in values:
                first = self._lines[*place, key]
                raise BadFile(self.path, f"{key!r} is already on line {first}. Rename or remove one.", line)
            self._lines[*place, key] = line
            values[key] = self._plain(value, (*place, key), depth + 1)
        return inherited | values


def _shown(value: object) -> str:
    text = repr(value) if isinstance(value, str) else repr(value).replace("'", "")
    return text if len(text) <= 60 else text[:59] + "…"
