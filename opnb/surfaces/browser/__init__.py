"""Chromium as a surface: input through CDP, frames through CDP or a private X server."""

from opnb.surfaces.browser.browser import Browser
from opnb.surfaces.browser.errors import PageError, PromptOpen
from opnb.surfaces.browser.prompts import Prompt
from opnb.surfaces.browser.tab import Tab

__all__ = ["Browser", "PageError", "Prompt", "PromptOpen", "Tab"]
