"""The user's own macros and Python functions, as tools."""

import asyncio
import inspect
import re
import unicodedata
from collections.abc import Callable
from concurrent.futures import wait
from contextvars import copy_context
from functools import partial
from typing import Any

from pydantic import PydanticUserError, create_model
from pydantic_core import to_jsonable_python

from opnb.agents.tools.argument_policy import aiming_params, param_fields, param_values, values_in
from opnb.agents.tools.call import Call, Data, Tool, checked, schema_of
from opnb.agents.tools.macro_job import MacroJob, run_job
from opnb.agents.tools.results import ToolSpec
from opnb.agents.tools.taught import Taught
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame
from opnb.core.geometry import Point
from opnb.core.loops import in_thread
from opnb.core.secrets import redact
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import Node, Strict
from opnb.macro.model.python_source import one_line
from opnb.macro.model.steps import GoTo

_LONGEST_NAME = 48
_LONGEST_OUTLINE = 600
_LONGEST_RESULT = 20_000
_CHECK_INTERVAL = 0.02
_TEXT = {"type": "string"}
_NUMBERS = {"type": "array", "items": {"type": "number"}}
_WHOLE = {"type": "integer"}
_PLACE = {"anyOf": [_TEXT, _NUMBERS]}
_FIELD_TYPES: dict[str, Data] = {
    **dict.fromkeys(("target", "start", "end", "near", "region", "cell"), _PLACE),
    **dict.fromkeys(("label", "keys", "phrase", "reason", "button", "text"), _TEXT),
    **dict.fromkeys(("caption", "option", "path", "scene"), _TEXT),
    "on": {"type": "boolean"},
    **dict.fromkeys(("times", "clicks", "retries", "nth"), _WHOLE),
    "offset": _NUMBERS,
}


def tool_name(name: str) -> str:
    """A name that every provider accepts."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^\w-]+", "_", plain).strip("_-")
    return (plain if plain[:1].isalpha() else f"run_{plain}".strip("_"))[:_LONGEST_NAME]


def macro_tool(name: str, macro: Macro) -> Tool:
    outline = redact(", ".join(map(one_line, macro.steps)))[:_LONGEST_OUTLINE]
    description = (
        f"Run the user's macro {macro.name or name!r}. The result is as game_macro's. Steps: {outline}"
    )
    fields = param_fields(macro)
    properties = {each: _property(fields[each], default) for each, default in macro.params.items()}
    required = [each for each, default in macro.params.items() if default is None]
    spec = ToolSpec(name, description, {"type": "object", "properties": properties, "required": required})
    made = Tool(spec, lambda call, given: _run_macro(call, macro, given))
    return made if "return_image" in properties else made.acting()


def _property(field: str, default: Any) -> Data:
    schema = _FIELD_TYPES.get(field, {"type": "number"})
    if field == "text":
        return schema | {"description": 'Text, or "<NAME>" for the secret of that name.'}
    return schema | ({"default": default} if isinstance(default, str | int | float) else {})


def _run_macro(call: Call, macro: Macro, given: Data) -> Data:
    aiming, values = aiming_params(macro), param_values(call, macro, given)
    filled = macro.filled(values)
    # The user vouched for the macro, not for a place, a key or a label of the agent's choosing.
    steered = any(
        isinstance(value, Point) or name in aiming or (isinstance(value, str) and not value.isprintable())
        for name, value in values.items()
    )
    taught = call.state(Taught)
    roots: list[Node] = [filled.root]
    if goes := any(isinstance(node, GoTo) for _, node in filled.root.walk()):
        roots += [part for _, part in call.bot.scenes.parts()]
    named = (value for root in roots for value in values_in(root) if isinstance(value, str))
    uses_taught = (goes and bool(taught.scenes)) or any(value in taught.entries for value in named)
    return run_job(call, MacroJob(filled, trusted=not (steered or uses_taught)))


def function_tool(name: str, function: Callable[..., Any]) -> Tool:
    """Its annotations are the schema, and its docstring is the description."""
    try:
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        fields: Data = {
            each.name: (
                Any if each.annotation is each.empty else each.annotation,
                ... if each.default is each.empty else each.default,
            )
            for each in named
        }
        model = create_model(name, __base__=Strict, **fields)
        schema = schema_of(model)
    except (PydanticUserError, NameError, TypeError, ValueError) as error:
        problem = str(error).partition("\n")[0]
        raise BadArgument(
            f"The parameters of {name} must be of types that JSON can hold. {problem}"
        ) from None

    def run(call: Call, given: Data) -> Data:
        values = dict(checked(model, given))
        leading = [values.pop(each.name) for each in named if each.kind is each.POSITIONAL_ONLY]
        with call.guard.trusted():
            return _result(call, _run_cancellably(call, lambda: function(*leading, **values)))

    return Tool(ToolSpec(name, inspect.getdoc(function) or f"The user's function {name}.", schema), run)


def _run_cancellably(call: Call, work: Callable[[], Any]) -> Any:
    """Python cannot be stopped. On a thread of its own it can be left behind, with its input refused."""

    def attempt() -> Any:
        with call.cancel.scope():
            value = work()
            return asyncio.run(value) if inspect.iscoroutine(value) else value

    earlier, future = call.bot.active_run, in_thread(partial(copy_context().run, attempt), "opnb-function")
    while not wait([future], _CHECK_INTERVAL).done:
        if (run := call.bot.active_run) is not earlier:
            call.run = run
        if error := call.cancel.error:
            call.end(error)
            raise error
    # A function whose macro was cancelled can return as though it had finished.
    call.cancel.check()
    return future.result()


def _result(call: Call, value: Any) -> Data:
    if isinstance(value, Frame):
        call.show(value)
        return {"result": "See the image."}
    plain = to_jsonable_python(value, fallback=str, inf_nan_mode="null", bytes_mode="base64")
    if len(text := redact(str(plain))) > _LONGEST_RESULT:
        return {"result": text[:_LONGEST_RESULT], "note": "The result was too long, and has been cut."}
    return {"result": plain}
