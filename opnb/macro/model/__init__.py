"""Macros as data: steps, conditions and targets, their checks, and their forms as JSON and Python."""
