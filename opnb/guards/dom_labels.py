"""The labels of the control that a click or key would activate, as the page itself gives them."""

from pathlib import Path
from typing import Any, NamedTuple

from playwright.async_api import Frame, Page

from opnb.core.geometry import Point
from opnb.surfaces.browser.navigation_retry import despite_navigation

_SCRIPT = Path(__file__).with_name("controls.js").read_text(encoding="utf-8")
DESCRIBE = f"ask => {{ {_SCRIPT}; return describeControl(ask) }}"

# Evaluated in the top frame: pinching moves and enlarges what a frame pixel shows.
_CSS_POINT = """([x, y]) => {
  const ratio = devicePixelRatio * visualViewport.scale;
  return [x / ratio + visualViewport.offsetLeft, y / ratio + visualViewport.offsetTop, ratio];
}"""


class Control(NamedTuple):
    labels: list[str]
    pixels: list[float] | None
    """Where the page has no words for it: its box in frame pixels, measured from the point."""


async def under(page: Page, point: Point) -> Control:
    async def look() -> Control:
        x, y, ratio = await page.evaluate(_CSS_POINT, list(point))
        labels, box = await _describe(page.main_frame, {"point": [x, y]})
        return Control(labels, box and [side * ratio for side in box])

    return await despite_navigation(page, look)


async def focused(page: Page, key: str, *, shift: bool) -> Control:
    return await despite_navigation(page, lambda: _describe(page.main_frame, {"key": key, "shift": shift}))


async def _describe(frame: Frame, ask: dict[str, Any]) -> Control:
    answer = await frame.evaluate(DESCRIBE, ask)
    if "frame" not in answer:
        return Control(answer["labels"], answer.get("pixels"))
    handle = await frame.evaluate_handle(f"ask => ({DESCRIBE})(ask).frame", ask)
    inner = await element.content_frame() if (element := handle.as_element()) else None
    await handle.dispose()
    if inner is None or not inner.url:
        return Control([], [-1e4, -1e4, 2e4, 2e4])
    return await _describe(inner, ask | ({"point": answer["point"]} if "point" in answer else {}))
