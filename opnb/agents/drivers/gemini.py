"""Gemini CLI, with streamed JSON. It never shows its thinking."""

import json
import os
from pathlib import Path

from opnb.agents.drivers.cli import TOKEN, TOOL_SECONDS, Cli, Json, Launch
from opnb.agents.drivers.driver import DriverError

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
_LOGIN_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA")
_NOT_LOGGED_IN = 41


class Gemini(Cli):
    name = "gemini"
    label = "Gemini CLI"
    package = "@google/gemini-cli"
    how_to_log_in = "Set GEMINI_API_KEY to a paid key, or run `gemini` and log in with a Code Assist licence."
    models = ("flash", "pro", "flash-lite")
    efforts = ("minimal", "low", "medium", "high")

    def logged_in(self, program: str) -> bool:
        """It has no command that tells, so this looks for a key, or for a chosen way to log in."""
        settings = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini", "settings.json")
        try:
            return any(map(os.environ.get, _LOGIN_VARIABLES)) or b'"selectedType"' in settings.read_bytes()
        except OSError:
            return False

    def arguments(self, launch: Launch) -> list[str]:
        server = {
            "httpUrl": launch.server.url,
            "headers": {"Authorization": f"Bearer ${TOKEN}"},
            "timeout": TOOL_SECONDS * 1000,
        }
        settings: Json = {"mcpServers": {"opnb": server}}
        if self.effort:
            config = {"generateContentConfig": {"thinkingConfig": {"thinkingLevel": self.effort.upper()}}}
            # The alias that every model with thinking levels extends, whichever "flash" or the router picks.
            match = {"model": "chat-base-3"}
            settings["modelConfigs"] = {"customOverrides": [{"match": match, "modelConfig": config}]}
        launch.file(".gemini/settings.json", json.dumps(settings))
        launch.environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        launch.environment["GEMINI_SYSTEM_MD"] = launch.file("system.md", launch.turn.box.instructions)
        options = {
            "-o": "stream-json",
            "--allowed-mcp-server-names": "opnb",
            "-e": "none",
            "--policy": launch.file("policy.toml", _POLICY),
            "-m": self.model,
            "-r": launch.turn.session.id,
        }
        return [word for option in options.items() if option[1] for word in option]

    def read(self, event: Json, launch: Launch) -> None:
        turn = launch.turn
        match event:
            case {"type": "init", "session_id": str(session)}:
                launch.begin(session)
            case {"type": "message", "role": "assistant", "content": str(text)}:
                # Without the tools it would talk on, and exit as if all were well.
                if not launch.server.visited:
                    raise self.unreachable()
                turn.write(text)
            case {"type": "tool_use"}:
                turn.end_block()
            case {"type": "error", "message": str(message)}:
                turn.trouble = f"It last said: {message}"
            case {"type": "result"}:
                launch.finished = True
                stats = event.get("stats", {})
                turn.used(stats.get("total_tokens", 0))
                if event.get("status") != "success":
                    launch.failure = (
                        event.get("error", {}).get("message") or turn.trouble or "no reason given"
                    )

    def failure(self, launch: Launch, status: int, stderr: str) -> DriverError:
        if status == _NOT_LOGGED_IN:
            return DriverError(f"{self.not_logged_in} It said: {stderr}")
        return super().failure(launch, status, stderr)
