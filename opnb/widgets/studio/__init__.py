"""The calibration studio: pointing at a frame edits a Map, and writes the Python that does the same."""

from opnb.widgets.studio.widget import Studio

__all__ = ["Studio"]
