"""A secret that is legible on the screen is legible in nothing that opnb stores."""

import io
import pickle
import re
import subprocess
import sys
from base64 import b64decode
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from opnb import (
    BadArgument,
    Browser,
    Controller,
    Frame,
    Macro,
    Map,
    Plan,
    Sandbox,
    Secret,
    Text,
    Trace,
    tasks,
)
from opnb.macro import click, expect, text, type_text
from tests.support.site import Site, box
from tests.support.waiting import eventually

VALUE = "Heron58quartz"
INK = "color: #00c000; font: 22px sans-serif; caret-color: transparent"
"""Only the secret is green, so a test can tell that none of it is left without trusting OCR."""
FIELD = f"<style>input, b {{ {INK} }}</style><input id=field spellcheck=false {box(10, 10, 260)}>"


@pytest.fixture(scope="module")
def site():
    with closing(Site()) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    with Browser(size=(480, 240)) as browser:
        yield browser


@pytest.fixture
def secret(monkeypatch):
    monkeypatch.setenv("DOOR_CODE", VALUE)
    return Secret("door_code")


def green(frame):
    red, green, blue = frame.pixels.astype(int).transpose(2, 0, 1)
    return np.count_nonzero((green - red > 120) & (green - blue > 120))


def decoded(data):
    return Frame(Image.open(io.BytesIO(data)))


def embedded(page):
    return [decoded(b64decode(each)) for each in re.findall(r"/9j/[\w+/=]+", page)]


def test_every_store_of_frames_masks_it(browser, site, secret, tmp_path):
    browser.goto(site.page(f"{FIELD}<p {box(10, 100)}>Garden gate</p>"))
    map = Map()
    map["field"], map["title"] = Text(region=(0, 0, 300, 60)), Text(region=(0, 100, 300, 60))
    bot = Controller(browser, map)
    tasks.record(bot)
    steps = click((20, 20)), type_text(secret), click((400, 200)), expect(text("Welcome", "field"))
    run = bot.run(Macro(*steps), check=False)
    live = browser.frame()
    map.pin(live, "typed")
    map.save(tmp_path / "map")
    stored = {
        "trace": Trace.load(run.trace.save(tmp_path / "run.zip")).frames(),
        "page": embedded(run.trace.to_html(tmp_path / "run.html").read_text()),
        "notebook": [*embedded(run._repr_html_()), decoded(live.crop((0, 0, 300, 60))._repr_png_())],
        "history": tasks.load_trace(run.id).frames(),
        "map": Map.load(tmp_path / "map").frames.values(),
        "file": [Frame.open(live.save(tmp_path / "live.png"))],
        "sweep": [pickle.loads(pickle.dumps(run.failure)).frame],
    }
    assert green(live) > 100
    assert {name: max(green(each) for each in frames) for name, frames in stored.items()} == dict.fromkeys(
        stored, 0
    )
    assert VALUE not in (saved := (tmp_path / "map" / "map.yaml").read_text())
    assert "Garden gate" in saved
    assert map.check()
    with pytest.raises(BadArgument, match="holds a secret"):
        map.pin("typed", expect={"field": VALUE})


@pytest.mark.parametrize(
    ("page", "then"),
    [
        (FIELD.replace("260px", "60px"), ""),
        (FIELD, "field.style.top = '131px'; field.style.left = '77px'"),
        (FIELD.replace("<input", "<input type=password"), "field.type = 'text'"),
        (
            FIELD,
            "field.outerHTML = `<p>No such user: <b style='font: 17px serif'>${field.value}</b>`",
        ),
    ],
    ids=["cut off", "moved", "shown later", "repeated in another font"],
)
def test_it_is_masked_wherever_the_page_shows_it(site, secret, page, then):
    with Browser(site.page(page), size=(480, 240)) as browser:
        browser.click(20, 20)
        browser.type(secret)
        browser.evaluate(then or "0")
        browser.click(400, 200)
        frame = browser.frame()
        assert (green(frame) > 20, green(frame.masked())) == (True, 0)
        browser.goto(site.page("<input value='Quartz watches'><h1>Heron Bay</h1>"))
        assert (frame := browser.frame()).masked() is frame


def test_a_plan_masks_what_a_canvas_draws(browser, site, secret, tmp_path):
    draw = """pen = c.getContext('2d'); pen.font = '20px serif'; pen.fillStyle = '#00c000';
      pen.fillText(field.value, 9, 99)"""
    browser.goto(
        site.page(f'{FIELD}<canvas id=c></canvas><button {box(320, 10)} onclick="{draw}">Draw</button>')
    )
    fill = {"action": "fill", "selector": "input", "value": secret}
    plan = Plan({"steps": [fill, {"action": "click", "selector": "button"}, {"action": "screenshot"}]})
    report = plan.run(browser, tmp_path, allow_secret_fill=True)
    assert green(browser.frame().crop((0, 70, 300, 60))) > 50
    assert [green(Frame.open(path)) for path in report.artifacts] == [0, 0]


def test_it_is_masked_in_a_terminal(secret):
    with Sandbox(["xterm", "-fg", "#00c000", "-bg", "black", "-e", "cat"], size=(400, 200)) as terminal:
        eventually(lambda: green(terminal.frame()))
        terminal.click(100, 100)
        cursor = green(terminal.frame())
        terminal.type(secret)
        terminal.press("enter")
        second_line = (0, terminal.windows[0].box.y + 16, 70, 12)
        eventually(lambda: green(terminal.frame().crop(second_line)) > 100)
        assert green(terminal.frame().masked()) <= cursor


def test_the_history_gets_masked_frames_from_a_script_that_exits_at_once(site, secret):
    url = site.page(f"{FIELD}<p {box(10, 100)}>Garden gate")
    script = f"""
import opnb
from opnb.macro import click, type_text
with opnb.Browser({url!r}, size=(480, 240)) as screen:
    opnb.tasks.record(bot := opnb.Controller(screen))
    print(bot.run(opnb.Macro(click((20, 20)), type_text(opnb.Secret("door_code")), click((400, 200)))).id)
"""
    id = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    *_, last = tasks.load_trace(id).frames()
    assert (green(last), Text().read(last, (0, 100, 300, 60))) == (0, "Garden gate")
