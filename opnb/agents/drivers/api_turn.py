"""One turn of a model through pydantic-ai, on an event loop of its own."""

import asyncio
from dataclasses import dataclass
from typing import Any

import pydantic_ai
from pydantic_ai import BinaryContent, CancellationToken, FunctionToolset, RunContext, Tool, messages
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelRetry,
    RunCancelled,
    ToolFailed,
    UnexpectedModelBehavior,
)
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.usage import UsageLimits

from opnb.agents.drivers import api_errors
from opnb.agents.drivers.driver import DriverError
from opnb.agents.drivers.turn import ModelTurn
from opnb.agents.tools import ToolSpec
from opnb.core.loops import new_loop

MOST_IMAGES, KEPT_IMAGES = 6, 2
"""Old screenshots go several at a time, since each change to the history spoils a provider's cache."""
_MALFORMED_IN_A_ROW = 5
_MISSING_ENDS_TO_TRUST = 3
_DROPPED = "(A screenshot was here. Use perceive.)"
_UNSEEN = "(A screenshot was here, but you cannot take images. Use perceive.)"
_NOT_MADE = "Your turn was cut short before this call was made."

# Its first-run banner would land in the user's notebook, and it starts a check for updates.
pydantic_ai.BANNER_ENABLED = False


@dataclass
class _Hooks(AbstractCapability[None]):
    """Runs round each request: prunes and saves the history, counts tokens, and rejects a cut response."""

    turn: ModelTurn
    model: Model

    async def process_history(self, ctx: RunContext[None], history: list[ModelMessage]) -> list[ModelMessage]:
        turn, images = self.turn, _images(history)
        limit = turn.session.image_limit if self.model.profile.get("supports_image_input", True) else 0
        if images and limit == 0 and not turn.blind:
            turn.blind = True
            turn.notify(f"{self.model.model_name} takes no images, so it goes on without seeing screenshots.")
        if len(images) > (MOST_IMAGES if limit is None else limit):
            old = images[: len(images) - (KEPT_IMAGES if limit is None else limit)]
            for _, content, index in old:
                content[index] = _UNSEEN if limit == 0 else _DROPPED
            if self.model.profile.get("anthropic_binds_thinking_blocks"):
                _drop_thinking(history[old[0][0] :])
        # A retry starts from here, with the result of every call that has run.
        turn.session.history, turn.delivered = list(history), True
        return history

    async def after_tool_validate(self, ctx: RunContext[None], *, args: Any, **_: Any) -> Any:
        if not isinstance(args, dict):
            raise ModelRetry("The arguments must be one JSON object.")
        return args

    async def after_model_request(
        self, ctx: RunContext[None], *, response: ModelResponse, **_: Any
    ) -> ModelResponse:
        self.turn.used(self.turn.reported + response.usage.input_tokens + response.usage.output_tokens)
        name = self.model.model_name
        if _finish_reason(response) == "model_context_window_exceeded":
            raise ModelContextWindowExceededError(name, "Its answer ran into the end of its context window.")
        # pydantic-ai would act on the part that came.
        if response.state == "incomplete" or self._lacks_its_end(response):
            raise ModelConnectionError(name, "Its answer broke off midway.", phase="read")
        return response

    def _lacks_its_end(self, response: ModelResponse) -> bool:
        """OpenAI's protocols end a stream with a finish reason, though a few other servers never send one."""
        modules = (each.__module__ for each in type(self.model).__mro__)
        if _finish_reason(response) or not any(
            each.startswith("pydantic_ai.models.openai") for each in modules
        ):
            return False
        if earlier := _responses(self.turn.session.history):
            return any(map(_finish_reason, earlier))
        self.turn.session.missing_ends += 1
        return self.turn.session.missing_ends < _MISSING_ENDS_TO_TRUST


