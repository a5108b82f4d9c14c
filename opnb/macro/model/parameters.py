"""Filling in a macro's parameters: from its caller before it runs, and from `read` steps while it runs."""

from collections.abc import Callable, Mapping
from typing import Any

from opnb.core.errors import BadArgument
from opnb.core.secrets import Secret
from opnb.macro.model.nodes import Node, Param
from opnb.macro.model.read_step import Read
from opnb.macro.model.steps import Step, Watch


def has_params(root: Node) -> bool:
    return any(isinstance(node, Param) for _, node in root.walk())


def open_params(root: Node) -> dict[str, Any]:
    """Those that no earlier step reads, each with its default or None."""
    found: dict[str, Any] = {}

    def note(blank: Param) -> Param:
        if found.get(blank.param) is None:
            found[blank.param] = blank.default
        return blank

    if has_params(root):
        _replaced(root, note, set())
    return found


def names_read(root: Node) -> list[str]:
    return list(dict.fromkeys(node.name for _, node in root.walk() if isinstance(node, Read)))


def with_values(root: Step, values: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `root`, with values in the place of its open parameters."""

    def value_of(blank: Param) -> Any:
        return _formatted(blank, values[blank.param]) if blank.param in values else blank

    return _fields(root, value_of, set())


def with_readings(step: Step, values: Mapping[str, Any]) -> Step:
    """The step with what has been read in its own fields. The steps inside it wait for their turn."""
    used = []

    def value_of(blank: Param) -> Any:
        used.append(blank)
        value = blank.default if values.get(blank.param) is None else on_one_line(values[blank.param])
        if value is None:
            raise BadArgument(
                f"No value has been read for {blank.param!r}. Give it a default: param({blank.param!r}, ...)."
            )
        return _formatted(blank, value)

    fields = _fields(step, value_of, None)
    return step.of(**fields) if used else step


def on_one_line(reading: Any) -> Any:
    """Typed, a line break in text from the screen would press Enter."""
    return " ".join(reading.splitlines()) if isinstance(reading, str) else reading


def _formatted(blank: Param, value: Any) -> Any:
    if blank.format is None or isinstance(value, str | Secret | Param):
        return value
    try:
        text = format(value, blank.format)
    except (TypeError, ValueError):
        text = blank.format
    # A date gives back whatever it does not understand.
    if text == blank.format:
        raise BadArgument(f"{value!r} cannot be written with format={blank.format!r}.")
    return text


def _fields(node: Node, value_of: Callable[[Param], Any], read: set[str] | None) -> dict[str, Any]:
    """`read` grows with the names that steps read. If it is None, inner steps are left as they are."""
    given = node.given()
    # A loop's `times` and `until` are settled before the steps inside it run.
    order = sorted(given, key=lambda name: name in ("steps", "otherwise"))
    fields = {name: _replaced(given[name], value_of, read) for name in order}
    if isinstance(node, Read) and read is not None:
        read.add(node.name)
    return fields


def _replaced(value: Any, value_of: Callable[[Param], Any], read: set[str] | None) -> Any:
    if isinstance(value, Param):
        return value if read and value.param in read else value_of(value)
    if type(value) is tuple:
        return [_replaced(item, value_of, read) for item in value]
    if not isinstance(value, Node) or (read is None and isinstance(value, Step | Watch)):
        return value
    if not (value.children or isinstance(value, Read)):
        return value
    return ({value.tag: value.kind} if value.tag else {}) | _fields(value, value_of, read)
