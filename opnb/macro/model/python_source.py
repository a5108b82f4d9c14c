"""Macros as the Python that makes them."""

from dataclasses import dataclass
from typing import Any

from opnb.core.secrets import Secret, redact
from opnb.macro.model.conditions import AllOf, Compare, Junction, Not
from opnb.macro.model.inline_finders import InlineFinder, Spec
from opnb.macro.model.nodes import Node, Param, to_data
from opnb.macro.model.steps import Group, Repeat, Sleep, Step, Watch, When
from opnb.macro.model.targets import Target

_WIDTH = 100
_LONGEST_SUBJECT = 200
_INDENT = "    "
_POSITIONAL = ("param", "default", "condition", "label", "phrase", "target", "start", "end", "text")
_ALSO_POSITIONAL = {
    "press": ["keys"],
    "hold": ["keys", "seconds"],
    "sleep": ["seconds"],
    "changed": ["region"],
    "stable": ["region"],
    "number": ["region"],
    "yield_to_planner": ["reason"],
}


@dataclass(frozen=True)
class _Brackets:
    """A call or a list, which can be broken over lines between its items."""

    opening: str
    items: list["_Brackets | str"]
    closing: str = ")"

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"


class _Writer:
    def __init__(self, *, runnable: bool = False) -> None:
        self._runnable = runnable
        self.names: set[str] = set()

    def write(self, value: Any) -> _Brackets | str:
        match value:
            case Compare():
                fields = {k: v for k, v in value.given().items() if k in ("label", "region", "characters")}
                return f"{self._call(value.measure, fields)} {value.op} {self.write(value.value)}"
            case Junction(conditions=parts) if len(parts) > 1:
                return (" & " if isinstance(value, AllOf) else " | ").join(map(self._operand, parts))
            case Not():
                return f"~{self._operand(value.condition)}"
            case InlineFinder() if not self._runnable:
                return repr(value.finder)
            case Spec() | InlineFinder():
                return repr(to_data(value))
            case Node():
                return self._call(value.kind, _arguments(value), _FUNCTIONS.get(type(value)))
            case Secret():
                return f"opnb.Secret({self.write(value.name)})"
            case (float(x), float(y)):
                return f"({self.write(x)}, {self.write(y)})"
            case tuple() if type(value) is tuple:
                return _Brackets("[", [self.write(item) for item in value], "]")
            case float() if value.is_integer() and abs(value) < 1e15:
                return repr(int(value))
            case str() if '"' not in value:
                return f'"{repr(value)[1:-1]}"'
        return repr(value)

    def _call(self, kind: str, fields: dict[str, Any], function: str | None = None) -> _Brackets:
        self.names.add(function or kind)
        leading = [name for name in (*_POSITIONAL, *_ALSO_POSITIONAL.get(kind, ())) if name in fields]
        values = [fields.pop(name) for name in leading]
        values += [*fields.pop("steps", ()), *fields.pop("conditions", ())]
        items = [self.write(value) for value in values]
        for name in sorted(fields, key=lambda name: name in ("verify", "timeout", "within", "retries")):
            item = self.write(fields[name])
            if isinstance(item, str):
                items.append(f"{name}={item}")
            else:
                items.append(_Brackets(f"{name}={item.opening}", item.items, item.closing))
        return _Brackets(f"{function or kind}(", items)

    def _operand(self, condition: Node) -> str:
        written = self.write(condition)
        return f"({written})" if isinstance(written, str) and not isinstance(condition, Not) else str(written)


_FUNCTIONS: dict[type[Node], str] = {Group: "opnb.Macro", Sleep: "wait"}


def _arguments(node: Node) -> dict[str, Any]:
    fields = node.given()
    if isinstance(chosen := fields.get("target"), Target) and not isinstance(chosen.label, Param):
        choice = chosen.given()
        return {"target": choice.pop("label")} | choice | {k: v for k, v in fields.items() if k != "target"}
    if isinstance(node, Watch) and not node.steps:
        fields["then"] = node.then
    return fields


def _lines(item: _Brackets | str, indent: str) -> list[str]:
    flat = f"{indent}{item}"
    if isinstance(item, str) or len(flat) < _WIDTH:
        return [flat]
    return _broken(item, indent)


def _broken(item: _Brackets, indent: str) -> list[str]:
    lines = [indent + item.opening]
    for inner in item.items:
        lines += _lines(inner, indent + _INDENT)
        lines[-1] += ","
    return [*lines, indent + item.closing]


def one_line(value: object) -> str:
    return str(_Writer().write(value))


def headline(step: Step) -> str:
    """The step as Python, with any steps inside it left out."""
    if not isinstance(step, Group | Repeat | When):
        return shorten(one_line(step))
    test = shorten(subject(step))
    if isinstance(step, When):
        return f"when({test}, …)"
    return f"{step.kind}(…{f', until={test}' if test else ''})"


def subject(step: Step) -> str:
    """What a step acts on or waits for, for a row of the trace."""
    fields = step.given()
    names = ("target", "start", "end", "text", "keys", "condition", "until", "seconds", "reason")
    values = [fields[name] for name in names if name in fields][: 2 if "end" in fields else 1]
    return " → ".join(value if isinstance(value, str) else one_line(value) for value in values)


def shorten(text: str) -> str:
    """Secrets are masked first, so that a cut cannot leave half of one."""
    text = redact(text)
    return text if len(text) <= _LONGEST_SUBJECT else f"{text[:_LONGEST_SUBJECT]}…"


def program(root: Group, variable: str) -> str:
    """Imports, and an assignment of the macro to `variable`."""
    writer = _Writer(runnable=True)
    call = writer.write(root)
    assert isinstance(call, _Brackets)
    names = sorted(writer.names - {"opnb.Macro"})
    imports = f"from opnb.macro import {', '.join(names)}\n" if names else ""
    body = "\n".join(_broken(call, ""))
    return f"import opnb\n{imports}\n{variable} = {body}\n"
