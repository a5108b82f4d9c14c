"""A generator function in the place of a model, for rehearsals and tutorials."""

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import Any, TypeAlias

from opnb.agents.drivers.driver import Driver
from opnb.agents.drivers.turn import ModelTurn
from opnb.agents.tools import ToolResult

Script: TypeAlias = Callable[[str], Generator[str | tuple[str, dict[str, Any]], Any, object]]


class Scripted(Driver):
    """Each turn calls `script(prompt)`. It yields text to say, or `(tool, arguments)` for a ToolResult."""

    name = "script"
    efforts = ()
    uses_tokens = False

    def __init__(self, script: Script) -> None:
        super().__init__(getattr(script, "__name__", ""), "")
        self._script = script

    def attempt(self, turn: ModelTurn) -> None:
        result: ToolResult | None = None
        with closing(self._script(turn.prompt)) as lines, suppress(StopIteration):
            while not turn.halted:
                line, result = lines.send(result), None
                if isinstance(line, str):
                    turn.write(line)
                    turn.end_block()
                else:
                    result = turn.box.call(*line)
