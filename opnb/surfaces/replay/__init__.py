"""Recorded frames as a surface."""

from opnb.surfaces.replay.replay import Replay

__all__ = ["Replay"]
