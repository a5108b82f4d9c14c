"""The Browser surface."""

import concurrent.futures
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TypeVar

from playwright.async_api import Page

from opnb.core.arguments import as_seconds
from opnb.core.errors import BadArgument, SurfaceError
from opnb.core.files import PathLike, as_path
from opnb.core.frame import Frame
from opnb.core.secrets import Secret, concealed_in, redact
from opnb.core.signal import Signal
from opnb.core.stop import Cancel, stopped_error
from opnb.demo.server import resolve_grove
from opnb.surfaces.browser import loop, navigation, prompts, startup
from opnb.surfaces.browser import profile as profiles
from opnb.surfaces.browser.address import is_grove, origin_of, reopenable_url, to_url
from opnb.surfaces.browser.chromium import LaunchOptions
from opnb.surfaces.browser.display_delay import display_delays
from opnb.surfaces.browser.executable import find_chromium
from opnb.surfaces.browser.input import POINTER_LOCKED, is_release, true_in_a_frame
from opnb.surfaces.browser.navigation_retry import despite_navigation
from opnb.surfaces.browser.prompts import Answer, Prompt
from opnb.surfaces.browser.session import Settings
from opnb.surfaces.browser.tab import PAGE_TIMEOUT, UNRESPONSIVE_AFTER, Tab
from opnb.surfaces.browser.viewport import Viewport
from opnb.surfaces.inputs import Input, Key
from opnb.surfaces.surface import DISPLAY_FRAME, POLLED_PRESS, FrameTest, Preview, Surface

T = TypeVar("T")

_SLOW_FRAME = 0.25
_PASSWORD_FOCUSED = """() => {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  return focused?.matches("input[type=password], input[autocomplete*=password]") ?? false;
}"""


