"""The three requests of the XKEYBOARD extension that typing needs. python-xlib has none of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from Xlib import X
from Xlib.protocol import rq

_CORE_KEYBOARD = 0x100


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


class Locks:
    """Caps Lock and the active layout of a display's keyboard."""

    def __init__(self, display: Any) -> None:
        self._to = {"display": display.display, "opcode": display.query_extension("XKEYBOARD").major_opcode}
        _UseExtension(**self._to, major=1, minor=0)

    @contextmanager
    def suspended(self) -> Iterator[None]:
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
