"""How a map asks about its scenes, whose conditions and steps belong to a package above it."""

from collections.abc import Callable
from typing import Any

rules: Callable[[], Any]
"""Gives the module `opnb.macro.scenes.for_maps`. `opnb/__init__.py` sets it."""
