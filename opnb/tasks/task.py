"""The Task: work that is saved under a name, to run again by hand or on a schedule."""

import inspect
import json
import logging
import sqlite3
import time
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from pydantic import ConfigDict, ValidationError

from opnb.agents.agent import Agent
from opnb.agents.drivers import choose
from opnb.core.errors import BadArgument, BadFile, Error
from opnb.history import tasks as rows
from opnb.history.database import database_path, reading, writing
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import invalid
from opnb.macro.model.steps import Step
from opnb.macro.repairs import Repairs
from opnb.macro.runtime.controller import Controller
from opnb.plans import Plan
from opnb.plans.review import PlanRefused, check_labels, check_macros
from opnb.surfaces.kinds import class_of
from opnb.tasks import cron, surfaces
from opnb.tasks.definition import Definition, Job, job_from
from opnb.tasks.run import TaskRun
from opnb.vision.map import Map

if TYPE_CHECKING:
    import pandas as pd

_log = logging.getLogger("opnb")


class NameTaken(BadArgument):
    """Another saved task has that name."""


class TaskChanged(BadArgument):
    """Since this copy of a task was loaded, it was deleted, or a field that the copy edits was saved."""


class Task(Definition):
    """A prompt, macro or plan, with its surface, map, sites and `{{variables}}`. It never changes in place.

    >>> Task("Morning logs", chop, url="grove", map="grove", schedule="30 9 * * 1-5").save()
    >>> Task("Seeds", "List packets of {{plant}}", driver="claude").run(bot, {"plant": "kale"})
    """

    model_config = ConfigDict(defer_build=False)

    created: datetime | None = None
    last_run: datetime | None = None
    _edited: frozenset[str] = frozenset()
    """The fields that were set since it was loaded."""
    _stored: dict[str, Any] | None = None
    """The fields as they were loaded or last saved from here. A task and its edited copies share it."""

    def __init__(self, name: str, job: Job | Step, **fields: Any) -> None:
        # Two schedulers must agree on when 9:30 is, whatever their own environments say.
        if fields.get("schedule") and not fields.get("timezone"):
            fields["timezone"] = cron.local_zone_name()
        job = Macro(job) if isinstance(job, Step) else job
        if _own_map(job) and not fields.get("map"):
            fields["map"] = _own_map(job)
        agent = fields["repair"] if isinstance(fields.get("repair"), Agent) else None
        try:
            super().__init__(name=name, job=job, **fields | (_repair_fields(agent) if agent else {}))
        except ValidationError as error:
            raise BadArgument(str(invalid(error))) from None
        self._repair_agent = agent

    @classmethod
    def on(cls, controller: Controller, /, name: str, job: Job | Step, **fields: Any) -> Self:
        """A task for the page or program that a controller shows now, with its size, map and watchers."""
        if not isinstance(controller, Controller):
            raise BadArgument(f"Task.on takes a Controller, not {controller!r}. Use opnb.Controller(screen).")
        if isinstance(job, Macro | Step):
            job = surfaces.with_watchers(Macro.of(job), controller)
        task = cls(name, job, **surfaces.settings_of(controller, fields))
        if task.map and "map" not in fields and len(controller.map) and not controller.map.folder:
            task._unsaved_map = controller.map.copy()
        return task

    def edit(self, **changes: Any) -> Self:
        """A changed copy. Saving it replaces this task."""
        if changes.get("url", self.url) != self.url:
            changes.setdefault("imported", False)
        if isinstance(agent := changes.get("repair"), Agent):
            changes = _repair_fields(agent) | changes
        if (
            changes.get("driver", self.driver) != self.driver
            or changes.get("repair", self.repair) != self.repair
        ):
            # These mean nothing to another driver, and its key must not go to this one's server.
            changes = {"model": "", "effort": "", "base_url": ""} | changes
        if changes.get("repair") == "":
            changes.setdefault("allow_words", ())
        if _own_map(changes.get("job")) and self.map == _own_map(self.job):
            changes.setdefault("map", "")
        task = type(self)(**self._values() | changes)
        task._edited, task._stored = self._edited.union(changes), self._stored
        task._repair_agent = task._repair_agent if "repair" in changes else self._repair_agent
        task._unsaved_map = self._unsaved_map if task.map == self.map else None
        return task

    @property
    def next_run(self) -> datetime | None:
        return next(iter(self.next_runs(1)), None) if not self.paused else None

    def next_runs(self, count: int = 5) -> list[datetime]:
        return cron.next_runs(self.schedule, count, timezone=self.timezone) if self.schedule else []

    @property
    def repairs(self) -> Repairs:
        """What agents have mended in its map, to accept or undo."""
        return Repairs(
            next(each for each in (self.load_map(), self.map_for_repairs(), Map()) if each is not None)
        )

    # Running

    def start(
        self,
        controller: Controller | None = None,
        variables: Mapping[str, Any] | None = None,
        *,
        driver: str | None = None,
        model: str | None = None,
        effort: str | None = None,
        repair: Agent | str | None = None,
    ) -> TaskRun:
        """Run it in the background: on `controller`, or else on a surface of its own, which closes after."""
        if not isinstance(controller, Controller | None):
            hint = "Name variables=." if isinstance(controller, Mapping) else "Use opnb.Controller(screen)."
            raise BadArgument(f"A task runs on a Controller, not {controller!r}. {hint}")
        if not isinstance(variables, Mapping | None):
            raise BadArgument(f"variables is a dict, such as {{'plant': 'kale'}}, not {variables!r}.")
        given = {"driver": driver or None, "model": model, "effort": effort}
        changes = {name: value for name, value in given.items() if value is not None}
        task = self.edit(**changes) if changes and self.kind == "prompt" else self
        task = task if repair is None else task.edit(repair=repair)
        return TaskRun(task, controller, dict(variables or {})).launch()

    def run(
        self,
        controller: Controller | None = None,
        variables: Mapping[str, Any] | None = None,
        *,
        check: bool = True,
        **agent: Any,
    ) -> TaskRun:
        """Like `start`, to its end. A failure raises TaskFailed, unless `check` is false."""
        for name in agent.keys() - {"driver", "model", "effort", "repair"}:
            raise BadArgument(f"run takes no {name!r}. Give a variable as variables={{{name!r}: ...}}.")
        return self.start(controller, variables, **agent).wait(check=check)

    # Keeping

    def save(self, *, replace: bool = False) -> Self:
        """Store it, and return it with its id. Only the fields that were edited are written.

        It refuses to overwrite another task of its name or someone else's edit, and to bring back a deleted
        task. `replace` writes it whole regardless.
        """
        self._check_it_can_run()
        with writing() as db:
            task = self if replace else self._on_top_of(self._own_row(db))
            row = task.to_row(*task._place(db, replace))
            task.store_map()
            rows.put(db, row)
        self._note_stored(
            {name: getattr(task, name) for name in (self._values() if replace else self._edited)}
        )
        return self.from_row(row)

    @classmethod
    def load(cls, id_or_name: str) -> Self:
        with reading() as db:
            return cls.from_row(rows.find(db, id_or_name))

    def pause(self) -> Self:
        """Hold its schedule. It can still be run by hand."""
        return self._set_paused(True)

    def unpause(self) -> Self:
        """Follow its schedule from now on. Nothing is made up for."""
        return self._set_paused(False)

    def delete(self) -> None:
        """Its runs stay in the history."""
        with writing() as db:
            if row := self._own_row(db):
                rows.delete(db, row.id)

    def to_row(self, id: str, old: rows.TaskRow | None = None) -> rows.TaskRow:
        now, timing = time.time(), (self.schedule, self.timezone, self.paused)
        data = {key: value for key, value in self.to_data().items() if key not in rows.TaskRow._fields}
        created = self.created.timestamp() if self.created else round(now, 3)
        last_run = self.last_run.timestamp() if self.last_run else None
        row = rows.TaskRow(id, self.name, *timing, now, created, last_run, json.dumps(data))
        if old is None:
            return row
        checked = old.checked if (old.schedule, old.timezone, old.paused) == timing else now
        return row._replace(checked=checked, created=old.created, last_run=old.last_run)

    @classmethod
    def from_row(cls, row: rows.TaskRow) -> Self:
        try:
            data = dict(json.loads(row.data))
            data |= {key: getattr(row, key) for key in ("id", "schedule", "timezone", "paused")}
            for key in "created", "last_run":
                data[key] = (at := getattr(row, key)) and datetime.fromtimestamp(at).astimezone()
            task = cls(row.name, job_from(data), **data)
        except (Error, ValueError, TypeError) as error:
            problem = f"has a task, {row.id!r}, that this opnb cannot read. It was left as it is. {error}"
            raise BadFile(database_path(), problem) from error
        task._stored = task._values()
        return task

    def _check_it_can_run(self) -> None:
        """By hand, a task can borrow a controller's map and be given a driver. On a schedule it cannot."""
        map = self.load_map() or Map()
        if self.surface:
            class_of(self.surface["kind"])
        if self.driver or self.repair:
            choose(self.driver or self.repair, self.model, self.effort, self.base_url)
        elif self.schedule and self.kind == "prompt":
            raise BadArgument(
                "A scheduled prompt needs a driver, such as driver='claude' or --driver claude."
            )
        job = self.filled({})[0] if self.schedule else None
        if isinstance(job, Macro):
            check_labels(job, map)
        elif isinstance(job, Plan) and (problems := check_macros(job.steps, map)):
            raise PlanRefused(*problems)

    def _own_row(self, db: sqlite3.Connection) -> rows.TaskRow | None:
        """Since this copy was loaded, the task may have been deleted and its id given to another."""
        row = rows.get(db, self.id)
        return row if row and self.created and abs(row.created - self.created.timestamp()) < 1e-4 else None

    def _on_top_of(self, row: rows.TaskRow | None) -> Self:
        """Its own edits alone, so that an older copy undoes nothing that was saved since."""
        if self._stored is None:
            return self
        if row is None:
            raise TaskChanged(
                f"The task {self.name!r} has been deleted. To bring it back, save(replace=True)."
            )
        latest, edits = self.from_row(row), {name: getattr(self, name) for name in sorted(self._edited)}
        for name, value in edits.items():
            if (theirs := getattr(latest, name)) not in (self._stored[name], value):
                raise TaskChanged(
                    f"The {name} of the task {self.name!r} was changed elsewhere, to {theirs!r:.80}. "
                    "Nothing was saved. Load the task again and repeat your edit, or save(replace=True)."
                )
        task = latest.edit(**edits)
        if task.to_data() != self.to_data():
            task._check_it_can_run()
        return task

    def _values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).model_fields}

    def _note_stored(self, fields: dict[str, Any]) -> None:
        if self._stored is not None:
            self._stored.update(fields)

    def _place(self, db: sqlite3.Connection, replace: bool) -> tuple[str, rows.TaskRow | None]:
        own, names, name = self._own_row(db), rows.names(db), rows.folded(self.name)
        if own and rows.folded(own.name) == name:
            return own.id, own
        if namesake := next((rows.get(db, id) for id in names if rows.folded(names[id]) == name), None):
            if not (replace or (not own and self._same_as(namesake))):
                raise NameTaken(
                    f"There is already a task named {namesake.name!r}. Choose another name, or replace it."
                )
            if not own:
                return namesake.id, namesake
            rows.delete(db, namesake.id)
        free = (id for id in rows.slugs(self.name) if id not in names and not rows.has_runs(db, id))
        return (own.id if own else next(free)), own

    def _same_as(self, row: rows.TaskRow) -> bool:
        compared = attrgetter("data", "schedule", "timezone", "paused")
        return compared(self.to_row(row.id)) == compared(row)

    def _set_paused(self, paused: bool) -> Self:
        with writing() as db:
            if not (row := self._own_row(db)):
                raise BadArgument(f"The task {self.name!r} is not saved. Use the one that save() returns.")
            if row.paused != paused:
                rows.put(db, row := row._replace(paused=paused, checked=time.time()))
        self._note_stored({"paused": paused})
        return self.from_row(row)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and self._values() == other._values()

    __hash__ = Definition.__hash__

    def __repr__(self) -> str:
        blanks = f" variables={','.join(self.variables)}" if self.variables else ""
        when = f" schedule={self.schedule!r}{' paused' * self.paused}" if self.schedule else ""
        return f"<Task {self.name!r} {self.kind}{blanks}{when}{'' if self.id else ' unsaved'}>"

    __str__ = __repr__


