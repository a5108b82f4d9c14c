"""Timing how long a page's drawing takes to reach a frame, by showing a dot in its corner for a moment.

The dot is a style sheet's, so the page's elements do not change.
"""

import time
from collections.abc import Callable, Iterator
from typing import Any

from opnb.core.frame import Frame

_TIMEOUT = 0.4
_SAME_COLOR = 8

# The answer leaves in the animation frame that draws the change. The timer is for a run that is stopped.
_SHOW = """(color) => new Promise((resolve) => requestAnimationFrame(() => {
  const key = Symbol.for("opnb.dot"), old = document[key];
  const without = (sheet) => document.adoptedStyleSheets.filter((each) => each !== sheet);
  document.adoptedStyleSheets = without(old);
  delete document[key];
  if (color) {
    const sheet = document[key] = new CSSStyleSheet();
    sheet.replaceSync(`:root::after { content: ""; position: fixed; left: 0; top: 0; width: 3px; height: 3px;
      z-index: 2147483647; pointer-events: none; background: rgb(${color}) }`);
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
    setTimeout(() => { document.adoptedStyleSheets = without(sheet) }, 1000);
  }
  resolve();
}))"""


def display_delays(
    evaluate: Callable[[str, Any], object], frame: Frame, next_frame: Callable[[Frame, float], Frame]
) -> Iterator[float]:
    """One time for the dot to come, and one for it to go. None if something lies over it."""
    color = [255 * int(level < 128) for level in frame.pixels[0, 0]]
    seen = False
    for wanted in True, False:
        evaluate(_SHOW, color if wanted else None)
        drawn = time.monotonic()
        while seen != wanted and (left := drawn + _TIMEOUT - time.monotonic()) > 0:
            frame = next_frame(frame, left)
            seen = bool((abs(frame.pixels[0, 0] - list(color)) < _SAME_COLOR).all())
            if seen == wanted:
                yield time.monotonic() - drawn
