"""Prints the captions or icons that the programs on this bus show. It runs on the system's Python."""

import json
import sys

import pyatspi

ROLES = {"label", "menu", "menu item", "page tab", "check box", "radio button", "table column header"}
ROLES |= {"push button", "toggle button", "text"}


def captions(node, clip):
    if not node.getState().contains(pyatspi.STATE_SHOWING):
        return
    role, box = node.getRoleName(), list(node.queryComponent().getExtents(pyatspi.DESKTOP_COORDS))
    x, y, w, h = box
    inside = x >= clip[0] and y >= clip[1] and x + w <= clip[0] + clip[2] and y + h <= clip[1] + clip[3]
    if role in ROLES and inside and (name := shown_name(node, role, box)):
        yield box, name
    # A closed menu's items claim to be showing, a toolbar names its icons, and a sheet has millions of cells.
    if role not in {"menu", "menu item", "tool bar", "combo box"} and node.childCount < 200:
        for child in filter(None, node):
            yield from captions(child, box if role in {"scroll pane", "viewport"} and inside else clip)


def shown_name(node, role, box):
    """A button with an icon may have a name that it does not show."""
    interfaces = node.get_interfaces()
    if role in {"label", "text"} and "Text" in interfaces:
        return node.queryText().getText(0, -1)
    if role.endswith(" button") and "Image" in interfaces and node.queryImage().getImageSize()[0] > 0:
        return None
    square = role.endswith(" button") and len(node.name) > 3 and box[2] < 1.3 * box[3]
    return node.name if box[2] >= 5 * len(node.name) and not square else None


def icons(node, in_toolbar=False):
    """The middle of each toolbar button. One that is disabled has another look."""
    states, role = node.getState(), node.getRoleName()
    if not states.contains(pyatspi.STATE_SHOWING):
        return
    x, y, w, h = node.queryComponent().getExtents(pyatspi.DESKTOP_COORDS)
    if in_toolbar and role.endswith(" button"):
        side = min(26, h - 6)
        # Every drop-down arrow is called "Menu".
        if (
            (name := node.name or node.description) not in ("", "Menu")
            and side <= w <= 1.3 * h
            and 0 <= x <= 1280 - w
        ):
            look = "" if states.contains(pyatspi.STATE_SENSITIVE) else "@disabled"
            yield [x + (w - side) // 2, y + (h - side) // 2, side, side], name + look
    elif node.childCount < 200:
        for child in filter(None, node):
            yield from icons(child, in_toolbar or role == "tool bar")


if __name__ == "__main__":
    windows = [window for program in pyatspi.Registry.getDesktop(0) for window in program]
    read = icons if sys.argv[1] == "icons" else lambda window: captions(window, (0, 0, 1280, 720))
    print(json.dumps([each for window in windows for each in read(window)]))
