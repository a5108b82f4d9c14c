"""`opnb tasks`: saved tasks, their schedule and the history, with no notebook."""

import json
import sys
import time
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

from opnb import tasks
from opnb.cli.run import parse_pair, step_line
from opnb.cli.surface import SURFACE_HELP, parse_size
from opnb.core.errors import BadArgument
from opnb.core.text import counted, printable
from opnb.history import runs
from opnb.history import tasks as rows
from opnb.history.database import database_path, reading, writing
from opnb.history.writer import writer
from opnb.macro.model.macro import Macro
from opnb.plans import Plan
from opnb.tasks.task import Task

_UNFINISHED = 3
_FIELDS = Task.model_fields.keys() - {"id"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(action=_list, json=False)
    actions = parser.add_subparsers(metavar="ACTION")

    def add(name: str, action: Callable[[Namespace], int | None], purpose: str, *, task: bool = False) -> Any:
        sub = actions.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        sub.set_defaults(action=action)
        if task:
            sub.add_argument("task", help="its id or name")
        return sub.add_argument

    add("list", _list, "list the saved tasks")("--json", action="store_true")
    add("show", _show, "print a task as JSON, with its next runs", task=True)
    option = add("add", _add, "save a prompt, macro or plan as a task")
    option("name")
    option("--replace", action="store_true", help="replace a task of that name")
    _add_fields(option)
    option = add("edit", _edit, "change a task; an empty value clears a setting", task=True)
    option("--name", default=SUPPRESS)
    _add_fields(option)
    option = add("run", _run, "run a task now, on a surface of its own", task=True)
    option("--var", type=parse_pair, action="append", default=[], metavar="NAME=VALUE")
    for name in "--driver", "--model", "--effort":
        option(name, help="for this run only")
    add("pause", lambda given: _tell(_scheduled(given).pause()), "hold a task's schedule", task=True)
    add("unpause", lambda given: _tell(_scheduled(given).unpause()), "follow its schedule", task=True)
    add("delete", _delete, "delete a task, after asking", task=True)("--yes", "-y", action="store_true")
    option = add("import", _import, "import Operator's task file, or an export; schedules start paused")
    option("file", type=Path)
    option("--trust", action="store_true", help="the file is your own, so it may grant access")
    option("--dry-run", action="store_true", help="print its tasks as JSON, and save nothing")
    add("export", _export, "write every task to a JSON file")("file", type=Path)
    option = add("serve", _serve, "run tasks when they are due, until Ctrl+C or SIGTERM")
    option("--once", action="store_true", help="run what is due now, then exit")
    option = add("history", _history, "list the recent runs")
    option("task", nargs="?", help="only this task's")
    option("--limit", type=int, default=20, metavar="N")
    option("--json", action="store_true")
    option = add("trace", _trace, "print the steps of a run")
    option("run", help="its id in the history")
    option("--html", type=Path, metavar="FILE", help="also write a page with its frames")
    option = add("clear-history", _clear, "remove old runs, frames and conversations")
    option("--older-than", type=float, required=True, metavar="DAYS")


def main(arguments: Namespace) -> int:
    return arguments.action(arguments) or 0


def _add_fields(add: Any) -> None:
    def option(*names: str, **settings: Any) -> None:
        add(*names, default=SUPPRESS, **settings)

    option("--prompt", help="what an agent should do; it may hold {{variables}}")
    option("--macro", type=Path, metavar="FILE")
    option("--plan", type=Path, metavar="FILE")
    option("--url", help="the page to open; 'grove' is the bundled game")
    option("--sandbox", metavar="COMMAND", help="a native program to run in the sandbox")
    option("--surface", metavar="KIND", help=SURFACE_HELP)
    option("--size", type=_or_blank(parse_size), metavar="WxH")
    option("--schedule", metavar="CRON", help="such as '30 9 * * 1-5'")
    option("--timezone", metavar="ZONE", help="such as Europe/Paris; default: this computer's")
    option("--map", help="the name or path of the map that has its labels")
    option("--profile", metavar="DIR", help="a browser profile folder, which keeps logins")
    option("--driver", help="for a prompt: claude, codex, gemini, or PROVIDER:MODEL")
    option("--repair", metavar="DRIVER", help="for a macro: the driver that mends its map if a step fails")
    for name in "model", "effort", "base-url":
        option(f"--{name}", help="for a prompt or a repair, as for opnb.Agent")
    option("--site", dest="sites", action="append", metavar="HOST", help="confine it to this site")
    option("--allow", action="append", metavar="ORIGIN", help="let it reach one private origin")
    option("--secret", dest="secrets", action="append", metavar="NAME", help="let an agent type this")
    for name in "local", "risky-actions", "secret-fill":
        option(f"--allow-{name}", action=BooleanOptionalAction, help="for a plan, as in opnb run")
    option("--max-steps", type=_or_blank(int), metavar="N")
    option("--max-seconds", type=_or_blank(float), metavar="S")


def _or_blank(parse: Callable[[str], object]) -> Callable[[str], object]:
    # argparse names the type in its complaint.
    return wraps(parse, updated=())(lambda text: parse(text) if text else None)


def _given_fields(arguments: Namespace) -> dict[str, Any]:
    given = vars(arguments)
    readers: dict[str, Callable[[Any], object]] = {"prompt": str, "macro": Macro.load, "plan": Plan.load}
    jobs = [read(given[kind]) for kind, read in readers.items() if kind in given]
    if len(jobs) > 1:
        raise BadArgument("A task does one thing. Give only one of --prompt, --macro and --plan.")
    return {name: given[name] for name in _FIELDS & given.keys()} | ({"job": jobs[0]} if jobs else {})


def _add(arguments: Namespace) -> None:
    if "job" not in (fields := _given_fields(arguments)):
        raise BadArgument("Say what the task does, with --prompt, --macro or --plan.")
    _tell(task := Task(**fields).save(replace=arguments.replace))
    if task.next_run:
        print("It runs only while `opnb tasks serve`, or a notebook with a cockpit, is going.")


def _edit(arguments: Namespace) -> None:
    if not (fields := _given_fields(arguments)):
        raise BadArgument("Say what to change. `opnb tasks edit --help` lists the options.")
    _tell(Task.load(arguments.task).edit(**fields).save())


def _scheduled(arguments: Namespace) -> Task:
    if not (task := Task.load(arguments.task)).schedule:
        raise BadArgument(f"{task.id!r} has no schedule. Give it one with `opnb tasks edit --schedule CRON`.")
    return task


def _tell(task: Task) -> None:
    _say(f"{task.id}: {_when(task)}" + (f"; next at {_time(task.next_run)}" if task.next_run else ""))


def _list(arguments: Namespace) -> None:
    saved = tasks.saved()
    if arguments.json:
        print(json.dumps({task.id: task.to_data() for task in saved}, indent=2))
    elif saved:
        lines = [[t.id, t.name, t.kind, _when(t), _time(t.next_run), _time(t.last_run)] for t in saved]
        _table(["ID", "NAME", "KIND", "SCHEDULE", "NEXT RUN", "LAST RUN"], lines)
    else:
        print("There are no tasks yet. Save one with `opnb tasks add`, or with opnb.Task(...).save().")


def _show(arguments: Namespace) -> None:
    task = Task.load(arguments.task)
    more = {"variables": list(task.variables), "next_runs": [each.isoformat() for each in task.next_runs()]}
    print(json.dumps({"id": task.id} | task.to_data() | more, indent=2))


def _run(arguments: Namespace) -> int:
    agent = {name: getattr(arguments, name) for name in ("driver", "model", "effort")}
    run = Task.load(arguments.task).run(None, dict(arguments.var), check=False, **agent)
    _report(run.record)
    if run.answer and run.answer != run.reason:
        _say(run.answer)
    return 0 if run.ok else _UNFINISHED if run.status in ("yielded", "answered") else 1


def _delete(arguments: Namespace) -> int:
    # By its row, so that even a task which cannot be read can be deleted.
    with reading() as db:
        row = rows.find(db, arguments.task)
    if not arguments.yes:
        if not sys.stdin.isatty():
            raise BadArgument("There is nobody to ask. Pass --yes to delete it.")
        if input(f"Delete the task {row.name!r}? [y/N] ").strip().lower() not in ("y", "yes"):
            return 1
    with writing() as db:
        rows.delete(db, row.id)
    _say(f"Deleted {row.id}.")
    return 0


def _import(arguments: Namespace) -> None:
    if arguments.dry_run:
        found = tasks.read_tasks(arguments.file, trust=arguments.trust)
        print(json.dumps([{"id": task.id} | task.to_data() for task in found], indent=2))
        return
    added = tasks.import_tasks(arguments.file, trust=arguments.trust)
    for task in added:
        _tell(task)
    print(f"Imported {counted(len(added), 'new task')}.")
    if any(task.schedule for task in added):
        print("Start a schedule with `opnb tasks unpause ID`.")


def _export(arguments: Namespace) -> None:
    _say(f"Wrote {tasks.export_tasks(arguments.file)}")


def _serve(arguments: Namespace) -> int:
    scheduler = tasks.scheduler
    scheduled = [task for task in tasks.saved() if task.next_run]
    _say(f"Serving {counted(len(scheduled), 'scheduled task')} from {database_path()}")
    statuses: list[str] = []
    scheduler.changed.subscribe(_report)
    scheduler.changed.subscribe(lambda record: statuses.append(record.status))
    with suppress(KeyboardInterrupt):
        if not arguments.once:
            scheduler.start()
        while scheduler.active or scheduler.tick() or scheduler.running:
            time.sleep(1)
    scheduler.stop()
    running = scheduler.running
    for run in running:
        run.cancel("The scheduler was shut down.")
    for run in running:
        run.wait(check=False)
    writer.flush()
    return int(arguments.once and not set(statuses) <= {"running", "done", "skipped"})


def _history(arguments: Namespace) -> None:
    records = runs.recent(arguments.limit, arguments.task)
    if arguments.json:
        print(json.dumps([asdict(record) for record in records], indent=2))
        return
    lines = [
        [r.id, _time(datetime.fromtimestamp(r.started)), r.name[:40], r.status, r.steps, f"{r.seconds:.1f}"]
        for r in records
    ]
    _table(["RUN", "STARTED", "NAME", "STATUS", "STEPS", "SECONDS"], lines)


def _trace(arguments: Namespace) -> None:
    record, trace = runs.get(arguments.run), tasks.load_trace(arguments.run)
    for row in trace:
        _say(step_line(row))
    _report(record)
    if arguments.html:
        _say(f"Wrote {trace.to_html(arguments.html)}")
    if record.status != "running":
        runs.mark_seen(record.id)


def _clear(arguments: Namespace) -> None:
    print(f"Removed {tasks.clear_history(older_than_days=arguments.older_than)} runs.")


def _report(record: runs.RunRecord) -> None:
    said = f": {record.reason}" if record.reason else ""
    report = f"\nReport: {record.report}" if record.report else ""
    _say(f"{record.id} {record.name} {record.status}{said}{report}")


def _when(task: Task) -> str:
    return f"{task.schedule}{' (paused)' * task.paused}" if task.schedule else "by hand"


def _time(at: datetime | None) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M}" if at else "-"


def _table(headings: Sequence[str], lines: Sequence[Sequence[object]]) -> None:
    cells = [[" ".join(str(cell).split()) for cell in line] for line in [headings, *lines]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        _say("  ".join(map(str.ljust, line, widths)).rstrip())


def _say(text: str) -> None:
    print(printable(text), flush=True)
