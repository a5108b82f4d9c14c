"""What a layer above supplies to sweeps. `opnb/__init__.py` sets it, so nothing here imports a widget."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

progress_in_notebook: Callable[[Any], AbstractContextManager[None]] | None = None
"""Shows a Sweep's progress in its cell while the block runs."""
