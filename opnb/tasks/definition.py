"""What a task is made of: its fields, their checks, and their form as JSON data."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    StringConstraints,
    model_validator,
)

from opnb.agents.agent import Agent
from opnb.agents.tools.catalog import listed_macros, secret_names
from opnb.core.errors import BadArgument
from opnb.core.files import as_path
from opnb.core.text import encodable
from opnb.guards import Reach
from opnb.history.database import data_folder, private_folder
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import Strict
from opnb.plans import Plan
from opnb.surfaces.browser.address import to_url
from opnb.surfaces.browser.startup import allowed_origins
from opnb.surfaces.kinds import Description
from opnb.surfaces.sandbox.programs import parse_command
from opnb.tasks import cron, variables
from opnb.vision.map import Map, folders

MAX_PROMPT_LENGTH = 100_000
Job: TypeAlias = str | Macro | Plan


def _job(job: Any) -> Job:
    if isinstance(job, Macro):
        return _macro(job)
    if isinstance(job, Plan):
        steps = (data := job.to_data())["steps"]
        found = [_with_maps_found(step) for step in steps]
        return job if found == steps else Plan(data | {"steps": found})
    if not (isinstance(job, str) and job.strip()):
        raise BadArgument(f"A task does a prompt that is not blank, a Macro or a Plan, not {job!r}.")
    if len(job) > MAX_PROMPT_LENGTH:
        raise BadArgument(f"A prompt may have {MAX_PROMPT_LENGTH:,} characters at most. Shorten it.")
    return job.strip()


def _macro(macro: Any) -> Macro:
    macro = macro if isinstance(macro, Macro) else Macro.from_data(macro)
    return Macro.from_data(_with_maps_found(macro.to_data())) if macro.root.map else macro


def _macros(macros: Any) -> list[Any]:
    return [
        Macro.from_data(_macro(each).to_data() | {"name": name}) if name else each
        for name, each in listed_macros(macros)
    ]


def _with_maps_found(data: dict[str, Any]) -> dict[str, Any]:
    """A macro or a plan's step whose maps open from any working folder."""
    ways: dict[str, Callable[[Any], Any]] = {"map": _map, "macro": _with_maps_found}
    return data | {key: find(data[key]) for key, find in ways.items() if data.get(key)}


def _words(words: Any) -> Any:
    words = words.split(",") if isinstance(words, str) else words
    if not isinstance(words, list | tuple | set):
        return words
    return [word.strip() if isinstance(word, str) else word for word in words if str(word).strip()]


def _sites(sites: tuple[str, ...]) -> tuple[str, ...]:
    Reach(sites)
    return sites


def _path(path: Any) -> Any:
    """A schedule may run in any working folder, so every path is made absolute."""
    return str(as_path(path).absolute()) if path and isinstance(path, str | os.PathLike) else path


def _paths(paths: Any) -> Any:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def _url(url: Any) -> str:
    text = url.strip() if isinstance(url, str) else url
    return text if text == "" or str(text).partition("?")[0] == "grove" else to_url(text)


def _map(map: Any) -> str:
    if isinstance(map, Map):
        if map.source is None:
            raise BadArgument("This map is only in memory. Save it with map.save(folder), and give that.")
        map = map.source
    if map == "":
        return ""
    found, _ = folders.locate(map)
    if found is None or (folders.is_name(map) and found.is_relative_to(folders.packaged_maps())):
        return str(map)
    return str(found.parent if found.name == folders.MAP_FILE else found)


def surface_fields(description: Description) -> dict[str, Any]:
    """A description as a task's fields. The usual settings of a built-in kind have fields of their own."""
    kind, settings = description["kind"], description.settings
    if kind == "desktop":
        return {"desktop": True, "surface": None}
    if kind == "sandbox" and not settings.get("command"):
        raise BadArgument('A sandbox needs a program, as in {"kind": "sandbox", "command": "xterm"}.')
    names = _FIELD_OF_SETTING.get(kind, {})
    fields = {field: value for name, field in names.items() if (value := settings.pop(name, None))}
    return fields | {"surface": {"kind": kind, **settings} if settings or not names else None}


def _zone(name: str) -> str:
    if name:
        cron.zone(name)
    return name


