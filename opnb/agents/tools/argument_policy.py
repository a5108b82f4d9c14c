"""An agent's arguments are data: they name only maps, sprites and secrets that it was given."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opnb.agents.tools.call import Call, Data
from opnb.core.errors import BadArgument, Blocked, suggest
from opnb.core.secrets import Secret
from opnb.macro.model.conditions import TextCondition
from opnb.macro.model.inline_finders import Spec, TemplateSpec
from opnb.macro.model.macro import Macro, check_limits
from opnb.macro.model.nodes import InvalidMacro, Node, Param
from opnb.macro.model.scenes import Scene
from opnb.macro.model.steps import Group
from opnb.vision.map import Map, folders

_BUDGETS = {"step_budget": "max_steps", "wall_clock_s": "max_seconds"}
_AIMING = ("keys", "caption", "option", "path", "scene")
_INLINE_FINDERS = ("color", "text", "grid", "table")
"""Those whose data can name no file or model."""


def written_macro(call: Call, arguments: Data, **changes: object) -> Macro:
    """The macro that an agent's `game_macro` arguments describe, confined and in frame pixels."""
    if ("ops" in arguments) == ("steps" in arguments):
        raise InvalidMacro("ops or steps: Give one of these lists, and not both.")
    check_written(arguments)
    if "steps" in arguments:
        arguments = {_BUDGETS.get(key, key): value for key, value in arguments.items()}
    root = Macro.from_data(arguments).root
    _check_steps(root)
    return confined(call, call.scaling.node(root), **changes)


def written_scene(call: Call, name: str, when: object, exits: object, dismiss: object) -> Scene:
    """The scene that an agent's arguments describe, confined and in frame pixels."""
    scene = Scene.of(name, when, exits, dismiss)
    for _, part in scene.parts(name):
        _check_steps(part)
        for secret in secrets_in(part):
            secret_named(call, secret.name)
    scaled = call.scaling.node
    return Scene(
        None if scene.when is None else scaled(scene.when),
        {to: tuple(map(scaled, steps)) for to, steps in scene.exits.items()},
        tuple(map(scaled, scene.dismiss)),
    )


def check_written(data: Data) -> None:
    """Refuse, before anything is parsed, a finder that would be loaded from what the agent wrote."""
    check_limits(data)
    waiting: list[object] = [data]
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            if "finder" in item and str(item["finder"]).casefold() not in _INLINE_FINDERS:
                raise Blocked(
                    f"A {item['finder']!r} cannot be written into a macro. Use teach, and its label."
                )
            waiting += item.values()
        elif isinstance(item, list | tuple):
            waiting += item


def _check_steps(root: Node) -> None:
    """A step that the user wrote in Python can do anything, and no guard would see it."""
    for _, node in root.walk():
        if not type(node).__module__.startswith("opnb."):
            raise Blocked(f"{node.kind!r} is the user's own step, which you cannot use.")


def param_fields(macro: Macro) -> dict[str, str]:
    """The field that each open parameter stands in. What `fill` enters counts as text."""
    params = macro.params
    return {
        each.param: "text" if (node.kind, name) == ("fill", "value") else name.partition("[")[0]
        for _, node in macro.root.walk()
        for name, each in node.children
        if isinstance(each, Param) and each.param in params
    }


def aiming_params(macro: Macro) -> set[str]:
    """The parameters that say which key is pressed, which caption is clicked or where the pointer goes."""
    names = set()
    for _, node in macro.root.walk():
        for field, child in node.children:
            if field.partition("[")[0] in _AIMING or (node.kind == "move_by" and field in ("dx", "dy")):
                parts = [child]
            elif field in getattr(node, "target_fields", ()):
                parts = [part for _, part in child.walk() if isinstance(part, TextCondition)]
            else:
                continue
            names |= {each.param for part in parts for _, each in part.walk() if isinstance(each, Param)}
    return names


def param_values(call: Call, macro: Macro, given: Data) -> Data:
    """The agent's values for a macro's parameters, in frame pixels."""
    fields = param_fields(macro)
    for name in given.keys() - fields:
        raise BadArgument(f"{name!r} is not a parameter of this macro. {suggest(name, fields)}")
    return {name: _value(call, name, fields[name], value) for name, value in given.items()}


def _value(call: Call, name: str, field: str, value: Any) -> object:
    if isinstance(value, dict) and value.keys() == {"secret"}:
        return secret_named(call, str(value["secret"]))
    if field == "text" and isinstance(value, str) and value in (f"<{each}>" for each in call.secrets):
        return call.secrets[value[1:-1]]
    if isinstance(value, list) and field != "cell":
        scale = call.scaling
        return (scale.distance if field == "offset" else scale.box if field == "region" else scale.point)(
            value
        )
    if not isinstance(value, str | int | float | list):
        raise BadArgument(f"{name} takes a string, a number or a list of numbers.")
    return value


def confined(call: Call, root: Group, **changes: object) -> Macro:
    """A macro of `root`, with its map and sprite files resolved. Raises Blocked if any is out of bounds."""
    for secret in secrets_in(root):
        secret_named(call, secret.name)
    name = root.map and _map_name(call, root.map)
    specs = [_confined_spec(call, spec) for spec in root.specs]
    macro = Macro()
    macro.root = Group.of(**root.given() | {"map": name, "specs": specs} | changes)
    return macro


def entries_of(call: Call, macro: Macro, scale: float) -> list[tuple[Map, str]]:
    """Each label that a macro can use, with its map. Of two saved maps, the Controller's counts."""
    own = call.bot.map
    entries = [(own, label) for label in own]
    if macro.root.map:
        named = Map.load(macro.root.map)
        entries += [(named, label) for label in named if label not in own]
    for spec in macro.root.specs:
        inline = Map()
        inline[spec.label] = spec.finder(scale)
        entries += [(inline, label) for label in inline]
    return entries


def secret_named(call: Call, name: str) -> Secret:
    """Any other name could be an environment variable with a key in it."""
    if name not in call.secrets:
        raise Blocked(f"The user has given you no secret {name!r}. {suggest(name, call.secrets)}")
    return call.secrets[name]


def secrets_in(root: Node) -> set[Secret]:
    return {value for value in values_in(root) if isinstance(value, Secret)}


def values_in(root: Node) -> Iterator[object]:
    return (value for _, node in root.walk() for value in node.given().values())


def _map_name(call: Call, name: str) -> str | None:
    if name == call.bot.map.name:
        return None
    if not folders.is_name(name):
        raise Blocked(
            f"map takes the name of a saved map, and {name!r} is a path. Leave it out for this one."
        )
    source, _ = folders.locate(name)
    if source is None or not any(source.is_relative_to(folder) for folder in _folders(call)):
        raise folders.missing(name)
    return name


def _confined_spec(call: Call, spec: Spec) -> Spec:
    if not isinstance(spec, TemplateSpec):
        return spec
    allowed = [folder.resolve() for folder in _folders(call)]
    for folder in allowed:
        try:
            path = (folder / spec.template_path).resolve()
            if any(map(path.is_relative_to, allowed)) and path.is_file():
                return TemplateSpec.of(**spec.given() | {"template_path": str(path)})
        except (OSError, ValueError, RuntimeError):
            break
    raise Blocked(
        f"There is no image {spec.template_path!r} in the map and macro folders, and no other may be read. "
        "To make a sprite, use teach."
    )


def _folders(call: Call) -> list[Path]:
    own = [call.bot.map.folder] if call.bot.map.folder else []
    return [*own, call.macro_folder, folders.working_maps(), folders.packaged_maps()]
