"""A VNC server's pointer, joined with its keyboard."""

from opnb.core.errors import SurfaceError
from opnb.core.geometry import Point
from opnb.core.stop import Cancel
from opnb.surfaces.inputs import Button, Key
from opnb.surfaces.vnc.connection import VncConnection
from opnb.surfaces.vnc.keyboard import RemoteKeyboard

_POINTER_EVENT = 5
_BUTTONS = {"left": 1, "middle": 2, "right": 4}
_UP, _DOWN, _LEFT, _RIGHT = 8, 16, 32, 64
_NO_DISTANCE = 0x7FFF
_POSITION_TIMEOUT = 0.25


class VncDevices:
    def __init__(self, connection: VncConnection, spare_keys: int | None) -> None:
        self.connection = connection
        self.stands_for: Point | None = None
        """The one point at which a relative pointer can be pressed, which means wherever it is."""
        self._keyboard = RemoteKeyboard(spare_keys)
        self._buttons = 0

    @property
    def clipboard_changes(self) -> int:
        return self.connection.clipboard.changes

    def switch_to(self, connection: VncConnection) -> None:
        """Carry on over a new connection, with nothing held."""
        old, self.connection = self.connection, connection
        connection.clipboard.changes += old.clipboard.changes
        self._keyboard.release_all(connection)
        if self._buttons:
            self._buttons, connection.pointer = 0, old.pointer
            self._send(0)

    def move(self, x: float, y: float) -> None:
        point = Point.of((x, y))
        if not self.connection.relative:
            self.connection.pointer = point
            self._send(self._buttons)
        elif point != self.stands_for:
            raise SurfaceError(
                "This virtual machine has only a relative mouse, which cannot be put on a point. Start it "
                "with `-usb -device usb-tablet`, or use the keyboard and move_by()."
            )

    def move_by(self, dx: float, dy: float) -> None:
        connection = self.connection
        if connection.relative:
            self._send(self._buttons, Point.of((dx, dy)))
            return
        # A game that locks the pointer puts it back after each move, and the server then says where.
        connection.catch_up(_POSITION_TIMEOUT)
        (x, y), (width, height) = self._position(), connection.size
        self.move(min(max(x + dx, 0), width - 1), min(max(y + dy, 0), height - 1))

    def button(self, event: Button) -> None:
        bit = _BUTTONS[event.button]
        buttons = self._buttons | bit if event.down else self._buttons & ~bit
        self._buttons |= bit
        self._send(buttons)
        self._buttons = buttons

    def wheel(self, right: int, down: int) -> None:
        self._turn(_DOWN if down > 0 else _UP, abs(down))
        if self.connection.wheel_turns_sideways:
            self._turn(_RIGHT if right > 0 else _LEFT, abs(right))
        elif right:
            with self._keyboard.shifted(self.connection):
                self._turn(_DOWN if right > 0 else _UP, abs(right))

    def key(self, event: Key, cancel: Cancel) -> None:
        self._keyboard.key(self.connection, event)

    def type(self, character: str, upcoming: str, cancel: Cancel) -> None:
        self._keyboard.type(self.connection, character, upcoming)

    def await_program(self, timeout: float) -> bool:
        """Only the server can be waited for, not the program behind it."""
        return self.connection.catch_up(timeout)

    def _turn(self, bit: int, notches: int) -> None:
        for _ in range(notches):
            self._send(self._buttons | bit)
            self._send(self._buttons)

    def _position(self) -> Point:
        width, height = self.connection.size
        return self.connection.pointer or Point(width // 2, height // 2)

    def _send(self, buttons: int, by: tuple[int, int] = (0, 0)) -> None:
        place = [_NO_DISTANCE + each for each in by] if self.connection.relative else self._position()
        self.connection.send("BBHH", _POINTER_EVENT, buttons, *place)
