"""Describing a surface as plain data, and opening one from that, for tasks, the command line and the cockpit.

Any subclass of Surface with a `kind` and a `to_data` is found here once it has been imported. A description
never names a module to import, so a file that holds one cannot run code.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from opnb.core.errors import BadArgument, suggest
from opnb.core.secrets import redact
from opnb.surfaces.browser import Browser
from opnb.surfaces.desktop import Desktop
from opnb.surfaces.sandbox import Sandbox
from opnb.surfaces.surface import Surface
from opnb.surfaces.vnc import VNC

_BUILT_IN = (Browser, Sandbox, Desktop, VNC)


class Description(dict[str, Any]):
    """`{"kind": ..., **surface.to_data()}`. It pickles with its class, which a sweep's worker may lack."""

    surface_class: type[Surface] | None = None

    @classmethod
    def of(cls, value: object) -> "Description":
        """From a surface, a mapping, JSON text, or just the name of a kind."""
        if isinstance(value, Surface):
            if not _is_described(type(value)):
                raise BadArgument(
                    f"{type(value).__name__} cannot be described, so it could not be opened again. "
                    "Give its class a `kind` of its own and a `to_data()`: see docs/extending.md."
                )
            value = {**value.to_data(), "kind": value.kind}
        try:
            if isinstance(value, str):
                value = json.loads(value) if value.lstrip().startswith("{") else {"kind": value.strip()}
            data = json.loads(text := json.dumps(value, allow_nan=False, ensure_ascii=False))
        except (TypeError, ValueError) as error:
            raise BadArgument(f"A surface's description must be JSON data: {error}.") from None
        if not (isinstance(data, Mapping) and isinstance(data.get("kind"), str)):
            raise BadArgument('A surface\'s description names its kind, as in {"kind": "browser"}.')
        if redact(text) != text:
            raise BadArgument(
                "This surface's description holds a secret. Put the Secret's name in its place."
            )
        return cls(data)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.items() if name != "kind"}

    def open(self) -> Surface:
        return class_of(self["kind"]).from_data(self.settings)

    def matches(self, surface: Surface) -> bool:
        """Whether `surface` is of this kind, and agrees with each setting that is given here."""
        if not _is_described(type(surface)) or surface.kind != self["kind"]:
            return False
        return self.items() <= self.of(surface).items()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),), {"surface_class": known().get(self["kind"])}


def known() -> dict[str, type[Surface]]:
    """By kind. A class that is defined again, as when its cell is run again, replaces the earlier one."""
    built_in: dict[str, type[Surface]] = {cls.kind: cls for cls in _BUILT_IN}
    return built_in | {cls.kind: cls for cls in _subclasses(Surface) if _is_described(cls)}


def class_of(kind: str) -> type[Surface]:
    if kind not in (classes := known()):
        raise BadArgument(
            f"No surface of the kind {kind!r} is known. {suggest(kind, classes)} "
            "Import the module that defines it, or give --import MODULE on the command line."
        )
    return classes[kind]


def _is_described(cls: type[Surface]) -> bool:
    """A subclass that only inherits its kind would be opened again as its parent."""
    own_kind = cls.kind and all(
        cls.kind != getattr(base, "kind", "") for base in (*cls.__bases__, *_BUILT_IN)
    )
    return cls in _BUILT_IN or bool(own_kind and cls.to_data is not Surface.to_data)


def _subclasses(cls: Any) -> Iterator[type[Surface]]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
