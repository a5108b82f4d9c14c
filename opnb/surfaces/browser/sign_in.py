"""HTTP sign-in (Basic, Digest, NTLM), asked as two prompts: the user name, then the password.

Chromium's own dialog for it is in no frame, and CDP cannot reach it.
"""

import asyncio
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError

from opnb.core.errors import BadArgument, SurfaceError
from opnb.core.secrets import redact
from opnb.surfaces.browser.address import origin_of
from opnb.surfaces.browser.chromium import Chromium
from opnb.surfaces.browser.prompts import Answer, Prompt, Question
from opnb.surfaces.browser.tab import LiveTab
from opnb.surfaces.browser.tabs import Tabs

_RESPONSE_TIMEOUT = 10.0


class SignIn:
    """Handles `Fetch.authRequired`. Chromium remembers accepted credentials until it ends."""

    def __init__(self, chromium: Chromium, tabs: Tabs) -> None:
        self._chromium, self._tabs = chromium, tabs
        self._one_at_a_time = asyncio.Lock()
        self._forms: dict[tuple[str, str], _Form] = {}
        """By origin and realm, so that the requests which wait together share one answer."""
        self._answered: _Form | None = None

    async def on_challenge(self, event: dict[str, Any]) -> None:
        reply = await self._reply(event)
        # The request may have been dropped while the prompt was open.
        with suppress(PlaywrightError):
            fields = {"requestId": event["requestId"], "authChallengeResponse": reply}
            await self._chromium.cdp.send("Fetch.continueWithAuth", fields)

    async def _reply(self, event: dict[str, Any]) -> dict[str, str]:
        challenge, tab = event["authChallenge"], self._tabs.active
        origin, realm = key = challenge["origin"], challenge["realm"]
        own_site = origin_of(origin) == origin_of(tab.url)
        if not self._chromium.launch and event["frameId"] != tab.target_id and not own_site:
            return {"response": "Default"}
        # As in Chromium, a picture or a script from another site may not ask.
        if event["resourceType"] != "Document" and challenge.get("source") != "Proxy" and not own_site:
            return {"response": "CancelAuth"}
        if (form := self._forms.get(key)) is None:
            form = self._forms[key] = _Form(tab, redact(f"{origin} ({realm})" if realm else origin))
            if self._answered and event["requestId"] in self._answered.requests:
                self._answered.refused = True
            self._answered = form
        form.requests.add(event["requestId"])
        async with self._one_at_a_time:
            if self._forms.get(key) is form:
                await form.fill()
                del self._forms[key]
        if len(form.values) < 2:
            return {"response": "CancelAuth"}
        return {"response": "ProvideCredentials", **form.values}


class _Form:
    """One attempt to sign in."""

    def __init__(self, tab: LiveTab, site: str) -> None:
        self.tab, self.site = tab, site
        self.values: dict[str, str] = {}
        self.requests: set[str] = set()
        self.refused = False

    async def fill(self) -> None:
        """Return once both prompts are answered, or one is dismissed, or the tab has gone."""
        while self.tab.dialog:
            await self.tab.no_dialog.wait()
        self.tab.ask(_Field(self, Prompt("username", f"User name for {self.site}")))
        await self.tab.no_dialog.wait()


class _Field(Question):
    blocks_page = True

    def __init__(self, form: _Form, prompt: Prompt) -> None:
        self._form, self.prompt = form, prompt
        self.notice = f"{form.site} asks you to sign in, and waits for the {prompt.kind}."

    async def answer(self, value: Answer) -> None:
        form, tab = self._form, self._form.tab
        if not isinstance(value, str):
            raise BadArgument("To sign in, answer() with the user name, then answer() with the password.")
        form.values[self.prompt.kind] = value
        if self.prompt.kind == "username":
            tab.ask(_Field(form, Prompt("password", f"Password for {form.site}")))
            return
        tab.forget(self)
        # A page that is being loaded answers only once its document has come, or the server asks again.
        with suppress(SurfaceError, PlaywrightError):
            await tab.ping(_RESPONSE_TIMEOUT)
        if form.refused:
            raise BadArgument(
                f"{form.site} refused the user name or the password. Answer again, or dismiss()."
            )

    async def dismiss(self) -> None:
        """Forgetting the question ends `fill`, and the server's own error page is shown."""
