"""The Cockpit.

Each part is a `Panel` here, listed in `cockpit.py`, and a function in the module of that name in `front/`,
listed in `cockpit.js`. The two halves talk through the link: see `widgets/link.py`. The JavaScript is sent as
it is written, with no build step. In tests, `FakeView` plays the browser, and `lab` is a real JupyterLab.
"""

from opnb.widgets.cockpit.cockpit import Cockpit

__all__ = ["Cockpit"]
