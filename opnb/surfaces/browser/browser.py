"""The Browser surface."""

import base64
import os
from typing import Any

import cv2
import numpy as np
from playwright.async_api import async_playwright

from opnb.core.frame import Frame
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.keyboard import MODIFIER_BITS, key_event
from opnb.surfaces.browser.locate import find_chromium
from opnb.surfaces.browser.viewport import Viewport
from opnb.surfaces.inputs import Button, Input, Key, Move, Typed, Wheel
from opnb.surfaces.surface import Surface


class Browser(Surface):
    def __init__(self, url=None, *, size=(1280, 720), scale=1, headless=True, capture="auto"):
        self._viewport = Viewport(size, scale)
        self._last = None
        self._buttons = []
        self._modifiers = 0
        super().__init__()
        loop.run(self._start(find_chromium(), headless))
        if url:
            self.goto(url)

    async def _start(self, program, headless):
        self._playwright = await async_playwright().start()
        self._context = await self._playwright.chromium.launch_persistent_context(
            "",
            executable_path=program,
            headless=headless,
            no_viewport=True,
            handle_sigint=False,
            chromium_sandbox=os.geteuid() != 0,
            args=[f"--force-device-scale-factor={self.scale}"],
        )
        self._page = self._context.pages[0]
        self._cdp = await self._context.new_cdp_session(self._page)
        await self._cdp.send("Emulation.setDeviceMetricsOverride", self._viewport.emulation(self.scale))
        await self._cdp.send("Emulation.setVisibleSize", self._viewport.view_size(self.scale))

    @property
    def scale(self):
        return self._viewport.scale

    @property
    def size(self):
        return self._viewport.frame_size

    @property
    def url(self):
        return self._page.url

    def goto(self, url: str) -> None:
        loop.run(self._page.goto(url))

    def evaluate(self, js: str, arg: Any = None) -> Any:
        return loop.run(self._page.evaluate(js, arg))

    def _capture(self) -> Frame:
        shot = loop.run(self._cdp.send("Page.captureScreenshot", {"optimizeForSpeed": True}))
        png = np.frombuffer(base64.b64decode(shot["data"]), np.uint8)
        frame = Frame.adopt(cv2.imdecode(png, cv2.IMREAD_COLOR_RGB), self.scale)
        if not (self._last and self._last.same_pixels(frame)):
            self._last = frame
        return self._last

    def _send(self, event: Input) -> None:
        if isinstance(event, Typed) and len(event.text) > 1:
            loop.run(self._cdp.send("Input.insertText", {"text": event.text}))
        elif isinstance(event, Typed):
            for down in (True, False):
                self._send(Key(event.text.replace("\n", "Enter"), down))
        elif isinstance(event, Key):
            bit = MODIFIER_BITS.get(event.key, 0)
            self._modifiers = self._modifiers | bit if event.down else self._modifiers & ~bit
            fields = key_event(event.key, event.down, self._modifiers, event.code)
            loop.run(self._cdp.send("Input.dispatchKeyEvent", fields))
        else:
            fields = {"x": event.point.x / self.scale, "y": event.point.y / self.scale}
            if isinstance(event, Move):
                fields |= {"type": "mouseMoved", "button": (self._buttons or ["none"])[0]}
            elif isinstance(event, Wheel):
                fields |= {"type": "mouseWheel", "deltaX": event.dx, "deltaY": event.dy}
            elif isinstance(event, Button):
                self._buttons = [event.button] if event.down else []
                kind = "mousePressed" if event.down else "mouseReleased"
                fields |= {"type": kind, "button": event.button, "clickCount": event.count}
            loop.run(self._cdp.send("Input.dispatchMouseEvent", fields))

    def _close(self) -> None:
        loop.run(self._context.close())
        loop.run(self._playwright.stop())
