"""A browser's tabs, address, history and zoom."""

from opnb.core.errors import BadArgument, suggest
from opnb.core.events import Event, SurfaceChanged
from opnb.macro.runtime.controller import Controller
from opnb.surfaces.browser import Browser
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.run_controls import Driving
from opnb.widgets.link import Link, Request

ACTIONS = ("goto", "back", "forward", "reload", "new_tab", "switch_tab", "close_tab", "move_tab")


class Browsing(Panel):
    def __init__(self, link: Link, bot: Controller, driving: Driving) -> None:
        super().__init__(link, bot)
        self._driving = driving
        link.share("browser", self._state, poll=True)
        link.on("browser.act", self._act, lane="browsing")
        link.on("browser.zoom", self._zoom, lane="browsing")

    def on_event(self, event: Event) -> None:
        if isinstance(event, SurfaceChanged):
            self.link.refresh("browser")

    def _act(self, request: Request) -> None:
        action = request["action"]
        if action not in ACTIONS:
            raise BadArgument(f"{action!r} is not something that a browser does. {suggest(action, ACTIONS)}")
        browser = self._taken_over()
        with browser.steering():
            getattr(browser, action)(*request["values"])

    def _zoom(self, request: Request) -> None:
        browser = self._taken_over()
        with browser.steering():
            browser.zoom = request["zoom"]

    def _taken_over(self) -> Browser:
        """A run must not carry on clicking on a page that a person has just swapped."""
        browser = require_browser(self.bot)
        self._driving.set_manual(True)
        return browser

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
