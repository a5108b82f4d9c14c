"""Changes made by pointing. The same calls make the change and its line of Python, so the two agree."""

import json
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from IPython.core.getipython import get_ipython

import opnb
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import BoxLike
from opnb.vision.map import Map, folders
from opnb.vision.map.content import checked_label
from opnb.vision.map.view import MapView
from opnb.vision.sprite import Sprite


@dataclass(frozen=True)
class Written:
    """A value, with the Python expression that gives it. The expression is only shown, never run."""

    value: Any
    code: str

    @classmethod
    def of(cls, value: object) -> "Written":
        """Write out plain data, which may have Written values inside it."""
        if isinstance(value, Written):
            return value
        if isinstance(value, str):
            return cls(value, json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value))
        if isinstance(value, list | tuple):
            items = [cls.of(item) for item in value]
            values, code = [item.value for item in items], ", ".join(item.code for item in items)
            if isinstance(value, list):
                return cls(values, f"[{code}]")
            return cls(tuple(values), f"({code},)" if len(items) == 1 else f"({code})")
        if isinstance(value, dict):
            pairs = {key: cls.of(item) for key, item in value.items()}
            code = ", ".join(f"{cls.of(key).code}: {item.code}" for key, item in pairs.items())
            return cls({key: item.value for key, item in pairs.items()}, f"{{{code}}}")
        return cls(value, repr(value))

    def dot(self, name: str) -> "Written":
        return Written(getattr(self.value, name), f"{self.code}.{name}")

    def __getitem__(self, key: str | int) -> "Written":
        return Written(self.value[key], f"{self.code}[{self.of(key).code}]")

    def __call__(self, *arguments: object, **keywords: object) -> "Written":
        given = [self.of(argument) for argument in arguments]
        named = {name: self.of(argument) for name, argument in keywords.items()}
        value = self.value(*(item.value for item in given), **{k: item.value for k, item in named.items()})
        code = [item.code for item in given] + [f"{k}={item.code}" for k, item in named.items()]
        return Written(value, f"{self.code}({', '.join(code)})")

    def assign(self, key: str, value: "Written") -> str:
        """Do `self[key] = value`, and return that statement."""
        self.value[key] = value.value
        return f"{self.code}[{self.of(key).code}] = {value.code}"


OPNB = Written(opnb, "opnb")
_PATHS = {"Controller": ["map"], "Studio": ["map"], "Cockpit": ["controller", "controller.map"]}


def name_in_notebook(value: object, otherwise: str | None = None) -> str | None:
    """How the user's cells reach a value: by a variable, through one, by `otherwise`, or through `Out`."""
    shell = get_ipython()
    variables = shell.user_ns.copy() if shell else {}
    public = {name: held for name, held in variables.items() if not name.startswith("_")}
    outputs = {f"Out[{number}]": held for number, held in variables.get("_oh", {}).copy().items()}
    return _reach(value, public) or otherwise or _reach(value, outputs)


def _reach(value: object, roots: dict[str, object]) -> str | None:
    names = [name for name, held in roots.items() if held is value]
    for holder, paths in _PATHS.items():
        for name, held in roots.items():
            if issubclass(type(held), getattr(opnb, holder)):
                names += [f"{name}.{path}" for path in paths if attrgetter(path)(held) is value]
    return names[0] if names else None


def written_map(map: Map, otherwise: str = "bot.map") -> Written:
    """The map, under the name by which the user's notebook reaches it, or else its saved name."""
    saved = None
    if map.folder and map.name:
        by_name = folders.locate(map.name)[1] == map.folder
        saved = f"opnb.Map({Written.of(map.name if by_name else str(map.folder)).code})"
    return Written(map, name_in_notebook(map, saved) or otherwise)


def as_seen_by(map: Map, label: str, frame: Written) -> Written:
    """A frame at the scale that an entry's finder takes it to have, which differs once a zoom is fitted."""
    seen = view_of(map, frame.value).frame_for(map.snapshot().entries[label])
    return frame if seen is frame.value else OPNB.dot("Frame")(frame.dot("pixels"), scale=seen.scale)


def view_of(map: Map, frame: Frame) -> MapView:
    """The map as it is now, over a frame. Looking through it leaves the map untouched."""
    content = map.snapshot()
    kept = content.frames.get(kept_name(map, frame) or "")
    return MapView(content, frame, kept.screen if kept else None)


def kept_name(map: Map, frame: Frame) -> str | None:
    """The name of a frame that came out of `map.frames`."""
    # Asking for `kept.frame` would decode every frame of the map.
    kept = map.snapshot().frames.items()
    return next((name for name, each in kept if vars(each).get("frame") is frame), None)


def capture_clip(map: Map, clip: Written, box: BoxLike, label: str) -> str:
    """Like `capture_sprite`, for the object in `box` of a clip's first frame."""
    _check_sprite_or_free(map, label)
    label, target = checked_label(label), written_map(map)
    learned = OPNB.dot("Sprite").dot("from_clip")(clip, clip.value[0].clip(box))
    map.frames.add(clip.value[0])
    if label not in map:
        return target.assign(label, learned)
    condition = f"if len({target[label].code}.images) == {len(map[label].images)}"
    more = target[label].dot("with_variant")(learned)
    if needs := learned.value.allowances:
        more = more.dot("allowing")(**needs)
    return f"{condition}:\n    {target.assign(label, more)}"


def capture_sprite(map: Map, frame: Frame, box: BoxLike, label: str) -> str:
    """Cut `box` out of `frame`, save both in `map`, and return the line of Python that does the same.

    If `label` is a sprite already, this adds another look to it. No entry is ever replaced.
    """
    _check_sprite_or_free(map, label)
    label, box, target = checked_label(label), frame.clip(box), written_map(map)
    source, cut = target.dot("frames")[map.frames.add(frame)], OPNB.dot("Sprite").dot("cut")
    if label not in map:
        return target.assign(label, cut(source, box))
    # With this condition, running the line again does not add the look twice.
    condition = f"if len({target[label].code}.images) == {len(map[label].images)}"
    more = target[label].dot("with_variant")(cut(as_seen_by(map, label, source), box))
    return f"{condition}:\n    {target.assign(label, more)}"


def _check_sprite_or_free(map: Map, label: str) -> None:
    if label in map and not isinstance(map[label], Sprite):
        raise BadArgument(f"{label!r} is already a {type(map[label]).__name__}. Choose another name.")
