import json
from contextlib import closing

import pytest

from opnb import Browser, Controller, Plan
from opnb.core import secrets
from tests.support.site import Site


@pytest.fixture(scope="package")
def site():
    with closing(Site()) as site:
        yield site


@pytest.fixture(scope="package")
def shared_browser(site):
    with Browser(size=(480, 320), allow=[site.origin]) as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    yield shared_browser
    shared_browser.resume()
    for tab in shared_browser.tabs[1:]:
        shared_browser.close_tab(tab)
    if shared_browser.size != (480, 320):
        shared_browser.resize((480, 320))


@pytest.fixture(autouse=True)
def _forget_secrets(monkeypatch):
    monkeypatch.setattr(secrets, "_revealed", {})


@pytest.fixture
def bot(browser):
    return Controller(browser)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(bot, site, out):
    """Runs steps on a page. A step may be (action, selector) or (action, selector, more fields)."""

    def as_step(step):
        if isinstance(step, dict):
            return step
        return {"action": step[0], "selector": step[1], **(step[2] if step[2:] else {})}

    def run(html, *steps, **options):
        plan = Plan({"startUrl": site.page(html), "steps": [*map(as_step, steps)]})
        report = plan.run(bot, out, check=False, **options)
        assert json.loads(report.path.read_text()) == report.data
        return report

    return run
