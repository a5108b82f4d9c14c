import base64
import threading

import pytest

from opnb import BadArgument, PageError, Stopped, SurfaceCrashed
from opnb.surfaces.browser import navigation
from opnb.surfaces.browser.address import origin_of, to_url
from tests.support.site import box, button
from tests.support.waiting import eventually

RED, BLUE = (255, 0, 0), (0, 0, 255)


def colour(browser):
    return tuple(browser.frame().pixels[-1, -1])


def test_history_goes_back_and_forward(browser, site):
    first, second = site.page("<title>One</title><body bgcolor=red>"), site.page("<title>Two</title>")
    browser.new_tab(first)
    assert (browser.can_go_back, browser.can_go_forward) == (False, False)
    browser.back()
    browser.goto(second)
    assert (browser.url, browser.title, browser.can_go_back) == (second, "Two", True)
    browser.back()
    assert (browser.url, browser.title, browser.can_go_forward, colour(browser)) == (first, "One", True, RED)
    browser.forward()
    browser.evaluate("window.mark = 1")
    browser.reload()
    assert (browser.url, browser.evaluate("window.mark")) == (second, None)
    browser.evaluate("history.pushState(0, '', '/app'); document.title = 'App'")
    eventually(lambda: (browser.url, browser.title) == (site.origin + "/app", "App"))
    browser.back()
    assert browser.url == second
    assert site.origin in browser.origins


@pytest.mark.parametrize(
    "opener", ["<a target=_blank href={url} {box}></a>", "window.open('{url}', '', 'width=200')"]
)
def test_a_new_tab_or_popup_is_followed_and_left_when_it_closes(browser, show, site, notices, opener):
    url = site.page("<body bgcolor=blue>" + button("window.close()"))
    opener = opener.format(url=url, box=box(0, 0))
    show("<body bgcolor=red>" + (opener if opener.startswith("<") else button(opener)))
    browser.click(50, 15)
    eventually(lambda: colour(browser) == BLUE)
    assert [tab.active for tab in browser.tabs] == [False, True]
    assert browser.frame().size == tuple(browser.evaluate("[innerWidth, innerHeight]")) == browser.size
    assert browser.next_preview(None, 30)
    browser.click(50, 15)
    eventually(lambda: colour(browser) == RED)
    assert [notice.text for notice in notices] == [f"A new tab opened: {url}", f"A tab closed: {url}"]
    assert browser.capture == browser.expected_capture


def test_tabs_can_be_switched_moved_and_closed(browser, show, site):
    show("<body bgcolor=red><script>log = []; onkeydown = onkeyup = e => log.push(e.type)</script>")
    browser.key_down("w")
    browser.new_tab(site.page("<body bgcolor=blue>"))
    red, blue = (tab.id for tab in browser.tabs)
    for id, expected in [(blue, BLUE), (red, RED)] * 3:
        browser.switch_tab(id)
        assert colour(browser) == expected
    assert browser.evaluate("log") == ["keydown", "keyup"]
    browser.move_tab(blue, 0)
    assert [tab.id for tab in browser.tabs] == [blue, red]
    browser.close_tab()
    assert colour(browser) == BLUE
    browser.close_tab(blue)
    assert [tab.url for tab in browser.tabs] == ["about:blank"]
    assert browser.frame().size == browser.size
    assert browser.capture == browser.expected_capture
    with pytest.raises(BadArgument, match="No open tab"):
        browser.switch_tab(red)


def test_a_tab_carries_its_icon(browser, show, site):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"/>'
    show(f"<link rel=icon href={site.serve(svg, content_type='image/svg+xml')}>")
    eventually(
        lambda: browser.tabs[0].favicon == "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    )
    show(f"<link rel=icon href={site.page('no picture')}>")
    eventually(lambda: browser.tabs[0].favicon == "")


def test_a_page_that_fails_says_why_and_the_next_one_loads(browser, show, site):
    with pytest.raises(PageError, match="ERR_HTTP_RESPONSE_CODE_FAILURE"):
        browser.goto(site.serve(b"", status=500))
    with pytest.raises(PageError, match="did not answer within"):
        browser.goto(site.serve(None), timeout=0.2)
    show("<title>Fine</title>")
    assert browser.title == "Fine"
    with pytest.raises(PageError, match="nothing is not defined"):
        browser.evaluate("nothing")


def test_stop_ends_a_navigation_but_a_person_can_still_steer(browser, site):
    threading.Timer(0.2, browser.stop).start()
    with pytest.raises(Stopped):
        browser.goto(site.serve(None))
    url = site.page("<title>By hand</title>")
    with pytest.raises(Stopped):
        browser.goto(url)
    with browser.steering():
        browser.goto(url)
    eventually(lambda: browser.title == "By hand")


def test_a_crashed_page_is_reported_and_reloads(browser, show, notices):
    show("<body bgcolor=red>")
    with pytest.raises(SurfaceCrashed, match="page crashed"):
        browser.run_on_page(crash)
    for call in browser.frame, lambda: browser.click(1, 1), lambda: browser.next_preview(None, 1):
        with pytest.raises(SurfaceCrashed, match="reload"):
            call()
    browser.reload()
    assert (colour(browser), len(browser.tabs), notices[0].kind) == (RED, 1, "crash")


async def crash(page):
    await (await page.context.new_cdp_session(page)).send("Page.crash")


def test_a_hung_page_holds_up_neither_stop_nor_reload(browser, show, monkeypatch):
    show("<body bgcolor=red onmousedown='for (;;);'>" + button(""))
    threading.Timer(0.3, browser.stop).start()
    with pytest.raises(Stopped):
        browser.click(50, 15)
    browser.resume()
    monkeypatch.setattr(navigation, "_HUNG_AFTER", 0.2)
    browser.reload()
    assert colour(browser) == RED


@pytest.mark.parametrize(
    ("written", "url"),
    [
        (" example.com/a?b=c:d ", "https://example.com/a?b=c:d"),
        ("localhost:8000", "http://localhost:8000"),
        ("[::1]/x", "http://[::1]/x"),
        ("HTTP://Example.com", "HTTP://Example.com"),
        ("data:text/html,a b", "data:text/html,a b"),
    ],
)
def test_an_address_gets_its_scheme(written, url):
    assert to_url(written) == url


def test_a_path_is_a_file_and_an_origin_is_canonical(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "é #1.html").touch()
    assert to_url("é #1.html") == to_url(tmp_path / "é #1.html") == f"{tmp_path.as_uri()}/%C3%A9%20%231.html"
    assert origin_of("HTTPS://user@Example.com:443/x") == "https://example.com"
