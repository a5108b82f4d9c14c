"""A task's surface: noting the one that a controller has, and getting it ready for a run."""

from contextlib import ExitStack, closing
from typing import Any
from urllib.parse import urlsplit

from opnb.core.errors import BadArgument, Blocked
from opnb.core.run import new_id
from opnb.demo.server import demo_url, resolve_grove
from opnb.guards import Guard, Reach
from opnb.history.database import data_folder, private_folder
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import to_data
from opnb.macro.runtime.controller import Controller
from opnb.surfaces import lifetime
from opnb.surfaces.browser import Browser
from opnb.surfaces.browser.address import origin_of
from opnb.surfaces.sandbox import Sandbox
from opnb.surfaces.surface import Surface
from opnb.tasks.definition import Definition

_SIZE = (1280, 720)


def settings_of(controller: Controller, given: dict[str, Any]) -> dict[str, Any]:
    """The fields that would bring back what a controller has now, except for those `given`."""
    surface, map = controller.surface, controller.map
    fields: dict[str, Any] = {}
    if any(given.get(name) for name in ("sandbox", "desktop")):
        pass
    elif isinstance(surface, Browser):
        size = tuple(round(side / surface.scale) for side in surface.size)
        allow = [each for each in surface.origins if origin_of(each) and not _is_grove(each)]
        fields = {"url": lasting_url(surface.url), "size": size, "scale": surface.scale, "allow": allow}
        fields["profile"] = surface.profile or ""
    elif isinstance(surface, Sandbox) and not given.get("url"):
        fields = {"sandbox": surface.command, "size": surface.size}
        fields |= {"share": surface.share, "network": surface.network}
    elif not given.get("url"):
        fields = {"desktop": surface.private}
    if len(map) and "map" not in given:
        fields["map"] = map if map.folder else data_folder() / "maps" / new_id()
    # Chromium escapes an address's own "<", so this one is a mask's.
    if "url" not in given and "<" in fields.get("url", ""):
        raise BadArgument(
            "This page's address holds a secret, so it cannot be saved. Open another, or give url=."
        )
    return fields | given


def with_watchers(macro: Macro, controller: Controller) -> Macro:
    """A run elsewhere needs the controller's watchers too. A Python callback cannot be saved."""
    data = macro.to_data()
    own = data.get("watch", [])
    more = [to_data(each.watch) for each in controller.watchers if not (each.callback or each.once)]
    return Macro.from_data(data | {"watch": [*own, *(each for each in more if each not in own)]})


def prepare(task: Definition, given: Controller | None, undo: ExitStack) -> Controller:
    """A controller on the task's kind of surface, with its map. `undo` puts a given one back as it was."""
    map = task.load_map()
    if given and _fits(task, given.surface):
        bot = given
    elif task.desktop:
        raise Blocked("This task drives the real desktop. Run it on the Controller of an opnb.Desktop().")
    else:
        native = task.sandbox and task.kind != "plan"
        surface = open_sandbox(task, undo) if native else _open_browser(task, undo)
        bot = given or Controller(surface)
        if given:
            undo.callback(_move_back, given, surface, given.surface)
            given.surface = surface
    if map is not None and (not map.folder or map.folder != bot.map.folder):
        undo.callback(setattr, bot, "map", bot.map)
        bot.map = map
    if isinstance(browser := bot.surface, Browser):
        added = set(task.allow) - browser.origins
        browser.origins = browser.origins | added
        undo.callback(lambda: setattr(browser, "origins", browser.origins - added))
        if task.size and task.size != tuple(round(side / browser.scale) for side in browser.size):
            browser.resize(task.size)
    return bot


def visit(task: Definition, bot: Controller, url: str) -> None:
    browser = bot.surface
    if not (url and isinstance(browser, Browser)):
        return
    if task.imported and resolve_grove(url) == url:
        advice = (
            f"The address came from a file. To allow it: opnb tasks edit {task.id} --allow {origin_of(url)}"
        )
        Reach(None, lambda: browser.origins, advice=advice).check(url)
        with closing(Guard(bot)) as guard, guard:
            browser.goto(url)
    else:
        browser.goto(resolve_grove(url))


def open_sandbox(task: Definition, undo: ExitStack) -> Surface:
    return _own(Sandbox(task.sandbox, size=task.size or _SIZE, share=task.share, network=task.network), undo)


def _open_browser(task: Definition, undo: ExitStack) -> Surface:
    downloads = private_folder("downloads") / (task.id or "unsaved")
    size, scale = task.size or _SIZE, task.scale or 1
    return _own(Browser(size=size, scale=scale, profile=task.profile or None, downloads=downloads), undo)


def _own(surface: Surface, undo: ExitStack) -> Surface:
    lifetime.disown(surface)
    return undo.enter_context(surface)


def _move_back(bot: Controller, borrowed: Surface, earlier: Surface) -> None:
    if bot.surface is borrowed:
        bot.surface = earlier


def _fits(task: Definition, surface: Surface) -> bool:
    if surface.closed:
        return False
    if task.desktop:
        return surface.private
    if task.sandbox and task.kind != "plan":
        same = isinstance(surface, Sandbox) and tuple(surface.command) == task.sandbox
        return same and task.size in (None, surface.size)
    if isinstance(surface, Browser):
        return task.scale in (None, surface.scale) and task.profile in ("", str(surface.profile))
    return not (task.url or task.profile or task.kind == "plan" or surface.private)


def lasting_url(url: str) -> str:
    """Grove's port dies with this process, and a page's own braces are no variables."""
    if _is_grove(url):
        return f"grove?{urlsplit(url).query}"
    return url.replace("{", "%7B").replace("}", "%7D") if origin_of(url) or url.startswith("file:") else ""


def _is_grove(url: str) -> bool:
    return url.startswith("http://127.0.0.1:") and origin_of(url) == origin_of(demo_url())
