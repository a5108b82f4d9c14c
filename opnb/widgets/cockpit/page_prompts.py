"""Answering a page's dialogs, sign-ins, lists, pickers and file choosers."""

import tempfile
from pathlib import Path
from typing import Any

from opnb.core.errors import BadArgument
from opnb.core.events import SurfaceChanged
from opnb.macro.runtime.controller import Controller
from opnb.widgets.cockpit.browser_bar import open_browser, require_browser
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.link import Link, Request


class PagePrompts(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        # A page reads a chosen file only when it wants to, so uploads stay until the cockpit closes.
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._uploads: list[Path] = []
        self.share("prompt", self._state, SurfaceChanged)
        # A queue of their own: the click that opened a dialog may be waiting for its answer.
        link.on("prompt.answer", lambda request: self._answer(*request["values"]), queue="prompts")
        link.on("prompt.dismiss", self._dismiss, queue="prompts")
        link.on("prompt.new_file", self._new_file, queue="prompts")
        link.on("prompt.append", self._append, queue="prompts")
        link.on("prompt.give_files", self._give_files, queue="prompts")

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def _answer(self, *values: Any) -> None:
        browser = require_browser(self.bot)
        with browser.steering():
            browser.answer(*values)

    def _dismiss(self, _: Request) -> None:
        browser = require_browser(self.bot)
        with browser.steering():
            browser.dismiss()

    def _new_file(self, request: Request) -> int:
        name = Path(request["name"]).name
        if name in ("", ".."):
            raise BadArgument(f"{request['name']!r} is not a file's name. Choose another file.")
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="opnb-uploads-")
        path = Path(self._folder.name, str(len(self._uploads)), name)
        path.parent.mkdir(exist_ok=True)
        path.touch()
        self._uploads.append(path)
        return len(self._uploads) - 1

    def _append(self, request: Request) -> None:
        with self._uploads[request["id"]].open("ab") as file:
            file.write(request.buffers[0])

    def _give_files(self, request: Request) -> None:
        self._answer([self._uploads[number] for number in request["ids"]])

    def _state(self) -> object:
        browser = open_browser(self.bot)
        prompt = browser.prompt if browser else None
        fields = ("kind", "message", "default", "options", "groups", "multiple")
        return prompt and {field: getattr(prompt, field) for field in fields}
