"""Gemini CLI, with streamed JSON. It never shows its thinking."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

from opnb.agents.drivers.cli import SERVER_OPTIONS, Cli, CliSetup, CliTurn, Json, flags
from opnb.agents.drivers.driver import DriverError, key_line

_POLICY = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 900

[[rule]]
mcpName = "opnb"
toolName = "*"
decision = "allow"
priority = 950
"""
_ACCOUNTS = {
    "oauth-personal": "your Google login",
    "gemini-api-key": "a Gemini API key",
    "vertex-ai": "Google Vertex AI",
    "compute-default-credentials": "this machine's Google Cloud credentials",
}
_NOT_LOGGED_IN, _NO_PROMPT = 41, 42


class Gemini(Cli):
    name = "gemini"
    label = "Gemini CLI"
    package = "@google/gemini-cli"
    login_line = key_line("GEMINI_API_KEY")
    login_needs = "a paid key; or run `gemini` in a terminal, and log in with a Code Assist licence"
    models = ("flash", "pro", "flash-lite")
    efforts = ("minimal", "low", "medium", "high")

    def configure(self, setup: CliSetup) -> None:
        """It reads its own settings, where a chosen login outranks a key in the environment."""
        setup.environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        # After an API error it writes the whole conversation, screenshots too, into the temporary folder.
        setup.environment |= dict.fromkeys(("TMPDIR", "TEMP"), str(setup.folder))
        setup.options = ["--allowed-mcp-server-names", "opnb", "-e", "none"]

    def account(self, setup: CliSetup) -> str:
        home, method = _home(setup), _login_method(setup)
        if method == "oauth-personal":
            # Asked with no stored login, it would open a browser.
            elsewhere = ("GEMINI_FORCE_ENCRYPTED_FILE_STORAGE", "GOOGLE_APPLICATION_CREDENTIALS")
            ready = (home / "oauth_creds.json").is_file() or any(map(setup.environment.get, elsewhere))
        elif method == "gemini-api-key" and setup.environment.get("GEMINI_API_KEY"):
            ready = True
        else:
            # The key may be in a keychain or a .env file. With no prompt, it checks its login and exits.
            worth_asking = method or (home / ".env").is_file() or (home.parent / ".env").is_file()
            ready = bool(worth_asking) and setup.ask(*setup.options).returncode == _NO_PROMPT
        return _ACCOUNTS.get(method, "the login in its .env file") if ready else ""

    def arguments(self, cli: CliTurn) -> list[str]:
        settings: Json = {"mcpServers": {"opnb": {"httpUrl": cli.server.url} | SERVER_OPTIONS}}
        if self.effort:
            config = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": self.effort.upper()}}}
            # The alias that every model with thinking levels extends, whichever "flash" or the router picks.
            match = {"model": "chat-base-3"}
            settings["modelConfigs"] = {"customOverrides": [{"match": match, "modelConfig": config}]}
        cli.setup.file(".gemini/settings.json", json.dumps(settings))
        cli.account = _ACCOUNTS.get(_login_method(cli.setup), "the login in its .env file")
        cli.setup.environment["GEMINI_SYSTEM_MD"] = cli.setup.file("system.md", cli.turn.box.instructions)
        options = {
            "-o": "stream-json",
            "--policy": cli.setup.file("policy.toml", _POLICY),
            "-m": self.model,
            "-r": cli.turn.session.id,
        }
        return [*cli.setup.options, *flags(options)]

    def read(self, event: Json, cli: CliTurn) -> None:
        turn = cli.turn
        match event:
            case {"type": "init", "session_id": str(session)}:
                cli.begin(session)
            case {"type": "message", "role": "assistant", "content": str(text)}:
                # Without the tools it would talk on, and exit as if all were well.
                if not cli.server.visited:
                    raise self.unreachable()
                turn.write(text)
            case {"type": "tool_use"}:
                turn.end_block()
            case {"type": "error", "message": str(message)}:
                turn.last_warning = f"It last said: {message}"
            case {"type": "result"}:
                cli.finished = True
                stats = event.get("stats", {})
                cli.used(stats.get("total_tokens", 0))
                if event.get("status") != "success":
                    said = event.get("error", {}).get("message")
                    cli.failure = said or turn.last_warning or "no reason given"

    def forget(self, setup: CliSetup) -> None:
        shutil.rmtree(_home(setup) / "tmp" / setup.folder.name, ignore_errors=True)

    def failure(self, cli: CliTurn, status: int, stderr: str) -> DriverError:
        if status == _NOT_LOGGED_IN:
            return DriverError(f"{self.not_logged_in} It said: {stderr}")
        return super().failure(cli, status, stderr)


def _home(setup: CliSetup) -> Path:
    return Path(setup.environment.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")


def _login_method(setup: CliSetup) -> str:
    """The one that the CLI will take: that in its settings, which may hold comments, or else a variable's."""
    with suppress(OSError):
        text = (_home(setup) / "settings.json").read_text(encoding="utf-8", errors="replace")
        if chosen := re.search(r'"selectedType"\s*:\s*"([^"]+)"', re.sub(r"(?m)^\s*//.*", "", text)):
            return chosen[1]
    environment = setup.environment
    implied = {
        "oauth-personal": environment.get("GOOGLE_GENAI_USE_GCA") == "true",
        "vertex-ai": environment.get("GOOGLE_GENAI_USE_VERTEXAI") == "true",
        "gateway": environment.get("GOOGLE_GEMINI_BASE_URL"),
        "gemini-api-key": environment.get("GEMINI_API_KEY"),
        "compute-default-credentials": "true"
        in map(environment.get, ("CLOUD_SHELL", "GEMINI_CLI_USE_COMPUTE_ADC")),
    }
    return next((method for method, given in implied.items() if given), "")
