"""Pointing writes Python: a gesture's change and its line are built by the same calls, so they agree."""

import json
from dataclasses import dataclass
from typing import Any

from IPython.core.getipython import get_ipython

import opnb
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import Box, BoxLike
from opnb.vision.map import Map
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


def written_map(map: Map, otherwise: str = "bot.map") -> Written:
    """The map, under the name by which the user's notebook reaches it."""
    shell = get_ipython()
    variables = shell.user_ns.copy() if shell else {}
    public = {name: value for name, value in variables.items() if not name.startswith("_")}
    names = [name for name, value in public.items() if value is map]
    for holder in (opnb.Controller, opnb.Studio):
        names += [
            f"{name}.map" for name, value in public.items() if type(value) is holder and value.map is map
        ]
    return Written(map, names[0] if names else otherwise)


def capture_sprite(map: Map, frame: Frame, box: BoxLike, label: str) -> str:
    """Cut `box` out of `frame`, save both in `map`, and return the line of Python that does the same.

    If `label` is a sprite already, this adds another look to it. No entry is ever replaced.
    """
    if label in map and not isinstance(map[label], Sprite):
        raise BadArgument(f"{label!r} is already a {type(map[label]).__name__}. Choose another name.")
    box = frame.clip(Box.of(box))
    target = written_map(map)
    sprite = OPNB.dot("Sprite").dot("cut")(target.dot("frames")[map.frames.add(frame)], box)
    if label in map:
        sprite = target[label].dot("with_variant")(sprite)
    return target.assign(label, sprite)
