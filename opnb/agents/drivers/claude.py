"""Claude Code, in print mode with streamed JSON."""

import json

from opnb.agents.drivers.cli import TOKEN, TOOL_SECONDS, Cli, Json, Launch, ask
from opnb.agents.drivers.driver import DriverError

_FIXED = [
    *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
    *("--strict-mcp-config", "--tools", "", "--allowedTools", "mcp__opnb", "--permission-mode", "dontAsk"),
    *("--setting-sources", "", "--disable-slash-commands"),
    *("--system-prompt-snapshot", "off", "--thinking-display", "summarized"),
]
_COUNTED = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Claude(Cli):
    name = "claude"
    label = "Claude Code"
    package = "@anthropic-ai/claude-code"
    how_to_log_in = "Log in with `claude auth login`, on a Claude subscription or Console account."
    models = ("sonnet", "opus", "haiku")
    efforts = ("low", "medium", "high", "xhigh", "max")

    def logged_in(self, program: str) -> bool:
        return ask(program, "auth", "status") is not None

    def arguments(self, launch: Launch) -> list[str]:
        server = {
            "type": "http",
            "url": launch.server.url,
            "headers": {"Authorization": f"Bearer ${{{TOKEN}}}"},
            "timeout": TOOL_SECONDS * 1000,
        }
        options = {
            "--mcp-config": launch.file("mcp.json", json.dumps({"mcpServers": {"opnb": server}})),
            "--system-prompt-file": launch.file("system.md", launch.turn.box.instructions),
            "--model": self.model,
            "--effort": self.effort,
            "--resume": launch.turn.session.id,
        }
        launch.environment["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
        given = [word for option in options.items() if option[1] for word in option]
        return [*_FIXED, *given, *(["--no-session-persistence"] if launch.private else [])]

    def read(self, event: Json, launch: Launch) -> None:
        turn = launch.turn
        match event:
            case {"type": "system", "subtype": "init"}:
                if not any(server.get("status") == "connected" for server in event.get("mcp_servers", ())):
                    raise self.unreachable()
                launch.begin(event["session_id"])
            case {"type": "system", "subtype": "api_retry"}:
                turn.trouble = f"It is retrying after an API error: {event.get('error')}."
            case {"type": "system", "subtype": "thinking_tokens"}:
                turn.alive()
            case {"type": "stream_event", "event": dict(raw)}:
                _stream(raw, launch)
            case {"type": "assistant", "message": dict(message)} if not event.get("error"):
                # After a broken stream it asks again without streaming, and sends no deltas.
                if message["id"] not in launch.usage:
                    for block in message["content"]:
                        _write(block, launch)
                        turn.end_block()
            case {"type": "result", "api_error": "no_credential"}:
                raise DriverError(self.not_logged_in)
            case {"type": "result"}:
                launch.finished = True
                turn.used(_tokens(event.get("usage") or {}))
                if event.get("is_error"):
                    said = event.get("result") or " ".join(event.get("errors", ()))
                    launch.failure = said or event["subtype"]


def _stream(raw: Json, launch: Launch) -> None:
    launch.turn.alive()
    match raw:
        case {"type": "message_start", "message": dict(message)}:
            launch.usage[message["id"]] = _tokens(message["usage"] | {"output_tokens": 0})
        case {"type": "message_delta", "usage": {"output_tokens": int(written)}} if launch.usage:
            launch.usage[next(reversed(launch.usage))] += written
        case {"type": "content_block_delta", "delta": dict(delta)}:
            _write(delta, launch)
        case {"type": "content_block_stop"}:
            launch.turn.end_block()
    launch.turn.used(sum(launch.usage.values()))


def _write(block: Json, launch: Launch) -> None:
    launch.turn.write(block.get("text") or block.get("thinking") or "", thinking="thinking" in block)


def _tokens(usage: Json) -> int:
    return sum(usage.get(name) or 0 for name in _COUNTED)
