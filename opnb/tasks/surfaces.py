"""A task's surface: noting the one that a controller has, and getting it ready for a run."""

from contextlib import ExitStack, closing
from typing import Any

from opnb.core.errors import BadArgument, Blocked
from opnb.core.run import new_id
from opnb.demo.server import resolve_grove
from opnb.guards import Guard, Reach
from opnb.history.database import data_folder, private_folder
from opnb.macro.model.macro import Macro
from opnb.macro.model.nodes import to_data
from opnb.macro.runtime.controller import Controller
from opnb.surfaces import lifetime
from opnb.surfaces.browser import Browser
from opnb.surfaces.browser.address import origin_of, reopenable_url
from opnb.surfaces.kinds import Description
from opnb.surfaces.sandbox import Sandbox
from opnb.surfaces.surface import Surface
from opnb.tasks.definition import Definition, surface_fields


def settings_of(controller: Controller, given: dict[str, Any]) -> dict[str, Any]:
    """The fields that would bring back what a controller has now, except for those `given`."""
    surface, map = controller.surface, controller.map
    fields: dict[str, Any] = {}
    replaced = given.get("url") and not isinstance(surface, Browser)
    if not (replaced or any(given.get(name) for name in ("sandbox", "desktop", "surface"))):
        # A task never opens a person's own screen by itself.
        fields = {"desktop": True} if _is_own_screen(surface) else surface_fields(Description.of(surface))
    if "url" in fields:
        fields["url"] = _without_variables(fields["url"])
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
    if map is None and not (given and len(given.map)):
        map = task.map_for_repairs()
    if given and _fits(task, given.surface):
        bot = given
    elif task.desktop:
        raise Blocked("This task drives the real desktop. Run it on the Controller of an opnb.Desktop().")
    else:
        surface = open_surface(task, task.surface_kind or "browser", undo)
        bot = given or Controller(surface)
        if given:
            undo.callback(_move_back, given, surface, given.surface)
            given.surface = surface
    if map is not None and (not map.folder or map.folder != bot.map.folder):
        undo.callback(setattr, bot, "map", bot.map)
        bot.map = map
    elif map is not None:
        bot.map.refresh()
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


def open_surface(task: Definition, kind: str, undo: ExitStack) -> Surface:
    description = task.describe_surface(kind)
    if kind == "browser":
        # `visit` opens the page later, with its variables filled in and under any guard.
        # With an address, an attached browser gets a new tab, and its user's own is left alone.
        description["url"] = "about:blank" if description.get("cdp_url") else None
        description["downloads"] = private_folder("downloads") / (task.id or "unsaved")
    surface = description.open()
    lifetime.move_to_cell_of(surface.close, None)
    return undo.enter_context(surface)


def _is_own_screen(surface: Surface) -> bool:
    return surface.private and not surface.remote


def _move_back(bot: Controller, borrowed: Surface, earlier: Surface) -> None:
    if bot.surface is borrowed:
        bot.surface = earlier


def _fits(task: Definition, surface: Surface) -> bool:
    if surface.closed:
        return False
    if task.desktop:
        return _is_own_screen(surface)
    if task.surface and not task.surface.matches(surface):
        return False
    if task.surface_kind == "sandbox":
        same = isinstance(surface, Sandbox) and tuple(surface.command) == task.sandbox
        return same and task.size in (None, surface.size)
    if task.surface_kind not in (None, "browser"):
        return True
    if isinstance(surface, Browser):
        return task.scale in (None, surface.scale) and task.profile in ("", str(surface.profile))
    return not (task.surface_kind or task.profile or surface.private)


def lasting_url(url: str) -> str:
    """A page's address as a task's `url`."""
    return _without_variables(reopenable_url(url))


def _without_variables(url: str) -> str:
    """A page's own braces are no variables."""
    return url.replace("{", "%7B").replace("}", "%7D")