# The one that pydantic writes lists every validator, and would fill a screen of help.
Task.__signature__ = inspect.signature(partial(Task.__init__, Task))  # type: ignore[arg-type]


def _repair_fields(agent: Agent) -> dict[str, Any]:
    allowed = agent.toolbox.guard.allowed_words
    model = {"model": agent.model, "effort": agent.effort, "base_url": agent.base_url or ""}
    return {"repair": agent.driver, "allow_words": allowed, **model}


def _own_map(job: object) -> str | None:
    return job.root.map if isinstance(job, Macro) else None


class TaskList(list[Task]):
    def to_pandas(self) -> "pd.DataFrame":
        from opnb.core.tables import TextSafeFrame

        columns = ["id", "name", "kind", "summary", "schedule", "paused", "next_run", "last_run"]
        return TextSafeFrame([[getattr(task, name) for name in columns] for task in self], columns=columns)

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(index=False)


def with_id(id: str) -> Task:
    """For a caller that holds an id, which may be another task's name."""
    with reading() as db:
        if row := rows.get(db, id):
            return Task.from_row(row)
    raise rows.NoSuchTask(f"There is no task {id!r}. It may have been deleted.")


def saved() -> TaskList:
    """Every saved task, by name. One that cannot be read is logged, and hides none of the others."""
    tasks = TaskList()
    with reading() as db:
        every = rows.every(db)
    for row in every:
        try:
            tasks.append(Task.from_row(row))
        except BadFile as error:
            _log.warning("%s", error)
    return tasks
