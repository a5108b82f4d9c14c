"""Saved tasks, their schedule, and the history of runs."""
