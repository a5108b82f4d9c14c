"""A page that goes to the next in the middle of a step. Each test chooses that very moment."""

import asyncio

import pytest
from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page

from opnb import Frame
from opnb.guards import dom_labels
from tests.support.site import box
from tests.support.swapping import LEAVE, swap_before

SHOT = {"action": "screenshot", "name": "shot.png"}


def test_a_click_that_was_not_yet_made_is_aimed_afresh_and_made_once(run, browser, site, monkeypatch):
    note = "<script>onclick = event => { sessionStorage.hits += event.target.textContent }</script>"
    after = site.page(f"{note}<p {box(0, 0)}>Wrong</p><button {box(200, 200)}>New</button>")
    swap_before(monkeypatch, dom_labels, "_describe", after)
    first = f"<button {box(0, 0)}>Old</button>{note}<script>sessionStorage.hits = ''</script>"
    report = run(first, ("click", "button"))
    assert (report.reason, browser.evaluate("sessionStorage.hits")) == ("Finished.", "New")


def test_an_error_page_that_arrives_during_the_check_fails_the_step(run, site):
    missing = site.serve(b"Not here", status=404)
    leave = f"performance.getEntriesByType = () => [{{ responseStatus: ({LEAVE})('{missing}') }}]"
    assert "HTTP 404" in run(f"<script>{leave}</script>", {"action": "wait", "ms": 1}).reason


@pytest.mark.parametrize("fate", ["refused", "never answered", "taken without its masks"])
def test_a_screenshot_that_a_navigation_overtakes_is_taken_again(run, site, out, monkeypatch, fate):
    after, real = site.page(f"<p {box(0, 50)}>hunter22</p>"), Page.screenshot

    async def overtaken(page, **_):
        monkeypatch.setattr(Page, "screenshot", real)
        await page.goto(after)
        if fate == "refused":
            raise PlaywrightError("Protocol error (Page.captureScreenshot): Not attached to an active page")
        return await (asyncio.Future() if fate == "never answered" else real(page))

    monkeypatch.setattr(Page, "screenshot", overtaken)
    report = run(
        "<input type=password>", ("fill", "input", {"value": "hunter22"}), SHOT, allow_secret_fill=True
    )
    assert report.ok, report.reason
    assert tuple(Frame.open(out / "shot.png").pixels[80, 90]) == (255, 0, 255)