def take(turn: ModelTurn, model: Model, settings: Any) -> None:
    agent: pydantic_ai.Agent[None, Any] = pydantic_ai.Agent(
        model,
        output_type=str | None,  # type: ignore[arg-type]
        instructions=turn.box.instructions,
        toolsets=[FunctionToolset([_tool(spec, turn) for spec in turn.box.specs])],
        capabilities=[_Hooks(turn, model)],
        model_settings=settings | ({"cache": True} if model.system == "anthropic" else {}),
        retries=_MALFORMED_IN_A_ROW,
    )
    try:
        # Not `asyncio.run`, which nest-asyncio replaces with one that never closes its loop.
        with asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(_converse(agent, turn))
    except RunCancelled as cancelled:
        turn.session.history = cancelled.all_messages() or turn.session.history
    except ModelAPIError as error:
        raise api_errors.translated(error, reached=bool(_responses(turn.session.history))) from error
    except UnexpectedModelBehavior as error:
        raise DriverError(f"{model.model_name} cannot use the tools: {error.message} Try another.") from error


async def _converse(agent: pydantic_ai.Agent[None, Any], turn: ModelTurn) -> None:
    token = CancellationToken()
    turn.on_halt(token.cancel)
    async with agent:
        while True:
            try:
                async with agent.run_stream_events(
                    None if turn.delivered else turn.prompt,
                    message_history=_closed(turn.session.history),
                    usage_limits=UsageLimits(request_limit=None),
                    cancellation_token=token,
                ) as events:
                    async for event in events:
                        await _read(event, turn)
                return
            except ModelAPIError as error:
                if not _send_fewer_images(turn, error):
                    raise


def _send_fewer_images(turn: ModelTurn, error: ModelAPIError) -> bool:
    """Lower the session's limit if that could fix `error`. Only a text-only model is left with none."""
    session, images = turn.session, _images(turn.session.history)
    has_seen_one = bool(images and _responses(session.history[images[0][0] :]))
    if images and not has_seen_one and api_errors.says_text_only(error):
        session.image_limit = 0
    elif len(images) > 1 and api_errors.is_about_images(error):
        session.image_limit = 1
        turn.notify(f"{error.model_name} refused {len(images)} screenshots, so it is sent only the newest.")
    else:
        return False
    return True


async def _read(event: object, turn: ModelTurn) -> None:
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


def _tool(spec: ToolSpec, turn: ModelTurn) -> Tool[None]:
    async def call(**arguments: Any) -> Any:
        if turn.halted:
            raise ToolFailed(_NOT_MADE)
        result = await turn.box.acall(spec.name, arguments)
        if result.is_error:
            raise ToolFailed(result.text)
        images = [BinaryContent(image, media_type="image/png") for image in result.images]
        return [result.text, *images] if images else result.text

    return Tool.from_schema(call, spec.name, spec.description, spec.schema, sequential=True)


def _closed(history: list[ModelMessage]) -> list[ModelMessage]:
    """A turn that was halted between a response and its calls leaves those calls without results."""
    last = history[-1] if history else None
    calls = last.tool_calls if isinstance(last, ModelResponse) else []
    results = [messages.ToolReturnPart(call.tool_name, _NOT_MADE, call.tool_call_id) for call in calls]
    return [*history, messages.ModelRequest(results)] if results else history


def _images(history: list[ModelMessage]) -> list[tuple[int, list[Any], int]]:
    """Each screenshot, oldest first, as its message's index, the list that holds it, and its index there."""
    return [
        (number, part.content, index)
        for number, message in enumerate(history)
        for part in message.parts
        if isinstance(part, messages.ToolReturnPart) and isinstance(part.content, list)
        for index, item in enumerate(part.content)
        if isinstance(item, BinaryContent)
    ]


def _drop_thinking(history: list[ModelMessage]) -> None:
    """Claude signs each thinking block over all that came before it, and refuses one that follows an edit."""
    for response in _responses(history):
        response.parts = [part for part in response.parts if not isinstance(part, messages.ThinkingPart)]


def _responses(history: list[ModelMessage]) -> list[ModelResponse]:
    return [message for message in history if isinstance(message, ModelResponse)]


def _finish_reason(response: ModelResponse) -> object:
    """As the provider gave it. pydantic-ai's own `finish_reason` makes one up where there was none."""
    return (response.provider_details or {}).get("finish_reason")
