"""The Guard, which checks an agent's or a plan's input and requests against a Policy."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self

from opnb.core.arguments import listed
from opnb.core.errors import BadArgument, Blocked
from opnb.core.events import Acted, ApprovalAsked, Event, Notice, SurfaceChanged
from opnb.core.geometry import Point
from opnb.core.run import new_id
from opnb.core.secrets import conceal, redact
from opnb.core.stop import Cancel
from opnb.guards.approvals import Approvals, approvals_of
from opnb.guards.intent import Intent, IntentTracker
from opnb.guards.risky_words import RISKY_WORDS, first_of, has_words, without
from opnb.guards.url_policy import LOCAL_ADVICE, Reach
from opnb.macro.runtime.controller import Controller
from opnb.surfaces.browser import Browser, loop
from opnb.surfaces.inputs import Button, Input, Key, Move, Typed
from opnb.surfaces.surface import Surface

_SHOWN_CHARACTERS = 300
_NAVIGATION = ("goto", "new_tab", "back", "forward", "reload", "switch_tab", "close_tab", "dismiss")
_MADE_BY_A_PAGE = ("about:", "blob:", "data:", "chrome-error:")

# A run's thread inherits this from the thread that starts it.
_trusted = ContextVar("trusted", default=False)


@dataclass
class Policy:
    """An agent's policy: the user is asked about risky actions. Plans have a subclass."""

    sites: Sequence[str] | None = None
    words: Sequence[str] = RISKY_WORDS
    allow_local: bool = False
    label_hint: str = ""
    """What the driver calls the control that it is about to click, for one that has no words of its own."""

    local_advice = LOCAL_ADVICE
    checks_password_fields = False
    """Whether `admit_secret` is called before a character is typed into a password field."""

    def reach(self, opened: Callable[[], Iterable[str]]) -> Reach:
        return Reach(self.sites, opened, local=self.allow_local, advice=self.local_advice)

    def approve(self, approval: ApprovalAsked, approvals: Approvals, cancel: Cancel) -> None:
        """Return if the risky action may go ahead, or else raise Blocked."""
        approvals.ask(approval, cancel)

    def admit_secret(self, reason: str) -> None:
        """Return if a secret may be entered, or else raise Blocked."""

    def on_blocked(self, error: Blocked, *, tab: bool) -> None:
        """A request was blocked. `tab` is whether a whole tab was going there."""


