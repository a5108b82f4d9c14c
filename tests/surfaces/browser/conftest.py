import pytest

from opnb import Browser
from opnb.core.events import Notice
from tests.support.site import Site

SIZE = (480, 320)


@pytest.fixture(scope="package")
def site():
    site = Site()
    yield site
    site.close()


@pytest.fixture(scope="module", params=["xvfb", "cdp"])
def shared_browser(request, tmp_path_factory):
    with Browser(size=SIZE, capture=request.param, downloads=tmp_path_factory.mktemp("downloads")) as browser:
        browser.expected_capture = request.param
        yield browser


@pytest.fixture
def browser(shared_browser):
    """A browser on each way of capturing, put back as it was after the test."""
    yield shared_browser
    shared_browser.resume()
    shared_browser.release()
    for tab in reversed(shared_browser.tabs[1:]):
        shared_browser.close_tab(tab)
    if shared_browser.prompt:
        shared_browser.dismiss()
    if (shared_browser.zoom, shared_browser.size) != (1, SIZE):
        shared_browser.zoom = 1
        shared_browser.resize(SIZE)


@pytest.fixture
def show(browser, site):
    return lambda html: browser.goto(site.page(html))


@pytest.fixture
def notices(browser):
    heard = []
    stop = browser.events.subscribe(lambda event: isinstance(event, Notice) and heard.append(event))
    yield heard
    stop()
