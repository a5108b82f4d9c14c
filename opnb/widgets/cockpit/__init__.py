"""The Cockpit. Each panel is one module here and the module of the same name in `front/`."""

from opnb.widgets.cockpit.cockpit import Cockpit

__all__ = ["Cockpit"]
