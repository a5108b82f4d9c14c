"""One turn of a model: what its driver is given, and what the driver reports as it goes."""

import string
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from opnb.agents.events import Said
from opnb.agents.tools import Toolbox
from opnb.core.events import Event, Notice
from opnb.core.run import new_id
from opnb.core.text import storable

CHARACTERS_PER_TOKEN = 4
_STREAM_INTERVAL = 0.1
_WORD = string.ascii_letters + string.digits + string.punctuation


@dataclass
class ModelSession:
    """A driver's own memory of a conversation, which covers the first `seen` messages.

    A CLI keeps it under `id`, and an API's is the `history`, which lasts only as long as this process.
    `tokens` is what it has used, and `context` is an estimate of its present size.
    """

    id: str = ""
    folder: str = field(default_factory=lambda: uuid.uuid4().hex)
    seen: int = 0
    tokens: int = 0
    context: int = 0
    history: list[Any] = field(default_factory=list, repr=False)
    image_limit: int | None = None
    """How many screenshots an API takes in one request, once it has refused more."""
    missing_ends: int = 0
    """How many answers to an API's first request came with no finish reason."""


class ModelTurn:
    def __init__(
        self, prompt: str, box: Toolbox, session: ModelSession, run_id: str, emit: Callable[[Event], object]
    ) -> None:
        self.prompt, self.box, self.session = prompt, box, session
        self.answered = False
        """Whether the model has answered, and so has surely been given the prompt."""
        self.delivered = False
        """Whether the session holds the prompt, so that a retry must not add it again."""
        self.blind = False
        """Whether screenshots are being withheld from a text-only model. The user has been told."""
        self.active_at = self.called_at = time.monotonic()
        self.last_warning = ""
        """The driver's last complaint, which may explain a silence."""
        self.reported = 0
        self.estimated = 0
        self.retries = 0
        """How often the request in hand has failed and been tried again."""
        self._halted = threading.Event()
        self._run_id, self._emit = run_id, emit
        self._on_halt: list[Callable[[], object]] = []
        self._lock = threading.RLock()
        self._block = ""
        self._thinking = False
        self._pieces: list[str] = []
        self._shown_at = 0.0

    @property
    def tokens(self) -> int:
        return self.reported + self.estimated

    @property
    def halted(self) -> bool:
        return self._halted.is_set()

    def used(self, tokens: int) -> None:
        """Report the tokens, read and written, of the whole turn so far."""
        if tokens > self.reported:
            self.reported, self.estimated = tokens, 0

    def alive(self) -> None:
        self.active_at = time.monotonic()

    def announce_retry(self, cause: str, seconds: float) -> None:
        """Tell the user of a wait, which does not count as a stall."""
        self.end_block()
        self.active_at = time.monotonic() + seconds
        self.notify(f"{cause} Trying again in {max(seconds, 1):,.0f} s.")

    def sleep(self, seconds: float) -> None:
        """A halt ends the wait."""
        self._halted.wait(min(seconds, threading.TIMEOUT_MAX))

    def notify(self, text: str) -> None:
        self._emit(driver_notice(text))

    def write(self, text: str, *, thinking: bool = False) -> None:
        """Add to the block that the model is writing."""
        with self._lock:
            self.alive()
            if self.halted or not text:
                return
            if thinking != self._thinking:
                self.end_block()
            self.answered, self._thinking = True, thinking
            self._block = self._block or new_id()
            self._pieces.append(text)
            self.estimated += -(-len(text) // CHARACTERS_PER_TOKEN)
            if self.active_at - self._shown_at >= _STREAM_INTERVAL:
                self._shown_at = self.active_at
                self._show(final=False)

    def end_block(self) -> None:
        with self._lock:
            self._show(final=True)
            self._block, self._pieces = "", []

    def on_halt(self, stop: Callable[[], object]) -> None:
        """`stop` is called from any thread, and must not block."""
        with self._lock:
            self._on_halt.append(stop)
            if self.halted:
                stop()

    def halt(self) -> None:
        with self._lock:
            if not self.halted:
                self._halted.set()
                for stop in self._on_halt:
                    stop()

    def _show(self, *, final: bool) -> None:
        text = storable("".join(self._pieces))
        # An unfinished word may be the start of a secret that the model read on the screen.
        if text := (text if final else text.rstrip(_WORD)).strip():
            self._emit(
                Said(run_id=self._run_id, block=self._block, text=text, thinking=self._thinking, final=final)
            )


def driver_notice(text: str) -> Notice:
    """News of the driver, for the user. The model is not told."""
    return Notice(kind="driver", text=storable(text))
