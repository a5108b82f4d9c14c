"""Claude Code, in print mode with streamed JSON."""

import json
from contextlib import suppress
from pathlib import Path

from opnb.agents.drivers.cli import TOKEN, TOOL_SECONDS, Cli, Json, Launch, Setup, is_foreign, read_settings
from opnb.agents.drivers.driver import DriverError

_FIXED = [
    *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
    *("--strict-mcp-config", "--tools", "", "--allowedTools", "mcp__opnb", "--permission-mode", "dontAsk"),
    *("--disable-slash-commands", "--system-prompt-snapshot", "off", "--thinking-display", "summarized"),
]
_KEY = "ANTHROPIC_API_KEY"
_SUBSCRIPTION = "your Claude subscription"
_LOGIN_SETTINGS = (
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper"),
    *("forceLoginMethod", "forceLoginOrgUUID", "modelOverrides"),
)
_PROVIDERS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
    "ANTHROPIC_AUTH_TOKEN": "the token in ANTHROPIC_AUTH_TOKEN",
}
_COUNTED = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class Claude(Cli):
    name = "claude"
    label = "Claude Code"
    package = "@anthropic-ai/claude-code"
    login_line = "!claude auth login"
    login_needs = "a Claude subscription or a Console account"
    models = ("sonnet", "opus", "haiku")
    efforts = ("low", "medium", "high", "xhigh", "max")

    def configure(self, setup: Setup) -> None:
        environment = setup.environment
        home = Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        settings = read_settings(home / "settings.json", json.loads)
        environment |= {name: str(value) for name, value in (settings.get("env") or {}).items()}
        login = {name: settings[name] for name in _LOGIN_SETTINGS if name in settings}
        setup.options = ["--setting-sources", "", "--settings", setup.file("login.json", json.dumps(login))]
        # In print mode it takes the key without asking, even when it is logged in to a subscription.
        if environment.get(_KEY) and not is_foreign(
            environment.get("ANTHROPIC_BASE_URL"), "api.anthropic.com"
        ):
            key = environment.pop(_KEY)
            if self.account(setup) != _SUBSCRIPTION:
                environment[_KEY] = key

    def account(self, setup: Setup) -> str:
        answer = setup.ask(*setup.options, "auth", "status")
        status: Json = {}
        with suppress(ValueError, TypeError):
            status = dict(json.loads(answer.stdout))
        return "" if answer.returncode else _account(status, setup)

    def arguments(self, launch: Launch) -> list[str]:
        server = {
            "type": "http",
            "url": launch.server.url,
            "headers": {"Authorization": f"Bearer ${{{TOKEN}}}"},
            "timeout": TOOL_SECONDS * 1000,
        }
        options = {
            "--mcp-config": launch.setup.file("mcp.json", json.dumps({"mcpServers": {"opnb": server}})),
            "--system-prompt-file": launch.setup.file("system.md", launch.turn.box.instructions),
            "--model": self.model,
            "--effort": self.effort,
            "--resume": launch.turn.session.id,
        }
        launch.setup.environment["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
        given = [word for option in options.items() if option[1] for word in option]
        return [
            *_FIXED,
            *launch.setup.options,
            *given,
            *(["--no-session-persistence"] if launch.private else []),
        ]

    def read(self, event: Json, launch: Launch) -> None:
        turn = launch.turn
        match event:
            case {"type": "system", "subtype": "init"}:
                if not any(server.get("status") == "connected" for server in event.get("mcp_servers", ())):
                    raise self.unreachable()
                launch.begin(event["session_id"])
                launch.account = _account(event, launch.setup)
            case {"type": "system", "subtype": "api_retry"}:
                cause, seconds = event.get("error"), event.get("retry_delay_ms", 0) / 1000
                turn.trouble = f"It is retrying after an API error: {cause}."
                turn.announce_retry(f"{self.label} met an API error: {cause}.", seconds)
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
                launch.used(_tokens(event.get("usage") or {}))
                if event.get("is_error"):
                    said = event.get("result") or " ".join(event.get("errors", ()))
                    launch.failure = said or event["subtype"]


def _account(status: Json, setup: Setup) -> str:
    """`status` is the answer to `auth status`, or a run's first event. Each names the key in use, if any."""
    for variable, provider in _PROVIDERS.items():
        if setup.environment.get(variable, "").lower() not in ("", "0", "false"):
            return provider
    source = status.get("apiKeySource", "none")
    return _SUBSCRIPTION if source == "none" else f"the API key from {source}"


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
    launch.used(sum(launch.usage.values()))


def _write(block: Json, launch: Launch) -> None:
    launch.turn.write(block.get("text") or block.get("thinking") or "", thinking="thinking" in block)


def _tokens(usage: Json) -> int:
    return sum(usage.get(name) or 0 for name in _COUNTED)
