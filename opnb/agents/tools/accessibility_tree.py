"""A page's accessibility tree as lines of text, and the way from an element in it to a point."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Locator, Page

from opnb.core.errors import BadArgument
from opnb.core.secrets import redact
from opnb.plans.page import script

_LONGEST_TEXT = 2000
_DEEPEST_INDENT = 20
_TIMEOUT_MS = 5000
_NOT_ATTRIBUTES = ("role", "name", "text", "children", "cursor", "baseURI")
_HIDDEN_FIELDS = ", ".join(
    [
        "input[type=password i]",
        *(f"input[autocomplete*={kind} i]" for kind in ("password", "cc-", "one-time")),
    ]
)


async def outline(page: Page) -> list[str]:
    """One line per node. What a person typed as a password, a code or a card's number is left out."""
    hidden: set[str] = set()
    for frame in page.frames:
        with suppress(PlaywrightError):
            if frame.url:
                values = await frame.locator(_HIDDEN_FIELDS).evaluate_all(
                    "all => all.map(each => each.value)"
                )
                hidden.update(" ".join(value.split()) for value in values)
    return list(_lines(await page.aria_snapshot_json(mode="ai"), 0, hidden))


def _lines(nodes: list[Any], depth: int, hidden: set[str], *, in_field: bool = False) -> Iterator[str]:
    for node in nodes:
        node = {"role": "text", "text": node} if isinstance(node, str) else node
        is_field = in_field or node["role"] in ("textbox", "spinbutton", "combobox", "searchbox")
        words = [node["role"], *([_quoted(_without(hidden, node["name"]))] if node.get("name") else [])]
        for key, value in node.items():
            if key not in _NOT_ATTRIBUTES:
                words.append(f"[{key}]" if value is True else f"[{key}={redact(str(value))[:200]}]")
        if text := node.get("text"):
            words.append("(hidden)" if is_field and " ".join(text.split()) in hidden else _quoted(text))
        yield " " * min(depth, _DEEPEST_INDENT) + " ".join(words)
        yield from _lines(node.get("children", []), depth + 1, hidden, in_field=is_field)


def _without(hidden: set[str], name: str) -> str:
    """A name is computed from what lies inside the element or its label, fields included."""
    for value in sorted(filter(None, hidden), key=len, reverse=True):
        name = f" {name} ".replace(f" {value} " if len(value) < 3 else value, " (hidden) ").strip()
    return name


def _quoted(text: str) -> str:
    text = redact(text)
    return json.dumps(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…", ensure_ascii=False)


async def point_on(page: Page, ref: str, *, editable: bool) -> tuple[float, float]:
    """Bring an element into view, and give a point on it in the page's CSS pixels."""
    found = await _find(page, ref)
    if editable and not await found.evaluate("element => element.matches(':read-write')"):
        raise BadArgument(f"{ref} is not a field that takes text. Click it, or choose another element.")
    await found.scroll_into_view_if_needed(timeout=_TIMEOUT_MS)
    shares, box = await found.evaluate(script("openPoint")), await found.bounding_box()
    if not (shares and box):
        raise BadArgument(f"{ref} is hidden, or something covers it. Take a screenshot to see what.")
    return box["x"] + box["width"] * shares[0], box["y"] + box["height"] * shares[1]


async def select_content(page: Page, ref: str) -> None:
    await (await _find(page, ref)).select_text(timeout=_TIMEOUT_MS)


async def _find(page: Page, ref: str) -> Locator:
    found = page.locator(f"aria-ref={ref}")
    with suppress(PlaywrightError):
        if await found.count():
            return found
    raise BadArgument(f"The page has no element {ref}. Take a new snapshot, and use a ref from that.")
