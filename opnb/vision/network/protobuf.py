"""Protobuf's wire format, as far as ONNX needs it."""

from collections import defaultdict
from typing import Any


def field(number: int, value: int | str | bytes | memoryview) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def fields(message: memoryview) -> defaultdict[int, list[Any]]:
    """The values of each field by its number: an int for a varint, or else a view of the bytes."""
    found, at = defaultdict(list), 0

    def varint() -> int:
        nonlocal at
        value = shift = 0
        while message[at] & 0x80:
            value, shift, at = value | (message[at] & 0x7F) << shift, shift + 7, at + 1
        at += 1
        return value | message[at - 1] << shift

    while at < len(message):
        number, kind = divmod(varint(), 8)
        size = 0 if kind == 0 else varint() if kind == 2 else {1: 8, 5: 4}[kind]
        found[number].append(message[at : at + size] if kind else varint())
        at += size
    return found


def _varint(value: int) -> bytes:
    value %= 1 << 64
    groups = [value >> shift & 0x7F for shift in range(0, max(1, value.bit_length()), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])
