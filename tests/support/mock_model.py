"""A scripted model on loopback. It speaks Chat Completions, Responses, Anthropic's Messages and Gemini.

    with MockModel(Reply("Looking.", call("perceive")), call("finish", status="done"), "Done.") as model:
        Agent("local:mock", bot, base_url=model.url).run("Look")

Each request takes the next line of the script: text, a call, a Reply, or a function of the Request that
returns one of them. When the script has run out, `then` answers.
"""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_protocols


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments))


class Reply:
    """`hold` is an Event that the reply waits for. A `status` other than 200 makes it an HTTP error.

    `cut` breaks the stream off just short of its end: by a "reset" of the connection, a clean "close", or
    an "overload" event.
    """

    def __init__(self, *parts, thinking="", tokens=(100, 10), hold=None, status=200, headers=(), cut=None):
        self.headers, self.cut = dict(headers), cut
        self.text = "".join(part for part in parts if isinstance(part, str))
        self.calls = [part for part in parts if isinstance(part, Call)]
        self.thinking, self.tokens, self.hold, self.status = thinking, tokens, hold, status


def silence():
    """A reply that never comes."""
    return Reply(hold=threading.Event())


def overflow(request):
    """The refusal of a request that is too long, in its vendor's words."""
    return Reply(model_protocols.TOO_LONG[request.route], status=400)


@dataclass
class Request:
    path: str
    headers: dict = field(repr=False)
    body: dict = field(repr=False)
    time: float = field(default_factory=time.monotonic, repr=False)

    @property
    def route(self):
        return _route(self.path)

    @property
    def text(self):
        """Every string in the request, one to a line."""
        return "\n".join(each for each in _within(self.body) if isinstance(each, str))

    @property
    def images(self):
        return self.text.count("iVBORw0KGgo")

    @property
    def tools(self):
        """The names of the tools on offer."""
        offers = [self.body.get("tools"), *(item.get("tools") for item in self.body.get("input", ()))]
        return set(_names(offers))


def _route(path):
    return path.partition("?")[0].replace(":", "/").rpartition("/")[2]


def _within(value):
    yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _within(item)


def _names(value):
    if isinstance(value, list):
        for item in value:
            yield from _names(item)
    elif isinstance(value, dict):
        inner = value.get("tools") or value.get("function") or value.get("functionDeclarations")
        yield from _names(inner) if inner else [value.get("name") or value.get("type")]


class MockModel:
    def __init__(self, *script, then="OK."):
        self.script = deque(script)
        self.then = then
        self.requests = []
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def play(self, *script, then="OK."):
        """Replace the script, and forget the requests so far."""
        self.script, self.then, self.requests = deque(script), then, []

    def reply_to(self, request):
        line = self.script.popleft() if self.script else self.then
        self.requests.append(request)
        line = line(request) if callable(line) else line
        reply = line if isinstance(line, Reply) else Reply(line)
        while reply.hold and not reply.hold.wait(0.05) and not self._closed.is_set():
            pass
        return reply

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        protocol = model_protocols.ROUTES.get(_route(self.path))
        if not protocol:
            self.send_error(404)
            return
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(content))
        reply = self.server.model.reply_to(request)
        if reply.status == 200:
            events = protocol(reply, request)
            events = model_protocols.cut_short(events, reply.cut, request.route) if reply.cut else events
            kind, body = "text/event-stream", "".join(map(_event, events))
        else:
            kind, body = (
                "application/json",
                json.dumps(model_protocols.error(reply.status, reply.text, request.route)),
            )
        # A client takes a body that is shorter than its stated length for a broken connection.
        length = len(body.encode()) + (reply.cut == "reset")
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {"Content-Type": kind, "Content-Length": length, **reply.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
