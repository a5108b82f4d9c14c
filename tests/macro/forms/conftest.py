import pytest

import opnb


@pytest.fixture(scope="module")
def browser():
    with opnb.Browser(size=(640, 420)) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and gives a Controller for it."""

    def show(body):
        page = tmp_path / "page.html"
        page.write_text(f"<!doctype html><meta charset=utf-8><body style='font: 15px sans-serif'>{body}")
        browser.goto(page)
        browser.move(635, 415)
        return opnb.Controller(browser, opnb.Map())

    return show
