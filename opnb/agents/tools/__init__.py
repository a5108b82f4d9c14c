"""The one tool set, the same on every surface and for every driver."""

from opnb.agents.tools.results import (
    ControlChanged,
    Ending,
    Learned,
    ToolEnded,
    ToolResult,
    ToolSpec,
    ToolStarted,
)
from opnb.agents.tools.toolbox import Toolbox, handed_off

__all__ = [
    "ControlChanged",
    "Ending",
    "Learned",
    "ToolEnded",
    "ToolResult",
    "ToolSpec",
    "ToolStarted",
    "Toolbox",
    "handed_off",
]
