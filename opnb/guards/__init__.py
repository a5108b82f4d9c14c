"""What agents and plans may reach, click and type."""

from opnb.guards.approvals import Approvals, approvals_of
from opnb.guards.guard import Guard
from opnb.guards.reach import Reach
from opnb.guards.words import RISKY_WORDS

__all__ = ["RISKY_WORDS", "Approvals", "Guard", "Reach", "approvals_of"]
