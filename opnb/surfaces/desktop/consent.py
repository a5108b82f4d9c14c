"""A person's two-step agreement. It lives in memory only, and no argument, variable or file gives it."""

import secrets
import sys
import threading
import time

from opnb.core.errors import Blocked

HOTKEY = "Ctrl+Alt+Shift+Q"
CONFIRM_WITHIN = 120.0


def warning(target: str) -> str:
    return (
        f"opnb will see {target} and use your real pointer and keyboard. A macro or an agent can then do "
        f"anything that you can. To stop it, click the red STOP, press {HOTKEY}, or throw the pointer "
        "into a corner of the screen."
    )


class ConsentRequest:
    """The first step. Its token is good for one try."""

    def __init__(self) -> None:
        self._token: str | None = None
        self._made_at = 0.0

    def make(self) -> str:
        self._token, self._made_at = secrets.token_urlsafe(16), time.monotonic()
        return self._token

    def cancel(self) -> None:
        self._token = None

    def redeem(self, token: object) -> None:
        expected, self._token = self._token, None
        if expected is None or token != expected or time.monotonic() - self._made_at > CONFIRM_WITHIN:
            raise Blocked("That confirmation answers no open request, so the desktop stays off. Ask again.")


def person_at_terminal() -> bool:
    """Piped input, a kernel and a background thread have nobody to ask."""
    streams = (sys.stdin, sys.stderr)
    return threading.current_thread() is threading.main_thread() and all(
        stream is not None and not stream.closed and stream.isatty() for stream in streams
    )


def ask_at_terminal(text: str) -> bool:
    # The code is new each time, so an answer that was typed ahead or scripted does not fit.
    code = f"{secrets.randbelow(10_000):04}"
    return _ask(f"{text}\nAllow this? [y/N] ") in ("y", "yes") and _ask(f"Type {code} to confirm: ") == code


def _ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower()
