from contextlib import closing

import pytest

from opnb import Browser, Controller
from opnb.guards import Guard
from tests.support.site import Site


@pytest.fixture(scope="package")
def site():
    """A server that the user has allowed."""
    with closing(Site()) as site:
        yield site


@pytest.fixture(scope="package")
def shared_browser(site, tmp_path_factory):
    other_name = site.origin.replace("127.0.0.1", "localhost")
    with Browser(
        size=(480, 320), allow=[site.origin, other_name], downloads=tmp_path_factory.mktemp("downloads")
    ) as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    origins = shared_browser.origins
    yield shared_browser
    shared_browser.origins = origins
    shared_browser.resume()
    shared_browser.release()
    for tab in shared_browser.tabs[1:]:
        shared_browser.close_tab(tab)


@pytest.fixture
def bot(browser):
    return Controller(browser)


@pytest.fixture
def guard(bot):
    with closing(Guard(bot)) as guard:
        yield guard
