"""The tools over MCP: on loopback with a token, or on standard input and output."""

import asyncio
import contextvars
import hmac
import itertools
import json
import secrets
import socket
import threading
from base64 import b64encode
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any, Self

import mcp_types as types
import uvicorn
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import Server as Protocol
from mcp.server.stdio import stdio_server
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from opnb.agents.tools import Toolbox
from opnb.core.errors import BadArgument, Error
from opnb.core.loops import new_loop
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.surfaces import lifetime

PROGRESS_SECONDS = 2.0
_HOST = "127.0.0.1"
_SHORTEST_TOKEN = 16
_CLOSE_TIMEOUT = 10
_MUTE_INTERVAL = 0.02


def protocol(box: Toolbox) -> Protocol[Any]:
    """Results are text and images alone: given structured content too, some clients drop one or both."""

    async def list_tools(*_: object) -> types.ListToolsResult:
        tools = [types.Tool(name=s.name, description=s.description, input_schema=s.schema) for s in box.specs]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        reporting = asyncio.create_task(_report_progress(context, box))
        try:
            result = await box.acall(request.name, request.arguments)
        finally:
            reporting.cancel()
        images = [
            types.ImageContent(data=b64encode(i).decode(), mime_type="image/png") for i in result.images
        ]
        return types.CallToolResult(
            content=[types.TextContent(text=result.text), *images], is_error=result.is_error
        )

    return Protocol(
        "opnb",
        version=version("opnb"),
        instructions=box.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _report_progress(context: ServerRequestContext[Any], box: Toolbox) -> None:
    """Clients give up on a call that is silent for a minute, and a macro or an approval takes longer."""
    for seconds in itertools.count(PROGRESS_SECONDS, PROGRESS_SECONDS):
        await asyncio.sleep(PROGRESS_SECONDS)
        waiting = box.with_person or box.guard.pending
        await context.session.report_progress(
            seconds, message="Waiting for the user" if waiting else "Running"
        )


def serve_stdio(box: Toolbox) -> None:
    """Serve until the client closes standard input."""

    async def talk() -> None:
        server = protocol(box)
        async with stdio_server() as (reader, writer):
            with box.begin(lasting=True):
                await server.run(reader, writer, server.create_initialization_options())

    asyncio.run(talk())


def serve(
    controller: Controller | Toolbox,
    macros: Iterable[Macro] | Mapping[str, Macro] = (),
    sites: str | Iterable[str] | None = None,
    *,
    port: int = 0,
    token: str | None = None,
    max_steps: int | None = None,
    max_seconds: float | None = None,
    **options: Any,
) -> "Server":
    """Offer a Controller's tools over MCP, until `close()` or until this cell runs again.

    The other arguments are a Toolbox's, such as `functions` and `secrets`. Given a
    Toolbox instead, it leaves `begin` and `end` to the caller.

    >>> server = serve(bot, macros=[chop])
    >>> print(server.config())
    """
    if isinstance(controller, Toolbox):
        if macros or sites or options or max_steps is not None or max_seconds is not None:
            raise BadArgument("A Toolbox has its own options. Give them to it, and budgets to its begin().")
        return Server(controller, port, token)
    box = Toolbox(controller, macros, sites, **options).begin(max_steps, max_seconds, lasting=True)
    try:
        return Server(box, port, token, own=True)
    except BaseException:
        box.end()
        raise


class Server:
    """Clients send `Authorization: Bearer TOKEN` to `url`. It answers while a cell is busy."""

    def __init__(self, toolbox: Toolbox, port: int, token: str | None, *, own: bool = False) -> None:
        if token is not None and not (
            len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()
        ):
            raise BadArgument(f"A token needs {_SHORTEST_TOKEN} ASCII characters or more. Or leave it out.")
        self.toolbox = toolbox
        self.token = token or secrets.token_urlsafe(32)
        self.visited = False
        """Whether a client has come with the token."""
        self.muted = False
        """Set it to hold every answer back until `close`, from a client that is being ended."""
        self._own = own
        try:
            listener = socket.create_server((_HOST, port))
        except (OSError, OverflowError, TypeError) as error:
            raise Error(f"Cannot listen on port {port} ({error}). Choose another, or leave it out.") from None
        self.url = f"http://{_HOST}:{listener.getsockname()[1]}/mcp"
        app = _behind_token(protocol(toolbox).streamable_http_app(session_idle_timeout=None), self)
        config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", lifespan="on", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        # The socket already queues connections, so nobody need wait for the thread.
        self._thread = threading.Thread(
            target=contextvars.Context().run, args=[self._work, listener], name="opnb-mcp", daemon=True
        )
        self._thread.start()
        self._keep_on_rerun = lifetime.on_rerun(self.close) if own else lambda: None

    @property
    def closed(self) -> bool:
        return self._server.should_exit

    def config(self) -> str:
        """The JSON that most clients take, with the token in it."""
        entry = {"type": "http", "url": self.url, "headers": {"Authorization": f"Bearer {self.token}"}}
        return json.dumps({"mcpServers": {"opnb": entry}}, indent=2)

    def close(self) -> None:
        if self.closed:
            return
        self._server.should_exit = True
        self._keep_on_rerun()
        self.toolbox.end() if self._own else self.toolbox.interrupt("The server was closed.")
        self._thread.join(_CLOSE_TIMEOUT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _work(self, listener: socket.socket) -> None:
        # Not `asyncio.run`, which nest-asyncio replaces with one that never closes its loop.
        with listener, asyncio.Runner(loop_factory=new_loop) as runner:
            runner.run(self._server.serve([listener]))

    def __repr__(self) -> str:
        return f"<Server {self.url} tools={len(self.toolbox.specs)} {'closed' if self.closed else 'open'}>"


def _behind_token(app: ASGIApp, server: Server) -> ASGIApp:
    expected = f"Bearer {server.token}".encode()
    refusal = JSONResponse(
        {"error": "Send the header 'Authorization: Bearer TOKEN', with server.token."}, 401
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        admitted = scope["type"] == "lifespan" or hmac.compare_digest(given, expected)
        server.visited |= admitted and scope["type"] == "http"

        async def send_unless_muted(message: Message) -> None:
            while server.muted and not server.closed:
                await asyncio.sleep(_MUTE_INTERVAL)
            await send(message)

        await (app if admitted else refusal)(scope, receive, send_unless_muted)

    return guarded
