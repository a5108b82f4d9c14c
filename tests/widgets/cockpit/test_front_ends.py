"""The cockpit in Firefox, Voila and marimo, and behind a relay such as VS Code's."""

from types import SimpleNamespace

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support import front_ends
from tests.support.cockpit import CockpitView
from tests.support.desk import Desk
from tests.support.lab import TIMEOUT, Notebook, drive
from tests.support.waiting import eventually

OPEN = """\
import opnb, pathlib, time
from opnb.macro import hold
from tests.support.painted import PaintedSurface
screen = PaintedSurface()
bot = opnb.Controller(screen)
cockpit = opnb.Cockpit(bot)
cockpit"""

RUN = "bot.run(opnb.Macro(hold('w', 600)))"
KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"

slow = pytest.mark.skipif("not config.getoption('--full')", reason="it starts a whole front end: use --full")


@pytest.fixture(scope="module")
def module_lab(lab_server):
    with drive(lab_server, front_ends.ONLY_LOOPBACK) as lab:
        yield lab


@pytest.fixture
def page(module_lab):
    with module_lab.browser.new_context(viewport={"width": 1300, "height": 1100}) as context:
        context.set_default_timeout(TIMEOUT * 1000)
        yield context.new_page()


def cockpit_on(page):
    return CockpitView(SimpleNamespace(page=page, cell=lambda _: page))


@slow
def test_firefox_shows_steers_composes_and_stops_during_a_run(lab_server, tmp_path, monkeypatch):
    path = lab_server.root / "firefox.ipynb"
    cells = [nbformat.v4.new_code_cell(source) for source in (OPEN, RUN)]
    spec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec}), path)
    kernel = Notebook(lab_server, SimpleNamespace(on=lambda *_: None), path)
    url = f"{lab_server.url}/lab/workspaces/firefox/tree/{path.name}?token={lab_server.token}"
    status = "document.querySelector('.opnb-status').textContent"
    typed = (
        "''.join(event.text if hasattr(event, 'text') else event.key for event in screen.received"
        " if hasattr(event, 'text') or hasattr(event, 'key') and event.down and len(event.key) == 1)"
    )

    def run(index):
        firefox.value(
            f"(jupyterapp.shell.currentWidget.content.activeCellIndex = {index},"
            " void jupyterapp.commands.execute('notebook:run-cell'))"
        )

    with Desk(monkeypatch, (1300, 1000)) as desk:
        desk.run("setxkbmap", "de")
        with front_ends.Firefox(desk, tmp_path, url) as firefox:
            firefox.until("jupyterapp.shell.currentWidget.sessionContext.kernelDisplayStatus === 'idle'")
            firefox.until("!document.querySelector('#jupyterlab-splash')")
            run(0)
            firefox.until(f"{status} === 'Live'")
            firefox.click(".opnb-picture")
            kernel.until("any(getattr(event, 'button', '') == 'left' for event in screen.received)")
            # By key code, on a German keyboard: ´ e, ^ o, ` A, ^ space, AltGr+Q, ö and z.
            desk.run(
                "xdotool", "key", *map(str, (21, 26, 49, 32, "50+21", "50+38", 49, 65, "108+24", 47, 29))
            )
            eventually(lambda: kernel.value(typed).endswith("z"))
            assert kernel.value(typed) == "éôÀ^@öz"
            kernel.until("screen.held == []")

            for press_stop in (
                lambda: firefox.click(".opnb-cockpit .opnb-dock .opnb-stop"),
                lambda: desk.run("xdotool", "key", "37+64+50+24"),
            ):
                kernel.value("bot.resume()")
                run(1)
                firefox.until(f"{status} === 'Running'")
                kernel.until("screen.held == ['w']")
                press_stop()
                firefox.until(f"{status} === 'Stopped'")
                kernel.until("screen.held == [] and bot.last_run.status == 'stopped'")
            firefox.value(f"void {KERNEL}.shutdown()")


