"""Reading and writing the user's files without ever leaving half of one behind."""

import errno
import json
import os
import re
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

from opnb.core.errors import BadArgument, BadFile

PathLike: TypeAlias = str | os.PathLike[str]

SWEEP_SCRATCH = "OPNB_SWEEP_SCRATCH"
"""The environment variable that gives a sweep's worker its scratch folder. No other process has it."""

WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
"""Matches the start of a name that no file can have on Windows."""

_LOCK_FILE, _DRAFT_FILE = ".opnb.lock", ".opnb.tmp"
_LOCK_TIMEOUT = 30
_IN_USE_TIMEOUT = 2


def as_path(path: PathLike) -> Path:
    """A path as people write one: `~` is the home folder, never a folder of that name."""
    if not isinstance(path, str | os.PathLike):
        raise BadArgument(f"A path is a string or a Path, not {type(path).__name__}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises for a name such as "~notes")


def read_bytes(path: PathLike, *, limit: int) -> bytes:
    """The content of a file of at most `limit` bytes."""
    try:
        with as_path(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadFile(path, f"cannot be read ({error.strerror}). Check the path.") from error
    if len(data) > limit:
        raise BadFile(path, f"is larger than the limit of {limit:,} bytes. Split it or shrink it.")
    return data


def without_repeats(pairs: list[tuple[str, Any]], error: type[BadArgument] = BadArgument) -> dict[str, Any]:
    """An `object_pairs_hook` for JSON, which would otherwise keep the last of two equal keys in silence."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise error(f"The key {name!r} appears twice in one object. Remove one.")
    return fields


@contextmanager
def reading_json(path: PathLike, what: str) -> Iterator[None]:
    """Turn what goes wrong in parsing a file into a `BadFile`. `what` names its kind, as in "a plan"."""
    try:
        yield
    except BadFile:
        raise
    except json.JSONDecodeError as error:
        raise BadFile(
            path, f"is not valid JSON: {error.msg}, at column {error.colno}.", error.lineno
        ) from None
    except RecursionError:
        raise BadFile(path, f"is nested too deeply to be {what}.") from None
    except ValueError:
        raise BadFile(path, "is not JSON in UTF-8. Save it as UTF-8.") from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other threads and processes from writing in `folder`, which is made if it is missing.

    Hold it from reading a shared file to writing it back. A thread may take it again while it holds it.
    The lock is a file in the folder itself, the one place that all writers agree on, and goes on release.
    """
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The mode lets the other users of a shared folder wait for it too.
        lock = FileLock(folder.resolve() / _LOCK_FILE, mode=0o666, is_singleton=True)
        lock.acquire(timeout=_LOCK_TIMEOUT, poll_interval=0.01)
    except Timeout:
        problem = f"has been locked by another save for {_LOCK_TIMEOUT} s. Save again when that has ended."
        raise BadFile(folder, problem) from None
    except OSError as error:
        raise _unwritable(folder, error) from error
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            # A draft is here only if its writer failed or was killed. The lock file goes while it is still
            # held: filelock retries on finding that its file was unlinked, and on Windows removes it itself.
            for name in (_DRAFT_FILE, _LOCK_FILE):
                with suppress(OSError):
                    (folder / name).unlink()
        lock.release()


def remove_leftovers(folder: Path) -> None:
    """Remove the draft and the lock file of a writer that was killed in `folder`."""
    if (folder / _LOCK_FILE).exists():
        with locked(folder):
            pass


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replace `path` with `data`, or leave it as it was. Missing folders are made."""
    target = as_path(path).resolve()
    draft = target.parent / _DRAFT_FILE
    with locked(target.parent):
        try:
            draft.unlink(missing_ok=True)
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            _replace(draft, target)
        except OSError as error:
            raise _unwritable(path, error) from error


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while anything has either file open, as a reader or a virus scanner briefly does."""
    deadline = time.monotonic() + (_IN_USE_TIMEOUT if sys.platform == "win32" else 0)
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(0.01)
    draft.replace(target)


def _unwritable(path: PathLike, error: OSError) -> BadFile:
    advice = "Free some disk space" if is_disk_full(error) else "Check the path and its permissions"
    return BadFile(
        path, f"cannot be written ({error.strerror}). Nothing was changed. {advice}, and save again."
    )


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
