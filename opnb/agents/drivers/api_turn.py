"""One turn of a model through pydantic-ai, on an event loop of its own."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pydantic_ai
from pydantic_ai import BinaryContent, CancellationToken, FunctionToolset, RunContext, Tool, messages
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelHTTPError,
    ModelRetry,
    RunCancelled,
    ToolFailed,
    UnexpectedModelBehavior,
)
from pydantic_ai.models import Model, ModelRequestContext
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import UsageLimits

from opnb.agents.drivers.driver import DriverError
from opnb.agents.drivers.turn import Turn
from opnb.agents.tools import ToolSpec
from opnb.core.loops import new_loop

MOST_IMAGES, KEPT_IMAGES = 6, 2
"""Old screenshots go several at a time, since each change to the history spoils a provider's cache."""
_MALFORMED_IN_A_ROW = 5
_DROPPED = "(A screenshot was here. Use perceive.)"
_NOT_MADE = "Your turn was cut short before this call was made."
_CANNOT_SEE = re.compile(r"image|vision|multimodal", re.IGNORECASE)

# Its first-run banner would land in the user's notebook, and it starts a check for updates.
pydantic_ai.BANNER_ENABLED = False


@dataclass
class _Bookkeeper(AbstractCapability[None]):
    turn: Turn
    blind: bool = False

    async def process_history(
        self, ctx: RunContext[None], history: list[messages.ModelMessage]
    ) -> list[messages.ModelMessage]:
        images = _images(history)
        if self.blind or len(images) > MOST_IMAGES:
            for content, index in images if self.blind else images[:-KEPT_IMAGES]:
                content[index] = _DROPPED
        self.turn.session.history = list(history)
        return history

    async def after_tool_validate(self, ctx: RunContext[None], *, args: Any, **_: Any) -> Any:
        if not isinstance(args, dict):
            raise ModelRetry("The arguments must be one JSON object.")
        return args

    async def after_model_request(
        self, ctx: RunContext[None], *, request_context: ModelRequestContext, response: messages.ModelResponse
    ) -> messages.ModelResponse:
        self.turn.used(self.turn.reported + response.usage.input_tokens + response.usage.output_tokens)
        return response


def take(turn: Turn, model: Model, effort: str, *, cache: bool) -> None:
    settings: Any = ({"thinking": effort} if effort else {}) | ({"cache": True} if cache else {})
    try:
        # Not `asyncio.run`, which nest-asyncio replaces with one that never closes its loop.
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(_converse(turn, model, settings))
    except ModelHTTPError as error:
        hint = " Check the key." if error.status_code in (401, 403) else ""
        raise DriverError(
            f"{model.model_name} answered HTTP {error.status_code}: {error.body}.{hint}"
        ) from error
    except ModelAPIError as error:
        raise DriverError(f"{model.model_name} failed: {error} Check that its server is up.") from error
    except UnexpectedModelBehavior as error:
        raise DriverError(f"{model.model_name} cannot use the tools: {error.message} Try another.") from error


async def _converse(turn: Turn, model: Model, settings: ModelSettings) -> None:
    keeper, token = _Bookkeeper(turn), CancellationToken()
    agent = pydantic_ai.Agent(
        model,
        output_type=str | None,  # type: ignore[arg-type]
        instructions=turn.box.instructions,
        toolsets=[FunctionToolset([_tool(spec, turn) for spec in turn.box.specs])],
        capabilities=[keeper],
        model_settings=settings,
        retries=_MALFORMED_IN_A_ROW,
    )
    turn.on_halt(token.cancel)
    async with agent:
        with suppress(RunCancelled):
            try:
                await _stream(agent, turn, turn.prompt, token)
            except ModelHTTPError as error:
                if not (_CANNOT_SEE.search(str(error.body)) and _images(turn.session.history)):
                    raise
                keeper.blind = True
                await _stream(agent, turn, None, token)


async def _stream(
    agent: pydantic_ai.Agent[None, Any], turn: Turn, prompt: str | None, token: CancellationToken
) -> None:
    try:
        async with agent.run_stream_events(
            prompt,
            message_history=_closed(turn.session.history),
            usage_limits=UsageLimits(request_limit=None),
            cancellation_token=token,
        ) as events:
            async for event in events:
                await _read(event, turn)
    except RunCancelled as cancelled:
        turn.session.history = cancelled.all_messages() or turn.session.history
        raise


async def _read(event: object, turn: Turn) -> None:
    turn.alive()
    match event:
        case messages.PartStartEvent(part=messages.TextPart() | messages.ThinkingPart() as part):
            turn.write(part.content, thinking=isinstance(part, messages.ThinkingPart))
        case messages.PartDeltaEvent(delta=messages.TextPartDelta() | messages.ThinkingPartDelta() as delta):
            turn.write(delta.content_delta or "", thinking=isinstance(delta, messages.ThinkingPartDelta))
        case messages.PartEndEvent():
            turn.end_block()
        case messages.FunctionToolResultEvent(part=messages.ToolReturnPart(outcome="retried") as part):
            # pydantic-ai has refused an unknown tool or broken JSON. Text is no object, so the Toolbox
            # refuses it too, and that puts it in the trace and on the step budget.
            await turn.box.acall(part.tool_name, "malformed")
        case pydantic_ai.AgentRunResultEvent():
            turn.session.history = event.result.all_messages()


def _tool(spec: ToolSpec, turn: Turn) -> Tool[None]:
    async def call(**arguments: Any) -> Any:
        if turn.halted:
            raise ToolFailed(_NOT_MADE)
        result = await turn.box.acall(spec.name, arguments)
        if result.is_error:
            raise ToolFailed(result.text)
        images = [BinaryContent(image, media_type="image/png") for image in result.images]
        return [result.text, *images] if images else result.text

    return Tool.from_schema(call, spec.name, spec.description, spec.schema, sequential=True)


def _closed(history: list[messages.ModelMessage]) -> list[messages.ModelMessage]:
    """A turn that was halted between a response and its calls leaves those calls without results."""
    last = history[-1] if history else None
    calls = last.tool_calls if isinstance(last, messages.ModelResponse) else []
    results = [messages.ToolReturnPart(call.tool_name, _NOT_MADE, call.tool_call_id) for call in calls]
    return [*history, messages.ModelRequest(results)] if results else history


def _images(history: list[messages.ModelMessage]) -> list[tuple[list[Any], int]]:
    """Where each screenshot is, the oldest first."""
    returns = (part for each in history for part in each.parts if isinstance(part, messages.ToolReturnPart))
    lists = (part.content for part in returns if isinstance(part.content, list))
    return [(each, n) for each in lists for n, item in enumerate(each) if isinstance(item, BinaryContent)]
