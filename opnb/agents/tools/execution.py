"""One admitted call, from its arguments to a result that holds only what the agent may see."""

import json
from typing import Any

from opnb.agents.tools.browser_tools import catch_up, page_state
from opnb.agents.tools.call import DATA_NOTICE, Call, Data
from opnb.agents.tools.repeat_detection import STOP_AFTER, WARN_AFTER
from opnb.agents.tools.results import Ending, ToolResult, masked
from opnb.agents.tools.run_state import Shift
from opnb.core.errors import BadArgument, Blocked, Error, suggest
from opnb.surfaces.browser import Browser, PageError
from opnb.surfaces.browser.navigation_retry import is_swap

WITH_PERSON = "The user has control, and you can neither see nor act until they hand it back. End your turn."
_PAGE_CHANGED = "The page changed in the middle of this call. Look at it afresh before you act again."
_LARGEST_ARGUMENTS = 2**20
_LONGEST_ERROR = 4000
_OFF_THE_SCREEN = ("take_control", "finish")
_ON_ANY_PAGE = ("navigate", "tabs")
_NOT_OF_THE_PAGE = ("ok", "done", "steps_executed", "elapsed_s", "run", "result", "tabs", "error")


def readable(arguments: Any) -> Data | None:
    """The arguments with secrets masked, or None if they are no JSON object of a sensible size."""
    try:
        if isinstance(arguments, dict | None) and len(json.dumps(arguments)) <= _LARGEST_ARGUMENTS:
            return dict(masked(arguments or {}))
    except (TypeError, ValueError, RecursionError):
        pass
    return None


def answer(call: Call, shift: Shift, name: str, arguments: Data | None) -> ToolResult:
    box, browser = call.box, call.surface
    page = page_state(browser) if isinstance(browser, Browser) else None
    try:
        if shift.breaker.futility(name, arguments or {}) >= STOP_AFTER:
            raise Blocked("This call has been in vain too often.")
        data = _run(call, name, arguments)
    except Exception as error:
        data = {"error": _explained(error)}
        call.effect = None if call.cancel.error else "none"
    if box.with_person:
        return _result(call, data) if name == "take_control" else failed({"error": WITH_PERSON})
    data = _with_page(call, data, page)
    if news := shift.take_news():
        data |= {"events": news, "note": DATA_NOTICE}
    if box.note:
        data["note_from_user"], box.note = box.note, ""
    data |= _judge_progress(call, shift, name, arguments or {})
    return _result(call, data)


def failed(data: Data) -> ToolResult:
    return ToolResult(_encoded(data | {"error": masked(data["error"])[:_LONGEST_ERROR]}), is_error=True)


def _explained(error: Exception) -> str:
    if isinstance(error, PageError) and is_swap(error):
        return _PAGE_CHANGED
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"


def _result(call: Call, data: Data) -> ToolResult:
    if "error" in data:
        return failed(data)
    return ToolResult(_encoded(data), tuple(call.images), private=call.bot.surface.private)


def _run(call: Call, name: str, arguments: Data | None) -> Data:
    call.cancel.check()
    tools, guard = call.box.tools, call.box.guard
    if name not in tools:
        raise BadArgument(f"There is no tool {name!r}. {suggest(name, tools)}")
    if arguments is None:
        raise BadArgument("The arguments must be one JSON object, under 1 MB and not deeply nested.")
    given = {key: value for key, value in arguments.items() if value is not None}
    if name in _OFF_THE_SCREEN:
        return tools[name].run(call, given)
    guard.check_surface()
    with guard:
        if name not in _ON_ANY_PAGE:
            guard.check_page()
        return tools[name].run(call, given)


def _with_page(call: Call, data: Data, before: Data | None) -> Data:
    """Add a new address or an open dialog, or take out all that was seen of a page that is out of reach."""
    if not isinstance(browser := call.bot.surface, Browser):
        return data
    catch_up(browser)
    try:
        call.box.guard.check_page()
    except Blocked as error:
        call.images.clear()
        return {key: data[key] for key in _NOT_OF_THE_PAGE if key in data} | {"blocked": str(error)}
    now = page_state(browser)
    if before and any(now.get(key) != before.get(key) for key in ("url", "dialog")):
        call.effect = "seen"
    return data | {"page": now, "note": DATA_NOTICE} if now != before or "dialog" in now else data


def _judge_progress(call: Call, shift: Shift, name: str, arguments: Data) -> Data:
    shift.breaker.count(name, arguments, call.effect)
    futility = shift.breaker.futility(name, arguments)
    if futility >= STOP_AFTER:
        reason = f"The same {name} call was repeated again and again with no effect."
        shift.end(Ending("stuck", reason))
        return {"error": f"{reason} It is refused from now on, until another call has had an effect."}
    if futility >= WARN_AFTER:
        return {"warning": "This very call keeps having no effect. Do something else, or the task ends."}
    return {}


def _encoded(data: Data) -> str:
    return json.dumps(masked(data), ensure_ascii=False, separators=(",", ":"))
