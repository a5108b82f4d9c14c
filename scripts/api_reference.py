"""Write docs/api.md from the signatures and docstrings. Run: .venv/bin/python -m scripts.api_reference"""

import inspect
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, get_origin

import opnb
import opnb.guards
import opnb.macro
import opnb.tasks

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
ESCAPED_BAR = r"\|"
INTRODUCTION = """\
# API reference

Every public name, with its signature and the first paragraph of its docstring. In a cell, `name?` shows
the rest. Points are frame pixels, boxes are `(x, y, w, h)`, colours are RGB and times are seconds.

<!-- Written by `python -m scripts.api_reference`. Edit the docstrings, not this page. -->
"""
# Each section, with the packages that define its names and the pages that explain them.
SECTIONS = {
    "Surfaces": ("surfaces demo", "browser sandbox desktop vnc recorder grove"),
    "Frames and values": ("core", ""),
    "Finders and maps": ("vision", "finders detectors text grids maps"),
    "Macros": ("macro", "macros forms scenes recorder"),
    "Widgets": ("widgets", "cockpit studio"),
    "Agents and plans": ("agents plans guards", "agents tools mcp repair plans guards"),
    "Tasks and sweeps": ("tasks history sweep", "tasks history sweep"),
    "Checking the installation": ("doctor", "cli"),
}
# Members that one part of opnb offers to another, and not to users.
_RUN = "abort ended_event finish register started_event"
PLUMBING = {
    "Agent": "repairer",
    "AgentRun": f"{_RUN} over settle",
    "Approvals": "ask",
    "Browser": "act_on_page commanded traffic",
    "Cockpit": "link on_close",
    "Condition": "arguments children depth given leaves of reads size source tag walk watch_seconds",
    "Controller": "component prepare prepare_each",
    "Detector": "among leaving_out",
    "Frame": "adopt",
    "Guard": "admit answered ask before_press guarding inspect judge policy private_origins refused",
    "Macro": "key of root",
    "Map": "change change_scenes scene_thumbnails",
    "Reach": "note_answer",
    "Run": f"{_RUN} await_effect context cut_gesture is_calling keeps_keys launch not_resumable "
    "over repairer run_inline set_paused",
    "Step": "arguments children depth given headline of size tag target_fields walk",
    "Studio": "link on_close",
    "Surface": "inspectors next_preview password_focused presses steer_ended steered turn",
    "Task": "describe_surface from_row load_map map_for_repairs store_map surface_kind to_row",
    "TaskRun": f"{_RUN} ended launch",
    "Toolbox": "saved scaling",
    "Trace": "store",
}
# Classes whose instances opnb hands out, so that their constructors are nobody's business.
HANDED_OUT = {
    "BatchTable",
    "AgentRun",
    "Approvals",
    "Condition",
    "Detector",
    "Font",
    "Finder",
    "Matches",
    "Run",
    "SceneProposal",
    "Scenes",
    "Step",
    "Surface",
    "TaskRun",
    "Trace",
}


def public() -> dict[str, Any]:
    """Each class and function under the first name that it has."""
    found: dict[str, Any] = {}
    for module in (opnb, opnb.macro, opnb.tasks, opnb.guards):
        for name in module.__all__:
            thing = getattr(module, name)
            if not inspect.ismodule(thing) and all(thing is not other for other in found.values()):
                found[f"{module.__name__}.{name}"] = thing
    return found


def ancestors(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base.__module__.startswith("opnb.")]


@cache
def attributes(cls: type) -> list[str]:
    """What instances hold and their class does not: fields, and whatever a constructor assigns."""
    names = [
        *getattr(cls, "model_fields", ()),
        *getattr(cls, "__dataclass_fields__", ()),
        *(getattr(cls, "_fields", ()) if issubclass(cls, tuple) else ()),
    ]
    for base in ancestors(cls):
        init = vars(base).get("__init__")
        if inspect.isfunction(init) and init.__code__.co_filename.endswith(".py"):
            names += re.findall(r"\bself\.([a-z]\w*)(?=:| =|, self\.\w+.* = )", inspect.getsource(init))
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def summary(doc: str | None) -> str:
    return " ".join(inspect.cleandoc(doc or "").partition("\n\n")[0].split())


