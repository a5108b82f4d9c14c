"""Carrying out each action. Input is sent once, after every wait, and through the surface's gate."""

import hashlib
import io
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeAlias

import cv2
import numpy as np
from PIL import Image
from playwright.async_api import Locator, Page

from opnb.core.frame import Frame
from opnb.core.secrets import Secret, conceal, redact
from opnb.core.stop import Cancel
from opnb.core.text import composed
from opnb.guards import Guard
from opnb.guards.intent import Intent
from opnb.macro.runtime.frame_cache import NOISE
from opnb.plans import schema
from opnb.plans.evidence import EvidenceFolder, safe_name
from opnb.plans.page import PageReplaced, PlanPage, StepFailed
from opnb.plans.policy import PlanPolicy
from opnb.plans.secret_fields import why_secret
from opnb.surfaces.browser import PageError, PromptOpen
from opnb.surfaces.browser.navigation_retry import in_one_document

StepReport: TypeAlias = dict[str, Any]
"""A step's part of the report, which an action adds to as it goes."""

_SHOWN_CHARACTERS = 200
_NOISY_PIXELS = 6
"""How many pixels may change on a still page, at scale 1: fewer than one digit turning into another."""
_SCREENSHOT_MS = 10_000


class Actions:
    def __init__(
        self, page: PlanPage, guard: Guard, policy: PlanPolicy, evidence: EvidenceFolder, cancel: Cancel
    ) -> None:
        self._page, self._browser = page, page.browser
        self._guard, self._policy, self._evidence, self._cancel = guard, policy, evidence, cancel
        self.secrets: list[tuple[str, str]] = []
        """The selector and value of each secret entered so far. A macro's has no selector."""

    def perform(self, step: schema.PlanStep, entry: StepReport) -> None:
        page = self._page
        page.keep_tab()
        prompt = self._browser.prompt
        if not (isinstance(step, schema.PressStep) and prompt and prompt.takes_keys):
            page.close_prompt()
        if not isinstance(step, schema.GotoStep):
            self._guard.check_page()
        if isinstance(step, schema.ElementStep):
            entry["selector"] = step.selector
        self._dispatch(step, entry)
        if step.action in ("click", "check", "uncheck", "press", "fill", "selectOption"):
            page.settle()
            page.keep_tab()
        if not isinstance(step, schema.GotoStep):
            page.check_loaded()
            self._guard.check_page()

    def screenshot(self, *, full_page: bool = False) -> bytes:
        """Secrets' fields, and text that repeats their values, are painted over."""
        ms = max(self._page.ms_left, _SCREENSHOT_MS)

        async def take(page: Page) -> bytes:
            fields = [page.locator(selector).first for selector, _ in self.secrets if selector]
            echoes = [
                frame.get_by_text(value) for _, value in self.secrets for frame in page.frames if frame.url
            ]
            return await page.screenshot(full_page=full_page, mask=fields + echoes, timeout=ms)

        return self._page.query(lambda page: in_one_document(page, take), ms / 1000)

    def final_screenshot(self) -> bytes:
        """The surface's own frame needs nothing of a page that hangs, but only the page knows its fields."""
        return (self._masked(self.screenshot()) if self.secrets else self._browser.frame().masked()).to_png()

    def _dispatch(self, step: schema.PlanStep, entry: StepReport) -> None:
        page, browser = self._page, self._browser
        match step:
            case schema.GotoStep():
                self._goto(step, entry)
            case schema.FillStep():
                self._fill(step)
                entry["filled"] = True
            case schema.PressStep():
                entry["key"] = step.key
                browser.press(step.key)
            case schema.SelectStep():
                entry["value"] = step.value
                self._select(step)
            case schema.WaitForStep():
                entry["state"] = step.state
                page.wait_for(step.selector, step.state)
            case schema.WaitStep():
                entry["ms"] = _number(step.ms)
                self._sleep(step.ms)
                page.begin_step(page.seconds)
            case schema.ScreenshotStep():
                self._save_picture(step, "screenshot", entry, self.screenshot(full_page=step.full_page))
            case schema.AssertTextStep():
                entry["contains"] = step.contains
                self._assert_text(step)
            case schema.ViewportStep():
                size = step.viewport or step
                entry["viewport"] = {"width": size.width, "height": size.height}
                browser.resize((size.width, size.height))
            case schema.ObserveStep():
                self._observe(step, entry)
            case schema.ElementStep(action="extractText"):
                text = redact(page.text(step.selector))
                name = safe_name(step.name, f"text-{entry['index']}.txt")
                entry["artifact"] = self._evidence.save(name, f"{text}\n".encode(errors="replace"))
                entry["chars"] = len(text)
            case schema.ElementStep(action="hover"):
                browser.move(*page.point(step.selector, enabled=False))
            case schema.ElementStep(action="click"):
                self._click(step.selector)
            case schema.ElementStep():
                self._set_checked(step.selector, step.action == "check")

    def _click(self, selector: str) -> None:
        """A press that is held back has had no effect, so it can be aimed again."""
        self._guard.before_press = self._page.check_same_document
        try:
            while True:
                try:
                    return self._browser.click(*self._page.point(selector, enabled=True))
                except PageReplaced:
                    if self._page.expired:
                        raise
        finally:
            self._guard.before_press = None

    def _goto(self, step: schema.GotoStep, entry: StepReport) -> None:
        async def go(page: Page) -> int | None:
            response = await page.goto(
                step.url.strip(), wait_until=step.wait_until, timeout=self._page.ms_left
            )
            entry["url"] = page.url
            return response.status if response else None

        entry |= {"url": step.url, "httpStatus": None}
        try:
            entry["httpStatus"] = self._browser.act_on_page("goto", go, step.url.strip())
        except PromptOpen:
            self._page.settle()
            self._page.check_loaded()
        except PageError:
            # Chromium takes an error status with no body for a failure to load.
            if not self._policy.blocked_navigation:
                with suppress(PageError):
                    self._page.settle()
                self._page.check_loaded()
            raise
        self._page.check_status(entry["httpStatus"])

    def _fill(self, step: schema.FillStep) -> None:
        field = f"{self._page.field(step.selector)} | {step.selector} {step.label} {step.name}"
        value = step.value.reveal() if isinstance(step.value, Secret) else step.value
        if reason := why_secret(field, step.value):
            conceal(value)
            self._policy.admit_secret(reason)
            self.secrets.append((step.selector, value))
        with self._browser._entering(value):
            self._change(step, lambda element: element.fill(value, force=True, timeout=self._page.ms_left))

    def _select(self, step: schema.SelectStep) -> None:
        wanted = step.value if isinstance(step.value, list) else [step.value]
        options = self._page.options(step.selector, wanted)
        self._guard.judge(Intent("choice", None, lambda: list(options.values())), self._cancel)
        indexes = list(options)
        self._change(
            step, lambda element: element.select_option(index=indexes, force=True, timeout=self._page.ms_left)
        )

    def _change(self, step: schema.ElementStep, change: Callable[[Locator], Awaitable[object]]) -> None:
        # A dialog that the change opens shows that it was made.
        self._page.close_prompt()
        with suppress(PromptOpen):
            self._browser.act_on_page(
                step.action, lambda page: change(page.locator(step.selector).first), step.selector
            )

    def _set_checked(self, selector: str, wanted: bool) -> None:
        page = self._page
        if page.is_checked(selector) == wanted:
            return
        self._click(selector)
        page.settle()
        if page.query(lambda tab: tab.locator(selector).count()) and page.is_checked(selector) != wanted:
            raise StepFailed(f"{selector!r} was clicked once, and is still {'un' * wanted}checked.")

    def _assert_text(self, step: schema.AssertTextStep) -> None:
        text = self._page.text(step.selector)
        if composed(step.contains) not in composed(text):
            raise StepFailed(
                f"{step.selector!r} does not contain {redact(step.contains)!r}. It says "
                f"{redact(text)[:_SHOWN_CHARACTERS]!r}. If it comes later, put observeStable first."
            )

    def _observe(self, step: schema.ObserveStep, entry: StepReport) -> None:
        entry |= {"selector": step.selector or None, "samples": 0}
        entry |= {"stableMs": _number(step.stable_ms), "intervalMs": _number(step.interval_ms)}
        if step.selector:
            self._page.wait_for(step.selector, step.state)
        # Each screenshot is compared with the first of the still period, so that a slow drift adds up.
        first, since = None, 0.0
        while True:
            taken, png = time.monotonic(), self.screenshot(full_page=step.full_page)
            frame = _decoded(png)
            entry["samples"] += 1
            if np.ptp(frame.pixels, axis=(0, 1)).max() <= NOISE:
                first = None
            elif first is None or not _is_same(first, frame, self._browser.scale):
                first, since = frame, time.monotonic()
            elif taken - since >= step.stable_ms / 1000:
                self._save_picture(step, "stable", entry, png)
                entry["hash"] = hashlib.sha256(png).hexdigest()[:16]
                return
            if self._page.expired:
                self._save_picture(step, "unstable", entry, png)
                state = (
                    "was still blank" if first is None else f"had not kept still for {step.stable_ms:g} ms"
                )
                raise StepFailed(f"The page {state} after {self._page.seconds:g} s. Look at the screenshot.")
            self._sleep(min(step.interval_ms, self._page.ms_left))

    def _save_picture(self, step: schema.PlanStep, kind: str, entry: StepReport, png: bytes) -> None:
        name = safe_name(step.name, f"{kind}-{entry['index']}.png")
        frame = self._masked(png)
        content = frame.to_jpeg() if name.lower().endswith((".jpg", ".jpeg")) else frame.to_png()
        entry["artifact"] = self._evidence.save(name, content)

    def _masked(self, png: bytes) -> Frame:
        return self._browser._maskable(_decoded(png)).masked()

    def _sleep(self, ms: float) -> None:
        self._cancel.sleep(min(ms / 1000, threading.TIMEOUT_MAX))


def _number(value: float) -> float:
    return int(value) if value == int(value) else value


def _decoded(png: bytes) -> Frame:
    return Frame(Image.open(io.BytesIO(png)))


def _is_same(before: Frame, after: Frame, scale: float) -> bool:
    if before.size != after.size:
        return False
    changed = cv2.absdiff(before.pixels, after.pixels).max(axis=2) > NOISE
    return bool(np.count_nonzero(changed) <= _NOISY_PIXELS * scale**2)
