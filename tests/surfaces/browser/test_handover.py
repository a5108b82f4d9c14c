"""Between one document and the next, Chromium refuses most commands. These tests hold that moment open."""

import threading

import pytest
from playwright.async_api import Error as PlaywrightError

from opnb import PageError
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.navigation_retry import despite_navigation
from tests.support.previews import await_blue_preview
from tests.support.site import Site
from tests.support.waiting import eventually

# The old document holds the thread that the new one needs, until its request is answered.
LEAVE_SLOWLY = """([next, held]) => void setTimeout(() => {
  location = next;
  const request = new XMLHttpRequest();
  request.open("GET", held, false);
  request.send();
})"""


@pytest.fixture
def hold_handover(browser):
    """Send the page to a URL, and return the function that lets it arrive."""
    holder = Site()

    def hold(url):
        cdp = browser.run_on_page(lambda page: page.context.new_cdp_session(page))
        browser.evaluate(LEAVE_SLOWLY, [url, holder.serve(None)])
        eventually(lambda: refuses(cdp))
        return holder.close

    yield hold
    holder.close()


def refuses(cdp):
    try:
        loop.run(cdp.send("Page.getNavigationHistory"))
    except PlaywrightError as error:
        return "Not attached" in error.message
    return False


def test_going_back_waits_for_the_page_that_is_arriving(browser, site, hold_handover):
    browser.new_tab(first := site.page("<title>One</title>"))
    threading.Timer(0.2, hold_handover(site.page("<title>Two</title>"))).start()
    browser.back()
    assert (browser.url, browser.title, browser.can_go_forward) == (first, "One", True)


def test_a_page_that_never_arrives_times_out_and_can_be_left(browser, site, hold_handover):
    browser.new_tab(site.page("<title>One</title>"))
    let_arrive = hold_handover(site.page("<title>Two</title>"))
    with pytest.raises(PageError, match=r"within 0\.2 s"):
        browser.back(timeout=0.2)
    let_arrive()
    eventually(lambda: (browser.title, browser.can_go_back) == ("Two", True))


def test_a_feed_that_starts_between_two_pages_shows_the_second(browser, site, hold_handover):
    browser.new_tab(site.page("<body bgcolor=red>"))
    threading.Timer(0.3, hold_handover(site.page("<body bgcolor=blue>"))).start()
    assert await_blue_preview(browser).size == browser.size


def test_a_tab_closes_though_its_next_page_arrives_meanwhile(browser, site, hold_handover):
    browser.new_tab(site.page("one"))
    threading.Timer(0.1, hold_handover(site.page("two"))).start()
    browser.close_tab()
    assert len(browser.tabs) == 1


def test_a_look_is_taken_again_at_the_next_page_but_a_mistake_is_not(browser, site):
    def look(script):
        return browser.run_on_page(lambda page: despite_navigation(page, lambda: page.evaluate(script)))

    browser.goto(site.page(""))
    url = site.page("<title>Two</title>")
    leave = f"new Promise(() => {{ location = '{url}' }})"
    assert look(f"location == '{url}' ? location.href : {leave}") == url
    with pytest.raises(PageError, match="nothing is not defined"):
        look("nothing")
