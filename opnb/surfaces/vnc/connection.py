"""One connection to a VNC server, whose thread keeps the newest frame.

A server sends an update only when it has been asked for one and something has changed, so a still screen
costs nothing. While nobody looks, a moving one is not asked for either. A probe asks for one pixel whether
or not it changed: its answer shows that the server is there, and has read all that was sent before.
"""

import socket
import threading
import time
from collections.abc import Callable

from opnb.core.errors import SurfaceCrashed, SurfaceError
from opnb.core.frame import Frame
from opnb.core.geometry import Box, Point
from opnb.core.secrets import Secret
from opnb.surfaces.vnc import stream as streams
from opnb.surfaces.vnc.address import ServerAddress
from opnb.surfaces.vnc.clipboard import RemoteClipboard
from opnb.surfaces.vnc.framebuffer import COPY_RECT, RAW, TIGHT, ZLIB, Framebuffer
from opnb.surfaces.vnc.handshake import log_in
from opnb.surfaces.vnc.stream import MalformedMessage, ServerStream

_SET_PIXEL_FORMAT, _SET_ENCODINGS, _UPDATE_REQUEST = 0, 2, 3
_UPDATE, _COLOR_MAP, _BELL, _CUT_TEXT = range(4)
_DESKTOP_SIZE, _LAST_RECT, _CURSOR, _QUICK_COMPRESSION, _POINTER_MODE = -223, -224, -239, -255, -257
_POINTER_POSITION, _VMWARE_POINTER_POSITION = -232, 0x574D5666
_EXTENDED_CLIPBOARD = 0xC0A1E5CE - 2**32
# With no JPEG quality in this list, Tight is lossless. Taking the cursor keeps it out of the frames.
_ENCODINGS = (
    *(COPY_RECT, TIGHT, ZLIB, RAW),
    *(_DESKTOP_SIZE, _LAST_RECT, _CURSOR, _QUICK_COMPRESSION, _POINTER_MODE, _EXTENDED_CLIPBOARD),
    *(_POINTER_POSITION, _VMWARE_POINTER_POSITION),
)
_LARGEST_CURSOR = 2**23

_QUIET = 1.0
"""After this long without a message, the server is probed."""
_UNWATCHED = 2.0
"""After this long without a look, changes are no longer asked for."""
_SLOW = 4.0
"""An answer is late after this long. An idle QEMU takes up to three seconds."""
_CHECK_INTERVAL = 0.05


