"""Front ends besides JupyterLab in Chromium. None of them is let off this machine."""

import json
import os
import re
import socket
import sys
from contextlib import ExitStack, contextmanager

import nbformat
from websockets.sync.client import connect

from opnb.core.process import Supervised
from tests.support.lab import PROJECT, TIMEOUT
from tests.support.ports import reserved_port
from tests.support.waiting import eventually

ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextmanager
def _serving(folder, *arguments):
    """Yields the address of a Python module's server."""
    environment = os.environ | {"PYTHONPATH": str(PROJECT), "MARIMO_SKIP_UPDATE_CHECK": "1"}
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"):
        environment[name] = str(folder / name)
    with reserved_port() as port:
        pass
    command = [sys.executable, "-m", *arguments, f"--port={port}"]
    with Supervised(command, cwd=folder, env=environment) as server:

        def listening():
            assert server.running, server.stderr
            with socket.socket() as knock:
                return knock.connect_ex(("127.0.0.1", port)) == 0

        eventually(listening, TIMEOUT)
        yield f"http://127.0.0.1:{port}"


def voila(folder, *cells):
    spec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(source) for source in cells]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec}), folder / "app.ipynb")
    return _serving(folder, "voila", "app.ipynb", "--no-browser", "--Voila.ip=127.0.0.1")


def marimo(folder, source):
    """Its editor, which runs the notebook as it opens."""
    (folder / "app.py").write_text(source)
    (folder / ".marimo.toml").write_text("[runtime]\nauto_instantiate = true\n")
    return _serving(folder, "marimo", "edit", "app.py", "--headless", "--no-token", "--host=127.0.0.1")


class Firefox(ExitStack):
    """Debian's Firefox on a Desk, whose X server makes its key events. WebDriver BiDi only reads the page."""

    def __init__(self, desk, folder, url):
        super().__init__()
        closed = self.enter_context(reserved_port())
        settings = {
            "network.dns.disabled": True,
            "network.proxy.type": 1,
            "network.proxy.allow_bypass": False,
        }
        settings["network.proxy.failover_direct"] = False
        # Remote control turns this on, and the input method then never gets the keys.
        settings["focusmanager.testmode"] = False
        for scheme in ("http", "ssl"):
            settings |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": closed}
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in settings.items())
        (folder / "user.js").write_text("\n".join(lines))
        environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(folder)}
        command = ["firefox-esr", "--profile", str(folder), "--kiosk", "--remote-debugging-port=0", url]
        process = self.enter_context(Supervised(command, env=environment | desk.xvfb.environment))
        address = eventually(lambda: re.search(r"ws://127\.0\.0\.1:\d+", process.stderr), TIMEOUT)[0]
        self._desk = desk
        self._socket = self.enter_context(connect(f"{address}/session", proxy=None, open_timeout=TIMEOUT))
        self._call("session.new", capabilities={})

    def value(self, expression):
        """None if it throws, or if the page is still loading."""
        context = self._call("browsingContext.getTree")["contexts"][0]["context"]
        script = f"JSON.stringify({expression})"
        reply = self._call(
            "script.evaluate", expression=script, target={"context": context}, awaitPromise=False
        )
        return json.loads(reply.get("result", {}).get("value", "null"))

    def until(self, expression):
        return eventually(lambda: self.value(expression), TIMEOUT)

    def click(self, selector):
        """The middle of an element, with the X server's pointer."""
        self._desk.click(
            *self.until(
                f"""((element) => {{
                    element.scrollIntoView({{block: "nearest"}});
                    const {{x, y, width, height}} = element.getBoundingClientRect();
                    const middle = [mozInnerScreenX + x + width / 2, mozInnerScreenY + y + height / 2];
                    return middle.map(Math.floor);
                }})(document.querySelector({selector!r}))"""
            )
        )

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        return json.loads(self._socket.recv(TIMEOUT)).get("result", {})