def call(name: str, function: Any) -> str:
    """The call with its defaults. Annotations would triple its length, and editors show them."""
    parameters = [
        each.replace(annotation=each.empty, default=each.default if _is_plain(each.default) else ...)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}".replace("=Ellipsis", "=...").replace("'", '"')


def _is_plain(default: Any) -> bool:
    return default is inspect.Parameter.empty or isinstance(default, str | int | float | tuple | None)


def table(rows: dict[str, str]) -> str:
    lines = [f"| `{name}` | {meaning.replace('|', ESCAPED_BAR)} |" for name, meaning in rows.items()]
    return "\n".join(["| Name | Meaning |", "|---|---|", *lines]) if rows else ""


def members(cls: type, skipped: set[str]) -> Iterator[tuple[str, str]]:
    for name in dict.fromkeys(name for base in ancestors(cls) for name in vars(base)):
        if name.startswith(("_", "model_")) or name in skipped or name in attributes(cls):
            continue
        found = [inspect.getattr_static(base, name) for base in ancestors(cls) if name in vars(base)]
        if isinstance(found[0], property | cached_property):
            yield name, next(filter(None, (summary(each.__doc__) for each in found)), "")
        elif inspect.isroutine(member := getattr(cls, name)):
            prefix = f"{cls.__name__}." if isinstance(found[0], classmethod | staticmethod) else ""
            yield (
                call(prefix + name, member),
                next(filter(None, (summary(each.__doc__) for each in found)), ""),
            )
        elif name.isupper():
            yield f"{cls.__name__}.{name}", f"`{member!r}`"


def describe_class(name: str, cls: type) -> Iterator[str]:
    parent = next((base for base in ancestors(cls)[1:] if base in public().values()), None)
    skipped = {
        *PLUMBING.get(cls.__name__, "").split(),
        *([*dir(parent), *attributes(parent)] if parent else []),
    }
    rows = dict(members(cls, skipped))
    yield f"### {cls.__name__}"
    yield f"`{name if cls.__name__ in HANDED_OUT else call(name, cls)}`"
    yield summary(vars(cls).get("__doc__"))
    yield table({member: meaning for member, meaning in rows.items() if meaning})
    plain = [each for each in attributes(cls) if each not in skipped]
    plain += [member for member, meaning in rows.items() if not meaning]
    if plain:
        yield "Also " + ", ".join(f"`{each}`" for each in plain) + "."
    if parent:
        yield f"It has everything of [{parent.__name__}](#{parent.__name__.lower()}) too."


def parts() -> Iterator[str]:
    things = public()
    errors = {
        name: each for name, each in things.items() if inspect.isclass(each) and issubclass(each, Exception)
    }
    yield INTRODUCTION.strip()
    yield " · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in [*SECTIONS, "Errors"])
    homes = {package: title for title, (packages, _) in SECTIONS.items() for package in packages.split()}
    sections: dict[str, dict[str, Any]] = {title: {} for title in SECTIONS}
    for name in sorted(things.keys() - errors.keys()):
        module = getattr(things[name], "__module__", "")
        package = (module if module.startswith("opnb.") else name).split(".")[1]
        sections[homes[package]][name] = things[name]
    for title, own in sections.items():
        yield f"## {title}"
        if pages := SECTIONS[title][1].split():
            yield "Explained in " + ", ".join(f"[{page}]({page}.md)" for page in pages) + "."
        yield table(dict(_row(name, each) for name, each in own.items() if not inspect.isclass(each)))
        for name, each in own.items():
            if inspect.isclass(each):
                yield from describe_class(name, each)
    yield "## Errors"
    yield table({name: _error(error, errors.values()) for name, error in errors.items()})


def _row(name: str, thing: Any) -> tuple[str, str]:
    if inspect.isfunction(thing):
        return call(name, thing), summary(thing.__doc__)
    if get_origin(thing):
        return name, "A type for annotations."
    return name, f"A `{type(thing).__name__}`."


def _error(error: type, others: Any) -> str:
    kinds = [base.__name__ for base in error.__mro__[1:] if base in others]
    return summary(error.__doc__) + (f" A kind of `{kinds[0]}`." if kinds[1:] else "")


def render() -> str:
    return "\n\n".join(filter(None, parts())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