@slow
def test_voila_stops_a_run_that_a_button_started(page, tmp_path):
    button = f"""\
import ipywidgets
def play(_):
    try:
        {RUN}
    except opnb.Stopped:
        button.description = f"Ended {{bot.last_run.status}} {{screen.held}}"
button = ipywidgets.Button(description="Play")
button.on_click(play)
button"""
    with front_ends.voila(tmp_path, button, OPEN) as url:
        page.goto(url)
        view = cockpit_on(page)
        view.wait_for("Live")
        page.get_by_role("button", name="Play", exact=True).click()
        view.wait_for("Running")
        view.button("STOP").click()
        view.wait_for("Stopped")
        expect(page.get_by_role("button", name="Ended stopped []")).to_be_visible()


MARIMO = """\
import marimo
app = marimo.App(width="full")

@app.cell(hide_code=True)
def _():
    import marimo as mo
    start, block = mo.ui.run_button(label="Start it"), mo.ui.run_button(label="Block")
    mo.hstack([start, block])

@app.cell(hide_code=True)
def _():
    {open}

@app.cell(hide_code=True)
def _():
    if start.value:
        bot.start(opnb.Macro(hold("w", 600)))

@app.cell(hide_code=True)
def _():
    while block.value and not pathlib.Path("freed").exists():
        time.sleep(0.05)

@app.cell(hide_code=True)
def _():
    screen.on_input = lambda _: pathlib.Path("keys").write_text(
        "".join(each.key for each in screen.received if getattr(each, "code", "") and each.down)
    )
    mo.md("Listening")
"""


@slow
def test_marimo_stops_a_started_run_and_says_when_stop_must_wait(page, tmp_path):
    keys = tmp_path / "keys"
    with front_ends.marimo(tmp_path, MARIMO.format(open=OPEN.replace("\n", "\n    "))) as url:
        page.goto(url)
        view = cockpit_on(page)
        view.wait_for("Live")
        expect(view.button("STOP")).to_have_css("color", "rgb(255, 255, 255)")
        expect(page.get_by_text("Listening", exact=True)).to_be_visible()
        view.click(100, 60)
        page.keyboard.type("steered")
        eventually(lambda: keys.exists() and keys.read_text() == "steered")

        page.get_by_role("button", name="Start it").click()
        view.wait_for("Running")
        view.button("STOP").click()
        view.wait_for("Stopped")
        view.button("Resume").click()
        view.wait_for("Live")

        page.get_by_role("button", name="Block").click()
        note = view.root.locator(".opnb-note")
        expect(note).to_contain_text("holds the controls until the running cell ends")
        view.button("STOP").click()
        view.wait_for("Stopping…")
        expect(note).to_contain_text("STOP has not been received")
        (tmp_path / "freed").touch()
        view.wait_for("Stopped")
        expect(note).to_be_hidden()


def test_a_relay_that_awaits_a_status_for_each_message_is_given_them(lab):
    """VS Code's widgets get a kernel with no socket, and it sends their messages on with no `dispose`."""
    notebook = lab.open(OPEN, RUN)
    notebook.page.evaluate(
        f"""() => {{
            const kernel = {KERNEL}, send = kernel.sendControlMessage.bind(kernel);
            Object.assign(window, {{ relayed: 0, finished: 0 }});
            kernel.serverSettings = {{ ...kernel.serverSettings, wsUrl: "BOGUS" }};
            kernel.sendControlMessage = (message) => {{
                relayed++;
                send(message).done.then(() => finished++, () => {{}});
                return {{ dispose() {{}} }};
            }};
        }}"""
    )
    view = CockpitView(notebook)
    notebook.run(0)
    view.wait_for("Live")
    notebook.page.wait_for_function("finished > 0 && finished === relayed")
    notebook.start(1)
    view.wait_for("Running")
    notebook.page.wait_for_function("relayed > finished + 1")
    assert notebook.page.evaluate(f"{KERNEL}.status") == "busy"
    view.button("STOP").click()
    view.wait_for("Stopped")
    notebook.page.wait_for_function("finished === relayed")
