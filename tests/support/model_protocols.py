"""A mock model's reply as the streamed events of each vendor's protocol."""

import hashlib
import itertools
import json
import re
import uuid


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


def _words(text):
    return re.findall(r"\s*\S+|\s+", text)


def _offered(name, request):
    """A CLI puts its MCP server's name before a tool's."""
    return next((full for full in (f"mcp__opnb__{name}", f"mcp_opnb_{name}") if full in request.tools), name)


def chat_completions(reply, request):
    base = {"id": _id("chat"), "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    deltas = [{"role": "assistant"}]
    deltas += [{"reasoning_content": word} for word in _words(reply.thinking)]
    deltas += [{"content": word} for word in _words(reply.text)]
    for index, call in enumerate(reply.calls):
        function = {"name": call.name, "arguments": call.arguments}
        made = {"index": index, "id": _id("call"), "type": "function", "function": function}
        deltas.append({"tool_calls": [made]})
    for delta in deltas:
        yield base | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    reason = "tool_calls" if reply.calls else "stop"
    yield base | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
    read, written = reply.tokens
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    yield base | {"choices": [], "usage": usage}


def signature(body, messages=None):
    """Claude binds a thinking block to the system prompt, the tools and the messages before it."""
    prefix = json.dumps([body.get("system"), body.get("tools"), body["messages"][:messages]], sort_keys=True)
    without_cache_marks = re.sub(r'"cache_control": {[^}]*}, ', "", prefix)
    return hashlib.sha256(without_cache_marks.encode()).hexdigest()


def messages(reply, request):
    read, written = reply.tokens
    usage = {"input_tokens": read, "output_tokens": 1}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message | {"model": request.body["model"]}}
    blocks = []
    if reply.thinking:
        deltas = [{"type": "thinking_delta", "thinking": word} for word in _words(reply.thinking)]
        deltas.append({"type": "signature_delta", "signature": signature(request.body)})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        deltas = [{"type": "text_delta", "text": word} for word in _words(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for call in reply.calls:
        block = {"type": "tool_use", "id": _id("toolu"), "name": _offered(call.name, request), "input": {}}
        blocks.append((block, [{"type": "input_json_delta", "partial_json": call.arguments}]))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": written}}
    yield {"type": "message_stop"}


def responses(reply, request):
    response = {"id": _id("resp"), "object": "response", "created_at": 1, "model": "mock", "output": []}
    yield {"type": "response.created", "response": response}
    items = []
    if reply.thinking:
        summary = [{"type": "summary_text", "text": reply.thinking}]
        items.append({"type": "reasoning", "id": _id("rs"), "summary": summary})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append({"type": "message", "id": _id("msg"), "role": "assistant", "content": content})
    for call in reply.calls:
        item = {"type": "function_call", "id": _id("fc"), "call_id": _id("call"), "name": call.name}
        namespace = {"namespace": "mcp__opnb"} if "mcp__opnb" in request.text else {}
        items.append(item | namespace | {"arguments": call.arguments})
    for index, item in enumerate(items):
        place = {"output_index": index, "item_id": item["id"]}
        emptied = {key: [] for key in ("content", "summary") if key in item}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | emptied}
        if item["type"] == "message":
            yield place | {"type": "response.output_text.delta", "content_index": 0, "delta": reply.text}
        elif item["type"] == "reasoning":
            summary = {"summary_index": 0, "delta": reply.thinking}
            yield place | summary | {"type": "response.reasoning_summary_text.delta"}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    read, written = reply.tokens
    usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    usage["input_tokens_details"] = {"cached_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    done = {"status": "completed", "output": items, "usage": usage}
    yield {"type": "response.completed", "response": response | done}


def gemini(reply, request):
    parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
    parts += [{"text": word} for word in _words(reply.text)]
    for call in reply.calls:
        made = {"name": _offered(call.name, request), "args": json.loads(call.arguments)}
        parts.append({"functionCall": made})
    parts += [{"text": ""}] if reply.cut or not parts else []
    *first, last = [{"content": {"role": "model", "parts": [part]}} for part in parts]
    yield from ({"candidates": [candidate]} for candidate in first)
    read, written = reply.tokens
    usage = {"promptTokenCount": read, "candidatesTokenCount": written, "totalTokenCount": read + written}
    yield {"candidates": [last | {"finishReason": "STOP"}], "usageMetadata": usage}


ROUTES = {
    "completions": chat_completions,
    "messages": messages,
    "responses": responses,
    "streamGenerateContent": gemini,
}
TOO_LONG = {
    "completions": "the request exceeds the available context size, try increasing it",
    "messages": "prompt is too long: 1000417 tokens > 1000000 maximum",
    "responses": "Your input exceeds the context window of this model. Please adjust your input.",
    "streamGenerateContent": "The input token count (1048999) exceeds the maximum number of tokens allowed.",
}
_ANTHROPIC_ERRORS = {400: "invalid_request_error", 429: "rate_limit_error", 529: "overloaded_error"}
_GOOGLE_ERRORS = {400: "INVALID_ARGUMENT", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
_OPENAI_ERRORS = {429: "rate_limit_exceeded", 503: "server_is_overloaded"}


def error(status, message, route):
    if route == "messages":
        kind = _ANTHROPIC_ERRORS.get(status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}}
    if route == "streamGenerateContent":
        return {
            "error": {"code": status, "message": message, "status": _GOOGLE_ERRORS.get(status, "UNKNOWN")}
        }
    code = "context_length_exceeded" if message == TOO_LONG["responses"] else _OPENAI_ERRORS.get(status)
    return {"error": {"message": message, "type": "server_error" if status >= 500 else "error", "code": code}}


def cut_short(events, how, route):
    """All of a reply's text and calls, without the events that say that it is complete."""
    ends = re.compile(r'"message_delta"|"response.completed"|"finishReason"|"finish_reason": "')
    yield from itertools.takewhile(lambda event: not ends.search(json.dumps(event)), events)
    if how == "overload":
        failure = error(529 if route == "messages" else 503, "Overloaded", route)
        failed = {"id": _id("resp"), "object": "response", "status": "failed", "output": []} | failure
        yield {"type": "response.failed", "response": failed} if route == "responses" else failure
