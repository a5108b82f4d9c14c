"""What stands between an Agent and its model: a vendor's CLI, or an API through pydantic-ai."""

from opnb.agents.drivers.discovery import available_drivers, choose, default_driver
from opnb.agents.drivers.driver import Driver, DriverError, DriverInfo

__all__ = ["Driver", "DriverError", "DriverInfo", "available_drivers", "choose", "default_driver"]
