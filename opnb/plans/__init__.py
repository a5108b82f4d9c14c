"""JSON browser plans, in AI Computer Operator's format, and their evidence reports."""

from opnb.plans.plan import Plan
from opnb.plans.report import PlanFailed, PlanReport
from opnb.plans.review import PlanRefused, Review
from opnb.plans.schema import InvalidPlan

__all__ = ["InvalidPlan", "Plan", "PlanFailed", "PlanRefused", "PlanReport", "Review"]
