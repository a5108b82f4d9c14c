"""Handling the reports of page.js. A page can call the same function, so they are untrusted data."""

import asyncio
import json
import secrets
from importlib.resources import files
from typing import Any, Literal

from playwright.async_api import Request
from pydantic import BaseModel, Field, ValidationError

from opnb.core.events import Notice
from opnb.core.secrets import redact
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.input import TabInput, true_in_a_frame
from opnb.surfaces.browser.prompts import FileQuestion, ListQuestion, PickerKind, PickerQuestion, Prompt
from opnb.surfaces.browser.tab import LiveTab

_SCRIPT = files(__package__).joinpath("page.js").read_text(encoding="utf-8")
_OWN_SCHEMES = ("http", "https", "file", "about", "data", "blob", "javascript", "chrome", "view-source")


class _PageReport(BaseModel):
    kind: PickerKind | Literal["closed", "head", "print", "external", "copied", "locked"]
    message: str = ""
    default: str = ""
    options: list[str] = Field(default=[], max_length=100_000)
    groups: list[str] = Field(default=[], max_length=100_000)
    icon: str = ""


async def watch_page(tab: LiveTab, input: TabInput, *, hidden: bool) -> None:
    """Follow the tab's dropdowns, file choosers, title and icon, in every document that it loads."""
    # Unique, because a page outlives a Browser that attached to it, and may meet another.
    binding = f"__opnb_{secrets.token_hex(4)}"
    script = f"(() => {{ {_SCRIPT}\nwatchPage(...{json.dumps([binding, hidden, _OWN_SCHEMES])}); }})()"

    def on_report(source: dict[str, Any], report: object = None, *_: object) -> None:
        try:
            report = _PageReport.model_validate(report)
        except ValidationError:
            return
        if report.kind == "head":
            tab.on_head(report.icon)
        elif report.kind == "print":
            tab.events.emit(Notice(kind="print", text="The page asked to be printed, and was not."))
        elif report.kind == "external":
            text = f"A link to another program was not followed: {redact(report.message)[:200]}"
            tab.events.emit(Notice(kind="external", text=text))
        elif report.kind == "copied":
            tab.copied.emit(None)
        elif report.kind == "locked":
            input.resend_pointer()
        elif report.kind == "closed":
            if isinstance(tab.question, PickerQuestion) and tab.question.frame is source["frame"]:
                tab.forget(tab.question)
        elif not tab.dialog:
            options, groups = tuple(map(redact, report.options)), tuple(map(redact, report.groups))
            prompt = Prompt(
                report.kind, redact(report.message), redact(report.default), options, groups=groups
            )
            question = ListQuestion if report.kind in ("select", "suggestions") else PickerQuestion
            tab.ask(question(prompt, source["frame"], binding))

    def on_new_document(event: dict[str, Any]) -> None:
        if "parentId" not in event["frame"] and not tab.dialog:
            tab.forget(tab.question)

    def on_failed(request: Request) -> None:
        # page.js cannot stop a server's redirect to another program, and Chromium then asks what to do.
        if request.is_navigation_request() and request.url.partition(":")[0] not in _OWN_SCHEMES:
            tab.input_blocked = True
            text = "The page tried to open another program. If it now ignores input, call reload()."
            tab.events.emit(Notice(kind="external", text=text))

    tab.picker_guard.ask_page = lambda: true_in_a_frame(tab, f"() => window.{binding}.coversPage()")
    if hidden:
        tab.page.on("requestfailed", on_failed)
    tab.cdp.on("Page.frameNavigated", on_new_document)
    tab.page.on("filechooser", lambda chooser: None if tab.dialog else tab.ask(FileQuestion(chooser)))
    await asyncio.gather(tab.cdp.send("Page.enable"), tab.page.expose_binding(binding, on_report))
    await tab.page.add_init_script(script)
    for frame in tab.page.frames:
        # Not awaited: a frame that has yet to load has nowhere to run it.
        loop.spawn(frame.evaluate(script))
