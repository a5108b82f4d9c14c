"""The folder in which Chromium keeps logins, and who is using it."""

import json
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from opnb.core.errors import BadFile, SurfaceBusy
from opnb.core.files import PathLike, as_path, read_bytes, write_atomically
from opnb.core.loops import poll
from opnb.core.process import Supervised

_EXIT_TIMEOUT = 2.0
_NEVER_PRELOAD = 2
_MAX_PREFERENCES_BYTES = 64 * 2**20

_OFFERS = (
    "credentials_enable_service",
    "profile.password_manager_leak_detection",
    "autofill.profile_enabled",
    "autofill.credit_card_enabled",
    "translate.enabled",
    "download_bubble.partial_view_enabled",
)


@contextmanager
def temporary() -> Iterator[Path]:
    """A profile that is removed afterwards, however this process ends."""
    folder = Path(tempfile.mkdtemp(prefix="opnb-profile-"))
    with Supervised([], folder=folder):
        yield folder


def claim(profile: PathLike) -> Path:
    """Make the folder if need be, and refuse it while another browser runs on it.

    Chromium itself clears a lock whose owner has gone.
    """
    folder = as_path(profile).resolve()
    try:
        if not folder.is_dir():
            folder.mkdir(0o700, parents=True)
            # It will hold cookies, and it often lies beside a notebook.
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise BadFile(folder, f"cannot hold a profile ({error.strerror}). Name a folder.") from error
    # Just after a kernel restart, the last browser may still be on its way out.
    if not poll(lambda: not _holder(folder), _EXIT_TIMEOUT, 0.05) and (holder := _holder(folder)):
        raise in_use(folder, holder)
    return folder


def decline_offers(folder: Path) -> None:
    """Stop Chromium from drawing its offers to save a password, translate and so on over the page."""
    path = folder / "Default" / "Preferences"
    content = read_bytes(path, limit=_MAX_PREFERENCES_BYTES) if path.exists() else b"{}"
    try:
        preferences = json.loads(content)
        for offer in _OFFERS:
            group, _, name = offer.rpartition(".")
            (preferences.setdefault(group, {}) if group else preferences)[name] = False
        # What a page preloads is sent past every interception, and so past the guards.
        preferences.setdefault("net", {})["network_prediction_options"] = _NEVER_PRELOAD
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise BadFile(path, "is damaged. Delete it: the profile's logins are kept elsewhere.") from error
    write_atomically(path, json.dumps(preferences).encode())


def in_use(folder: Path, holder: str = "another browser") -> SurfaceBusy:
    return SurfaceBusy(f"The profile {folder} is in use by {holder}. Close that one, or use another profile.")


def _holder(folder: Path) -> str | None:
    """Chromium's lock is a symbolic link to "host-pid"."""
    lock = folder / "SingletonLock"
    try:
        host, _, pid = str(lock.readlink()).rpartition("-")
        if host != socket.gethostname():
            return f"process {pid} on the computer {host} (if that has ended, delete {lock})"
        process = psutil.Process(int(pid))
        # A process that began after the lock was made has only inherited its owner's number.
        if process.status() == psutil.STATUS_ZOMBIE or process.create_time() > lock.lstat().st_mtime + 2:
            return None
        name = process.name()
    except (OSError, ValueError, psutil.Error):
        return None
    return f"{name}, process {pid}" if any(word in name.lower() for word in ("chrom", "edge")) else None
