"""Plays the browser's half of a widget's link, for tests that need no JupyterLab."""

import itertools
import json

from tests.support.waiting import eventually

_names = (f"view-{number}" for number in itertools.count())


class Refused(Exception):
    """The handler raised; the message is what a person would read."""


class FakeView:
    def __init__(self, link, *, fast=True):
        self.link = link
        self.name = next(_names)
        self.fast = fast
        self.messages = []
        self.state = {}
        self._ids = itertools.count(1)
        earlier = link._send

        def send(message, buffers):
            earlier(message, buffers)
            self._hear(json.loads(json.dumps(message, allow_nan=False)), buffers)

        link._send = send
        self.send("join")

    def send(self, kind, /, **data):
        self.link.receive({"view": self.name, "kind": kind, "data": data}, fast=self.fast)

    def request(self, kind, /, **data):
        return self.request_bytes(kind, **data)[0]

    def request_bytes(self, kind, buffers=(), /, **data):
        number = next(self._ids)
        message = {"view": self.name, "kind": kind, "data": data, "id": number}
        self.link.receive(message, buffers, fast=self.fast)
        [(reply, buffers)] = self.until(
            lambda: [got for got in self.heard("reply") if got[0]["id"] == number]
        )
        if "error" in reply:
            raise Refused(reply["error"])
        return reply["value"], buffers

    def heard(self, kind):
        """The data and buffers of each message of this kind."""
        return [(data, buffers) for name, data, buffers in list(self.messages) if name == kind]

    def until(self, check):
        """Wait for a condition, pinging meanwhile as a real view does."""
        return eventually(lambda: self.send("ping") or check(), 120)

    def shared(self, key, check=bool):
        """A shared value, once it passes `check`."""
        return self.until(lambda: key in self.state and check(value := self.state[key]) and [value])[0]

    def rows(self, last):
        """The rows that the Trace panel would show, once the last one has the title `last`."""

        def shown():
            updates = [data for data, _ in self.heard("trace.rows")]
            known = {row["id"]: row for update in updates for row in update["rows"]}
            now = [known.get(number) for number in updates[-1]["ids"]] if updates else []
            return now and all(now) and now[-1]["title"] == last and now

        return self.until(shown)

    def _hear(self, message, buffers):
        if message["view"] in (None, self.name):
            if message["kind"] == "state":
                self.state.update(message["data"])
            self.messages.append((message["kind"], message["data"], buffers))
