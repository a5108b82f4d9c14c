"""Turning a name into a driver, and finding out which drivers this machine has."""

import inspect
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from opnb.agents.drivers.api import VENDORS, Api
from opnb.agents.drivers.claude import Claude
from opnb.agents.drivers.cli import Cli
from opnb.agents.drivers.codex import Codex
from opnb.agents.drivers.driver import Driver, DriverInfo
from opnb.agents.drivers.gemini import Gemini
from opnb.agents.drivers.scripted import Script, Scripted
from opnb.core.errors import BadArgument, suggest

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_CLIS: dict[str, Callable[[str, str], Cli]] = {"claude": Claude, "codex": Codex, "gemini": Gemini}


def choose(
    driver: "str | Model | Script", model: str | None, effort: str | None, base_url: str | None
) -> Driver:
    """Nothing is run or imported yet."""
    for option, value in {"model": model, "effort": effort, "base_url": base_url}.items():
        if not isinstance(value, str | None):
            raise BadArgument(f"{option} is text, not {value!r}.")
    effort = (effort or "").strip().lower()
    if inspect.isgeneratorfunction(driver):
        return Scripted(driver)
    if not isinstance(driver, str):
        models = sys.modules.get("pydantic_ai.models")
        if not (models and isinstance(driver, models.Model)):
            raise BadArgument(
                f'A driver is a name such as "claude", a pydantic-ai Model or a script, not {driver!r}.'
            )
        # Under its vendor's name, a picker or a saved task would swap its own server for that vendor's.
        return Api("pydantic-ai", driver, effort)
    name, _, suffix = driver.partition(":")
    name, model = name.strip().lower(), (model or suffix).strip()
    if name in VENDORS:
        return Api(name, model, effort, base_url or "")
    if name not in _CLIS:
        raise BadArgument(f"There is no driver {name!r}. {suggest(name, [*_CLIS, *VENDORS])}")
    if base_url:
        raise BadArgument(f'{name} uses its own login. For a server of yours, use "local:MODEL".')
    return _CLIS[name](model, effort)


def available_drivers() -> list[DriverInfo]:
    """Every driver, and whether it is ready. It asks each CLI about its login, which takes a moment."""
    with ThreadPoolExecutor() as pool:
        clis = list(pool.map(lambda make: make("", "").info(), _CLIS.values()))
    return [*clis, *(Api(name).info() for name in VENDORS)]


def default_driver(drivers: Iterable[DriverInfo]) -> str:
    """The driver to send the screen to when the user has named none, if there is one.

    A local server was set up for opnb alone, so it comes first. OpenAI's key may be there only for voice.
    """
    ready = [driver.name for driver in drivers if driver.ready and driver.name != "openai"]
    return "local" if "local" in ready else next(iter(ready), "")
