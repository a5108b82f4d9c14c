"""A remote screen as a surface."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

from opnb.core.errors import BadArgument, Blocked, SurfaceCrashed, SurfaceError
from opnb.core.events import Notice, SurfaceChanged
from opnb.core.secrets import Secret
from opnb.core.stop import Cancel
from opnb.surfaces.input_latency import InputLatency
from opnb.surfaces.inputs import Button, Input, Key, Move, Touch, Wheel
from opnb.surfaces.native import NativeSurface
from opnb.surfaces.surface import DISPLAY_FRAME
from opnb.surfaces.vnc.address import ServerAddress
from opnb.surfaces.vnc.connection import VncConnection
from opnb.surfaces.vnc.devices import VncDevices

SPARE_KEYS = 16
"""With a US layout, TigerVNC has 19 and x11vnc 18."""

_CLIPBOARD_TIMEOUT = 5.0
_ANSWER_TIMEOUT = 1.0
_SERVER_DELAY = DISPLAY_FRAME / 2
"""How long TigerVNC holds a change back."""


class VNC(NativeSurface):
    """A screen that a VNC server shows: a virtual machine, another computer or a phone.

    VNC is not encrypted, so an address on another machine is refused unless you `allow_unencrypted`. Use an
    SSH tunnel instead. `spare_keys` is how many different characters beyond ASCII may be typed, since an X
    server drops those that it has no key left for. None lifts that limit.

    >>> VNC("localhost:5901", password=Secret("vnc_password"))
    """

    kind = "vnc"
    private = True
    remote = True

    def __init__(
        self,
        address: str,
        *,
        password: Secret | None = None,
        allow_unencrypted: bool = False,
        spare_keys: int | None = SPARE_KEYS,
    ) -> None:
        self._address = place = ServerAddress.parse(address)
        if not isinstance(password, Secret | None):
            raise BadArgument(
                'password is a Secret, so that it is never shown or stored: opnb.Secret("vnc_password").'
            )
        if not isinstance(allow_unencrypted, bool):
            raise BadArgument(f"allow_unencrypted is True or False, not {allow_unencrypted!r}.")
        if spare_keys is not None and not (isinstance(spare_keys, int) and spare_keys >= 0):
            raise BadArgument(f"spare_keys is a whole number from 0 up, or None, not {spare_keys!r}.")
        if not (place.is_local or allow_unencrypted):
            raise Blocked(
                f"VNC is not encrypted, so the password, every key and the screen of {place} would cross the "
                f"network in the clear. Run `ssh -N -L 5901:localhost:{place.port} {place.host}` and open "
                '"localhost:5901". On a network that you trust, give allow_unencrypted=True in code.'
            )
        self._password, self._allow_unencrypted, self._spare_keys = password, allow_unencrypted, spare_keys
        self._reconnect_lock = threading.Lock()
        self._input: VncDevices | None = None
        super().__init__()
        self._latency = InputLatency(delay=_SERVER_DELAY)
        try:
            self._input = VncDevices(self._connect(), spare_keys)
        except BaseException:
            self.close()
            raise

    def to_data(self) -> dict[str, Any]:
        """The password is given by its Secret's name."""
        return {
            "address": self.address,
            "password": self._password and self._password.name,
            "allow_unencrypted": self._allow_unencrypted,
            "spare_keys": self._spare_keys,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        name = data.get("password")
        return super().from_data(data | {"password": None if name is None else Secret(name)})

    @property
    def address(self) -> str:
        return str(self._address)

    @property
    def connected(self) -> bool:
        return self._input is not None and self._input.connection.problem is None

    @property
    def size(self) -> tuple[int, int]:
        """It follows the remote screen."""
        return self._frames().frame().size

    @property
    def trouble(self) -> str | None:
        late = self.connected and self._frames().late
        return "The VNC server is not answering, so the picture may be old." if late else None

    @property
    def clipboard(self) -> str:
        """The text on the remote clipboard. Set it, and a program there can paste it."""
        # A copy that was just keyed in must have happened.
        self.frame()
        connection = self._frames()
        connection.catch_up()
        clipboard = connection.clipboard
        if clipboard.text is None:
            clipboard.request()
            connection.wait(lambda: clipboard.text is not None, _CLIPBOARD_TIMEOUT)
        if (text := clipboard.text) is None:
            raise SurfaceError("The VNC server did not send its clipboard. Copy the text again.")
        return text

    @clipboard.setter
    def clipboard(self, text: str) -> None:
        self._check_open()
        self._frames().clipboard.write(text)
        self._frames().catch_up()

    def reconnect(self) -> None:
        """Connect afresh, with nothing held down. A run that the lost connection ended can then resume."""
        with self._reconnect_lock:
            self._check_open()
            self.release()
            # Some servers take one client at a time.
            self._frames().close()
            self._devices().switch_to(self._connect())
            if self.closed:
                self._close()
        self.events.emit(SurfaceChanged())

    def steer(self, event: Input) -> None:
        devices = self._devices()
        if devices.connection.relative and isinstance(event, Move | Button | Wheel | Touch):
            # A person sees where the guest's pointer is, so distances serve them.
            x, y = devices.stands_for or event.point
            devices.move_by(event.point.x - x, event.point.y - y)
            devices.stands_for = event.point
        super().steer(event)

    def _connect(self) -> VncConnection:
        return VncConnection(self._address, self._password, self._check_cancel, self._on_lost)

    def _check_cancel(self) -> None:
        self._check_open()
        if cancel := self._gate.own_cancel:
            cancel.check()

    def _on_lost(self, problem: str) -> None:
        self.events.emit(Notice(kind="crash", text=problem))
        self.events.emit(SurfaceChanged())

    def _frames(self) -> VncConnection:
        return self._devices().connection

    def _devices(self) -> VncDevices:
        if self._input is None:
            raise self._closed_error() if self.closed else SurfaceError("This VNC is still connecting.")
        return self._input

    def _display_delays(self) -> Iterator[float]:
        """A picture's way here, and the way back of the input that it leads to."""
        for _ in range(3):
            began = time.monotonic()
            self._frames().catch_up(_ANSWER_TIMEOUT)
            yield time.monotonic() - began + _SERVER_DELAY

    def _pointer_locked(self) -> bool:
        return bool(self._frames().relative)

    def _press(self, event: Button | Key, cancel: Cancel, *, watched: bool = False) -> None:
        super()._press(event, cancel, watched=watched)
        if not watched:
            # A press that arrived late would be cut short by a release that came on time.
            self._frames().catch_up(_ANSWER_TIMEOUT)

    def _send(self, event: Input) -> None:
        devices = self._devices()
        if isinstance(event, Move) and event.by:
            devices.stands_for = event.point
        elif isinstance(event, Button) and not event.down and devices.connection.relative:
            # A release must go out even after a move was refused.
            event = replace(event, point=devices.stands_for or event.point)
        try:
            super()._send(event)
        except SurfaceCrashed:
            # What could not be released now is released by `reconnect`.
            if not isinstance(event, Key | Button) or event.down:
                raise

    def _close(self) -> None:
        devices, self._input = self._input, None
        if devices:
            devices.connection.close()

    def __repr__(self) -> str:
        if not self.connected:
            return f"<VNC {self.address} {'closed' if self.closed else 'disconnected'}>"
        width, height = self._frames().size
        return f"<VNC {self.address} {width}x{height} open>"
