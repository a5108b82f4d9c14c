"""How a Controller reaches the guards, which are a package above it, for steps that an agent has repaired."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import Any

judging: Callable[[Any, Collection[str]], AbstractContextManager[object]]
"""`opnb.guards.repaired.judging`. `opnb/__init__.py` sets it."""
