"""Serves Grove, the bundled game, to this machine alone."""

import mimetypes
import secrets
import threading
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode, urlsplit

_FILES = {path.name: path for path in Path(__file__).with_name("grove").iterdir()}
_ROOT = f"/grove-{secrets.token_urlsafe(9)}/"
# The module's own table can be overridden by the Windows registry, where scripts are often plain text.
_TYPES = mimetypes.MimeTypes()


def demo_url(seed: int = 1, speed: float = 1, surprises: bool = True) -> str:
    """The address of Grove, served on loopback for as long as this process lives.

    `seed` lays out the world, `speed` multiplies the game's clock, and `surprises` allows its dialogs.

    >>> opnb.Browser(opnb.demo_url(seed=7))
    """
    query = urlencode({"seed": seed, "speed": speed, "surprises": int(surprises)})
    return f"http://127.0.0.1:{_port()}{_ROOT}?{query}"


def resolve_grove(url: str) -> str:
    """The address that "grove" or "grove?seed=7" stands for, or any other as it is."""
    name, _, query = url.partition("?")
    if name != "grove":
        return url
    return f"{demo_url().partition('?')[0]}?{query}" if query else demo_url()


@cache
def _port() -> int:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, name="opnb-grove", daemon=True).start()
    return server.server_port


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        path = urlsplit(self.path).path
        file = _FILES.get(path.removeprefix(_ROOT) or "index.html")
        if file is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = file.read_bytes()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{_TYPES.guess_type(file.name)[0]}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Requests would otherwise be printed into the user's cell."""
