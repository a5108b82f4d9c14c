"""Chromium as a surface: input through CDP, frames through CDP or a private X server."""

from opnb.surfaces.browser.browser import Browser

__all__ = ["Browser"]
