"""Saved tasks: listing, saving, scheduling, running and deleting them."""

import textwrap
from typing import Any, NamedTuple

from opnb import tasks
from opnb.agents.events import Prompted
from opnb.core.errors import BadArgument
from opnb.core.events import Event, RunStarted
from opnb.core.run import new_id
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.tasks.surfaces import lasting_url
from opnb.tasks.task import NameTaken, Task, TaskChanged, with_id
from opnb.widgets.cockpit.browser_bar import current_url, open_browser
from opnb.widgets.cockpit.chat import ChatPanel, DriverChoice
from opnb.widgets.cockpit.history import HistoryPanel
from opnb.widgets.cockpit.panel import DATABASE_QUEUE, DatabaseValue, Panel
from opnb.widgets.cockpit.record_button import RecordButton
from opnb.widgets.cockpit.schedule import from_cron, in_words, to_cron
from opnb.widgets.link import Link, Request

MOST_REMEMBERED = 200
"""How many open forms, and how many runs' start pages, are kept."""


class _TaskForm(NamedTuple):
    values: dict[str, Any]
    """What it showed when it opened."""
    task: Task | None
    macros: dict[str, Macro]
    """The macros that it offers, by label, which a later run must not shift."""


class TasksPanel(Panel):
    def __init__(
        self, link: Link, bot: Controller, chat: ChatPanel, record_button: RecordButton, history: HistoryPanel
    ) -> None:
        super().__init__(link, bot)
        self._chat, self._record_button, self._history = chat, record_button, history
        self._forms: dict[str, _TaskForm] = {}
        self._start_urls: dict[str, str] = {}
        """The page that each run began on, by its id."""
        self._last_prompt_url = ""
        self._saved = DatabaseValue(link, "tasks", lambda: {"tasks": list(map(_listed, tasks.saved()))})
        link.on("tasks.form", self._open_form, queue=DATABASE_QUEUE)
        link.on("tasks.preview", _preview, queue=DATABASE_QUEUE)
        link.on("tasks.save", self._save, queue="chat")
        link.on("tasks.run", self._run, queue="chat")
        link.on("tasks.delete", self._delete, queue=DATABASE_QUEUE)
        tasks.scheduler.start()

    def on_event(self, event: Event) -> None:
        if isinstance(event, RunStarted) and event.run_id not in self._start_urls:
            _remember(self._start_urls, event.run_id, current_url(self.bot))
        elif isinstance(event, Prompted) and event.kind == "prompt":
            self._last_prompt_url = self._start_urls.get(event.run_id, "")
        elif isinstance(event, Prompted) and event.kind == "retry":
            # The screen is not wound back for a retry, so it begins wherever the first try ended.
            self._start_urls[event.run_id] = self._last_prompt_url

    def _open_form(self, request: Request) -> object:
        form = _edit_form(with_id(request["id"])) if "id" in request else self._new_form(request)
        _remember(self._forms, token := new_id(), form)
        return form.values | {"form": token}

    def _new_form(self, request: Request) -> _TaskForm:
        macros, urls = self._macros_on_offer()
        prompt, agent = request["prompt"] or self._chat.last_prompt, self._chat.agent
        urls["prompt"] = self._start_urls.get(request.get("run") or "", "")
        if not request["prompt"] and prompt:
            urls["prompt"] = self._last_prompt_url
        urls = {job: lasting_url(url or current_url(self.bot)) for job, url in urls.items()}
        job, browser = "prompt" if prompt else next(iter(macros), "prompt"), open_browser(self.bot)
        values = {
            "name": _name_for(prompt, macros),
            "where": f"It runs {'' if browser else 'on this program, '}with this map.",
            "job": job,
            "jobs": {"prompt": "A prompt for an agent"} | {label: label for label in macros},
            "url": browser and urls[job],
            "urls": urls,
            "prompt": prompt,
            "sites": ", ".join(agent.toolbox.guard.reach.sites if agent else ()),
            "schedule": from_cron("") | {"timezone": ""},
            "paused": False,
        }
        return _TaskForm(values | self._chat.choice._asdict(), None, macros)

    def _macros_on_offer(self) -> tuple[dict[str, Macro], dict[str, str]]:
        """The macro just recorded and the named ones that ran lately, and the page where each began."""
        recorded = self._record_button.macro
        offers = {"The macro just recorded": (recorded, self._record_button.start_url)} if recorded else {}
        for run in filter(None, [self.bot.last_run, *reversed(self.bot.recent_runs)]):
            macro, url = run.macro, self._start_urls.get(run.id, "")
            if macro.name and macro is not recorded:
                offers.setdefault(f"The macro “{macro.name}”", (macro.template, url))
                if macro.template is not macro:
                    offers.setdefault(f"The macro “{macro.name}”, with its last values", (macro, url))
        return {k: macro for k, (macro, _) in offers.items()}, {k: url for k, (_, url) in offers.items()}

    def _save(self, request: Request) -> None:
        if (form := self._forms.get(request["form"])) is None:
            raise BadArgument("This form is too old to save. Cancel, and open it again.")
        fields = _task_fields(request)
        if form.task:
            # Only what the user changed, so that an edit made elsewhere meanwhile stays.
            shown = _task_fields(form.values)
            changes = {name: value for name, value in fields.items() if value != shown[name]}
            if "driver" in changes:
                changes |= {name: fields[name] for name in DriverChoice._fields}
            task = form.task.edit(**changes)
        elif request["job"] == "prompt":
            task = Task.on(self.bot, **fields, **self._agent_settings(fields["driver"]))
        else:
            task = Task.on(self.bot, job=form.macros[request["job"]], **fields)
        if "url" in fields and "<" in fields["url"]:
            raise BadArgument("The start page's address holds a secret, so it cannot be saved. Change it.")
        try:
            task.save()
        except TaskChanged as error:
            advice = "Nothing was saved. Cancel, and open it again to see it as it is now."
            raise BadArgument(f"This task was changed or deleted elsewhere. {advice}") from error
        except NameTaken:
            if not request.get("replace"):
                raise
            (with_id(task.id).edit(**changes) if form.task else task).save(replace=True)
        self._saved.reload_soon()

    def _agent_settings(self, driver: str) -> dict[str, Any]:
        if (agent := self._chat.agent) is None:
            return {}
        box = agent.toolbox
        return {
            # A task's macros are trusted as the user's own, so none that an agent wrote may be among them.
            "macros": {name: macro for name, macro in box.macros.items() if name not in box.saved},
            "secrets": list(box.secrets),
            "allow_words": box.guard.allowed_words,
            "base_url": (driver == agent.driver and agent.base_url) or "",
        }

    def _run(self, request: Request) -> None:
        if self.bot.stopped:
            raise BadArgument("STOP is on. Press Resume, and try again.")
        task = with_id(request["id"])
        if task.kind == "prompt" and not task.driver:
            task = task.edit(**self._chat.ready_choice()._asdict())
        # A default that was not changed keeps its type: the form knows only text.
        given = {k: v for k, v in request["variables"].items() if v != _as_text(task.variables.get(k))}
        self._history.mark_seen_when_done(task.start(self.bot, given))

    def _delete(self, request: Request) -> None:
        with_id(request["id"]).delete()
        self._saved.reload_soon()


