"""A web site on the loopback address whose pages a test writes."""

import base64
import itertools
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site:
    def __init__(self, host="127.0.0.1", port=0):
        self._responses = {}
        self._logins = {}
        self.asked = []
        """The path of every request so far."""
        self._numbers = itertools.count()
        self._closing = threading.Event()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site._respond(self)

            do_POST = do_CONNECT = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((host, port), Handler)
        self.origin = f"http://{host}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def serve(self, body, *, path=None, status=200, **headers):
        """The URL of a new response. A body of None is never sent."""
        path = path or f"/{next(self._numbers)}"
        self._responses[path] = status, headers, body
        return self.origin + path

    def page(self, html, **options):
        whole = f"<!doctype html><meta charset=utf-8><style>body {{ margin: 0 }}</style>{html}"
        return self.serve(whole.encode(), content_type="text/html", **options)

    def protect(self, url, login):
        """Ask for HTTP Basic sign-in at `url`, as "user:password"."""
        self._logins[url.removeprefix(self.origin)] = f"Basic {base64.b64encode(login.encode()).decode()}"
        return url

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, request):
        self.asked.append(request.path)
        status, headers, body = self._responses.get(request.path.partition("?")[0], (404, {}, b"Not found"))
        if self._logins.get(request.path) not in (None, request.headers["Authorization"]):
            status, body = 401, b"<title>Denied</title>"
            headers = {"content_type": "text/html", "www_authenticate": f'Basic realm="{request.path}"'}
        if body is None:
            self._closing.wait()
            return
        request.send_response(status)
        for name, value in {"content_length": str(len(body)), **headers}.items():
            request.send_header(name.replace("_", "-"), value)
        request.end_headers()
        request.wfile.write(body)


def box(x, y, w=100, h=30):
    """The style attribute that puts an element at a place."""
    return f'style="position: absolute; left: {x}px; top: {y}px; width: {w}px; height: {h}px"'


def button(script):
    """A button that covers the point (50, 15)."""
    return f'<button {box(0, 0)} onclick="{script}"></button>'
