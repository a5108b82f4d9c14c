"""How a batch of rows reaches the history, which is in a package above it."""

from collections.abc import Callable
from typing import Any

journal: Callable[..., Any]
"""Makes an `opnb.history.batches.Journal`. `opnb/__init__.py` sets it."""
