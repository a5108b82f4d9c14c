"""Models behind an API key, and local servers. The SDKs are imported only when a turn begins."""

import importlib
import os
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from opnb.agents.drivers.driver import Driver, DriverError, DriverInfo, cell_lines, key_line
from opnb.agents.drivers.turn import ModelTurn
from opnb.core.errors import BadArgument
from opnb.core.extras import install_line
from opnb.core.secrets import conceal

if TYPE_CHECKING:
    from pydantic_ai.models import Model

LOCAL_URL, LOCAL_KEY = "OPNB_LOCAL_URL", "OPNB_LOCAL_KEY"
_SHORTEST_KEY = 8
_OLLAMA = "http://127.0.0.1:11434/v1"


@dataclass(frozen=True)
class Vendor:
    label: str
    module: str
    variables: tuple[str, ...]
    models: tuple[str, ...] = ()


VENDORS = {
    "anthropic": Vendor(
        "Anthropic API",
        "anthropic",
        ("ANTHROPIC_API_KEY",),
        ("claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5"),
    ),
    "openai": Vendor(
        "OpenAI API", "openai", ("OPENAI_API_KEY",), ("gpt-6.2-sol", "gpt-6.3-astra", "gpt-6-luna")
    ),
    "google": Vendor(
        "Gemini API",
        "google.genai",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        ("gemini-3.8-flash", "gemini-3.1-pro-preview"),
    ),
    "local": Vendor("Local model", "openai", (LOCAL_URL,)),
}


class Api(Driver):
    efforts = ("minimal", "low", "medium", "high", "xhigh", "max")

    def __init__(self, name: str, model: "str | Model" = "", effort: str = "", base_url: str = "") -> None:
        self.name, self._base_url = name, base_url
        self._given = None if isinstance(model, str) else model
        if base_url and urlsplit(base_url).scheme not in ("http", "https"):
            raise BadArgument(f"base_url is an address such as http://127.0.0.1:8080/v1, not {base_url!r}.")
        if isinstance(model, str):
            super().__init__(model or next(iter(VENDORS[name].models), ""), effort)
        else:
            super().__init__(model.model_name, effort)

    @property
    def session_key(self) -> str:
        return f"{self.name}:{self.model}"

    def info(self) -> DriverInfo:
        vendor, local = VENDORS[self.name], self.name == "local"
        variable = next(filter(os.environ.get, vendor.variables), "")
        lines = [] if _importable("pydantic_ai") and _importable(vendor.module) else [install_line("api")]
        if not (variable or (local and self._base_url)):
            lines.append(f"%env {LOCAL_URL}={_OLLAMA}" if local else key_line(vendor.variables[0]))
        if not lines:
            account = "your own server" if local else f"the API key in {variable}"
            return DriverInfo(self.name, vendor.label, True, "", vendor.models, self.efforts, account)
        advice = f"{vendor.label} is not set up. Run this in a cell:{cell_lines(*lines)}"
        if local and not variable:
            advice += "That is Ollama's address; any OpenAI-compatible server will do. Name its model too."
        return DriverInfo(self.name, vendor.label, False, advice.strip(), vendor.models, self.efforts)

    def attempt(self, turn: ModelTurn) -> None:
        if not self._given and (advice := self.info().advice):
            raise DriverError(advice)
        from opnb.agents.drivers import api_turn

        conceal_keys()
        # The SDKs' own retries would be silent, and differ from one to the next.
        settings: dict[str, Any] = {} if self._given else {"max_retries": 0}
        settings |= {"thinking": self.effort} if self.effort else {}
        api_turn.take(turn, self._given or self._connect(), settings)

    def _connect(self) -> "Model":
        from pydantic_ai.models import infer_model
        from pydantic_ai.providers import infer_provider_class

        options: dict[str, Any] = {"base_url": self._base_url or None}
        if self.name == "local":
            # Left without a key, the SDK would send OPENAI_API_KEY to this other server.
            key = os.environ.get(LOCAL_KEY) or "none"
            options = {"base_url": self._base_url or os.environ[LOCAL_URL], "api_key": key}
        kind = {"openai": "openai-responses", "local": "openai-chat"}.get(self.name, self.name)
        return infer_model(
            f"{kind}:{self.model or 'default'}", lambda name: infer_provider_class(name)(**options)
        )


def conceal_keys() -> None:
    """A server may quote a key in an error. Masking a placeholder such as "x" would only garble text."""
    variables = {LOCAL_KEY, *(name for vendor in VENDORS.values() for name in vendor.variables)}
    for name in sorted(variables - {LOCAL_URL}):
        if len(key := os.environ.get(name, "").strip()) >= _SHORTEST_KEY:
            conceal(key, name)


def _importable(module: str) -> bool:
    importlib.invalidate_caches()  # A cell may have just installed it.
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False
