"""What can go wrong with a page while its browser is well."""

from opnb.core.errors import SurfaceError


class PageError(SurfaceError):
    """A page did not load, a script in it threw, or it has stopped responding."""


class PromptOpen(SurfaceError):
    """The page is held up by a dialog until `answer()` or `dismiss()`."""
