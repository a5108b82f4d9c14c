"""Running one call of a tool, and the state that the calls of one agent run share."""

import json
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from opnb.agents.tools.call import Call, Data, Effect, Tool
from opnb.agents.tools.effects import aftermath
from opnb.agents.tools.results import Ending, masked
from opnb.core.budget import Budget
from opnb.core.errors import BadArgument, Blocked, Error, suggest
from opnb.surfaces.browser import PageError
from opnb.surfaces.browser.navigation_retry import is_swap

WARN_AFTER, STOP_AFTER = 3, 5
"""In identical calls that had no effect."""
# A counter far from its button, and a game that moves by itself, look alike, so doubtful calls count less.
_REPEAT_WEIGHTS = {"none": 1, "doubtful": 0.25}
_NOTICES_KEPT = 20
_LARGEST_ARGUMENTS = 2**20
_OFF_THE_SCREEN = ("take_control", "finish")
_ON_ANY_PAGE = ("navigate", "tabs")
_PAGE_CHANGED = "The page changed in the middle of this call. Look at it afresh before you act again."


class RunState:
    """State of one agent run: its budget, repeated calls, pending notices and ending."""

    def __init__(self, budget: Budget, lasting: bool = False) -> None:
        self.budget, self._lasting = budget, lasting
        self.ending: Ending | None = None
        self.notices: deque[str] = deque(maxlen=_NOTICES_KEPT)
        self.repeats: defaultdict[int, float] = defaultdict(float)
        """Each call's tries since any call last had an effect, so a cycle of calls is caught too."""

    @property
    def _closed(self) -> bool:
        """Only a budget or a cancel closes a lasting run."""
        return bool(self.ending and (not self._lasting or self.ending.status in ("budget", "cancelled")))

    def end(self, ending: Ending) -> None:
        if not self._closed:
            self.ending = ending

    def charge_step(self) -> str | None:
        """Count a call, or say why it is refused."""
        if not self._closed:
            self.ending = None
        if self.budget.out_of_steps:
            self.end(Ending("budget", f"The step budget of {self.budget.max_steps} tool calls ran out."))
        if self.ending:
            return f"The run has ended ({self.ending.status}): {self.ending.reason} Call no more tools."
        self.budget.steps += 1
        return None

    def take_notices(self) -> list[str]:
        return list(dict.fromkeys(self.notices.popleft() for _ in range(len(self.notices))))

    def count_repeat(self, name: str, arguments: Data | None, effect: Effect | None) -> Data:
        """The warning or error to add to the result of a call that keeps having no effect."""
        key = _key(name, arguments)
        if effect == "seen":
            self.repeats.clear()
        elif effect:
            self.repeats[key] += _REPEAT_WEIGHTS[effect]
        tries = self.repeats.get(key, 0)
        if tries >= STOP_AFTER:
            reason = f"The same {name} call was repeated again and again with no effect."
            self.end(Ending("stuck", reason))
            return {"error": f"{reason} It is refused from now on, until another call has had an effect."}
        if tries >= WARN_AFTER:
            return {"warning": "This very call keeps having no effect. Do something else, or the task ends."}
        return {}


def masked_arguments(arguments: Any) -> Data | None:
    """None if they are no JSON object of a sensible size."""
    with suppress(TypeError, ValueError, RecursionError):
        if isinstance(arguments, dict | None) and len(json.dumps(arguments)) <= _LARGEST_ARGUMENTS:
            return dict(masked(arguments or {}))
    return None


def execute(
    call: Call, state: RunState, tools: Mapping[str, Tool], name: str, arguments: Data | None
) -> Data:
    """The tool's result. Whatever it raises becomes an "error" that the model can act on."""
    try:
        if state.repeats.get(_key(name, arguments), 0) >= STOP_AFTER:
            raise Blocked("This call has been in vain too often.")
        return _run(call, tools, name, arguments)
    except Exception as error:
        call.effect = None if call.cancel.error else "none"
        if isinstance(error, PageError) and is_swap(error):
            return {"error": _PAGE_CHANGED}
        return {"error": str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"}


def _run(call: Call, tools: Mapping[str, Tool], name: str, arguments: Data | None) -> Data:
    call.cancel.check()
    if name not in tools:
        raise BadArgument(f"There is no tool {name!r}. {suggest(name, tools)}")
    if arguments is None:
        raise BadArgument("The arguments must be one JSON object, under 1 MB and not deeply nested.")
    given = {key: value for key, value in arguments.items() if value is not None}
    if name in _OFF_THE_SCREEN:
        return tools[name].run(call, given)
    call.guard.check_surface()
    with call.guard:
        if name not in _ON_ANY_PAGE:
            call.guard.check_page()
        if not tools[name].acts:
            return tools[name].run(call, given)
        if not isinstance(wanted := given.pop("return_image", None), bool | None):
            raise BadArgument("return_image is true or false.")
        before = call.surface.frame()
        data = tools[name].run(call, given)
        if wanted is False or "error" in data or call.cancel.error or call.bot.stopped:
            return data
        return data | aftermath(call, before, picture=bool(wanted))


def _key(name: str, arguments: Data | None) -> int:
    return hash(json.dumps([name, masked(arguments or {})], sort_keys=True))
