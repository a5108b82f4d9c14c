"""Screenshots for a plan's evidence, and the judging of when a page is still."""

from collections.abc import Sequence

import cv2
import numpy as np
from playwright.async_api import Page

from opnb.core.frame import Frame
from opnb.macro.runtime.frame_cache import NOISE
from opnb.surfaces.browser.navigation_retry import in_one_document

_RESTLESS_PIXELS = 6
"""How many pixels may change on a still page, at scale 1: fewer than one digit turning into another."""


async def screenshot(page: Page, full_page: bool, secrets: Sequence[tuple[str, str]], ms: float) -> bytes:
    """`secrets` are selectors and values. Their fields, and text that repeats them, are painted over."""

    async def take(page: Page) -> bytes:
        fields = [page.locator(selector).first for selector, _ in secrets if selector]
        echoes = [frame.get_by_text(value) for _, value in secrets for frame in page.frames if frame.url]
        return await page.screenshot(full_page=full_page, mask=fields + echoes, timeout=ms)

    return await in_one_document(page, take)


def decoded(png: bytes) -> Frame:
    return Frame.open(png)


def is_blank(frame: Frame) -> bool:
    return bool(np.ptp(frame.pixels, axis=(0, 1)).max() <= NOISE)


def is_same(before: Frame, after: Frame, scale: float) -> bool:
    if before.size != after.size:
        return False
    changed = cv2.absdiff(before.pixels, after.pixels).max(axis=2) > NOISE
    return bool(np.count_nonzero(changed) <= _RESTLESS_PIXELS * scale**2)
