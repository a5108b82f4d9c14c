"""An agent's arguments are data: they name only maps, sprites and secrets that it was given."""

from collections.abc import Iterator
from pathlib import Path

from opnb.agents.tools.call import Call, Data
from opnb.core.errors import Blocked, suggest
from opnb.core.secrets import Secret
from opnb.macro.model.inline_finders import Spec, TemplateSpec
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import InvalidMacro, Node
from opnb.macro.model.steps import Group
from opnb.vision.map import Map, folders


def written_macro(call: Call, arguments: Data, **changes: object) -> Macro:
    """The macro that an agent's `game_macro` arguments describe, confined and in frame pixels."""
    if "ops" not in arguments:
        raise InvalidMacro("ops: This list is required.")
    return confined(call, call.scaling.node(Macro.from_data(arguments).root), **changes)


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
