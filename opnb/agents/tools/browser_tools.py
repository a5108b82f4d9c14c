"""The tools that only a browser has."""

from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from opnb.agents.tools import accessibility_tree
from opnb.agents.tools.call import DATA_NOTICE, Call, Data, tool
from opnb.agents.tools.computer import Typing, outcome
from opnb.core.errors import BadArgument, Blocked, Error
from opnb.macro.model.nodes import AnyCase, Strict
from opnb.macro.runtime.budgets import differs
from opnb.surfaces.browser import Browser
from opnb.surfaces.browser.navigation_retry import in_one_document
from opnb.surfaces.browser.tab import Tab

_SNAPSHOT_CHARACTERS = 16_000
_LONGEST_TEXT = 500
_OPTIONS_SHOWN = 300
_NOT_OF_THE_PAGE = ("ok", "done", "steps_executed", "elapsed_s", "run", "result", "tabs", "error")


def page_state(browser: Browser) -> Data:
    """What the frame does not show."""
    state: Data = {"url": browser.url[:_LONGEST_TEXT], "title": browser.title[:_LONGEST_TEXT]}
    if prompt := browser.prompt:
        state["dialog"] = {"kind": prompt.kind, "message": prompt.message[:_LONGEST_TEXT]}
        if prompt.options:
            state["dialog"]["options"] = [each[:_LONGEST_TEXT] for each in prompt.options[:_OPTIONS_SHOWN]]
    return state


def with_page_state(call: Call, data: Data, before: Data | None) -> Data:
    """Add a new address or an open dialog, or take out all that was seen of a page that is out of reach."""
    if not isinstance(browser := call.bot.surface, Browser):
        return data
    # The title follows a moment late. One that echoes a field could hold half of a secret, unmasked.
    with suppress(Error):
        browser.refresh_title()
    try:
        call.guard.check_page()
    except Blocked as error:
        call.images.clear()
        return {key: data[key] for key in _NOT_OF_THE_PAGE if key in data} | {"blocked": str(error)}
    now = page_state(browser)
    if before and any(now.get(key) != before.get(key) for key in ("url", "dialog")):
        call.effect = "seen"
    return data | {"page": now, "note": DATA_NOTICE} if now != before or "dialog" in now else data


class _Navigate(Strict):
    url: str = Field(description='An address, or "back", "forward" or "reload".')


@tool(_Navigate, acts=True)
def navigate(call: Call, given: _Navigate) -> Data:
    """Open an address in the active tab, and wait for it to load."""
    browser = _browser(call)
    moves = {"back": browser.back, "forward": browser.forward, "reload": browser.reload}
    with call.turn():
        before = browser.url, browser.frame()
        if given.url in moves:
            moves[given.url]()
        else:
            browser.goto(given.url)
        call.effect = (
            "seen" if browser.url != before[0] or differs(before[1], browser.frame()) else "doubtful"
        )
    return {"ok": True, "page": page_state(browser), "note": DATA_NOTICE}


class _TabsAction(Strict):
    action: Annotated[Literal["list", "new", "switch", "close"], AnyCase] = "list"
    id: str | None = Field(None, description="The tab to switch to or close.", coerce_numbers_to_str=True)
    url: str | None = Field(None, description="What a new tab opens.")


@tool(_TabsAction)
def tabs(call: Call, given: _TabsAction) -> Data:
    """List, open, switch to or close tabs."""
    browser = _browser(call)
    with call.turn():
        if given.action == "new":
            browser.new_tab(given.url)
        elif given.action == "close":
            browser.close_tab(given.id)
        elif given.action == "switch":
            if given.id is None:
                raise BadArgument("switch needs the id of a tab.")
            browser.switch_tab(given.id)
    return {"tabs": [_listed(call, tab) for tab in browser.tabs], "note": DATA_NOTICE}


def _listed(call: Call, tab: Tab) -> Data:
    try:
        call.guard.reach.check(tab.url, look_up=False)
    except Blocked:
        return {"id": tab.id, "active": tab.active, "out_of_reach": True}
    title, url = tab.title[:_LONGEST_TEXT], tab.url[:_LONGEST_TEXT]
    return {"id": tab.id, "active": tab.active, "title": title, "url": url}


class _Snapshot(Strict):
    offset: int = Field(0, ge=0, description="The line to start at, for a long page.")


@tool(_Snapshot)
def snapshot(call: Call, given: _Snapshot) -> Data:
    """Read the page's accessibility tree. Each [ref=...] in it is a target for the element tool."""
    browser = _browser(call)
    with call.turn():
        lines = browser.run_on_page(lambda page: in_one_document(page, accessibility_tree.outline))
    shown, room = [], _SNAPSHOT_CHARACTERS
    for line in lines[given.offset :]:
        if (room := room - len(line)) < 0:
            break
        shown.append(line)
    data: Data = {"note": DATA_NOTICE, "page": page_state(browser), "snapshot": shown}
    return data | ({"next_offset": given.offset + len(shown)} if room < 0 else {})


class _Element(Typing):
    ref: str = Field(description='From the last snapshot, such as "e12".', pattern=r"^[a-z0-9]{1,24}$")
    action: Annotated[Literal["click", "double_click", "right_click", "hover", "fill"], AnyCase] = "click"


@tool(_Element, acts=True)
def element(call: Call, given: _Element) -> Data:
    """Scroll to an element and use it with the real mouse. fill replaces what a field holds.

    A click on a dropdown opens it: choose with the dialog tool.
    """
    browser = _browser(call)
    typed = given.typed(call) if given.action == "fill" else None
    with call.turn():
        x, y = browser.run_on_page(
            lambda page: accessibility_tree.point_on(page, given.ref, editable=typed is not None)
        )
        before = browser.frame()
        point = int(x * before.scale), int(y * before.scale)
        if given.action == "hover":
            browser.move(*point)
            return {"ok": True}
        button: Literal["left", "right"] = "right" if given.action == "right_click" else "left"
        browser.click(*point, button, 2 if given.action == "double_click" else 1)
        if typed is not None:
            browser.run_on_page(lambda page: accessibility_tree.select_content(page, given.ref))
            browser.type(typed) if typed else browser.press("Delete")
        return outcome(call, before, None)


class _Dialog(Typing):
    action: Annotated[Literal["accept", "dismiss"], AnyCase]


@tool(_Dialog, acts=True)
def dialog(call: Call, given: _Dialog) -> Data:
    """Answer the open dialog, sign-in, list or picker. `text` is the answer, an option or an ISO date."""
    browser = _browser(call)
    if not browser.prompt:
        raise BadArgument("No dialog or dropdown is open.")
    with call.turn():
        if given.action == "dismiss":
            browser.dismiss()
        else:
            browser.answer(None if given.text is given.secret is None else given.typed(call))
    call.effect = "seen"
    return {"ok": True}


@tool(Strict)
def save_pdf(call: Call, _: Strict) -> Data:
    """Save the page as a PDF in the user's downloads folder, named after its title."""
    with call.turn():
        return {"ok": True, "saved": _browser(call).save_pdf()}


def _browser(call: Call) -> Browser:
    if not isinstance(call.surface, Browser):
        raise BadArgument("The screen is no longer a browser. Use computer, perceive and game_macro.")
    return call.surface


BROWSER_TOOLS = (navigate, tabs, snapshot, element, dialog, save_pdf)
