"""Which tools there are: the built-in ones, and those made of the user's macros and functions."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from opnb.agents.tools.argument_policy import secrets_in
from opnb.agents.tools.browser_tools import BROWSER_TOOLS
from opnb.agents.tools.call import Tool
from opnb.agents.tools.computer import computer
from opnb.agents.tools.finish_tools import finish, take_control
from opnb.agents.tools.macro_tools import game_macro, resume_macro, run_macro, save_macro
from opnb.agents.tools.perceive_tool import perceive
from opnb.agents.tools.teach_tool import teach
from opnb.agents.tools.user_tools import function_tool, macro_tool, tool_name
from opnb.core.errors import BadArgument
from opnb.core.secrets import Secret
from opnb.core.text import numbered
from opnb.macro.model.macro import Macro
from opnb.surfaces.browser import Browser
from opnb.surfaces.surface import Surface

_MACRO_TOOLS = (game_macro, resume_macro, teach, save_macro, run_macro)
_EVERYWHERE = (perceive, computer, *_MACRO_TOOLS, take_control, finish)


def built_in(surface: Surface) -> dict[str, Tool]:
    tools = (*_EVERYWHERE, *BROWSER_TOOLS) if isinstance(surface, Browser) else _EVERYWHERE
    return {tool.spec.name: tool for tool in tools}


def listed_macros(macros: Any) -> list[tuple[str | None, Any]]:
    """`macros=` is one macro, a list or a dict. This gives each with its key in the dict, if there is one."""
    if isinstance(macros, Mapping):
        return list(macros.items())
    several = isinstance(macros, Iterable) and not isinstance(macros, Macro | str)
    return [(None, each) for each in (macros if several else [macros] if macros is not None else ())]


def secret_names(secrets: Any) -> list[Any]:
    """`secrets=` is one Secret, names between commas, or a list of Secrets and names."""
    if isinstance(secrets, str):
        return secrets.replace(",", " ").split()
    listed = secrets if isinstance(secrets, Iterable) else [secrets]
    return [each.name if isinstance(each, Secret) else each for each in listed]


def named_macros(macros: Iterable[Macro] | Mapping[str, Macro]) -> dict[str, Macro]:
    """By the names of their tools."""
    named: dict[str, Macro] = {}
    for number, (key, macro) in enumerate(listed_macros(macros), 1):
        if not isinstance(macro, Macro):
            raise BadArgument(f"macros takes Macro objects, not {macro!r}. Wrap steps in opnb.Macro(...).")
        named[_free(key or macro.name or f"macro_{number}", named)] = macro
    return named


def users_tools(macros: Mapping[str, Macro], functions: Iterable[Callable[..., Any]]) -> dict[str, Tool]:
    tools = {name: macro_tool(name, macro) for name, macro in macros.items()}
    for function in [functions] if callable(functions) else functions:
        if not callable(function):
            raise BadArgument(f"functions takes Python functions, not {function!r}.")
        name = _free(getattr(function, "__name__", "function"), tools)
        tools[name] = function_tool(name, function)
    return tools


def fetched_secrets(secrets: Iterable[Secret | str], macros: Iterable[Macro]) -> dict[str, Secret]:
    """Values are fetched now, while there is someone to ask, and so are masked from the first result on.

    The secrets inside the user's macros are fetched too, but the agent cannot type them elsewhere.
    """
    given = list(map(Secret, secret_names(secrets)))
    for secret in {*given, *(each for macro in macros for each in secrets_in(macro.root))}:
        secret.reveal()
    return {secret.name: secret for secret in given}


def _free(wanted: str, taken: Iterable[str]) -> str:
    used = {*taken, *(tool.spec.name for tool in (*_EVERYWHERE, *BROWSER_TOOLS))}
    return next(name for name in numbered(tool_name(wanted), "_") if name not in used)