_FIELD_OF_SETTING = {
    "browser": {name: name for name in ("url", "size", "scale", "profile", "allow")},
    "sandbox": {"command": "sandbox", "size": "size", "share": "share", "network": "network"},
}

Line: TypeAlias = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Words: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(_words)]
Folder: TypeAlias = Annotated[str, BeforeValidator(_path)]


class Definition(Strict):
    name: Annotated[
        Line, Field(min_length=1), BeforeValidator(lambda n: encodable(n) if type(n) is str else n)
    ]
    id: str = ""
    """Given when it is first saved, and kept when it is renamed."""
    job: Annotated[Job, PlainValidator(_job)]
    max_steps: Annotated[int, Field(gt=0)] | None = None
    max_seconds: Annotated[float, Field(gt=0)] | None = None

    # Who does a prompt or a repair, and with what
    repair: Line = ""
    """The driver that mends a macro's map when a step fails."""
    driver: Line = ""
    model: Line = ""
    effort: Line = ""
    base_url: Line = ""
    macros: Annotated[tuple[Annotated[Macro, PlainValidator(_macro)], ...], BeforeValidator(_macros)] = ()

    # Where
    surface: Annotated[Description | None, PlainValidator(lambda s: Description.of(s) if s else None)] = None
    """A surface's kind and settings, except those of the built-in kinds that have a field below."""
    url: Annotated[str, PlainValidator(_url)] = ""
    sandbox: Annotated[tuple[str, ...], BeforeValidator(lambda c: parse_command(c) if c else ())] = ()
    desktop: bool = False
    size: tuple[Annotated[int, Field(gt=0)], Annotated[int, Field(gt=0)]] | None = None
    scale: Annotated[float, Field(gt=0)] | None = None
    map: Annotated[str, PlainValidator(_map)] = ""
    sites: Annotated[Words, AfterValidator(_sites)] = ()

    # What the user grants it
    profile: Folder = ""
    share: Annotated[tuple[Folder, ...], BeforeValidator(_paths)] = ()
    network: bool = False
    allow: Annotated[Words, AfterValidator(lambda origins: tuple(sorted(allowed_origins(origins))))] = ()
    allow_words: Words = ()
    allow_local: bool = False
    allow_risky_actions: bool = False
    allow_secret_fill: bool = False
    secrets: Annotated[tuple[str, ...], BeforeValidator(_words), BeforeValidator(secret_names)] = ()
    imported: bool = False
    """Its `url` came from a file, and so is judged as an agent's would be."""

    # When
    schedule: Annotated[str, AfterValidator(lambda text: text.strip() and cron.checked(text))] = ""
    timezone: Annotated[Line, AfterValidator(_zone)] = ""
    paused: bool = False

    _repair_agent: Agent | None = None
    """The Agent that was given as `repair`, whose driver may be one that cannot be saved."""
    _unsaved_map: Map | None = None
    """The copy of a map that was only in memory. It is written to `map` when the task is saved."""

    @model_validator(mode="before")
    @classmethod
    def _spread_surface(cls, data: dict[str, Any]) -> dict[str, Any]:
        fields = surface_fields(Description.of(data["surface"])) if data.get("surface") else {}
        return data | {
            name: value for name, value in fields.items() if name == "surface" or not data.get(name)
        }

    @model_validator(mode="after")
    def _check_together(self) -> "Definition":
        unfilled = [name for name, default in self.variables.items() if default is None]
        if self.schedule and unfilled:
            raise BadArgument(f"A schedule has nobody to ask for {', '.join(unfilled)}. Fill it in first.")
        if self.schedule and self.desktop:
            raise BadArgument("A schedule never drives the real desktop. Use a Browser or a Sandbox.")
        if len(self._surface_kinds) > 1:
            raise BadArgument(
                "A task has one surface: url, sandbox, desktop or surface. A plan's is a browser."
            )
        for name, kinds in _ONLY_FOR.items():
            if getattr(self, name) and self.kind not in kinds and not (self.repair and name in OF_THE_MODEL):
                raise BadArgument(
                    f"{name} is for the task of a {' or a '.join(kinds)}, and this is a {self.kind}."
                )
        return self

    @property
    def kind(self) -> Literal["prompt", "macro", "plan"]:
        return "prompt" if isinstance(self.job, str) else "macro" if isinstance(self.job, Macro) else "plan"

    @property
    def surface_kind(self) -> str | None:
        """None if the task names no surface, and so runs on whatever it is given, or on a blank page."""
        return next(iter(self._surface_kinds), None)

    @property
    def _surface_kinds(self) -> set[str]:
        named = {
            "browser": self.url or self.kind == "plan",
            "sandbox": self.sandbox and self.kind != "plan",
            "desktop": self.desktop,
        }
        kinds = {kind for kind, given in named.items() if given}
        return kinds | {self.surface["kind"]} if self.surface else kinds

    def describe_surface(self, kind: str) -> Description:
        """The reverse of `surface_fields`. A plan's task describes both a browser and a sandbox."""
        settings = {name: getattr(self, field) for name, field in _FIELD_OF_SETTING.get(kind, {}).items()}
        others = self.surface if self.surface and self.surface["kind"] == kind else {}
        return Description(
            {"kind": kind, **{name: value for name, value in settings.items() if value}, **others}
        )

    @cached_property
    def variables(self) -> dict[str, Any]:
        """Its `{{variables}}` and its macro's parameters, each with its default or None."""
        params = self.job.params if isinstance(self.job, Macro) else {}
        return dict.fromkeys(variables.names_in(self._fillable())) | params

    @property
    def summary(self) -> str:
        text = " ".join(self.job.split()) if isinstance(self.job, str) else repr(self.job)[1:-1]
        return text if len(text) <= 120 else f"{text[:119]}…"

    def filled(self, given: dict[str, Any]) -> tuple[Job, str]:
        """The job and the URL, with every variable filled in."""
        values = variables.chosen(self.variables, given)
        data = variables.filled(self._fillable(), values)
        job = job_from(data)
        if isinstance(job, Macro):
            params = {name: values[name] for name in job.params}
            for name in params.keys() & given.keys():
                variables.as_text("text", name, str(params[name]))
            job = job.filled(params)
            job._template = cast("Macro", self.job)
        return job, data["url"]

    def load_map(self) -> Map | None:
        if self._unsaved_map is not None and not Path(self.map).exists():
            return self._unsaved_map.copy()
        return Map.load(self.map) if self.map else None

    def map_for_repairs(self) -> Map | None:
        """A saved task that has no map gets one of its own, or each run would need the same repair."""
        folder = data_folder() / "maps" / f"task-{self.id}"
        if self.id and not self.map and (self.repair or folder.exists()):
            private_folder("maps")
            return Map(folder)
        return None

    def store_map(self) -> None:
        if self._unsaved_map is not None and not Path(self.map).exists():
            private_folder("maps")
            self._unsaved_map.copy().save(self.map)

    def to_data(self) -> dict[str, Any]:
        """Plain JSON data, without the fields that have their defaults."""
        data = {"name": self.name, self.kind: self._fillable()[self.kind]}
        for name, field in Definition.model_fields.items():
            if name != "id" and not field.is_required() and (value := getattr(self, name)) != field.default:
                data[name] = list(value) if isinstance(value, tuple) else value
        return data | ({"macros": [macro.to_data() for macro in self.macros]} if self.macros else {})

    def _fillable(self) -> dict[str, Any]:
        return {"url": self.url, self.kind: self.job if isinstance(self.job, str) else self.job.to_data()}


OF_THE_MODEL = ("model", "effort", "base_url", "allow_words")
_ONLY_FOR = {
    "repair": ("macro",),
    **dict.fromkeys(
        ("driver", "model", "effort", "base_url", "macros", "allow_words", "secrets"), ("prompt",)
    ),
    **dict.fromkeys(("allow_local", "allow_risky_actions", "allow_secret_fill"), ("plan",)),
    **dict.fromkeys(("max_steps", "max_seconds"), ("prompt", "macro")),
}


def job_from(data: dict[str, Any]) -> Any:
    """Take the job out of what `to_data` gives."""
    kinds = [kind for kind in ("prompt", "macro", "plan") if kind in data]
    if len(kinds) != 1:
        raise BadArgument('A task has exactly one of "prompt", "macro" and "plan".')
    job = data.pop(kinds[0])
    return job if kinds == ["prompt"] else Macro.from_data(job) if kinds == ["macro"] else Plan(job)
