"""The tools with which an agent writes, runs, saves and resumes macros."""

import os
from pathlib import Path

from pydantic import Field

from opnb.agents.tools import step_guide, stop_reasons
from opnb.agents.tools.argument_policy import confined, param_values, written_macro
from opnb.agents.tools.call import Call, Data, Tool, checked, schema_of, tool
from opnb.agents.tools.macro_job import WALL_CLOCK, MacroJob, Unfinished, refused, run_job
from opnb.agents.tools.perceive_tool import Finders
from opnb.agents.tools.results import Learned, ToolSpec
from opnb.agents.tools.taught import Taught
from opnb.core.errors import BadArgument, BadFile, Blocked, suggest
from opnb.macro.model import validation
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import InvalidMacro, Strict
from opnb.vision.map import folders

_NAME = r"^[A-Za-z]([A-Za-z0-9_-]{0,46}[A-Za-z0-9])?$"


class _MacroArguments(Finders):
    steps: list[Data] | None = Field(None, description=step_guide.STEPS)
    watch: list[Data] = Field([], description=step_guide.WATCH)
    ops: list[Data] | None = Field(None, description=step_guide.OPS)
    step_budget: int | None = None
    wall_clock_s: float = WALL_CLOCK


class _RunOptions(Strict):
    params: Data = Field({})
    save_as: str | None = Field(None, pattern=_NAME, description="Save it under this name, if it is done.")


def _game_macro(call: Call, arguments: Data) -> Data:
    options = checked(
        _RunOptions, {key: arguments[key] for key in arguments.keys() & _RunOptions.model_fields}
    )
    arguments = {key: value for key, value in arguments.items() if key not in _RunOptions.model_fields}
    try:
        template = written_macro(call, arguments, **{"name": options.save_as} if options.save_as else {})
        macro = template.filled(param_values(call, template, options.params))
        if options.save_as:
            _check_free(call, options.save_as)
    except InvalidMacro as error:
        return refused(call, stop_reasons.refusal(error, [])[0])
    except (BadFile, Blocked) as error:
        return refused(call, f"error: {error}")
    except BadArgument as error:
        return refused(call, f"invalid_macro: {error}")
    job = MacroJob(macro, ops=arguments.get("ops", []), to_save=template if options.save_as else None)
    return _run(call, job)


game_macro = Tool(
    ToolSpec(
        "game_macro",
        "Run many actions locally in one call, in any program. It returns when the macro is done, or with a "
        "screenshot when it yields, fails or stalls; stopped_reason says which, and resume_macro goes on "
        "from there.",
        {
            "type": "object",
            "properties": schema_of(_MacroArguments)["properties"] | schema_of(_RunOptions)["properties"],
        },
    ),
    _game_macro,
).acting()


class _Resume(Strict):
    run: str | None = Field(None, description="From a macro's result. By default, the last that broke off.")


@tool(_Resume, acts=True)
def resume_macro(call: Call, given: _Resume) -> Data:
    """Go on with a macro from the step where it broke off, inside its loops and with fresh budgets."""
    unfinished = call.state(Unfinished)
    if not unfinished:
        raise BadArgument("No macro is waiting to be resumed. Run one.")
    if given.run and given.run not in unfinished:
        raise BadArgument(f"The run {given.run!r} cannot be resumed. {suggest(given.run, unfinished)}")
    return _run(call, unfinished[given.run or list(unfinished)[-1]])


class _Save(_MacroArguments):
    name: str = Field(pattern=_NAME)
    map: str | None = None
    specs: list[Data] = Field([])
    steps: list[Data] | None = None
    watch: list[Data] = Field([])
    ops: list[Data] | None = None


@tool(_Save)
def save_macro(call: Call, given: _Save) -> Data:
    """Save game_macro's arguments under a name, for run_macro and for the user, without running them."""
    macro = written_macro(call, given.model_dump(exclude={"name"}, exclude_unset=True), name=given.name)
    if not macro.params:
        labels = validation.resolver_for(macro.root, lambda: call.bot.map, call.surface)
        validation.check(macro.root, labels, call.surface.size)
    return {"ok": True} | _save(call, macro)


class _RunMacro(Strict):
    name: str | None = Field(None, pattern=_NAME)
    params: Data = Field({})


@tool(_RunMacro, acts=True)
def run_macro(call: Call, given: _RunMacro) -> Data:
    """Run a macro that was saved, in this run or an earlier one. With no name, list them."""
    names = sorted(path.stem for path in call.macro_folder.glob("*.json") if not path.is_symlink())
    if given.name is None:
        return {"macros": names}
    if given.name not in names:
        raise BadArgument(f"There is no saved macro {given.name!r}. {suggest(given.name, names)}")
    macro = Macro.load(_path(call, given.name))
    return run_job(call, MacroJob(confined(call, macro.filled(param_values(call, macro, given.params)).root)))


def _run(call: Call, job: MacroJob) -> Data:
    data = run_job(call, job)
    if job.to_save and data["done"]:
        try:
            data |= _save(call, job.to_save)
        except (BadFile, Blocked) as error:
            # The macro has had its effect, so this is no refusal to try again after.
            data["not_saved"] = str(error)
    return data


def _save(call: Call, macro: Macro) -> Data:
    name, map = str(macro.name), call.bot.map
    _check_free(call, name)
    path = macro.save(_path(call, name))
    call.state(Taught).macro_files[name] = path.read_bytes()
    call.macros[name] = macro
    call.bot.events.emit(Learned(kind="macro", name=name, python=macro.to_python()))
    python = f"bot.run(opnb.Macro.load({str(path)!r}))"
    if map.folder:
        return {"saved": path, "python": f"bot = opnb.Controller(screen, {str(map.source)!r})\n{python}"}
    return {"saved": path, "python": python}


def _check_free(call: Call, name: str) -> None:
    saved, path = call.state(Taught).macro_files, _path(call, name)
    its_own = name in saved and not (path.is_file() and path.read_bytes() != saved[name])
    if not its_own and (os.path.lexists(path) or name in call.macros):
        raise Blocked(f"There is a macro {name!r} already, which you cannot replace. Choose another name.")


def _path(call: Call, name: str) -> Path:
    return folders.spelled_on_disk(call.macro_folder, f"{folders.file_stem(name)}.json")