class Browser(Surface):
    """A Chromium page whose frames measure `size` × `scale`.

    `profile` is a folder that keeps logins. `cdp_url` attaches to a running Chrome, which `close` leaves
    running. `debug_port` lets other programs on this computer attach to this one, with no password.
    `allow` lists the private origins that agents and plans may reach. `webrtc` lets pages use UDP, unguarded.
    `allow_agents` lets them drive an attached browser, whose traffic the guards cannot wholly contain.

    >>> screen = Browser("example.com")
    >>> screen.click(200, 140)
    """

    kind = "browser"

    def __init__(
        self,
        url: PathLike | None = None,
        *,
        size: tuple[int, int] = (1280, 720),
        scale: float = 1,
        headless: bool = True,
        profile: PathLike | None = None,
        cdp_url: str | None = None,
        debug_port: int | None = None,
        allow: Iterable[str] = (),
        capture: startup.Capture = "auto",
        downloads: PathLike = "downloads",
        webrtc: bool = False,
        allow_agents: bool = False,
    ) -> None:
        viewport, address = Viewport(size, scale), None if url is None else to_url(url)
        startup.check_connection(cdp_url, profile, debug_port)
        capture = startup.usable_capture(capture, headless=headless, attached=bool(cdp_url))
        self.origins = startup.allowed_origins(allow)
        """The origins that the user listed in `allow` or opened, and the URLs of the files they opened."""
        self.commanded: Signal[tuple[str, Answer]] = Signal()
        """A person is about to navigate or to reply to `prompt`: the method's name, and any answer."""
        self.allow_agents = allow_agents or not cdp_url
        unusual = {"cdp_url": cdp_url, "allow_agents": allow_agents, "webrtc": webrtc}
        self._unusual_options = {name: value for name, value in unusual.items() if value}
        self._person = threading.local()
        self._sent_at = 0.0
        self._has_animation_loop: concurrent.futures.Future[bool] | None = None
        self._drawn_since = self._released_at = 0.0
        self.profile = folder = None if profile is None else profiles.claim(as_path(profile))
        source = (
            to_url(cdp_url)
            if cdp_url
            else LaunchOptions(find_chromium(), headless, folder, debug_port, webrtc)
        )
        settings = Settings(viewport, as_path(downloads).resolve(), bool(cdp_url and address))
        self._session, self._page_capture, self._end = startup.start(source, settings, capture)
        self._tabs, self.traffic = self._session.tabs, self._session.traffic
        super().__init__()
        self._session.events.subscribe(self.events.emit)
        if address:
            with ExitStack() as undo:
                undo.callback(self.close)
                # Opening a page is no input, so a panic STOP does not refuse it.
                self._session.act(self._visit(address, PAGE_TIMEOUT, by_user=True), self._check)
                undo.pop_all()

    # State, which is cheap to read and never blocks

    @property
    def size(self) -> tuple[int, int]:
        return self._tabs.viewport.frame_size

    @property
    def scale(self) -> float:
        return self._tabs.viewport.scale

    @property
    def capture(self) -> str:
        """Where the active tab's frames come from: "xvfb" or "cdp"."""
        return "xvfb" if self._page_capture.window else "cdp"

    @property
    def pid(self) -> int | None:
        """The process id of a launched Chromium."""
        return self._session.chromium.pid

    @property
    def url(self) -> str:
        return redact(self._exact_url)

    @property
    def _exact_url(self) -> str:
        return self._tabs.active.url

    @property
    def title(self) -> str:
        return redact(self._tabs.active.title)

    def refresh_title(self) -> None:
        """Bring `title` and `url` up to date now. Otherwise they follow the page a moment late."""
        self._session.run(self._tabs.active.read_history(), self._check)

    @property
    def can_go_back(self) -> bool:
        return self._tabs.active.can_go_back

    @property
    def can_go_forward(self) -> bool:
        return self._tabs.active.can_go_forward

    @property
    def tabs(self) -> list[Tab]:
        return [tab.snapshot(active=tab is self._tabs.active) for tab in self._tabs.open]

    @property
    def prompt(self) -> Prompt | None:
        """The dialog, sign-in, list, picker or file chooser that is open in the active tab."""
        question = self._tabs.active.question
        return question.prompt if question else None

    @property
    def downloads(self) -> list[Path]:
        """The files downloaded so far, oldest first. They stay after `close`."""
        return list(self._session.downloads.saved)

    # The page

    def goto(self, url: PathLike, *, timeout: float = PAGE_TIMEOUT) -> None:
        """Open a URL, a bare host or a file, and wait for it to load."""
        address, by_user, timeout = to_url(url), self._by_user, as_seconds("timeout", timeout)
        self._act("goto", lambda: self._visit(address, timeout, by_user), address)

    def back(self, *, timeout: float = PAGE_TIMEOUT) -> None:
        """Go to the previous page, if there is one."""
        self._act("back", lambda: navigation.step(self._tabs, -1, timeout))

    def forward(self, *, timeout: float = PAGE_TIMEOUT) -> None:
        self._act("forward", lambda: navigation.step(self._tabs, 1, timeout))

    def reload(self, *, timeout: float = PAGE_TIMEOUT) -> None:
        """Load the page again, also after it has crashed or hung."""
        self._act("reload", lambda: navigation.reload(self._tabs, timeout))

    def evaluate(self, js: str, arg: Any = None, *, timeout: float = PAGE_TIMEOUT) -> Any:
        """The value of a JavaScript expression, or of a function called with `arg`. A promise is awaited."""
        return self.run_on_page(lambda page: page.evaluate(js, arg), timeout=timeout)

    def run_on_page(self, work: Callable[[Page], Awaitable[T]], *, timeout: float | None = PAGE_TIMEOUT) -> T:
        """Await `work(page)` on the browser's own loop, with the active tab's Playwright page.

        It runs after the input sent so far, and fails with opnb's errors. It is not input, so STOP ends it
        only inside `turn()`.

        >>> screen.run_on_page(lambda page: page.context.cookies())
        """
        self._check_open()
        return self._session.act(self._session.on_tab(lambda tab: work(tab.page), timeout), self._check)

    def act_on_page(self, action: str, work: Callable[[Page], Awaitable[T]], detail: str = "") -> T:
        """`run_on_page` for work that counts as input: STOP and guards refuse it, and it is an event."""
        with self._gesture(action, detail=detail):
            return self.run_on_page(work, timeout=None)

    @property
    def zoom(self) -> float:
        """How much every tab is enlarged. Frames keep their size, and their `scale` includes it."""
        return self._tabs.viewport.zoom

    @zoom.setter
    def zoom(self, zoom: float) -> None:
        self._set_viewport(replace(self._tabs.viewport, zoom=zoom))

    def resize(self, size: tuple[int, int]) -> None:
        """Change `size` as the constructor takes it, so frames then measure `size` × `scale`."""
        self._set_viewport(replace(self._tabs.viewport, size=size))

    # Tabs

    def new_tab(self, url: PathLike | None = None, *, timeout: float = PAGE_TIMEOUT) -> None:
        """Open a tab and make it the active one."""
        address, by_user = None if url is None else to_url(url), self._by_user

        async def open_tab() -> None:
            await navigation.dismiss_dialog(self._tabs.active)
            await self._tabs.new()
            await (self._visit(address, timeout, by_user) if address else self._tabs.ready())

        self._act("new_tab", open_tab, address or "", brief=True)

    def switch_tab(self, id: str | Tab) -> None:
        tab = self._tabs.find(id)
        self._act("switch_tab", lambda: navigation.switch(self._tabs, tab), tab.id, brief=True)

    def close_tab(self, id: str | Tab | None = None) -> None:
        """Close a tab, by default the active one, without asking its page. A blank one follows the last."""
        tab = self._tabs.active if id is None else self._tabs.find(id)
        self._act("close_tab", lambda: self._tabs.close(tab), tab.id, brief=True)

    def move_tab(self, id: str | Tab, index: int) -> None:
        """Change a tab's place in `tabs`."""
        self._check_open()
        if not isinstance(index, int):
            raise BadArgument(f"index is a place in `tabs`, counted from 0, not {index!r}.")
        self._session.run(self._tabs.move(self._tabs.find(id), index), self._check)

    # Prompts and downloads

    def answer(self, value: Answer = None) -> None:
        """Accept `prompt`: with text for a dialog or picker, a label or index for a list, or file paths."""
        given = value.reveal() if isinstance(value, Secret) else value
        if isinstance(given, str) and (secrets := concealed_in(given)):
            self._typed_secrets.add(secrets)
        self._reply("answer", lambda question: question.answer(given), value)

    def dismiss(self) -> None:
        """Cancel `prompt`."""
        self._reply("dismiss", lambda question: question.dismiss())

    def save_pdf(self) -> Path:
        """Print the page to a new file in the downloads folder, named after its title."""
        content = self.run_on_page(
            lambda page: despite_navigation(page, lambda: page.pdf(print_background=True))
        )
        return self._session.downloads.add(f"{self.title.strip() or 'page'}.pdf", content)

    def wait_for_download(self, timeout: float = PAGE_TIMEOUT) -> Path:
        """The path of the oldest download that this has not yet returned, once it is complete."""

        def check() -> None:
            self._check()
            if reason := self._gate.stop_reason:
                raise stopped_error(reason)

        self._check_open()
        return self._session.run(self._session.downloads.next(as_seconds("timeout", timeout)), check)

    @contextmanager
    def steering(self) -> Iterator[None]:
        """Count this thread's navigation and answers as a person's: STOP and macros do not hold them back."""
        before, self._person.steering = self._steering, True
        try:
            yield
        finally:
            self._person.steering = before

    # What a surface supplies

    def to_data(self) -> dict[str, Any]:
        return {
            "url": reopenable_url(self.url) or None,
            "size": self._tabs.viewport.size,
            "scale": self.scale,
            "profile": self.profile and str(self.profile),
            "allow": sorted(each for each in self.origins if origin_of(each) and not is_grove(each)),
            **self._unusual_options,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        url = data.get("url")
        return super().from_data(data | {"url": resolve_grove(url) if url and isinstance(url, str) else url})

    def next_preview(self, after: Preview | None, timeout: float) -> Preview | None:
        with self._looking():
            return self._page_capture.preview(after, timeout, self._check)

    @property
    def trouble(self) -> str | None:
        if self._tabs.active.unresponsive_for < UNRESPONSIVE_AFTER:
            return None
        return "The page is not responding: a script is stuck, or its server is slow. Wait, or reload it."

    @property
    def _frames_may_precede_release(self) -> bool:
        return self._page_capture.window is not None

    @property
    def clipboard_changes(self) -> int:
        return self._tabs.clipboard_changes

    def password_focused(self) -> bool | None:
        return self._true_in_a_frame(_PASSWORD_FOCUSED)

    def _pointer_locked(self) -> bool:
        return bool(self._true_in_a_frame(POINTER_LOCKED))

    def _measure_latency(self, most_age: float) -> bool:
        self._page_capture.keep_time()
        return super()._measure_latency(most_age)

    def _display_delays(self) -> Iterator[float]:
        def evaluate(js: str, arg: Any) -> None:
            # Unlike `evaluate`, this does not make the next frame wait for a paint.
            asking = self._session.on_tab(lambda tab: tab.page.evaluate(js, arg), timeout=1)
            self._session.run(asking, self._check)

        with suppress(SurfaceError):
            yield from display_delays(evaluate, self.frame(), self.next_frame)

    def _true_in_a_frame(self, script: str) -> bool | None:
        with suppress(SurfaceError):
            asking = self._session.on_tab(lambda tab: true_in_a_frame(tab, script), timeout=2)
            return self._session.run(asking, self._check)
        return None

    def _capture(self) -> Frame:
        with self._looking():
            began, frame = time.monotonic(), self._page_capture.frame(self._check)
        self._drawn_since = began
        return frame

    def _await_change(self, after: Frame, timeout: float) -> Frame:
        with self._looking():
            return self._page_capture.await_change(after, timeout, self._check)

    def _send(self, event: Input) -> None:
        self._sent_at = time.monotonic()
        if is_release(event):
            self._session.release(event, wait=not self._page_capture.effect_watched or self.closed)
            self._released_at = time.monotonic()
        else:
            self._page_capture.effect_watched = False
            if isinstance(event, Key) and event.key == "Enter" and not self._by_user:
                # A guard judged one press. A repeat would press whatever has the focus by then.
                event = replace(event, repeats=False)
            self._session.act(
                self._session.press(event, by_person=self._gate.own_cancel is None), self._check
            )

    def _hold_press(self, cancel: Cancel, seen: FrameTest | None) -> None:
        """Hold for one animation frame, and for at least 1/60 s for a game that runs on a timer."""
        self._page_capture.effect_watched = seen is not None
        end, animated = self._sent_at + DISPLAY_FRAME, self._session.animation_frame()
        self._has_animation_loop, frame = animated, None
        while (left := end - time.monotonic()) > 0 or not animated.done():
            if seen and (newer := self._page_capture.peek(frame, max(left, 0.002))):
                if newer is not frame and seen(newer):
                    return
                frame = newer
            elif left > 0:
                cancel.sleep(left)
            else:
                concurrent.futures.wait([animated], loop.CHECK_INTERVAL)
            cancel.check()

    def _pause_before_press(self, cancel: Cancel, seconds_up: float, watched: bool) -> None:
        """A page with an animation loop may poll, so even a watched press waits for one of its frames."""
        if not watched and seconds_up < POLLED_PRESS:
            self._hold_press(cancel, None)
        elif (
            seconds_up < _SLOW_FRAME
            and self._drawn_since < self._released_at
            and self._has_animation_loop
            and loop.wait(self._has_animation_loop, cancel.check)
        ):
            loop.wait(self._session.animation_frame(), cancel.check)

    def _close(self) -> None:
        self._end()

    def __repr__(self) -> str:
        state = "closed" if self.closed else "open" if self._session.chromium.alive else "ended"
        width, height = self.size
        return f"<Browser {width}x{height} scale={self.scale:g} tabs={len(self._tabs.open)} {state}>"

    # Plumbing

    @property
    def _steering(self) -> bool:
        return getattr(self._person, "steering", False)

    @property
    def _by_user(self) -> bool:
        return self._steering or not any(inspector.guarding for inspector in self.inspectors)

    def _check(self) -> None:
        self._check_open()
        if cancel := self._gate.own_cancel:
            cancel.check()

    @contextmanager
    def _looking(self) -> Iterator[None]:
        """Around a capture. If another thread closes the browser meanwhile, raise SurfaceClosed."""
        self._tabs.active.heartbeat()
        try:
            yield
        except SurfaceError:
            self._check_open()
            raise

    def _act(
        self,
        action: str,
        work: Callable[[], Coroutine[Any, Any, None]],
        detail: str = "",
        *,
        brief: bool = False,
        value: Answer = None,
    ) -> None:
        """Do something that counts as input. A person is not kept waiting for it, unless it is `brief`."""
        self._check_open()
        if not self._steering:
            with self._gesture(action, detail=detail):
                self._session.act(work(), self._check)
            return
        self.traffic.steered.emit(None)
        self.commanded.emit((action, value))
        if brief:
            self._session.act(work(), self._check)
        else:
            self._session.act_in_background(work())

    async def _visit(self, address: str, timeout: float, by_user: bool) -> None:
        if by_user and (origin := address if address.startswith("file:") else origin_of(address)):
            self.origins = self.origins | {origin}
        await navigation.goto(self._tabs, address, timeout)

    def _reply(
        self,
        action: str,
        reply: Callable[[prompts.Question], Coroutine[Any, Any, None]],
        value: Answer = None,
    ) -> None:
        detail = str(int(value)) if isinstance(value, int) else value if isinstance(value, str) else ""
        if (prompt := self.prompt) and prompt.kind == "password":
            detail = ""
        self._act(action, lambda: self._session.reply(reply), detail, brief=True, value=value)

    def _set_viewport(self, viewport: Viewport) -> None:
        self._check_open()
        self._session.act(self._tabs.set_viewport(viewport), self._check)