class Guard:
    """Inside `with guard:`, programs' input and navigation on the controller's surface are judged.

    A page may act a while after a click, so its requests stay guarded after the block too: until the user
    or their code next gives input, or until `close()`.

    >>> with closing(Guard(bot, sites=["example.com"])) as guard, guard:
    ...     bot.run(untrusted_macro)
    """

    def __init__(
        self,
        controller: Controller,
        sites: str | Iterable[str] | None = None,
        allow_words: str | Iterable[str] = (),
        *,
        policy: Policy | None = None,
    ) -> None:
        """A `policy` takes the place of `sites` and `allow_words`."""
        self.controller = controller
        self.policy = policy or Policy(
            None if sites is None else listed(sites), without(RISKY_WORDS, listed(allow_words))
        )
        if self.policy.sites == []:
            raise BadArgument("sites is empty. Name the sites to stay on, or leave it out to allow any.")
        self.reach, self.words = self.policy.reach(self._opened), self.policy.words
        self.approvals = approvals_of(controller)
        self.before_press: Callable[[], None] | None = None
        """The driver's own last check of a press of a button, which it holds back by raising."""
        self._typing = False
        self._depth = 0
        self._filtering_requests = False
        self._surface: Surface | None = None
        self._attached = ExitStack()
        self._filter_ready: Future[None] | None = None
        self._approved: set[str] = set()
        self._lock = threading.RLock()

    @property
    def allowed_words(self) -> list[str]:
        """The risky words that need no approval here."""
        return [word for word in RISKY_WORDS if word not in self.words]

    # Entering and leaving

    def __enter__(self) -> Self:
        self._attach()
        self._filter_requests(not _trusted.get())
        if self._filter_ready and not self._filter_ready.done():
            loop.wait(self._filter_ready)
        with self._lock:
            self._depth += 1
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1

    def close(self) -> None:
        """Stop guarding the page's requests. The guard can be entered again."""
        with self._lock:
            if not self._depth:
                self._filtering_requests = False
                self._attached.close()
                self._surface = None

    @contextmanager
    def trusted(self) -> Iterator[None]:
        """For the user's own macros and functions: nothing that this thread does or starts is judged."""
        token = _trusted.set(True)
        self._filter_requests(False)
        try:
            yield
        finally:
            _trusted.reset(token)
            self._filter_requests(self.guarding)

    def check_surface(self) -> None:
        """Raise Blocked on an attached browser that the user has not opened to agents and plans."""
        browser = self.controller.surface
        if isinstance(browser, Browser) and not (browser.allow_agents or self.reach.local):
            raise Blocked(
                "In an attached browser a page can get past the guards to private addresses, so agents and "
                "plans do not drive one. Let opnb launch the browser, with profile= to keep logins; or "
                "accept the risk with Browser(cdp_url=..., allow_agents=True)."
            )

    def check_page(self) -> None:
        """Raise Blocked if the active tab shows what may not be reached. Call it before showing it."""
        browser = self.controller.surface
        if not isinstance(browser, Browser) or browser.url.startswith(_MADE_BY_A_PAGE):
            return
        try:
            # A secret, such as a user name, can be part of the host, and masked that is no address.
            self.reach.check(browser._exact_url)
        except Blocked as error:
            raise Blocked(f"The open page is out of reach. {error} Go back, or to another page.") from None

    # Approvals

    @property
    def pending(self) -> ApprovalAsked | None:
        return self.approvals.pending

    def approve(self, id: str) -> None:
        self.approvals.approve(id)

    def deny(self, id: str) -> None:
        self.approvals.deny(id)

    def attend(self) -> Callable[[], object]:
        """Say that somebody is there to ask. Returns the function that takes it back."""
        return self.approvals.attend()

    def ask(self, action: str, label: str, word: str = "") -> None:
        """Wait for the user's approval of something that is no click, or raise Blocked."""
        with self.controller.surface.turn("An agent that waits for approval") as cancel:
            self._approve(action, label, word, None, cancel)

    # Called by the surface: its input gate, and a Browser's request filter

    @property
    def guarding(self) -> bool:
        return self._depth > 0 and not _trusted.get()

    def inspect(self, event: Acted | Input, cancel: Cancel) -> None:
        self._filter_requests(self.guarding)
        if not self.guarding:
            return
        if isinstance(event, Acted):
            self._approved.clear()
            self._check_gesture(event)
        if intent := self._intents.of(event):
            self.judge(intent, cancel)
        if self.policy.checks_password_fields:
            self._check_password_field(event)
        if isinstance(event, Button) and self.before_press:
            self.before_press()

    def judge(self, intent: Intent, cancel: Cancel) -> None:
        """The screen can change while the user thinks, so after each approval the control is read again."""
        while risky := self._risky(intent):
            word = next(iter(risky.values()))
            self._approve(intent.action, " / ".join(risky), word, intent.point, cancel)
            self._approved.update(risky)
            self._filter_requests(True)

    def admit(self, url: str, *, document: bool) -> list[str]:
        return self.reach.check(url, document=document) if self._filtering_requests else []

    def answered(self, url: str, address: str) -> None:
        self.reach.note_answer(url, address)

    def private_origins(self) -> list[str] | None:
        return list(self._opened()) if self._filtering_requests and not self.reach.local else None

    def refused(self, error: Blocked, *, tab: bool) -> None:
        self.controller.events.emit(Notice(kind="blocked", text=str(error)))
        self.policy.on_blocked(error, tab=tab)

    # Internals

    def _approve(self, action: str, label: str, word: str, point: Point | None, cancel: Cancel) -> None:
        label = redact(label)[:_SHOWN_CHARACTERS]
        approval = ApprovalAsked(id=new_id(), action=action, label=label, word=word, point=point)
        self.policy.approve(approval, self.approvals, cancel)

    def _check_password_field(self, event: Acted | Input) -> None:
        text = event.text if isinstance(event, Typed) else event.key if isinstance(event, Key) else ""
        is_character = len(text) == 1 and text.isprintable()
        # Printable characters do not move the focus, so the page is asked once for each run of them.
        if is_character and not self._typing and self.controller.surface.password_focused():
            if isinstance(event, Typed):
                conceal(re.split(r"[\t\n]", event.text + event.upcoming)[0])
            self.policy.admit_secret("it types into a password field")
        self._typing = is_character

    def _risky(self, intent: Intent) -> dict[str, str]:
        """Each label that is risky and not yet approved, with its risky word."""
        labels = intent.labels()
        if intent.action == "click" and not has_words(" ".join(labels)):
            labels = [*labels, self.policy.label_hint]
        fresh = (label for label in labels if label not in self._approved)
        return {label: word for label in fresh if (word := first_of(self.words, label))}

    def _check_gesture(self, gesture: Acted) -> None:
        browser = self._surface
        if not isinstance(browser, Browser):
            # Both the real desktop, which is `private`, and a Sandbox with a network can reach any site.
            if self.reach.sites and browser and (browser.private or getattr(browser, "network", False)):
                raise Blocked(
                    f"sites can confine only a Browser, not {browser!r}. Use one, or leave sites out."
                )
            return
        if gesture.action not in _NAVIGATION:
            self.check_page()
        elif gesture.action in ("goto", "new_tab") and gesture.detail:
            self.reach.check(gesture.detail)
        if gesture.action == "answer" and browser.prompt and browser.prompt.kind == "file":
            raise Blocked("Only the user can choose files for a page. Hand over to them, or dismiss it.")

    def _opened(self) -> Iterable[str]:
        surface = self.controller.surface
        return surface.origins if isinstance(surface, Browser) else ()

    def _attach(self) -> None:
        with self._lock:
            surface, undo = self.controller.surface, self._attached
            if surface is self._surface:
                return
            undo.close()
            self._surface, self._intents, self._filter_ready = surface, IntentTracker(surface), None
            surface.inspectors.append(self)
            undo.callback(surface.inspectors.remove, self)
            undo.callback(self.controller.events.subscribe(self._follow))
            undo.callback(surface.steered.subscribe(self._on_steered))
            if isinstance(surface, Browser):
                self._filter_ready = surface.traffic.add(self)
                undo.callback(surface.traffic.remove, self)
                undo.callback(surface.traffic.steered.subscribe(lambda _: self._filter_requests(False)))

    def _follow(self, event: Event) -> None:
        if isinstance(event, SurfaceChanged) and self._surface not in (None, self.controller.surface):
            self._attach()
        elif isinstance(event, SurfaceChanged) and isinstance(self._surface, Browser):
            self._surface.traffic.refresh()

    def _on_steered(self, event: Input) -> None:
        if not isinstance(event, Move) and getattr(event, "down", True):
            self._filter_requests(False)

    def _filter_requests(self, on: bool) -> None:
        changed, self._filtering_requests = on != self._filtering_requests, on
        browser = self._surface
        if changed and isinstance(browser, Browser) and (refreshing := browser.traffic.refresh()):
            loop.wait(refreshing)

    def __repr__(self) -> str:
        sites = f" sites={self.reach.sites}" if self.reach.sites else ""
        return f"<Guard{sites} {'held' if self._depth else 'idle'}>"
