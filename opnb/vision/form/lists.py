"""The items of lists and menus."""

import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box, same_row
from opnb.vision.contrast import contrast_with
from opnb.vision.form.captions import Caption, FormView
from opnb.vision.form.changes import changed, new_writing
from opnb.vision.form.faces import ground_of, patches

_TITLE_GAP = 0.62
"""The least space between two titles of a menu bar, in sizes of their letters."""
_GREYED = 0.62
_LIT = 20


def panel_view(frame: Frame, area: Box, closed: Frame | None) -> FormView:
    """An open list alone. OCR would join its items to the words that show beside it."""
    if closed is None or closed.size != frame.size:
        return FormView(frame, area)
    differs = changed(closed, frame, area, 2)
    covered = np.logical_or.accumulate(differs, 1) & np.logical_or.accumulate(differs[:, ::-1], 1)[:, ::-1]
    own = frame.pixels[area.slices]
    pixels = np.full_like(frame.pixels, ground_of(own[covered] if covered.any() else own))
    pixels[area.slices][covered] = own[covered]
    return FormView(Frame(pixels, frame.scale), area)


def items_named(view: FormView, phrase: str, closed: Frame | None) -> list[Caption]:
    """The items with these words. `closed` is the screen before the list opened, whose words are no items."""
    found = [each for each in view.named(phrase) if not closed or _is_new(each.box, closed, view.frame)]
    # "Open" and "Open…" may both be there.
    return [each for each in found if each.text == phrase] or found


def _is_new(box: Box, closed: Frame, frame: Frame) -> bool:
    return int(new_writing(closed, frame, frame.clip(box.pad(1))).sum()) >= box.w / 4


def menu_titles(view: FormView, phrase: str) -> list[Caption]:
    """Of several captions with these words, those in a row of titles are meant, and of those the topmost."""
    found = view.named(phrase, word_gap=_TITLE_GAP)

    def is_in_bar(title: Caption) -> bool:
        home, box = view.face_round(title.box), title.box
        row = [w.box for w in view.writing if same_row(w.box, box) and not w.box.clip(box)]
        near = [w for w in row if max(w.x - box.right, box.x - w.right) < 4 * title.size]
        return any(view.face_round(w) == home for w in near)

    in_bars = [each for each in found if is_in_bar(each)] if len(found) > 1 else found
    return [each for each in in_bars if same_row(each.box, in_bars[0].box)] or found


def row_of(item: Caption, panel: Box) -> Box:
    return Box(panel.x, item.box.y, panel.w, item.box.h)


def has_arrow(frame: Frame, item: Caption, panel: Box) -> bool:
    """Whether an item's row ends with a mark that points to the right, and so stands for a submenu."""
    row = Box(item.box.x, item.box.y - 3, panel.right - item.box.x, item.box.h + 6).clip(frame.box)
    if row is None:
        return False
    pixels = frame.pixels[row.slices]
    found = patches(contrast_with(pixels, ground_of(pixels)) > 60, 3, touching=8)
    last = max(((box, ink) for box, ink in found if box.h < row.h), key=lambda mark: mark[0].x, default=None)
    if last is None or last[0].w > last[0].h:
        return False
    ink = last[1]
    tip, back = ink[:, -max(1, len(ink[0]) // 4) :], ink[:, : (len(ink[0]) + 1) // 2]
    return bool(back[0].any() and back[-1].any() and not tip[[0, 1, -2, -1]].any())


def is_greyed(view: FormView, item: Caption) -> bool:
    """Whether an item is much fainter than the others."""
    others = [view.contrast_of(word.box) for word in view.writing if not same_row(word.box, item.box)]
    return (
        bool(others)
        and view.contrast_of(item.box) < _GREYED * max(others)
        and not _is_lit(view.frame, item.box, view.area)
    )


def is_highlighted(frame: Frame, item: Box, listing: Box, least: int = _LIT) -> bool:
    """Whether an item has a ground of its own, which is not that of a stripe in a striped list."""
    if not _is_lit(frame, item, listing, least):
        return False
    own = ground_of(frame.pixels[frame.clip(item.pad(2)).slices])
    rows = (contrast_with(frame.pixels[listing.slices], own) <= 3).mean(axis=1) > 0.3
    stripes = [box for box, _ in patches(rows[None])]
    return sum(box.w > item.h / 2 for box in stripes) <= 1 or int(np.ptp(own)) > 40


def _is_lit(frame: Frame, item: Box, listing: Box, least: int = _LIT) -> bool:
    own, usual = (ground_of(frame.pixels[frame.clip(box).slices]) for box in (item.pad(2), listing))
    return int(np.abs(own.astype(int) - usual).max()) > least
