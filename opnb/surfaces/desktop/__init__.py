"""The real screen, pointer and keyboard, once a person has agreed."""

from opnb.surfaces.desktop.desktop import Desktop, check_desktop

__all__ = ["Desktop", "check_desktop"]
