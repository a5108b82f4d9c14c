"""Codex, through `codex exec --json`."""

import json
import tomllib
from collections.abc import Iterator
from pathlib import Path

from opnb.agents.drivers.cli import TOKEN, TOOL_SECONDS, Cli, CliSetup, CliTurn, Json, flags, read_settings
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
_KEY = "CODEX_API_KEY"
_LOGIN_SETTINGS = (
    *("cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id"),
    *("chatgpt_base_url", "openai_base_url", "model_provider"),
)

_abilities: dict[tuple[str, float], tuple[set[str], str]] = {}


class Codex(Cli):
    name = "codex"
    label = "Codex"
    package = "@openai/codex"
    login_line = "!codex login"
    login_needs = "a ChatGPT plan, or an API key in CODEX_API_KEY. On a remote machine, add `--device-auth`"
    subscription = "your ChatGPT plan"
    models = ("gpt-6.3-astra", "gpt-6.2-sol", "gpt-6.1-terra", "gpt-6-luna")
    efforts = ("minimal", "low", "medium", "high", "xhigh", "max", "ultra")
    expands_mentions = False

    def configure(self, setup: CliSetup) -> None:
        config = _config(setup)
        login = {name: config[name] for name in _LOGIN_SETTINGS if name in config}
        if "secret_auth_storage" in config.get("features", ()):
            login["features.secret_auth_storage"] = config["features"]["secret_auth_storage"]
        if provider := _provider(config):
            login[f"model_providers.{config['model_provider']}"] = _without_secrets(provider, setup)
        if config.get("model_provider", "openai") != "openai" and "model" in config:
            # Another provider has other models.
            login["model"] = config["model"]
        setup.options = list(_overrides(login))
        url = provider.get("base_url") or config.get("openai_base_url")
        self.prefer_subscription(setup, _KEY, url, "api.openai.com")

    def account(self, setup: CliSetup) -> str:
        config = _config(setup)
        name, provider = config.get("model_provider", "openai"), _provider(config)
        if name != "openai" and not provider.get("requires_openai_auth"):
            has_key = "env_key" not in provider or setup.environment.get(provider["env_key"])
            return f"the provider {name!r} from its settings" if has_key else ""
        if setup.environment.get(_KEY):
            return f"the API key from {_KEY}"
        status = setup.ask("login", "status")
        if status.returncode:
            return ""
        said = status.stdout + status.stderr
        return self.subscription if "using ChatGPT" in said else "the key or token that it is logged in with"

    def arguments(self, cli: CliTurn) -> list[str]:
        cli.account = self.account(cli.setup)
        # `codex exec` itself would only retry a 401, again and again.
        if not cli.account:
            raise DriverError(self.not_logged_in)
        features, catalog = _abilities_of(cli.setup)
        settings = _SETTINGS | {
            "mcp_servers.opnb.url": cli.server.url,
            "model_instructions_file": cli.setup.file("system.md", cli.turn.box.instructions),
            "model_catalog_json": cli.setup.file("models.json", catalog),
        }
        if self.effort:
            settings["model_reasoning_effort"] = self.effort
        options = [*_FIXED, *cli.setup.options, *flags({"-m": self.model})]
        options += ["--ephemeral"] if cli.private else []
        # An unknown name is fatal.
        options += [word for name in _UNWANTED if name in features for word in ("--disable", name)]
        options += _overrides(settings)
        thread = cli.turn.session.id
        return ["exec", "resume", *options, thread, "-"] if thread else ["exec", *options, "-"]

    def read(self, event: Json, cli: CliTurn) -> None:
        turn = cli.turn
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                cli.begin(thread)
            case {"type": "item.completed", "item": {"type": "reasoning" | "agent_message" as kind} as item}:
                turn.write(item["text"], thinking=kind == "reasoning")
                turn.end_block()
            case {"type": "turn.completed", "usage": dict(usage)}:
                cli.finished = True
                # It counts the whole thread.
                turn.used(usage["input_tokens"] + usage["output_tokens"] - turn.session.tokens)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                cli.failure = message
            case {"type": "error", "message": str(message)}:
                turn.last_warning = f"It last said: {message}"
                if message.startswith("Reconnecting"):
                    turn.notify(f"{self.label}: {message}")


def _config(setup: CliSetup) -> Json:
    home = Path(setup.environment.get("CODEX_HOME") or Path.home() / ".codex")
    return read_settings(home / "config.toml", tomllib.loads)


def _provider(config: Json) -> Json:
    return dict(config.get("model_providers", {}).get(config.get("model_provider"), {}))


def _without_secrets(provider: Json, setup: CliSetup) -> Json:
    """Anyone on the machine can read a command line, so a provider's token and headers go in variables."""
    provider = provider | {"env_http_headers": dict(provider.get("env_http_headers", {}))}
    for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
        provider["env_http_headers"][header] = variable = f"OPNB_HEADER_{number}"
        setup.environment[variable] = value
    if (token := provider.pop("experimental_bearer_token", None)) and "env_key" not in provider:
        provider["env_key"], setup.environment["OPNB_PROVIDER_KEY"] = "OPNB_PROVIDER_KEY", token
    return provider


def _overrides(settings: Json, prefix: str = "") -> Iterator[str]:
    """As `-c` options. Their values are TOML, which reads JSON's scalars and lists but not its objects."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _overrides(value, f"{prefix}{name}.")
        else:
            yield from ("-c", f"{prefix}{name}={json.dumps(value, ensure_ascii=False)}")


def _abilities_of(setup: CliSetup) -> tuple[set[str], str]:
    """The features that this version knows, and its models without their own tools, such as apply_patch."""
    version = setup.program, Path(setup.program).stat().st_mtime
    if version in _abilities:
        return _abilities[version]
    features, models = setup.ask("features", "list"), setup.ask("debug", "models")
    if features.returncode or models.returncode or not (features.stdout and models.stdout):
        raise DriverError(
            "Codex's own tools cannot be turned off, because `codex features list` or `codex debug models` "
            "failed. Run them to see why, or update it with `npm install -g @openai/codex`."
        )
    catalog = json.loads(models.stdout)
    for model in catalog["models"]:
        model.update(apply_patch_tool_type=None, tool_mode=None)
        model.update(experimental_supported_tools=[], supports_search_tool=False)
    _abilities[version] = (
        {line.partition(" ")[0] for line in features.stdout.splitlines()},
        json.dumps(catalog),
    )
    return _abilities[version]
