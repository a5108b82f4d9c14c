"""What the cockpit's panels have in common."""

from opnb.core.events import Event
from opnb.macro.runtime.controller import Controller
from opnb.widgets.link import Link


class Panel:
    """One part of the cockpit. It registers its messages and shared values with the link when it is made."""

    def __init__(self, link: Link, bot: Controller) -> None:
        self.link = link
        self.bot = bot

    def on_event(self, event: Event) -> None:
        """Hear the controller's event stream, on the thread that drives. It must not block."""

    def close(self) -> None:
        """Free what the panel holds."""
