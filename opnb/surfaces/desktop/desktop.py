"""The real screen as a surface."""

import os
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, NoReturn

from opnb.core.errors import BadArgument, Blocked, Error, SurfaceError
from opnb.core.events import Notice, SurfaceChanged
from opnb.core.geometry import Box, BoxLike
from opnb.core.secrets import redact
from opnb.core.stop import Cancel
from opnb.surfaces.desktop import consent
from opnb.surfaces.desktop.geometry import Monitor, monitor_box, monitor_under, to_system, whole_desktop
from opnb.surfaces.desktop.host import WAYLAND, AreaFrames, Host, HostWindow
from opnb.surfaces.desktop.panic_stop import PanicWatch
from opnb.surfaces.inputs import Button, Input, Key, Move
from opnb.surfaces.native import Devices, NativeSurface
from opnb.surfaces.titles import by_title

_NO_CONSENT = (
    "The real desktop is off until a person agrees. Show opnb.Cockpit(desktop) and confirm there, "
    "or run the script in a terminal."
)


@dataclass(frozen=True)
class _DesktopSession:
    """All that exists only while consent lasts."""

    host: Host
    watch: PanicWatch
    window: HostWindow | None
    cleanup: ExitStack


class Desktop(NativeSurface):
    """Your own screen, pointer and keyboard. It sees and sends nothing until a person confirms.

    It shows the primary monitor, or one of: `monitor`, counted from 1; `window`, by its title, followed
    as it moves; `region`, a box in the system's coordinates, which may be negative.
    In a terminal it asks at once. In a notebook, confirm in the cockpit.

    >>> opnb.Cockpit(opnb.Desktop(window="Mines"))
    """

    kind = "desktop"
    private = True

    def __init__(
        self, *, monitor: int | None = None, window: str | None = None, region: BoxLike | None = None
    ) -> None:
        if sum(choice is not None for choice in (monitor, window, region)) > 1:
            raise BadArgument("Give only one of monitor, window and region.")
        if not isinstance(monitor, int | None) or not isinstance(window, str | None) or window == "":
            raise BadArgument("monitor is a number from 1 up, and window is a window's title.")
        self._monitor, self._title = monitor, window
        self._region = None if region is None else Box.of(region)
        check_desktop()
        self._display = os.environ.get("DISPLAY", "")
        self._request = consent.ConsentRequest()
        self._session: _DesktopSession | None = None
        self._ended_by: Error = Blocked(_NO_CONSENT)
        self._consent_lock = threading.RLock()
        super().__init__()
        try:
            if consent.person_at_terminal():
                if not consent.ask_at_terminal(self.consent_warning):
                    raise Blocked("The real desktop was not allowed, so nothing was captured or sent.")
                self.confirm_consent(self.request_consent())
        except BaseException:
            self.close()
            raise

    def to_data(self) -> dict[str, Any]:
        """What it shows. Consent is no part of it."""
        return {"monitor": self._monitor, "window": self._title, "region": self._region}

    @property
    def consented(self) -> bool:
        return self._session is not None

    @property
    def consent_warning(self) -> str:
        """What to show a person between the two steps."""
        return consent.warning(self._target())

    def request_consent(self) -> str:
        """The first step, for the cockpit. Show `consent_warning`, and keep the token for the second."""
        super()._check_open()
        return self._request.make()

    def confirm_consent(self, token: str) -> None:
        """The second step, for the cockpit. The panic STOP appears before anything is captured."""
        with self._consent_lock, ExitStack() as cleanup:
            super()._check_open()
            self._request.redeem(token)
            if self._session:
                return
            host = _open_host(self._display, cleanup)
            window = None if self._title is None else by_title(self._title, host.windows())
            watch = PanicWatch(host, self._on_watch_failure)
            cleanup.callback(watch.close)
            if window:
                # Looking needs no focus, and each input asks for it again.
                with suppress(SurfaceError):
                    window.focus()
            self._area(host, window)
            self._session = _DesktopSession(host, watch, window, cleanup.pop_all())
        self.events.emit(SurfaceChanged())

    def withdraw_consent(self) -> None:
        """End what is running, release everything, and see and send no more."""
        self._request.cancel()
        if self._end_session(Blocked(_NO_CONSENT)):
            self.events.emit(SurfaceChanged())

    @property
    def size(self) -> tuple[int, int]:
        return self._live().host.frame_size(self.area)

    @property
    def area(self) -> Box:
        """The part of the desktop that frames show, in the system's coordinates."""
        session = self._live()
        return self._area(session.host, session.window)[0]

    @property
    def monitors(self) -> list[Monitor]:
        return self._live().host.monitors()

    @property
    def window_titles(self) -> list[str]:
        return [redact(title) for title, _ in self._live().host.windows()]

    def _area(self, host: Host, window: HostWindow | None) -> tuple[Box, float]:
        monitors = host.monitors()
        whole = whole_desktop(monitors)
        if window:
            area = window.box.clip(whole)
            if area is None:
                raise SurfaceError(f"The window {self._title!r} is off the screen. Move it into view.")
        else:
            area = self._region or monitor_box(monitors, self._monitor)
            if area.clip(whole) != area:
                raise BadArgument(f"The region {area} does not fit in the desktop, which spans {whole}.")
        return area, monitor_under(monitors, area).scale

    def _frames(self) -> AreaFrames:
        session = self._live()
        frames = session.host.frames
        frames.region, frames.scale = self._area(session.host, session.window)
        return frames

    def _devices(self) -> Devices:
        return self._live().host.devices

    def _point_at(self, x: int, y: int) -> None:
        session, area = self._live(), self.area
        session.watch.move_pointer(*to_system((x, y), area, session.host.frame_size(area)))

    def _move_by(self, dx: int, dy: int) -> None:
        session, area = self._live(), self.area
        width, height = session.host.frame_size(area)
        session.watch.move_pointer_by(dx * area.w / width, dy * area.h / height)

    def _send(self, event: Input) -> None:
        session = self._session
        if isinstance(event, Key | Button) and not event.down:
            if session:
                self._release(session.host.devices, event)
            return
        window = self._live().window
        # Otherwise the input would go to whatever is in front, which is often the notebook.
        if window and not isinstance(event, Move) and not window.focused:
            window.focus()
        super()._send(event)

    def _release(self, devices: Devices, event: Key | Button) -> None:
        """Let go even if the window that was pressed has gone."""
        try:
            super()._send(event)
        except Error:
            if isinstance(event, Key):
                devices.key(event, Cancel())
            else:
                devices.button(event)

    def _on_watch_failure(self, error: Error) -> None:
        # On its own thread, because ending the session waits for the watch.
        def end() -> None:
            if self._end_session(error):
                self.events.emit(Notice(kind="crash", text=str(error)))
                self.events.emit(SurfaceChanged())

        threading.Thread(target=end, name="opnb-desktop-end", daemon=True).start()

    def _end_session(self, error: Error) -> bool:
        with self._consent_lock:
            if (session := self._session) is None:
                return False
            self._gate.halt(error)
            self._session, self._ended_by = None, error
            session.cleanup.close()
            return True

    def _live(self) -> _DesktopSession:
        if (session := self._session) is None:
            raise self._closed_error() if self.closed else type(self._ended_by)(*self._ended_by.args)
        return session

    def _check_open(self) -> None:
        super()._check_open()
        self._live()

    def _close(self) -> None:
        self._end_session(self._closed_error())

    def _target(self) -> str:
        if self._title is not None:
            return f"the window {self._title!r}"
        if self._region is not None:
            return f"the region {self._region} of your screen"
        return "your main monitor" if self._monitor is None else f"your monitor {self._monitor}"

    def __reduce__(self) -> NoReturn:
        raise Blocked("A Desktop cannot be copied or stored, because consent cannot. Open a new one.")

    def __repr__(self) -> str:
        state = "closed" if self.closed else "on" if self.consented else "awaiting consent"
        return f"<Desktop {self._target()}, {state}>"


def check_desktop() -> None:
    """Raise an error that names the fix if the real desktop cannot work here. It captures nothing."""
    if sys.platform == "darwin":
        from opnb.surfaces.desktop.macos import check_permissions

        check_permissions()
    elif sys.platform != "win32":
        if os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland":
            raise SurfaceError(WAYLAND)
        if not os.environ.get("DISPLAY"):
            raise SurfaceError(
                "There is no desktop here: DISPLAY is not set. Start Jupyter from a graphical session, "
                "or use opnb.Sandbox or opnb.Browser."
            )
        from opnb.surfaces.desktop.x11 import connect

        connect(os.environ["DISPLAY"]).close()


def _open_host(display: str, cleanup: ExitStack) -> Host:
    if sys.platform == "darwin":
        from opnb.surfaces.desktop.macos import MacHost

        return MacHost(cleanup)
    if sys.platform == "win32":
        from opnb.surfaces.desktop.win32 import WindowsHost

        return WindowsHost(cleanup)
    from opnb.surfaces.desktop.x11 import XHost

    return XHost(display, cleanup)
