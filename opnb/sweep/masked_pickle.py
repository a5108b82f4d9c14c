"""Pickling a value of any type with the secrets inside it masked.

`persistent_id` is the one hook that pickle calls for every object, strings included. It puts the masked
value in the stream as the "id", and loading gives that back as it is.
"""

import io
import pickle
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle

from opnb.core.secrets import any_concealed, redact, redact_bytes

_SHORTEST_NUMBER = 4


def dumps(value: object, reduce: Callable[[Any], Any] = lambda _: None) -> bytes:
    buffer = io.BytesIO()
    (_MaskingPickler if any_concealed() else ReducingPickler)(buffer, reduce).dump(value)
    return buffer.getvalue()


def loads(data: bytes) -> Any:
    return _Unpickler(io.BytesIO(data)).load()


def masked(value: Any) -> Any:
    """A masked copy, or the value itself if it holds no secret."""
    if not any_concealed():
        return value
    pickler = _MaskingPickler(buffer := io.BytesIO(), lambda _: None)
    pickler.dump(value)
    return loads(buffer.getvalue()) if pickler.found_secret else value


class ReducingPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """`reduce` may give an object's `__reduce__` value in its place."""

    def __init__(self, file: io.BytesIO, reduce: Callable[[Any], Any]) -> None:
        super().__init__(file)
        self._reduce = reduce

    def reducer_override(self, thing: Any) -> Any:
        return self._reduce(thing) or super().reducer_override(thing)


class _MaskingPickler(ReducingPickler):
    def __init__(self, file: io.BytesIO, reduce: Callable[[Any], Any]) -> None:
        super().__init__(file, reduce)
        self.found_secret = False
        self._code_names: set[str] = set()
        self._attribute_names: dict[int, str] = {}

    def reducer_override(self, thing: Any) -> Any:
        # A weak password can be part of a module's or an attribute's name, which loading needs whole.
        if callable(thing):
            self._code_names |= {str(getattr(thing, name, "")) for name in ("__module__", "__qualname__")}
        self._attribute_names |= {id(name): name for name in getattr(thing, "__dict__", ())}
        # These keep their text in a buffer, which pickle does not look into.
        numpy, pandas = sys.modules.get("numpy"), sys.modules.get("pandas")
        if numpy and isinstance(thing, numpy.ndarray) and thing.dtype.kind in "SUT" and thing.size:
            return numpy.array, (thing.tolist(),)
        if numpy and isinstance(thing, numpy.character):
            return type(thing), (thing.item(),)
        if pandas and isinstance(thing, pandas.arrays.ArrowExtensionArray):
            return pandas.array, (thing.tolist(), thing.dtype)
        return super().reducer_override(thing)

    def persistent_id(self, thing: Any) -> Any:
        masked: Any = thing
        if type(thing) is str and thing not in self._code_names and id(thing) not in self._attribute_names:
            masked = redact(thing)
        elif type(thing) in (bytes, bytearray) and b"\0" not in thing:
            # With a zero byte it is binary, such as a picture, and a chance match would damage it.
            masked = type(thing)(redact_bytes(bytes(thing)))
        elif type(thing) is int and 10 ** (_SHORTEST_NUMBER - 1) <= thing < 10**30:
            text = redact(str(thing))
            masked = text if text.startswith("<") and text.endswith(">") else thing
        if masked is thing or masked == thing:
            return None
        self.found_secret = True
        return masked


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, masked: Any) -> Any:
        return masked
