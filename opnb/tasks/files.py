"""Task files: Operator's `operator-tasks.json`, and opnb's own export."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from opnb.core.errors import BadArgument, BadFile, Error, Problems, suggest
from opnb.core.files import PathLike, as_path, read_bytes, reading_json, without_repeats, write_atomically
from opnb.history import tasks as rows
from opnb.history.database import writing
from opnb.tasks import cron
from opnb.tasks.definition import Definition, job_from
from opnb.tasks.task import Task, TaskList, saved

FORMAT = 1
MAX_FILE_BYTES = 16 * 2**20
MAX_TASKS = 2000

_FORMATS = (FORMAT, str(FORMAT))
_DRIVERS = {"claude-a": "claude", "claude-b": "claude", "gpt": "codex", "gemma": "gemini"}
_TIMES = ("created", "last_run")
_OPERATOR_KEYS = ("name", "prompt", "task", "sites", "bot", "model", "effort", "start_url", "schedule")
_OWN_KEYS = (*(Definition.model_fields.keys() - {"id", "job"}), "prompt", "macro", "plan", *_TIMES)
_GRANTS = (
    *("surface", "sandbox", "desktop", "profile", "share", "network"),
    *("secrets", "base_url", "macro", "macros"),
)


def import_tasks(path: PathLike, *, trust: bool = False) -> TaskList:
    """Save every task of a file, or none. Schedules start paused. Returns those that were not here already.

    Unless you `trust` the file, it can grant nothing: no private address, secret, profile, program or
    model server, and no macro, since a macro runs unguarded.
    """
    tasks, added = read_tasks(path, trust=trust), []
    with writing() as db:
        here = {row.id: row for row in rows.every(db)}
        before = dict(here)
        for task in tasks:
            row = task.to_row("")
            for id in rows.slugs(task.id):
                if id not in here and not rows.has_runs(db, id):
                    here[id] = row._replace(id=id)
                    rows.put(db, here[id])
                    added.append(here[id])
                    break
                if id in before and _is_same(before[id], row):
                    break
    return TaskList(map(Task.from_row, added))


def export_tasks(path: PathLike, tasks: Iterable[Task] | None = None) -> Path:
    """Write the saved tasks, or those given, as JSON. A file is replaced only if it is an export."""
    path = as_path(path)
    if path.exists() and path.stat().st_size and "format" not in _parse(path):
        raise BadFile(path, "was left alone, as it is not an export of opnb's tasks. Choose another path.")
    entries: dict[str, Any] = {}
    for task in saved() if tasks is None else [tasks] if isinstance(tasks, Task) else tasks:
        if not isinstance(task, Task):
            raise BadArgument(f"export_tasks takes tasks, not {task!r}. Load one with Task.load(name).")
        task.store_map()
        times = {key: at.astimezone(UTC).isoformat() for key in _TIMES if (at := getattr(task, key))}
        id = next(id for id in rows.slugs(task.id or task.name) if id not in entries)
        entries[id] = task.to_data() | times
    text = json.dumps({"format": FORMAT, "tasks": entries}, indent=2, ensure_ascii=False)
    write_atomically(path, f"{text}\n".encode(errors="backslashreplace"))
    return path


def read_tasks(path: PathLike, *, trust: bool = False) -> TaskList:
    """The tasks of a file, in the order of their ids, as they would be imported."""
    data = _parse(path)
    tasks, problems = TaskList(), []
    for slug, entry in sorted(data["tasks"].items()):
        try:
            fields = _fields(entry, _OWN_KEYS) if "format" in data else _from_operator(entry)
            tasks.append(_task(slug, fields, trust))
        except Error as error:
            problems.append(f"tasks.{slug}: {error}")
    if problems:
        raise BadFile(path, f"Nothing was imported.\n{Problems(*problems)}")
    return tasks


def _parse(path: PathLike) -> dict[str, Any]:
    content = read_bytes(path, limit=MAX_FILE_BYTES)
    with reading_json(path, "a task file"):
        try:
            data = json.loads(content, object_pairs_hook=without_repeats)
            # A newer format may have other fields, and then its version is what to report.
            if not isinstance(data, dict) or data.get("format", FORMAT) in _FORMATS:
                data = _fields(data, ("format", "tasks"))
        except BadArgument as error:
            raise BadFile(path, f"is not a task file. {error}") from None
    if (version := data.get("format", FORMAT)) not in _FORMATS:
        raise BadFile(path, f"has format {version!r}, and this opnb reads {FORMAT}. Upgrade opnb.")
    if not isinstance(data.get("tasks"), dict):
        raise BadFile(path, 'is not a task file, which is {"tasks": {"some-id": {...}}}.')
    if len(data["tasks"]) > MAX_TASKS:
        raise BadFile(path, f"has more than the limit of {MAX_TASKS:,} tasks. Split it.")
    return data


def _fields(entry: Any, known: tuple[str, ...]) -> dict[str, Any]:
    """Keys are read in any letter case, and null means that there is none."""
    if not isinstance(entry, dict):
        raise BadArgument("Give an object, in { }.")
    fields = without_repeats([(rows.folded(key), value) for key, value in entry.items()])
    for key in fields:
        if key not in known:
            raise BadArgument(f"{key!r} is not a field. {suggest(key, known)}")
    return {key: value for key, value in fields.items() if value is not None}


def _from_operator(entry: Any) -> dict[str, Any]:
    fields = _fields(entry, (*_OPERATOR_KEYS, *_TIMES))
    for key, value in fields.items():
        if key != "sites" and not isinstance(value, str):
            raise BadArgument(f"{key}: Give a string in quotes.")
    alias, bot = fields.pop("task", ""), rows.folded(fields.pop("bot", ""))
    model = fields.get("model", "").strip()
    return fields | {
        "model": model if " " in model else rows.folded(model),
        "url": fields.pop("start_url", ""),
        "prompt": fields.get("prompt") or alias,
        "driver": _DRIVERS.get(bot, bot),
        "effort": rows.folded(fields.get("effort", "")),
        # To Operator "5/15" is only 5. To cron it is 5, 20, 35 and 50.
        "schedule": re.sub(r"(?<![^\s,])(\d+)/\d+", r"\1", fields.get("schedule", "")[: cron.MAX_LENGTH + 1]),
    }


def _task(slug: str, fields: dict[str, Any], trust: bool) -> Task:
    fields.pop("start_url", None)
    if not trust:
        for key in fields:
            if fields[key] and (key in _GRANTS or key.startswith("allow")):
                raise BadArgument(
                    f"{key}: A file cannot grant this. If it is your own, import it with --trust."
                )
        fields["imported"] = True
    for key in _TIMES:
        fields[key] = _time(key, fields.get(key))
    fields["paused"] = bool(str(fields.get("schedule", "")).strip())
    job = job_from(fields)
    return Task(fields.pop("name", ""), job, id=next(rows.slugs(slug[:200])), **fields)


def _time(key: str, text: Any) -> datetime | None:
    if text is None or not str(text).strip():
        return None
    try:
        at = datetime.fromisoformat(text.strip().upper())
        return at.replace(tzinfo=at.tzinfo or UTC).astimezone()
    except (ValueError, AttributeError, OverflowError, OSError):
        raise BadArgument(f"{key}: {text!r} is not a time. Write it as 2026-03-11T17:42:09Z.") from None


def _is_same(here: rows.TaskRow, new: rows.TaskRow) -> bool:
    """The same task, even if it has been edited since it was first imported."""
    ours, theirs = (json.loads(row.data) | {"imported": None} for row in (here, new))
    return here.created == new.created or (here.name, here.schedule, ours) == (new.name, new.schedule, theirs)
