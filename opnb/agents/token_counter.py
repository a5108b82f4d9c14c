"""Counting a run's tokens, and estimating those that its driver has yet to report."""

import json
import struct

from opnb.agents.drivers.turn import CHARACTERS_PER_TOKEN, ModelTurn
from opnb.agents.tools import Toolbox, ToolResult

_PIXELS_PER_TOKEN = 750
_PNG_SIZE = struct.Struct(">16xII")
_LARGEST_CONTEXT = 200_000
"""A CLI compacts its history before it grows much past this."""


class TokenCounter:
    """Codex and Gemini report only when a turn ends, and a model stuck in a loop never ends its turn.

    So until a driver reports, each tool call is charged as one request that reads the whole context.
    """

    def __init__(self, box: Toolbox) -> None:
        self._fixed = _text_tokens(box.instructions + json.dumps([vars(spec) for spec in box.specs]))
        self._turn: ModelTurn | None = None
        self._earlier = 0
        self._guessed = False

    @property
    def tokens(self) -> int:
        turn = self._turn
        return self._earlier + (turn.tokens if turn else 0)

    @property
    def estimated(self) -> bool:
        turn = self._turn
        return self._guessed or bool(turn and turn.estimated)

    def begin(self, turn: ModelTurn) -> None:
        self._turn = turn
        self._grow(_text_tokens(turn.prompt))

    def request(self) -> None:
        if (turn := self._turn) and not turn.reported:
            turn.estimated += self._fixed + turn.session.context

    def result(self, result: ToolResult) -> None:
        pixels = sum(width * height for width, height in map(_PNG_SIZE.unpack_from, result.images))
        self._grow(_text_tokens(result.text) + pixels // _PIXELS_PER_TOKEN)

    def end(self, turn: ModelTurn) -> None:
        if turn.answered and not turn.halted:
            self.request()
        turn.session.tokens += turn.tokens
        self._earlier, self._guessed, self._turn = self.tokens, self.estimated, None

    def _grow(self, tokens: int) -> None:
        if turn := self._turn:
            turn.session.context = min(turn.session.context + tokens, _LARGEST_CONTEXT)


def _text_tokens(text: str) -> int:
    return len(text) // CHARACTERS_PER_TOKEN
