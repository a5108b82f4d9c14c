"""A macro: steps as plain data."""

import hashlib
import html
import json
import keyword
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from inspect import isfunction
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from opnb.core.errors import BadArgument, BadFile, suggest
from opnb.core.files import PathLike, as_path, read_bytes, without_repeats, write_atomically
from opnb.core.text import counted
from opnb.macro.model import builders, conditions, python_source
from opnb.macro.model.first_of import Branch, FirstOf
from opnb.macro.model.nodes import (
    MAX_DEPTH,
    MAX_NODES,
    InvalidMacro,
    invalid,
    to_data,
    too_deep,
    too_large,
)
from opnb.macro.model.operator_json import from_operator
from opnb.macro.model.parameters import open_params, with_values
from opnb.macro.model.steps import Group, Repeat, Step, Watch, When

FORMAT = 1
MAX_FILE_BYTES = 16 * 2**20
_INNER = ("steps", "otherwise", "watch", "branches")


class Macro:
    """Steps, and other macros, to run in order. Call it to fill in its parameters.

    `watch` lists watchers that are active while it runs. `max_steps` and `max_seconds` are its budgets.
    `map` names a saved map, for labels that the Controller's lacks. `specs` are Operator's inline finders.

    >>> Macro(repeat(click("tree"), wait(gained("log") >= 1), times=12), name="chop")
    """

    __slots__ = ("_template", "root")

    def __init__(
        self,
        *steps: "Step | Macro",
        name: str | None = None,
        watch: Sequence[Watch] = (),
        max_steps: int | None = None,
        max_seconds: float | None = None,
        map: str | None = None,
        specs: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        budgets = {"max_steps": max_steps, "max_seconds": max_seconds}
        watchers = [watch] if isinstance(watch, Watch) else watch
        self.root = Group.of(steps=steps, name=name, watch=watchers, map=map, specs=specs, **budgets)
        self._template: Macro | None = None

    @classmethod
    def of(cls, value: "Macro | Step") -> "Macro":
        return value if isinstance(value, Macro) else cls(value)

    @property
    def name(self) -> str | None:
        return self.root.name

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.root.steps

    @property
    def params(self) -> dict[str, Any]:
        """The parameters that are still open, each with its default or None."""
        return open_params(self.root)

    def __call__(self, /, **values: Any) -> "Macro":
        """A copy with these parameters filled in."""
        known = self.params
        for name in values.keys() - known:
            raise InvalidMacro(f"{name!r} is not a parameter of this macro. {suggest(name, known)}")
        if not values:
            return self
        try:
            return self._with(values)
        except BadArgument:
            for name, value in values.items():
                try:
                    self._with({name: value})
                except BadArgument as error:
                    raise InvalidMacro(f"The value given for {name!r} does not fit. {error}") from None
            raise

    @property
    def template(self) -> "Macro":
        """This macro as it was before any parameter was filled in."""
        return self._template or self

    @property
    def key(self) -> str:
        """What a map's repairs know it by: its name, or else a digest of its steps."""
        return self.name or hashlib.sha256(repr(self.template.root).encode(errors="replace")).hexdigest()[:12]

    def _with(self, values: Mapping[str, Any]) -> "Macro":
        macro = self._parse(with_values(self.root, values))
        macro._template = self.template
        return macro

    def filled(self, values: Mapping[str, Any]) -> "Macro":
        """A copy with every parameter filled in, from `values` or its default."""
        if not isinstance(values, Mapping):
            raise BadArgument(f"params is a dict from each parameter's name to its value, not {values!r}.")
        given = {name: value for name, value in values.items() if value is not None}
        chosen = self.params | given
        if missing := [name for name, value in chosen.items() if value is None]:
            example = ", ".join(f"{name}=..." for name in missing)
            raise InvalidMacro(f"The macro needs a value for {', '.join(missing)}. Run macro({example}).")
        return self(**chosen)

    def to_data(self) -> dict[str, Any]:
        return {"format": FORMAT, **self._data()}

    @classmethod
    def from_data(cls, data: Any, folder: PathLike | None = None) -> "Macro":
        """From what `to_data` gives, or Operator's `game_macro` arguments, whose files are in `folder`."""
        check_limits(data)
        if not isinstance(data, dict):
            raise InvalidMacro('A macro is a JSON object with "steps", or with Operator\'s "ops".')
        if "ops" in data:
            return cls._parse(from_operator(data, None if folder is None else Path(folder)))
        fields = dict(data)
        if (version := fields.pop("format", FORMAT)) not in (FORMAT, str(FORMAT)):
            raise InvalidMacro(f"This opnb reads macros of format {FORMAT}, not {version!r}. Upgrade opnb.")
        return cls._parse(fields)

    def to_json(self) -> str:
        return json.dumps(self.to_data(), indent=2, ensure_ascii=False) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, folder: PathLike | None = None) -> "Macro":
        try:
            data = json.loads(text, object_pairs_hook=partial(without_repeats, error=InvalidMacro))
        except RecursionError:
            raise too_deep() from None
        except InvalidMacro:
            raise
        except ValueError as error:
            raise InvalidMacro(f"This is not valid JSON in UTF-8: {error}.") from None
        return cls.from_data(data, folder)

    @classmethod
    def load(cls, path: PathLike) -> "Macro":
        """Read a saved macro, or Operator's `game_macro` JSON."""
        try:
            return cls.from_json(read_bytes(path, limit=MAX_FILE_BYTES), as_path(path).resolve().parent)
        except InvalidMacro as error:
            raise BadFile(path, str(error)) from None

    def save(self, path: PathLike) -> Path:
        """Write JSON. An existing file is replaced only if it is a macro."""
        content = self.to_json().encode(errors="backslashreplace")
        if len(content) > MAX_FILE_BYTES:
            raise BadArgument(f"A macro file may have {MAX_FILE_BYTES:,} bytes at most. Split the macro.")
        if as_path(path).exists() and as_path(path).stat().st_size:
            try:
                self.load(path)
            except BadFile as error:
                problem = (
                    f"was left alone, as it cannot be read as a macro. Choose another path. {error.problem}"
                )
                raise BadFile(path, problem) from None
        write_atomically(path, content)
        return as_path(path)

    def to_python(self) -> str:
        """A cell that makes this macro again, in a variable named after it, or else `macro`."""
        variable = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", self.name or "")).strip("_")
        taken = keyword.iskeyword(variable) or variable in ("opnb", "bot", "screen", "param", "target")
        taken |= variable in ("read", "first_of")
        taken |= any(isfunction(vars(module).get(variable)) for module in (builders, conditions))
        if not variable.isidentifier():
            variable = "macro"
        return python_source.program(self.root, f"{variable}_macro" if taken else variable)

    def _data(self) -> dict[str, Any]:
        data: dict[str, Any] = to_data(self.root)
        del data[Group.tag]
        return data

    @classmethod
    def _parse(cls, fields: dict[str, Any]) -> "Macro":
        macro = cls.__new__(cls)
        macro._template = None
        try:
            macro.root = Group.model_validate(fields)
        except ValidationError as error:
            raise invalid(error) from None
        return macro

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Macro) and self.root == other.root

    def __hash__(self) -> int:
        return hash(self.root)

    def __repr__(self) -> str:
        count = sum(isinstance(node, Step) for _, node in self.root.walk()) - 1
        name = f" {self.name!r}" if self.name else ""
        params = f" params={','.join(self.params)}" if self.params else ""
        return f"<Macro{name} {counted(count, 'step')}{params}>"

    def _repr_html_(self) -> str:
        return f"<div>{''.join(_outline(self.root))}</div>"