def _edit_form(task: Task) -> _TaskForm:
    in_browser = task.url or (task.surface_kind in (None, "browser") and task.kind != "plan")
    place = " ".join(task.sandbox) or ("the real desktop" if task.desktop else "")
    if task.surface and not (place or in_browser):
        place = f"a {task.surface_kind} surface"
    values = {
        "name": task.name,
        "where": place and f"It runs on {place}.",
        "job": task.kind,
        "jobs": {task.kind: _job_in_words(task)},
        "url": task.url if in_browser else None,
        "urls": {},
        "prompt": task.job if task.kind == "prompt" else "",
        "sites": ", ".join(task.sites),
        "schedule": from_cron(task.schedule) | {"timezone": task.timezone},
        "paused": task.paused,
    }
    return _TaskForm(values | {name: getattr(task, name) for name in DriverChoice._fields}, task, {})


def _task_fields(values: dict[str, Any]) -> dict[str, Any]:
    """A form's values as a Task's fields."""
    cron = to_cron(values["schedule"])
    fields = {"name": values["name"], "schedule": cron, "paused": bool(cron and values["paused"])}
    if values["url"] is not None:
        fields["url"] = values["url"]
    if values["job"] == "prompt":
        if not values["prompt"].strip():
            raise BadArgument("Write what the agent should do.")
        # A text area turns every line break into "\n".
        fields["job"] = values["prompt"].replace("\r\n", "\n")
        fields |= {name: values[name] for name in ("sites", *DriverChoice._fields)}
    return fields


def _remember(recent: dict[str, Any], key: str, value: object) -> None:
    recent[key] = value
    if len(recent) > MOST_REMEMBERED:
        del recent[next(iter(recent))]


def _listed(task: Task) -> object:
    coming = task.next_run
    return {
        "id": task.id,
        "name": task.name,
        "summary": task.summary if task.kind == "prompt" else _job_in_words(task),
        "variables": {name: _as_text(default) for name, default in task.variables.items()},
        "paused": task.paused,
        "when": in_words(coming.astimezone()) if coming else task.schedule and "Schedule paused",
    }


def _name_for(prompt: str, macros: dict[str, Macro]) -> str:
    if prompt:
        return textwrap.shorten(prompt, 40, placeholder="…")
    return next((macro.name or "" for macro in macros.values()), "")


def _job_in_words(task: Task) -> str:
    name = getattr(task.job, "name", None)
    return f"The {task.kind} “{name}”" if name else f"A {task.kind}"


def _as_text(default: object) -> str:
    return "" if default is None else str(default)


def _preview(request: Request) -> object:
    if not (cron := to_cron(request)):
        return {"words": "", "next": ""}
    coming = tasks.next_runs(cron, 3, timezone=request["timezone"])
    words = f"{tasks.describe(cron)} ({coming[0]:%Z})"
    unbroken = (in_words(moment).replace(" ", "\N{NO-BREAK SPACE}") for moment in coming)
    return {"words": words, "next": f"Next: {' · '.join(unbroken)}"}
