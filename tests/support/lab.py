"""A real JupyterLab, driven in Chromium as a user would.

notebook = lab.open("import opnb", "opnb.Cockpit(screen)")
notebook.run(0, 1)
notebook.page.get_by_role("button", name="STOP").click()
notebook.until("screen.stopped")
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client
from pathlib import Path

import nbformat
import psutil
from playwright.sync_api import expect, sync_playwright

from opnb.surfaces.browser.executable import find_chromium
from tests.support.waiting import eventually

PROJECT = Path(__file__).parents[2]
TIMEOUT = float(os.environ.get("OPNB_TEST_PATIENCE", 90))
"""Seconds after which a wait fails."""

expect.set_options(timeout=TIMEOUT * 1000)

SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
}


class LabServer:
    """A JupyterLab server that shares no settings, kernels or files with the user's own.

    `command` starts it in place of this Python's JupyterLab, and then its own kernel is used.
    """

    def __init__(self, home, command=None):
        self.home = Path(home)
        self.root = self.home / "notebooks"
        self.token = secrets.token_hex(16)
        # The path of a Unix socket must be short.
        self.probes = Path(tempfile.mkdtemp(prefix="opnb-"))
        self._write_settings()
        if not command:
            command = [sys.executable, "-m", "jupyterlab"]
            self.add_kernel("python3")
        folders = {
            "JUPYTER_CONFIG_DIR": "config",
            "JUPYTER_DATA_DIR": "data",
            "IPYTHONDIR": "ipython",
        }
        environment = os.environ | {name: str(self.home / folder) for name, folder in folders.items()}
        environment |= {
            "OPNB_TEST_PROBES": str(self.probes),
            "JUPYTER_RUNTIME_DIR": str(self.probes),
            "JUPYTER_TOKEN": self.token,
            "JUPYTER_PREFER_ENV_PATH": "0",
        }
        options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
        options += ["--LabApp.extension_manager=readonly", "--JupyterNotebookApp.expose_app_in_browser=True"]
        # A kernel's TCP ports are picked and freed seconds before it binds them, and others can take them.
        options += ["--KernelManager.transport=ipc"]
        with (self.home / "server.log").open("w") as log:
            self.process = subprocess.Popen(
                [*command, *options],
                cwd=self.root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.url = eventually(self._address, TIMEOUT)
        except BaseException:
            if self.process.poll() is None:
                self.close()
            raise

    def add_kernel(self, name, *first_on_path):
        """Offer this Python as a kernel, which imports from the given folders before its own."""
        spec = {
            "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
            "display_name": "Python 3",
            "language": "python",
            "env": {"PYTHONPATH": os.pathsep.join(map(str, [*first_on_path, PROJECT]))},
        }
        _write(self.home / "data" / "kernels" / name / "kernel.json", json.dumps(spec))

    def log(self):
        return (self.home / "server.log").read_text()

    def close(self):
        family = psutil.Process(self.process.pid).children(recursive=True)
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(15)
        for process in [self.process, *family]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        shutil.rmtree(self.probes)

    def _write_settings(self):
        self.root.mkdir(parents=True, exist_ok=True)
        probe = Path(__file__).with_name("kernel_probe.py").read_text()
        _write(self.home / "ipython" / "profile_default" / "startup" / "probe.py", probe)
        for plugin, settings in SETTINGS.items():
            name = f"{plugin.replace(':', '/')}.jupyterlab-settings"
            _write(self.home / "config" / "lab" / "user-settings" / name, json.dumps(settings))

    def _address(self):
        assert self.process.poll() is None, self.log()
        found = re.search(r"(http://127\.0\.0\.1:([1-9]\d*))/lab", self.log())
        # The server tells its address before it listens there.
        with socket.socket() as knock:
            return found and knock.connect_ex(("127.0.0.1", int(found[2]))) == 0 and found[1]


class Lab:
    """Opens notebooks, each in a folder and a browser window of its own."""

    def __init__(self, server, browser):
        self.server = server
        self.browser = browser
        self.notebooks = []

    def open(self, *cells, kernel="python3", **window_options):
        name = f"notebook-{secrets.token_hex(4)}"
        path = self.server.root / name / f"{name}.ipynb"
        (path.parent / "maps").mkdir(parents=True)
        document = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(source) for source in cells],
            metadata={"kernelspec": {"name": kernel, "display_name": "Python 3", "language": "python"}},
        )
        nbformat.write(document, path)
        return self.visit(path, **window_options)

    def visit(self, path, kind=None, size=(1400, 1000), **context_options):
        """Open a notebook that exists. `kind` is a subclass of Notebook, for another way in."""
        context = self.browser.new_context(
            viewport={"width": size[0], "height": size[1]},
            permissions=["clipboard-read", "clipboard-write"],
            **context_options,
        )
        context.set_default_timeout(TIMEOUT * 1000)
        notebook = (kind or Notebook)(self.server, context.new_page(), path)
        self.notebooks.append(notebook)
        notebook.load()
        return notebook

    def close_notebooks(self):
        while self.notebooks:
            self.notebooks.pop().close()


class Notebook:
    def __init__(self, server, page, path):
        self.server = server
        self.page = page
        self.path = path
        self.folder = path.parent
        self.script_errors = []
        page.on("pageerror", self._note_error)
        page.on("dialog", lambda dialog: dialog.accept())

    def load(self):
        """Open the page, or open it again, and wait for its kernel."""
        place = f"workspaces/{self.path.stem}/tree/{self.path.relative_to(self.server.root)}"
        self.page.goto(f"{self.server.url}/lab/{place}?token={self.server.token}")
        self.wait_for_kernel("idle")
        self.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")

    def wait_for_kernel(self, status):
        self.page.wait_for_function(
            "want => window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === want",
            arg=status,
            polling=50,
        )

    def command(self, name, **arguments):
        """Start one of JupyterLab's commands, as its menu item would."""
        self.page.evaluate("([name, args]) => { jupyterapp.commands.execute(name, args) }", [name, arguments])

    def cell(self, index):
        return self.page.locator(f'.jp-Notebook .jp-Cell[data-windowed-list-index="{index}"]')

    def sources(self):
        return [cell["source"] for cell in self._cells()]

    def start(self, index):
        """Run a cell and do not wait for it."""
        # The page numbers its cells afresh a moment after one is inserted.
        cell = f"jupyterapp.shell.currentWidget.content.widgets[{index}]"
        self.page.wait_for_function(f"{cell}?.node.dataset.windowedListIndex === '{index}'")
        self.cell(index).locator(".jp-InputPrompt").click()
        self.page.keyboard.press("Control+Enter")

    def finish(self, index, after=None):
        """Wait for a cell to end, and return its outputs as text."""
        eventually(lambda: self._cells()[index]["execution_count"] not in (None, after), TIMEOUT)
        self.wait_for_kernel("idle")
        return "\n".join(map(_as_text, self._cells()[index]["outputs"]))

    def run(self, *indexes):
        """Run cells in turn, each of which must succeed. Returns the last one's outputs as text."""
        for index in indexes:
            text = self._run(index)
            assert not self._failed(index), text
        return text

    def run_all(self, timeout=TIMEOUT):
        """Run All, until the kernel has answered every cell or one has failed."""
        self.page.evaluate(
            "() => { jupyterapp.commands.execute('notebook:run-all-cells').finally(() => window.ranAll = 1) }"
        )
        self.page.wait_for_function("window.ranAll", timeout=timeout * 1000, polling=100)

    def run_failing(self, index):
        """Run a cell that must raise, and return the error's name, message and traceback."""
        text = self._run(index)
        assert self._failed(index), text
        return text

    def value(self, expression):
        """Evaluate an expression in the kernel, on a thread of its own. The result must pickle."""
        with Client(str(self.server.probes / self.path.stem)) as connection:
            connection.send(expression)
            assert connection.poll(TIMEOUT), f"the kernel did not evaluate {expression}"
            value, error = connection.recv()
        assert error is None, error
        return value

    def until(self, expression):
        return eventually(lambda: self.value(expression), TIMEOUT)

    def save(self, *, widget_state=False):
        """With `widget_state`, as though "Save Widget State Automatically" were on."""
        toggle = "jupyterapp.commands.execute('@jupyter-widgets/jupyterlab-manager:saveWidgetState')"
        if widget_state:
            self.page.evaluate(toggle)
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        if widget_state:
            self.page.evaluate(toggle)

    def set_theme(self, name):
        """`name` is "Light" or "Dark". The server remembers it, so set it back."""
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {name}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def close(self):
        api, headers = f"{self.server.url}/api/sessions", {"Authorization": f"token {self.server.token}"}
        for session in self.page.request.get(api, headers=headers).json():
            if session["name"] == self.path.name:
                self.page.request.delete(f"{api}/{session['id']}", headers=headers)
        self.page.context.close()

    def _run(self, index):
        before = self._cells()[index]["execution_count"]
        self.start(index)
        return self.finish(index, after=before)

    def _failed(self, index):
        return any(output["output_type"] == "error" for output in self._cells()[index]["outputs"])

    def _cells(self):
        return self.page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")

    def _note_error(self, error):
        if "opnb/" in (error.stack or ""):
            self.script_errors.append(error.stack)


class Notebook7(Notebook):
    """The same, in Jupyter Notebook 7, which the test server offers beside JupyterLab."""

    def load(self):
        place = self.path.relative_to(self.server.root)
        self.page.goto(f"{self.server.url}/notebooks/{place}?token={self.server.token}")
        self.wait_for_kernel("idle")


@contextmanager
def drive(server, *flags):
    """A Lab with a Chromium of its own. Playwright's sync API holds this thread's event loop meanwhile."""
    with sync_playwright() as playwright:
        lab = Lab(server, playwright.chromium.launch(executable_path=find_chromium(), args=flags))
        try:
            yield lab
        finally:
            lab.close_notebooks()
            lab.browser.close()


def _as_text(output):
    if output["output_type"] == "error":
        return "\n".join([f"{output['ename']}: {output['evalue']}", *output["traceback"]])
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
