"""Reading and writing the user's files without ever leaving half of one behind."""

import errno
import json
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from opnb.core.errors import BadArgument, BadFile

PathLike: TypeAlias = str | os.PathLike[str]

SWEEP_SCRATCH = "OPNB_SWEEP_SCRATCH"
"""The environment variable that gives a sweep's worker its scratch folder. No other process has it."""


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


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replace `path` with `data`, or leave it as it was. Missing folders are made."""
    target = as_path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        advice = "Free some disk space" if is_disk_full(error) else "Check the path and its permissions"
        problem = f"cannot be written ({error.strerror}). Nothing was changed. {advice}, and save again."
        raise BadFile(path, problem) from error


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
