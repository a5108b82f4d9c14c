"""Exploring, naming and going to scenes, by mouse and keyboard in real JupyterLab."""

from contextlib import closing

from playwright.sync_api import expect

from tests.support import arcade
from tests.support.cockpit import CockpitView
from tests.support.site import Site

CELL = """\
import opnb
screen = opnb.Browser({url!r}, size={size})
bot = opnb.Controller(screen)
opnb.Cockpit(bot)"""
PAGE = "screen.evaluate('state.page')"
MARKUP = "<img src=x onerror=fail()>"


def test_scenes_are_explored_named_and_then_reached_by_a_click(lab):
    with closing(Site()) as site:
        url = site.serve(arcade.PAGE.read_bytes(), content_type="text/html")
        notebook = lab.open(CELL.format(url=url, size=arcade.SIZE))
        notebook.run(0)
        view = CockpitView(notebook)
        view.wait_for("Live")
    view.tab("Scenes").click()
    view.button("Explore").click()
    expect(view.button("Finish exploring")).to_be_visible()
    for caption, page in ("Shop", "shop"), ("Back", "home"):
        view.click(*notebook.value(f"screen.evaluate({arcade.center_script(caption)!r})"))
        notebook.until(f"{PAGE} == {page!r}")
        # Both buttons are in one place, where two quick clicks would be a double click.
        view.page.wait_for_timeout(700)
    view.button("Finish exploring").click()
    view.root.get_by_label("Name for welcome-back").fill("home", timeout=120_000)
    view.root.get_by_label("Name for daily-deals").fill(MARKUP)
    view.button("Save scenes").click()
    expect(view.python).to_contain_text(f'"{MARKUP}": click(text("Shop", exact=True))')
    expect(view.button("Present scene")).to_have_text("Scene: home")

    view.button(f"Go to {MARKUP}").click()
    notebook.until(f"{PAGE} == 'shop'")
    expect(view.button("Present scene")).to_have_text(f"Scene: {MARKUP}")
    expect(view.button(f"Go to {MARKUP}")).to_have_attribute("aria-current", "true")
    expect(view.python).to_contain_text(f'bot.go_to("{MARKUP}")')
    assert not notebook.script_errors
