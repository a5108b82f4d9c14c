"""The top-level windows of an X display, managed through EWMH where there is a window manager."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from Xlib import X, Xatom
from Xlib.error import XError
from Xlib.protocol.event import ClientMessage

from opnb.core.errors import SurfaceError
from opnb.core.geometry import Box, BoxLike
from opnb.core.loops import poll
from opnb.core.secrets import redact
from opnb.surfaces.x11.connection import Connection

T = TypeVar("T")
Hook: TypeAlias = Callable[[], None]

_TIMEOUT = 10.0
_POLL = 0.005
_DIALOG_DEPTH = 8
_FROM_PAGER = 2
_ALL_FOUR_EDGES = 0xF << 8


class WindowGone(SurfaceError):
    """The window has closed."""


class Window:
    """A program's window. Its title and box are read afresh each time."""

    def __init__(self, connection: Connection, identifier: int, on_request: Hook | None) -> None:
        self.id = identifier
        self._connection = connection
        self._on_request = on_request

    @property
    def title(self) -> str:
        return redact(self._ask(_title))

    @property
    def box(self) -> Box:
        """The program's own area, without the title bar and border."""
        return self._ask(_box)

    @property
    def focused(self) -> bool:
        """Whether the keyboard goes to this window, or to a dialog of its own."""
        return self._ask(_focused)

    def focus(self) -> None:
        """Bring the window to the front and give it the keyboard."""
        self._request("_NET_ACTIVE_WINDOW", _FROM_PAGER)
        self._ask(_focus_unmanaged)
        if not poll(lambda: self.focused, _TIMEOUT, _POLL):
            raise SurfaceError(f"{self!r} did not take the focus. Close any dialog that is in front of it.")

    def place(self, box: BoxLike) -> Box:
        """Move and resize the program's own area. Returns its new box: a program may limit its size."""
        wanted = Box.of(box)
        maximized = [self._atom(f"_NET_WM_STATE_MAXIMIZED_{axis}") for axis in ("VERT", "HORZ")]
        self._request("_NET_WM_STATE", 0, *maximized, _FROM_PAGER)
        self._request(
            "_NET_MOVERESIZE_WINDOW", X.StaticGravity | _ALL_FOUR_EDGES | _FROM_PAGER << 12, *wanted
        )
        await_manager(self._connection)
        return self.box

    def close(self) -> None:
        """Ask the program to close the window, as its close button does."""
        self._request("_NET_CLOSE_WINDOW", X.CurrentTime, _FROM_PAGER)

    def _atom(self, name: str) -> int:
        return self._ask(lambda display, _: int(display.get_atom(name)))

    def _request(self, name: str, *numbers: int) -> None:
        def send(display: Any, window: Any) -> None:
            window.get_geometry()
            _tell_manager(display, window, name, *numbers)

        if self._on_request:
            self._on_request()
        self._ask(send)

    def _ask(self, work: Callable[[Any, Any], T]) -> T:
        try:
            return self._connection.call(
                lambda display: work(display, display.create_resource_object("window", self.id))
            )
        except XError:
            raise WindowGone("That window has closed. Choose another from `.windows`.") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Window) and (self._connection, self.id) == (other._connection, other.id)

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        try:
            return f"<Window {self.title!r} {self.box}>"
        except SurfaceError:
            return "<Window closed>"


def list_windows(connection: Connection, on_request: Hook | None = None) -> list[Window]:
    """The top-level windows, the oldest first.

    `on_request` is called just before one is focused, placed or closed.
    """
    identifiers = connection.call(_identifiers)
    return [Window(connection, identifier, on_request) for identifier in identifiers]


def titled_windows(windows: list[Window]) -> list[tuple[str, Window]]:
    titled = []
    for window in windows:
        with suppress(WindowGone):
            titled.append((window.title, window))
    return titled


def shown_on_root(display: Any) -> list[Any]:
    """Xlib's windows for what shows on a display with no manager, apart from menus and tooltips."""
    shown = []
    for window in display.screen().root.query_tree().children:
        # Any of them may have gone since it was listed.
        with suppress(XError):
            attributes = window.get_attributes()
            if attributes.map_state == X.IsViewable and not attributes.override_redirect:
                shown.append(window)
    return shown


def await_manager(connection: Connection) -> bool:
    """Wait until the window manager has dealt with every earlier request. It answers in order."""
    probe = connection.call(lambda display: display.screen().root.create_window(0, 0, 1, 1, 0, 0))

    def answered(display: Any) -> bool:
        # Asked each time, because a manager that is still starting hears nothing.
        _tell_manager(display, probe, "_NET_REQUEST_FRAME_EXTENTS")
        return probe.get_property(display.get_atom("_NET_FRAME_EXTENTS"), Xatom.CARDINAL, 0, 4) is not None

    try:
        return poll(lambda: connection.call(answered), _TIMEOUT, _POLL)
    finally:
        connection.call(lambda _: probe.destroy())


def _tell_manager(display: Any, window: Any, name: str, *numbers: int) -> None:
    data = [number & 0xFFFFFFFF for number in (*numbers, 0, 0, 0, 0, 0)][:5]
    message = ClientMessage(window=window, client_type=display.get_atom(name), data=(32, data))
    display.screen().root.send_event(message, X.SubstructureRedirectMask | X.SubstructureNotifyMask)


def _root_numbers(display: Any, name: str) -> list[int]:
    found = display.screen().root.get_property(display.get_atom(name), Xatom.WINDOW, 0, 10_000)
    return list(found.value) if found else []


def _managed(display: Any) -> bool:
    return bool(_root_numbers(display, "_NET_SUPPORTING_WM_CHECK"))


def _identifiers(display: Any) -> list[int]:
    if _managed(display):
        return _root_numbers(display, "_NET_CLIENT_LIST")
    return [window.id for window in shown_on_root(display)]


def _focus_unmanaged(display: Any, window: Any) -> None:
    if not _managed(display):
        window.raise_window()
        window.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)


def _focused(display: Any, window: Any) -> bool:
    if not _managed(display):
        return bool(display.get_input_focus().focus == window)
    active = [*_root_numbers(display, "_NET_ACTIVE_WINDOW"), X.NONE][0]
    with suppress(XError):
        for _ in range(_DIALOG_DEPTH):
            if active in (window.id, X.NONE):
                break
            owner = display.create_resource_object("window", active).get_wm_transient_for()
            active = owner.id if owner else X.NONE
    return bool(active == window.id)


def _title(display: Any, window: Any) -> str:
    for name in ("_NET_WM_NAME", "_NET_WM_VISIBLE_NAME", "WM_NAME"):
        found = window.get_property(display.get_atom(name), X.AnyPropertyType, 0, 1000)
        if found and found.format == 8:
            return bytes(found.value).decode(
                "latin-1" if found.property_type == Xatom.STRING else "utf-8", "replace"
            )
    return ""


def _box(display: Any, window: Any) -> Box:
    size, corner = window.get_geometry(), display.screen().root.translate_coords(window, 0, 0)
    return Box(corner.x, corner.y, size.width, size.height)
