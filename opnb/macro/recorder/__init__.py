"""Turning what a person does in the cockpit into a macro."""

from opnb.macro.recorder.recorder import Recorder

__all__ = ["Recorder"]
