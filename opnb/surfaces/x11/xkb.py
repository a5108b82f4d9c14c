"""The few requests of the XKEYBOARD extension that typing needs. python-xlib has none of them."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from Xlib import X
from Xlib.protocol import rq

_CORE_KEYBOARD = 0x100
_KEY_SYMS = 1 << 1
_RECOMPUTE_ACTIONS = 1 << 1
_TWO_LEVEL = 1
_KEY = struct.Struct("=4sBBH")
"""A key's type in each layout, its number of layouts, its levels, and how many symbols follow."""


def _request(opcode: int, *fields: Any) -> Any:
    return rq.Struct(rq.Card8("opcode"), rq.Opcode(opcode), rq.RequestLength(), *fields)


def _reply(*fields: Any) -> Any:
    return rq.Struct(rq.ReplyCode(), rq.Pad(1), rq.Card16("sequence_number"), rq.ReplyLength(), *fields)


class _UseExtension(rq.ReplyRequest):  # type: ignore[misc]
    _request = _request(0, rq.Card16("major"), rq.Card16("minor"))
    _reply = _reply(rq.Pad(24))


class _GetState(rq.ReplyRequest):  # type: ignore[misc]
    _request = _request(4, rq.Card16("device"), rq.Pad(2))
    _reply = _reply(rq.Pad(3), rq.Card8("locks"), rq.Pad(1), rq.Card8("group"), rq.Pad(18))


class _LatchLockState(rq.Request):  # type: ignore[misc]
    _request = _request(
        5,
        rq.Card16("device"),
        rq.Card8("affected_locks"),
        rq.Card8("locks"),
        rq.Bool("lock_group"),
        rq.Card8("group"),
        rq.Pad(6),
    )


class _GetMap(rq.ReplyRequest):  # type: ignore[misc]
    _request = _request(
        8,
        *(rq.Card16("device"), rq.Pad(2), rq.Card16("parts"), rq.Pad(2)),
        *(rq.Card8("first"), rq.Card8("count"), rq.Pad(14)),
    )
    _reply = _reply(rq.Pad(32), rq.Binary("keys"))


class _SetMap(rq.Request):  # type: ignore[misc]
    _request = _request(
        9,
        *(rq.Card16("device"), rq.Card16("parts"), rq.Card16("flags")),
        *(rq.Card8("lowest"), rq.Card8("highest"), rq.Pad(2)),
        *(rq.Card8("first"), rq.Card8("count"), rq.Card16("symbols"), rq.Pad(18), rq.Binary("keys")),
    )


class Xkb:
    """A display's keyboard. Use it on the connection's thread."""

    def __init__(self, display: Any) -> None:
        self._to = {"display": display.display, "opcode": display.query_extension("XKEYBOARD").major_opcode}
        _UseExtension(**self._to, major=1, minor=0)

    def bind(self, symbols: dict[int, list[int]]) -> None:
        """Give each key code a plain and a shifted symbol, or none.

        It is one change, where the core protocol needs one per key. Programs and window managers
        reload the whole keyboard at each.
        """
        first, count = min(symbols), max(symbols) - min(symbols) + 1
        keys = {**self._to, "device": _CORE_KEYBOARD, "parts": _KEY_SYMS, "first": first, "count": count}
        before, after, total = io.BytesIO(_GetMap(**keys).keys), b"", 0
        for keycode in range(first, first + count):
            head = before.read(_KEY.size)
            body = before.read(4 * _KEY.unpack(head)[3])
            if (new := symbols.get(keycode)) is not None:
                head = _KEY.pack(bytes([_TWO_LEVEL if new else 0, 0, 0, 0]), bool(new), len(new), len(new))
                body = struct.pack(f"={len(new)}I", *new)
            after, total = after + head + body, total + len(body) // 4
        info = self._to["display"].info
        limits = {"lowest": info.min_keycode, "highest": info.max_keycode}
        _SetMap(**keys, **limits, flags=_RECOMPUTE_ACTIONS, symbols=total, keys=after)

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        """Switch to the first layout with Caps Lock off, and back."""
        state = _GetState(**self._to, device=_CORE_KEYBOARD)
        caps = state.locks & X.LockMask
        if caps or state.group:
            self._set(0, 0)
        try:
            yield
        finally:
            if caps or state.group:
                self._set(caps, state.group)

    def _set(self, caps: int, group: int) -> None:
        _LatchLockState(
            **self._to,
            device=_CORE_KEYBOARD,
            affected_locks=X.LockMask,
            locks=caps,
            lock_group=True,
            group=group,
        )
