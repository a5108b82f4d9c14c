"""Claude Code, in print mode with streamed JSON."""

import json
from contextlib import suppress
from pathlib import Path

from opnb.agents.drivers.cli import SERVER_OPTIONS, Cli, CliSetup, CliTurn, Json, flags, read_settings
from opnb.agents.drivers.driver import DriverError

_FIXED = [
    *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
    *("--strict-mcp-config", "--tools", "", "--allowedTools", "mcp__opnb", "--permission-mode", "dontAsk"),
    *("--disable-slash-commands", "--system-prompt-snapshot", "off", "--thinking-display", "summarized"),
]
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
    login_needs = "a Claude subscription or a Console account. On a remote machine, log in from a terminal"
    subscription = "your Claude subscription"
    models = ("sonnet", "opus", "haiku")
    efforts = ("low", "medium", "high", "xhigh", "max")

    def configure(self, setup: CliSetup) -> None:
        environment = setup.environment
        home = Path(environment.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        settings = read_settings(home / "settings.json", json.loads)
        environment |= {name: str(value) for name, value in (settings.get("env") or {}).items()}
        login = {name: settings[name] for name in _LOGIN_SETTINGS if name in settings}
        setup.options = ["--setting-sources", "", "--settings", setup.file("login.json", json.dumps(login))]
        url = environment.get("ANTHROPIC_BASE_URL")
        self.prefer_subscription(setup, "ANTHROPIC_API_KEY", url, "api.anthropic.com")

    def account(self, setup: CliSetup) -> str:
        answer = setup.ask(*setup.options, "auth", "status")
        status: Json = {}
        with suppress(ValueError, TypeError):
            status = dict(json.loads(answer.stdout))
        return "" if answer.returncode else _account(status, setup)

    def arguments(self, cli: CliTurn) -> list[str]:
        server = {"type": "http", "url": cli.server.url} | SERVER_OPTIONS
        options = {
            "--mcp-config": cli.setup.file("mcp.json", json.dumps({"mcpServers": {"opnb": server}})),
            "--system-prompt-file": cli.setup.file("system.md", cli.turn.box.instructions),
            "--model": self.model,
            "--effort": self.effort,
            "--resume": cli.turn.session.id,
        }
        cli.setup.environment["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"
        unsaved = ["--no-session-persistence"] if cli.private else []
        return [*_FIXED, *cli.setup.options, *flags(options), *unsaved]

    def read(self, event: Json, cli: CliTurn) -> None:
        turn = cli.turn
        match event:
            case {"type": "system", "subtype": "init"}:
                if not any(server.get("status") == "connected" for server in event.get("mcp_servers", ())):
                    raise self.unreachable()
                cli.begin(event["session_id"])
                cli.account = _account(event, cli.setup)
            case {"type": "system", "subtype": "api_retry"}:
                cause, seconds = event.get("error"), event.get("retry_delay_ms", 0) / 1000
                turn.last_warning = f"It is retrying after an API error: {cause}."
                turn.announce_retry(f"{self.label} met an API error: {cause}.", seconds)
            case {"type": "system", "subtype": "thinking_tokens"}:
                turn.alive()
            case {"type": "stream_event", "event": dict(raw)}:
                _stream(raw, cli)
            case {"type": "assistant", "message": dict(message)} if not event.get("error"):
                # After a broken stream it asks again without streaming, and sends no deltas.
                if message["id"] not in cli.usage:
                    for block in message["content"]:
                        _write(block, cli)
                        turn.end_block()
            case {"type": "result", "api_error": "no_credential"}:
                raise DriverError(self.not_logged_in)
            case {"type": "result"}:
                cli.finished = True
                cli.used(_tokens(event.get("usage") or {}))
                if event.get("is_error"):
                    said = event.get("result") or " ".join(event.get("errors", ()))
                    cli.failure = said or event["subtype"]


def _account(status: Json, setup: CliSetup) -> str:
    """`status` is the answer to `auth status`, or a run's first event. Each names the key in use, if any."""
    for variable, provider in _PROVIDERS.items():
        if setup.environment.get(variable, "").lower() not in ("", "0", "false"):
            return provider
    source = status.get("apiKeySource", "none")
    return Claude.subscription if source == "none" else f"the API key from {source}"


def _stream(raw: Json, cli: CliTurn) -> None:
    cli.turn.alive()
    match raw:
        case {"type": "message_start", "message": dict(message)}:
            cli.usage[message["id"]] = _tokens(message["usage"] | {"output_tokens": 0})
        case {"type": "message_delta", "usage": {"output_tokens": int(written)}} if cli.usage:
            cli.usage[next(reversed(cli.usage))] += written
        case {"type": "content_block_delta", "delta": dict(delta)}:
            _write(delta, cli)
        case {"type": "content_block_stop"}:
            cli.turn.end_block()
    cli.used(sum(cli.usage.values()))


def _write(block: Json, cli: CliTurn) -> None:
    cli.turn.write(block.get("text") or block.get("thinking") or "", thinking="thinking" in block)


def _tokens(usage: Json) -> int:
    return sum(usage.get(name) or 0 for name in _COUNTED)
