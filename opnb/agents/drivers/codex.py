"""Codex, through `codex exec --json`."""

import json
import os
from functools import cache

from opnb.agents.drivers.cli import TOKEN, TOOL_SECONDS, Cli, Json, Launch, ask
from opnb.agents.drivers.driver import DriverError

_FIXED = ["--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"]
_UNWANTED = [
    *("shell_tool", "unified_exec", "view_image", "apps", "plugins", "multi_agent", "image_generation"),
    *("browser_use", "computer_use", "goals", "hooks", "sleep_tool", "tool_suggest"),
]
_SETTINGS = {
    "mcp_servers.opnb.bearer_token_env_var": TOKEN,
    "mcp_servers.opnb.required": True,
    "mcp_servers.opnb.default_tools_approval_mode": "approve",
    # Otherwise the tools sit behind a JavaScript tool, or a search.
    "mcp_servers.opnb.omit_tools_from": ["deferred", "code_mode"],
    "mcp_servers.opnb.tool_timeout_sec": TOOL_SECONDS,
    "sandbox_mode": "read-only",
    "approval_policy": "never",
    "web_search": "disabled",
    "agents.enabled": False,
    "skills.include_instructions": False,
    "project_doc_max_bytes": 0,
    "model_reasoning_summary": "auto",
}


class Codex(Cli):
    name = "codex"
    label = "Codex"
    package = "@openai/codex"
    how_to_log_in = "Log in with `codex login`, on a ChatGPT plan or with an API key."
    models = ("gpt-6.3-astra", "gpt-6.2-sol", "gpt-6.1-terra", "gpt-6-luna")
    efforts = ("minimal", "low", "medium", "high", "xhigh", "max", "ultra")
    expands_mentions = False

    def logged_in(self, program: str) -> bool:
        return bool(os.environ.get("CODEX_API_KEY")) or ask(program, "login", "status") is not None

    def arguments(self, launch: Launch) -> list[str]:
        # `codex exec` itself would only retry a 401, again and again.
        if not launch.turn.session.id and not self.logged_in(launch.program):
            raise DriverError(self.not_logged_in)
        features, catalog = _abilities(launch.program, os.stat(launch.program).st_mtime)  # noqa: PTH116
        settings = _SETTINGS | {
            "mcp_servers.opnb.url": launch.server.url,
            "model_instructions_file": launch.file("system.md", launch.turn.box.instructions),
            "model_catalog_json": launch.file("models.json", catalog),
        }
        if self.effort:
            settings["model_reasoning_effort"] = self.effort
        options = [*_FIXED, *(["-m", self.model] if self.model else [])]
        options += ["--ephemeral"] if launch.private else []
        # An unknown name is fatal.
        options += [word for name in _UNWANTED if name in features for word in ("--disable", name)]
        for name, value in settings.items():
            options += ["-c", f"{name}={json.dumps(value, ensure_ascii=False)}"]
        thread = launch.turn.session.id
        return ["exec", "resume", *options, thread, "-"] if thread else ["exec", *options, "-"]

    def read(self, event: Json, launch: Launch) -> None:
        turn = launch.turn
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                launch.begin(thread)
            case {"type": "item.completed", "item": {"type": "reasoning" | "agent_message" as kind} as item}:
                turn.write(item["text"], thinking=kind == "reasoning")
                turn.end_block()
            case {"type": "turn.completed", "usage": dict(usage)}:
                launch.finished = True
                # It counts the whole thread.
                turn.used(usage["input_tokens"] + usage["output_tokens"] - turn.session.tokens)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                launch.failure = message
            case {"type": "error", "message": str(message)}:
                turn.trouble = f"It last said: {message}"


@cache
def _abilities(program: str, _installed_at: float) -> tuple[set[str], str]:
    """The features that this version knows, and its models without their own tools, such as apply_patch."""
    features, models = ask(program, "features", "list"), ask(program, "debug", "models")
    if not features or not models:
        raise DriverError(
            "Codex's own tools cannot be turned off, because `codex features list` or `codex debug models` "
            "failed. Run them to see why, or update it with `npm install -g @openai/codex`."
        )
    catalog = json.loads(models)
    for model in catalog["models"]:
        model.update(apply_patch_tool_type=None, tool_mode=None)
        model.update(experimental_supported_tools=[], supports_search_tool=False)
    return {line.partition(" ")[0] for line in features.splitlines()}, json.dumps(catalog)