def _outline(node: Step | Watch | Branch) -> Iterator[str]:
    """Nested lists, numbered from 0 like the places in errors."""
    if not isinstance(node, Group | Repeat | When | Watch | FirstOf | Branch):
        yield f"<code>{html.escape(repr(node))}</code>"
        return
    shown = {k: v for k, v in node.given().items() if k not in (*_INNER, "specs")}
    details = [
        f"{'' if k in ('name', 'condition') else f'{k} '}{python_source.one_line(v)}"
        for k, v in shown.items()
    ]
    yield f"<b>{node.kind}</b> <code>{html.escape(', '.join(details))}</code>"
    for part in _INNER:
        if inner := getattr(node, part, ()):
            yield f"{'<b>otherwise</b>' * (part == 'otherwise')}<ol start='0' style='margin:0'>"
            for child in inner:
                yield from ("<li>", *_outline(child), "</li>")
            yield "</ol>"


def check_limits(data: Any) -> None:
    """Refuse deep or huge data before anything recurses into it. A node is an object, perhaps in a list."""
    level, objects = [data], 0
    for _ in range(2 * MAX_DEPTH + 4):
        objects += sum(isinstance(item, dict) and "secret" not in item for item in level)
        if objects > MAX_NODES or len(level) > 16 * MAX_NODES:
            raise too_large()
        containers = (item for item in level if isinstance(item, dict | list | tuple))
        level = [
            inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)
        ]
    if level:
        raise too_deep()