class VncConnection:
    """`check` is called during each wait, to end it by raising. `on_lost` is told if the connection fails."""

    def __init__(
        self,
        address: ServerAddress,
        password: Secret | None,
        check: Callable[[], object],
        on_lost: Callable[[str], object],
    ) -> None:
        self.drawn_at = 0.0
        self.problem: str | None = None
        """Why the connection has ended."""
        self.relative: bool | None = None
        """Whether the pointer takes distances rather than points. Only QEMU says."""
        self.pointer: Point | None = None
        """Where the pointer was last put, by this client or, if the server reports it, by anything else."""
        self.wheel_turns_sideways = True
        """RFC 6143 has no such buttons. x11vnc drops them, and is known by how it reports the pointer."""
        self.clipboard = RemoteClipboard(self.send)
        self._address, self._check, self._on_lost = address, check, on_lost
        self._changed = threading.Condition()
        self._frame: Frame | None = None
        self._looked_at = self._heard_at = time.monotonic()
        self._probed_at: float | None = None
        self._probe_again = False
        self._answers = 0
        self._asking = True
        self._current_after = 0
        """How many probes must have been answered for the frame to be up to date."""
        self._closing = False
        self._stream = stream = ServerStream(address)
        try:
            self._screen = Framebuffer(stream, log_in(stream, address, password))
            stream.send("B3xBB??HHHBBB3x", _SET_PIXEL_FORMAT, 32, 24, False, True, 255, 255, 255, 16, 8, 0)
            stream.send(f"BxH{len(_ENCODINGS)}i", _SET_ENCODINGS, len(_ENCODINGS), *_ENCODINGS)
        except BaseException as error:
            stream.close()
            if isinstance(error, OSError | MalformedMessage):
                raise SurfaceError(f"{self._explain(error)} Check the port, and the server's log.") from None
            raise
        self._thread = threading.Thread(target=self._run, name="opnb-vnc", daemon=True)
        self._thread.start()
        try:
            self.frame()
        except BaseException as error:
            self.close()
            if isinstance(error, SurfaceCrashed):
                raise SurfaceError(f"{self.problem} Check the server's log.") from None
            raise

    @property
    def size(self) -> tuple[int, int]:
        """The last that the server announced."""
        return self._screen.size

    @property
    def late(self) -> bool:
        probed_at = self._probed_at
        return probed_at is not None and time.monotonic() - max(probed_at, self._heard_at) > _SLOW

    def frame(self) -> Frame:
        with self._changed:
            self._note_look()
            self.wait(lambda: self._frame is not None and self._answers >= self._current_after)
            assert self._frame
            return self._frame

    def wait_for_change(self, after: Frame, timeout: float) -> Frame:
        deadline = time.monotonic() + timeout
        while (frame := self.frame()).same_pixels(after):
            if not self.wait(lambda: self._frame is not frame, deadline - time.monotonic()):
                return after
        return frame

    def note_next_drawing(self) -> None:
        with self._changed:
            self._note_look()

    def catch_up(self, timeout: float | None = None) -> bool:
        """Wait until the server has read all that was sent."""
        with self._changed:
            needed = self._probe()
            return self.wait(lambda: self._answers >= needed, timeout)

    def wait(self, ready: Callable[[], bool], timeout: float | None = None) -> bool:
        """Wait for something that a message from the server brings about."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with self._changed:
            while True:
                self.check_alive()
                if ready():
                    return True
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                self._check()
                self._changed.wait(min(left, _CHECK_INTERVAL))

    def send(self, layout: str, *values: object) -> None:
        self.check_alive()
        try:
            self._stream.send(layout, *values)
        except OSError as error:
            self._end(self._explain(error))
            self.check_alive()

    def check_alive(self) -> None:
        if self.problem:
            raise SurfaceCrashed(f"{self.problem} Call reconnect() on the surface, then resume the run.")

    def close(self) -> None:
        self._closing = True
        # Closing with unread bytes resets the connection, and the server may then lose the last releases.
        self._stream.shut_down(socket.SHUT_WR)
        self._thread.join(_QUIET)
        self._end(f"The connection to the VNC server at {self._address} was closed.")

    def _note_look(self) -> None:
        self._looked_at = time.monotonic()
        if not self._asking:
            self._asking = True
            self._request(changes_only=True)
            self._current_after = self._probe()

    def _probe(self) -> int:
        """Returns how many answers there will have been once one has come to a probe sent from now on.

        A server may merge requests, so only one probe is out at a time.
        """
        if self._probed_at is not None:
            self._probe_again = True
            return self._answers + 2
        self._probed_at, self._probe_again = time.monotonic(), False
        self.send("B?4H", _UPDATE_REQUEST, False, 0, 0, 1, 1)
        return self._answers + 1

    def _request(self, *, changes_only: bool) -> None:
        self.send("B?4H", _UPDATE_REQUEST, changes_only, 0, 0, *self._screen.size)

    def _run(self) -> None:
        try:
            self._request(changes_only=False)
            while True:
                if self._stream.readable(_QUIET):
                    self._read_message()
                    self._heard_at = time.monotonic()
                else:
                    self._on_quiet()
                with self._changed:
                    self._changed.notify_all()
        except Exception as error:
            self._end(self._explain(error))
        self._stream.close()
        if self.problem and not self._closing:
            self._on_lost(self.problem)

    def _on_quiet(self) -> None:
        with self._changed:
            if self._probed_at is None:
                self._probe()
            elif time.monotonic() - max(self._probed_at, self._heard_at) > streams.TIMEOUT:
                raise TimeoutError
            # A server need never send the gaps between monitors of different sizes.
            if (painted := self._screen.painted) is not None and painted.any() and self._answers:
                self._publish()

    def _read_message(self) -> None:
        stream = self._stream
        (kind,) = stream.read(1)
        if kind == _UPDATE:
            self._read_update()
        elif kind == _CUT_TEXT:
            self.clipboard.receive(stream)
        elif kind == _COLOR_MAP:
            stream.read(6 * stream.unpack("3xH")[0])
        elif kind != _BELL:
            raise MalformedMessage(f"a message of the unknown type {kind}")

    def _read_update(self) -> None:
        stream, screen = self._stream, self._screen
        probed_at = self._probed_at
        changed = resized = has_corner = False
        for _ in range(stream.unpack("xH")[0]):
            x, y, width, height, encoding = stream.unpack("4Hi")
            if encoding == _LAST_RECT:
                break
            if encoding == _DESKTOP_SIZE:
                if (width, height) != screen.size:
                    screen.resize(width, height)
                    resized = True
            elif encoding == _CURSOR:
                stream.sized((width * 4 + (width + 7) // 8) * height, _LARGEST_CURSOR, "a cursor")
            elif encoding == _POINTER_MODE:
                self.relative = x == 0
            elif encoding in (_POINTER_POSITION, _VMWARE_POINTER_POSITION):
                self.wheel_turns_sideways &= encoding != _POINTER_POSITION
                self.pointer = Point(x, y)
            else:
                changed |= screen.paint(Box(x, y, width, height), encoding)
                has_corner |= x == y == 0
        with self._changed:
            if changed if screen.painted is None else screen.painted.all():
                self._publish()
            if has_corner and probed_at is not None:
                self._answers, self._probed_at = self._answers + 1, None
                if self._probe_again:
                    self._probe()
            elif self._probed_at is not None and not has_corner:
                # To some servers, any update is the answer to every request before it.
                self.send("B?4H", _UPDATE_REQUEST, False, 0, 0, 1, 1)
            unwatched = time.monotonic() - self._looked_at > _UNWATCHED
            if screen.painted is None and unwatched and (changed or not self._asking):
                self._asking = False
            else:
                self._request(changes_only=not resized)

    def _publish(self) -> None:
        self._screen.painted = None
        self._frame, self.drawn_at = Frame.adopt(self._screen.pixels.copy()), time.monotonic()

    def _end(self, problem: str) -> None:
        self.problem = self.problem or problem
        self._stream.shut_down()

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, MalformedMessage):
            return f"The VNC server at {self._address} sent {error}, so the connection was closed."
        reason = streams.describe(error) if isinstance(error, OSError) else repr(error)
        return f"The connection to the VNC server at {self._address} was lost: {reason}."
