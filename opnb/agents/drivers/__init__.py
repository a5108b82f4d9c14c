"""What stands between an Agent and its model: a vendor's CLI, or an API through pydantic-ai."""

from opnb.agents.drivers.choice import advice, available_drivers, choose
from opnb.agents.drivers.driver import Driver, DriverError, DriverInfo

__all__ = ["Driver", "DriverError", "DriverInfo", "advice", "available_drivers", "choose"]
