"""Writing values as Python source. Each part of a macro says, in its `source` method, which call makes it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from opnb.core.secrets import Secret, redact

_WIDTH = 100
_LONGEST_SUBJECT = 200
_INDENT = "    "


@dataclass(frozen=True)
class Brackets:
    """A call or a list, which can be broken over lines between its items."""

    opening: str
    items: list["Source"]
    closing: str = ")"

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"


Source: TypeAlias = Brackets | str


class SourceWriter:
    """Unless the source must be `runnable`, a part may show as its shorter repr."""

    def __init__(self, *, runnable: bool = False) -> None:
        self.runnable = runnable
        self.imports: defaultdict[str, set[str]] = defaultdict(set)

    def write(self, value: Any) -> Source:
        match value:
            case _ if hasattr(value, "source"):
                return value.source(self)
            case Secret():
                return f"opnb.Secret({self.write(value.name)})"
            case (float(x), float(y)):
                return f"({self.write(x)}, {self.write(y)})"
            case tuple() if type(value) is tuple:
                return Brackets("[", [self.write(item) for item in value], "]")
            case float() if value.is_integer() and abs(value) < 1e15:
                return repr(int(value))
            case str() if '"' not in value:
                return f'"{repr(value)[1:-1]}"'
        return repr(value)

    def call(
        self, function: str, values: Iterable[Any], options: Mapping[str, Any], module: str = "opnb.macro"
    ) -> Brackets:
        if "." not in function and module != "__main__":
            self.imports[module].add(function)
        items = [self.write(value) for value in values]
        for name, value in options.items():
            if isinstance(item := self.write(value), str):
                items.append(f"{name}={item}")
            else:
                items.append(Brackets(f"{name}={item.opening}", item.items, item.closing))
        return Brackets(f"{function}(", items)


def one_line(value: object) -> str:
    return str(SourceWriter().write(value))


def shorten(text: str) -> str:
    """Secrets are masked first, so that a cut cannot leave half of one."""
    text = redact(text)
    return text if len(text) <= _LONGEST_SUBJECT else f"{text[:_LONGEST_SUBJECT]}…"


def program(value: object, variable: str) -> str:
    """Imports, and an assignment of the value to `variable`."""
    writer = SourceWriter(runnable=True)
    body = "\n".join(_lines(writer.write(value), "", always_break=True))
    return f"{_imports(writer)}\n{variable} = {body}\n"


def statements(writer: SourceWriter, written: Iterable[Source]) -> str:
    """Imports, and what `writer` has written, each on its own lines."""
    return f"{_imports(writer)}\n" + "".join(f"{line}\n" for each in written for line in _lines(each, ""))


def _imports(writer: SourceWriter) -> str:
    lines = (f"from {module} import {', '.join(sorted(names))}\n" for module, names in writer.imports.items())
    return f"import opnb\n{''.join(lines)}"


def _lines(item: Source, indent: str, *, always_break: bool = False) -> list[str]:
    if isinstance(item, str) or (len(f"{indent}{item}") < _WIDTH and not always_break):
        return [f"{indent}{item}"]
    lines = [indent + item.opening]
    for inner in item.items:
        lines += _lines(inner, indent + _INDENT)
        lines[-1] += ","
    return [*lines, indent + item.closing]
