"""Turning what a person does in the cockpit into a macro, or into scenes."""

from opnb.macro.recorder.explorer import Explorer
from opnb.macro.recorder.recorder import Recorder

__all__ = ["Explorer", "Recorder"]
