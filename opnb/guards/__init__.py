"""What agents and plans may reach, click and type."""

from opnb.guards.approvals import Approvals, approvals_of
from opnb.guards.guard import Guard
from opnb.guards.risky_words import RISKY_WORDS
from opnb.guards.url_policy import Reach

__all__ = ["RISKY_WORDS", "Approvals", "Guard", "Reach", "approvals_of"]
