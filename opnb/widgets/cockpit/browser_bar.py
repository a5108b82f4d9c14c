"""A browser's tabs, address, history and zoom."""

from opnb.core.errors import BadArgument, suggest
from opnb.core.events import SurfaceChanged
from opnb.macro.runtime.controller import Controller
from opnb.surfaces.browser import Browser
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.run_controls import RunControls
from opnb.widgets.link import Link, Request

ACTIONS = ("goto", "back", "forward", "reload", "new_tab", "switch_tab", "close_tab", "move_tab", "zoom")


class BrowserBar(Panel):
    def __init__(self, link: Link, bot: Controller, controls: RunControls) -> None:
        super().__init__(link, bot)
        self._controls = controls
        self.share("browser", self._state, SurfaceChanged)
        link.on("browser.act", self._act, queue="browsing")

    def _act(self, request: Request) -> None:
        action = request["action"]
        if action not in ACTIONS:
            raise BadArgument(f"{action!r} is not something that a browser does. {suggest(action, ACTIONS)}")
        browser = require_browser(self.bot)
        # A run must not carry on clicking on a page that a person has just swapped.
        self._controls.set_manual(True)
        with browser.steering():
            if action == "zoom":
                [browser.zoom] = request["values"]
            else:
                getattr(browser, action)(*request["values"])

    def _state(self) -> object:
        if (browser := open_browser(self.bot)) is None:
            return None
        fields = ("id", "title", "url", "favicon", "active")
        return {
            "tabs": [{field: getattr(tab, field) for field in fields} for tab in browser.tabs],
            "url": browser.url,
            "back": browser.can_go_back,
            "forward": browser.can_go_forward,
            "zoom": browser.zoom,
        }


def open_browser(bot: Controller) -> Browser | None:
    surface = bot.surface
    return surface if isinstance(surface, Browser) and not surface.closed else None


def current_url(bot: Controller) -> str:
    return browser.url if (browser := open_browser(bot)) else ""


def require_browser(bot: Controller) -> Browser:
    if browser := open_browser(bot):
        return browser
    raise BadArgument("The cockpit is no longer showing an open browser.")
