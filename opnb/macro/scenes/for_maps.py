"""What a map needs to know of its scenes. It gets here through `core/scene_hooks.py`."""

from contextlib import suppress
from typing import Any

from opnb.core.errors import Error
from opnb.macro.model.scenes import Scene, SceneGraph
from opnb.macro.scenes.still import conditions_on
from opnb.vision.map import Map
from opnb.vision.map.content import Content, KeptFrame
from opnb.vision.map.scenes import SceneRecord

_LABEL_KEYS = ("label", "target", "start", "end", "near", "right_of", "left_of", "above", "below", "region")


def scene_of(content: Content, kept: KeptFrame) -> str | None:
    """The scene that a frame shows, if that is certain."""
    with suppress(Error):
        popups, others = _claims(content, kept)
        return top[0] if len(top := popups or others) == 1 else None
    return None


def problem_with(content: Content, kept: KeptFrame) -> str:
    """What is wrong with how the scenes take a pinned frame. A popup may lie over another scene."""
    try:
        popups, others = _claims(content, kept)
    except Error as error:
        return f"cannot be checked: {error}"
    for claims in (others, popups):
        if len(claims) > 1:
            return f"is claimed by {' and by '.join(map(repr, claims))}"
    if kept.scene in content.scenes and kept.scene not in popups + others:
        return f"is {' over '.join(map(repr, popups + others)) or 'not recognised'}, not {kept.scene!r}"
    return ""


def relabelled(records: dict[str, SceneRecord], old: str, new: str) -> dict[str, SceneRecord]:
    """With the map's entry `old` called `new` in every condition and step."""
    changed = dict(records)
    for name, scene in SceneGraph(records).all.items():
        data = scene.to_data(for_file=False)
        if (renamed := _renamed(data, old, new)) != data:
            changed[name] = Scene.of(name, **renamed)
    return changed


def _claims(content: Content, kept: KeptFrame) -> tuple[list[str], list[str]]:
    graph, map = SceneGraph(content.scenes), Map()
    map.restore(content)
    with conditions_on(map, kept.frame) as holds:
        return graph.claims(holds, popups=True), graph.claims(holds, popups=False)


def _renamed(value: Any, old: str, new: str) -> Any:
    if isinstance(value, list):
        return [_renamed(item, old, new) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: new if key in _LABEL_KEYS and isinstance(item, str) and item == old else _renamed(item, old, new)
        for key, item in value.items()
    }
