"""What a person sees and does in real JupyterLab, when a fault strikes a macro in a busy cell."""

from contextlib import closing

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.cable import Cable
from tests.support.cockpit import COUNT_DRAWS, CockpitView
from tests.support.faults import LAMP, kill
from tests.support.lab import LabServer, drive

OPEN = """\
import contextlib, opnb
from tests.support.faults import BLINK, SIZE, lamp_map
bot = opnb.Controller(opnb.Browser({url!r}, size=SIZE), lamp_map())
opnb.Cockpit(bot)"""

# A cell that raised would abort whichever one the test had queued next.
PLAY = """\
with contextlib.suppress(opnb.Stopped):
    bot.run(BLINK, check=False)"""


class Desk(CockpitView):
    def __init__(self, notebook, cable):
        super().__init__(notebook)
        self.notebook, self.cable = notebook, cable
        self.note = self.root.locator(".opnb-note")

    def play(self):
        self.notebook.start(1)
        self.show()
        self.sees_play()

    def sees_play(self):
        self.wait_for("Running")
        self.page.wait_for_function("least => draws >= least", arg=self.page.evaluate("draws") + 5)
        expect(self.note).to_be_hidden()

    def stop(self):
        self.button("STOP").click()
        self.sees_stop()

    def sees_stop(self):
        self.wait_for("Stopped")
        self.notebook.until("bot.last_run.done")
        self.button("Resume").click()
        expect(self.button("Resume")).to_be_hidden()


@pytest.fixture(scope="module")
def desk(site, tmp_path_factory):
    with (
        closing(LabServer(tmp_path_factory.mktemp("lab"))) as server,
        closing(Cable(server.url)) as cable,
        drive(server) as lab,
    ):
        server.url = cable.url
        notebook = lab.open(OPEN.format(url=site.page(LAMP)), PLAY)
        notebook.run(0)
        notebook.page.evaluate(COUNT_DRAWS)
        yield Desk(notebook, cable)
        assert not notebook.script_errors


def test_the_feed_comes_back_after_a_dropped_websocket_and_a_stop_that_was_lost_arrives(desk):
    desk.play()
    desk.cable.drop()
    desk.sees_play()

    desk.cable.mute()
    desk.button("STOP").click()
    desk.wait_for("Signal lost")
    expect(desk.note).to_contain_text("STOP has not been received")
    assert desk.notebook.value("bot.active_run.status") == "running"
    desk.cable.drop()
    desk.sees_stop()


def test_a_hung_page_is_named_and_reload_replaces_it(desk):
    desk.play()
    desk.notebook.value("bot.surface.evaluate('void setTimeout(() => { for (;;); })')")
    expect(desk.note).to_contain_text("not responding")
    desk.stop()
    desk.button("Reload").click()
    desk.wait_for("Live")
    desk.notebook.until("bot.surface.title == 'Lamp' and len(bot.surface.tabs) == 1")


def test_a_killed_browser_is_named_and_running_the_cell_again_replaces_it(desk):
    desk.play()
    kernel = psutil.Process(desk.notebook.value("__import__('os').getpid()"))
    kill("browser", kernel.children(recursive=True))
    expect(desk.note).to_contain_text("Chromium has ended")
    desk.notebook.until("'Open a new Browser' in bot.last_run.reason")
    desk.notebook.run(0)
    desk.wait_for("Live")
