"""Saved tasks, their schedule, and the history of their runs."""

from opnb.history.recorder import record
from opnb.history.table import clear_history, history, load_trace
from opnb.tasks.cron import describe, next_runs
from opnb.tasks.files import export_tasks, import_tasks, read_tasks
from opnb.tasks.latest_sweep import last_sweep
from opnb.tasks.run import TaskFailed, TaskRun
from opnb.tasks.scheduling import Scheduler, scheduler
from opnb.tasks.task import NameTaken, Task, TaskChanged, saved
from opnb.tasks.variables import MissingVariables

__all__ = [
    "MissingVariables",
    "NameTaken",
    "Scheduler",
    "Task",
    "TaskChanged",
    "TaskFailed",
    "TaskRun",
    "clear_history",
    "describe",
    "export_tasks",
    "history",
    "import_tasks",
    "last_sweep",
    "load_trace",
    "next_runs",
    "read_tasks",
    "record",
    "saved",
    "scheduler",
]
