"""Saved tasks: listing, saving, scheduling, running and deleting them."""

import textwrap
from typing import Any

from opnb import tasks
from opnb.core.errors import BadArgument
from opnb.guards import RISKY_WORDS
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.tasks.task import Task, with_id
from opnb.widgets.cockpit.chat import Chat
from opnb.widgets.cockpit.history import History
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.recording import Recording
from opnb.widgets.cockpit.schedule import from_cron, in_words, to_cron
from opnb.widgets.cockpit.stored import LANE, Stored
from opnb.widgets.link import Link, Request


class Tasks(Panel):
    def __init__(
        self, link: Link, bot: Controller, chat: Chat, recording: Recording, history: History
    ) -> None:
        super().__init__(link, bot)
        self._chat, self._recording, self._history = chat, recording, history
        self._offered: dict[str, dict[str, Macro]] = {}
        """The macros that each view's form offers, which a later run must not shift."""
        self._saved = Stored(link, "tasks", lambda: {"tasks": list(map(_listed, tasks.saved()))})
        link.on("tasks.form", self._form, lane=LANE)
        link.on("tasks.preview", _preview, lane=LANE)
        link.on("tasks.save", self._save, lane="chat")
        link.on("tasks.run", self._run, lane="chat")
        link.on("tasks.delete", self._delete, lane=LANE)
        link.left.subscribe(lambda view: self._offered.pop(view, None))
        tasks.scheduler.start()

    def _form(self, request: Request) -> object:
        if "id" in request:
            task = with_id(request["id"])
            return {
                "name": task.name,
                "job": task.kind,
                "jobs": {task.kind: _job_in_words(task)},
                "where": _setting_in_words(task),
                "prompt": task.job if task.kind == "prompt" else "",
                "sites": ", ".join(task.sites),
                "schedule": from_cron(task.schedule) | {"timezone": task.timezone},
                "paused": task.paused,
            }
        self._offered[request.view] = macros = self._macros_at_hand()
        prompt, agent = request["prompt"] or self._chat.last_prompt, self._chat.agent
        return {
            "name": _name_for(prompt, macros),
            "where": "It starts from this page or program, with this map.",
            "job": "prompt" if prompt else next(iter(macros), "prompt"),
            "jobs": {"prompt": "A prompt for an agent"} | {label: label for label in macros},
            "prompt": prompt,
            "sites": ", ".join(agent.toolbox.guard.reach.sites if agent else ()),
            "schedule": from_cron("") | {"timezone": ""},
            "paused": False,
        }

    def _macros_at_hand(self) -> dict[str, Macro]:
        recorded = self._recording.macro
        macros = {"The macro just recorded": recorded} if recorded else {}
        for run in sorted(self.bot.recent_runs, key=lambda run: run is not self.bot.last_run):
            if run.macro and run.macro.name and run.macro is not recorded:
                macros.setdefault(f"The macro “{run.macro.name}”", run.macro)
        return macros

    def _save(self, request: Request) -> None:
        cron = to_cron(request["schedule"])
        fields: dict[str, Any] = {"schedule": cron, "paused": bool(cron and request["paused"])}
        if is_prompt := request["job"] == "prompt":
            if not request["prompt"].strip():
                raise BadArgument("Write what the agent should do.")
            fields |= {"job": request["prompt"], "sites": request["sites"]}
        if "id" in request:
            task = with_id(request["id"]).edit(name=request["name"], **fields)
        elif is_prompt:
            task = Task.on(self.bot, request["name"], **fields, **self._agents_settings())
        elif macro := self._offered.get(request.view, {}).get(request["job"]):
            task = Task.on(self.bot, request["name"], macro, **fields)
        else:
            raise BadArgument("That macro is no longer on offer. Press New task again.")
        task.save()
        self._saved.reload_soon()

    def _agents_settings(self) -> dict[str, Any]:
        self._chat.detect()
        settings = self._chat.choice._asdict()
        if agent := self._chat.agent:
            box = agent.toolbox
            # A task's macros are trusted as the user's own, so none that an agent wrote may be among them.
            own = [name for name in box.macros if name not in box.saved]
            settings["macros"] = [
                Macro.from_data(box.macros[name].to_data() | {"name": name}) for name in own
            ]
            settings["secrets"] = list(box.secrets)
            settings["allow_words"] = [word for word in RISKY_WORDS if word not in box.guard.words]
            if agent.base_url and settings["driver"] == agent.driver:
                settings["base_url"] = agent.base_url
        return settings

    def _run(self, request: Request) -> None:
        if self.bot.stopped:
            raise BadArgument("STOP is on. Press Resume, and try again.")
        task = with_id(request["id"])
        if task.kind == "prompt" and not task.driver:
            task = task.edit(**self._chat.ready_choice()._asdict())
        # A default that was not changed keeps its type: the form knows only text.
        given = {k: v for k, v in request["variables"].items() if v != _as_text(task.variables.get(k))}
        self._history.witness(task.start(self.bot, given))

    def _delete(self, request: Request) -> None:
        with_id(request["id"]).delete()
        self._saved.reload_soon()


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


def _setting_in_words(task: Task) -> str:
    place = task.url or " ".join(task.sandbox) or ("the real desktop" if task.desktop else "a blank page")
    return f"It runs on {place}{f', with the {task.driver} driver' if task.driver else ''}."


def _as_text(default: object) -> str:
    return "" if default is None else str(default)


def _preview(request: Request) -> object:
    if not (cron := to_cron(request)):
        return {"words": "", "next": ""}
    coming = tasks.next_runs(cron, 3, timezone=request["timezone"])
    words = f"{tasks.describe(cron)} ({coming[0]:%Z})"
    unbroken = (in_words(moment).replace(" ", "\N{NO-BREAK SPACE}") for moment in coming)
    return {"words": words, "next": f"Next: {' · '.join(unbroken)}"}
