"""A real Chromium, a server that is allowed, and another on loopback that must never hear from it."""

import select
import socket
import subprocess
import threading
from contextlib import ExitStack, closing

import psutil
import pytest
from websockets.sync.server import serve

from opnb import Blocked, Browser, Controller, PageError
from opnb.core.events import Notice
from opnb.core.geometry import Point
from opnb.guards import Guard
from opnb.macro import click
from opnb.surfaces.browser.executable import find_chromium
from opnb.surfaces.inputs import Button
from tests.support.site import Site, box, button
from tests.support.waiting import eventually

FETCH = "url => fetch(url, {mode: 'no-cors'}).then(() => true, () => false)"
ECHO = """url => new Promise(done => {
  const socket = new WebSocket(url);
  socket.onopen = () => socket.send("x".repeat(200000));
  socket.onmessage = event => { done(event.data.length); socket.close(); };
  socket.onerror = () => done(0);
})"""


@pytest.fixture
def private():
    with closing(Site()) as private:
        private.url = private.page("private")
        yield private


@pytest.fixture
def blocked(bot):
    heard = []
    bot.events.subscribe(lambda e: isinstance(e, Notice) and e.kind == "blocked" and heard.append(e.text))
    return heard


@pytest.fixture
def echo():
    with serve(lambda client: [client.send(message) for message in client], "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def test_navigating_to_what_the_user_did_not_open_is_refused(browser, guard, private, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    before = browser.origins
    with guard:
        for url in private.url, tmp_path / "notes.txt", "chrome://version", f"view-source:{private.url}":
            for go in browser.goto, browser.new_tab:
                with pytest.raises(Blocked):
                    go(url)
    assert (private.asked, browser.origins, len(browser.tabs)) == ([], before, 1)


def test_a_redirect_is_blocked_and_the_page_stays(browser, guard, site, private, blocked):
    browser.goto(start := site.page("start"))
    with guard, pytest.raises(PageError):
        browser.goto(site.serve(b"", status=302, location=site.serve(b"", status=307, location=private.url)))
    assert (private.asked, browser.url) == ([], start)
    assert private.origin in blocked[0]


WAYS = {
    "fetch": "fetch(url, {method: 'POST', mode: 'no-cors'})",
    "redirected fetch": "fetch('/bounce', {mode: 'no-cors'})",
    "image": "new Image().src = url",
    "beacon": "navigator.sendBeacon(url)",
    "event source": "new EventSource(url)",
    "frame": "add('iframe', {src: url})",
    "cross-site frame": "frames[0].postMessage(url, '*')",
    "link": "location = url",
    "popup": "open(url)",
    "WebSocket": "new WebSocket(ws)",
    "worker": "new Worker('/worker.js').postMessage(url)",
    "running worker": "worker.postMessage(url)",
    "worker's WebSocket": "worker.postMessage(ws)",
    "shared worker": "shared.port.postMessage(url)",
    "service worker": "navigator.serviceWorker.ready.then(ready => ready.active.postMessage(url))",
    "prefetch": "add('link', {rel: 'prefetch', href: url})",
    "form": "add('form', {action: url, method: 'post'}).submit()",
    "download": "add('a', {href: '/bounce', download: 'x'}).click()",
}
REACH_OUT = """onmessage = ({data}) =>
  data.startsWith("ws") ? new WebSocket(data) : fetch(data, {mode: "no-cors"});
self.onconnect = event => { event.ports[0].onmessage = onmessage };"""


def open_busy_page(browser, site, private):
    site.serve(b"", path="/bounce", status=302, location=private.url)
    site.serve(REACH_OUT.encode(), path="/worker.js", content_type="text/javascript")
    inner = site.page(f"<script>{REACH_OUT}</script>").replace("127.0.0.1", "localhost")
    script = f"""url = '{private.url}'; ws = url.replace('http', 'ws');
      add = (tag, fields) =>
        document.head.appendChild(Object.assign(document.createElement(tag), fields));
      worker = new Worker('/worker.js'); shared = new SharedWorker('/worker.js');
      navigator.serviceWorker.register('/worker.js');"""
    browser.goto(site.page(f"<iframe src='{inner}'></iframe><script>{script}</script>"))
    browser.evaluate("navigator.serviceWorker.ready.then(() => 0)")


def test_nothing_in_a_page_reaches_a_private_address(browser, guard, site, private, blocked, subtests):
    open_busy_page(browser, site, private)
    with guard:
        for way, script in WAYS.items():
            with subtests.test(way):
                blocked.clear()
                private.asked.clear()
                browser.switch_tab(browser.tabs[0])
                browser.evaluate(f"void ({script})")
                eventually(lambda: blocked or private.asked, 8)
                assert private.asked == []
    cdp = browser.run_on_page(lambda page: page.context.new_cdp_session(page))
    targets = browser.run_on_page(lambda _: cdp.send("Target.getTargets"))["targetInfos"]
    assert [each["url"] for each in targets if each["type"] == "page"] == [browser.url]


def test_a_name_that_resolves_to_a_private_address_is_blocked(
    browser, guard, site, private, blocked, monkeypatch
):
    real, port = socket.getaddrinfo, private.origin.rpartition(":")[2]
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *a, **k: real("127.0.0.1" if host == "shop.test" else host, *a, **k),
    )
    browser.goto(site.page(""))
    with guard:
        with pytest.raises(Blocked, match="private"):
            browser.goto(f"http://shop.test:{port}/")
        assert not browser.evaluate(FETCH, f"http://shop.test:{port}/")
        assert not browser.evaluate(ECHO, f"ws://shop.test:{port}/")
    assert private.asked == []
    assert ["private address" in text for text in blocked] == [True, True]


def test_the_users_own_proxy_is_still_used(site, echo, monkeypatch):
    with closing(Site()) as proxy:
        proxy.page("proxied", path="http://shop.test/")
        for name in "http_proxy", "https_proxy":
            monkeypatch.setenv(name, proxy.origin)
        monkeypatch.setenv("no_proxy", "127.0.0.0/23")
        with Browser("http://shop.test/", capture="cdp") as browser:
            assert browser.evaluate("document.body.innerText") == "proxied"
            browser.goto(site.page("direct"))
            assert browser.evaluate("document.body.innerText") == "direct"
            assert browser.evaluate(ECHO, echo)
            assert not browser.evaluate(ECHO, "ws://shop.test:81")
            with closing(Guard(Controller(browser))) as guard, guard:
                assert not browser.evaluate(ECHO, echo)
        assert "shop.test:81" in proxy.asked


def test_websockets_work_for_the_user_and_on_an_allowed_origin(browser, guard, site, echo):
    browser.goto(site.page(""))
    assert (
        browser.evaluate(ECHO, echo)
        == browser.evaluate(ECHO, echo.replace("127.0.0.1", "localhost"))
        == 200000
    )
    with guard:
        assert browser.evaluate(ECHO, echo) == 0
        browser.origins |= {echo.replace("ws", "http")}
        assert browser.evaluate(ECHO, echo) == 200000


def test_it_lingers_after_a_call_and_stands_down_for_the_user(browser, bot, guard, site, private):
    def steer():
        for down in True, False:
            browser.steer(Button(Point(300, 200), "left", down))

    def navigate():
        with browser.steering():
            browser.switch_tab(browser.tabs[0])

    browser.goto(site.page(""))
    for take_over in steer, navigate, lambda: bot.run(click((300, 200))), guard.close:
        with guard:
            pass
        assert not browser.evaluate(FETCH, private.url)
        take_over()
        assert browser.evaluate(FETCH, private.url)


def test_a_trusted_macro_browses_freely_but_the_agent_cannot_use_where_it_went(
    browser, bot, guard, site, private
):
    browser.goto(start := site.page(button(f"location = '{private.url}'")))
    with guard:
        with guard.trusted():
            bot.run(click((50, 15)))
            eventually(lambda: browser.url == private.url)
        for use in guard.check_page, lambda: browser.click(5, 5):
            with pytest.raises(Blocked, match="open page is out of reach"):
                use()
        browser.back()
        guard.check_page()
    assert browser.url == start


def test_what_the_user_opens_is_allowed_from_then_on(browser, guard, private, tmp_path):
    (tmp_path / "game.js").write_text("document.title = 'loaded'")
    (tmp_path / "game.html").write_text("<script src=game.js></script>")
    browser.goto(private.url)
    browser.goto(tmp_path / "game.html")
    with guard:
        browser.reload()
        browser.click(5, 5)
        assert browser.evaluate("document.title") == "loaded"
        browser.goto(private.url)
    assert browser.url == private.url


def test_sites_hold_against_links_even_to_an_allowed_origin(browser, bot, site, blocked):
    away = site.page("away", path="/away").replace("127.0.0.1", "localhost")
    browser.goto(start := site.page(f"<a href='{away}' {box(0, 0)}>Away</a>"))
    with closing(Guard(bot, sites=["127.0.0.1"])) as guard, guard:
        with pytest.raises(Blocked, match="sites of this task"):
            browser.goto(away)
        browser.click(10, 10)
        eventually(lambda: blocked)
    assert browser.url == start
    assert "/away" not in site.asked


def test_an_attached_browser_is_guarded_but_its_users_other_tabs_are_not(site, private, echo, port):
    with Browser(site.page("theirs"), debug_port=port, capture="cdp") as theirs:
        theirs.new_tab(site.page("ours"))
        with Browser(cdp_url=f"http://127.0.0.1:{port}", allow=[site.origin]) as ours:
            assert ours.evaluate("document.body.innerText") == "ours"
            with closing(Guard(Controller(ours))) as guard, guard:
                assert not ours.evaluate(FETCH, private.url)
                assert ours.evaluate(ECHO, echo) == 0
                assert private.asked == []
                theirs.switch_tab(theirs.tabs[0])
                assert theirs.evaluate(FETCH, private.url)
                assert theirs.evaluate(ECHO, echo)
            assert eventually(lambda: ours.evaluate(ECHO, echo))


UNINTERCEPTED = """([tcp, udp]) => {
  const worker = new Blob([`new WebSocket("wss://127.0.0.1:${tcp}")`]);
  new WebSocket(`wss://localhost:${tcp}`), new Worker(URL.createObjectURL(worker));
  const turn = {urls: `turn:127.0.0.1:${tcp}?transport=tcp`, username: "a", credential: "b"};
  window.call = new RTCPeerConnection({iceServers: [{urls: `stun:127.0.0.1:${udp}`}, turn]});
  call.createDataChannel("a"), call.setLocalDescription?.();
  const text = JSON.stringify({prefetch: [{urls: [`http://127.0.0.1:${tcp}/`]}]});
  document.body.append(Object.assign(document.createElement("script"), {type: "speculationrules", text}));
}"""


def test_an_attached_browser_holds_back_sockets_calls_and_prefetches(site, port, tmp_path):
    switches = ["--headless", "--no-sandbox", "--no-proxy-server", "--disable-background-networking"]
    switches += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
    switches += [
        "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter",
        f"--remote-debugging-port={port}",
    ]
    with ExitStack() as undo:
        tcp = undo.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = undo.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        ports = [each.getsockname()[1] for each in (tcp, udp)]
        chromium = undo.enter_context(
            subprocess.Popen([find_chromium(), *switches, f"--user-data-dir={tmp_path}"])
        )
        undo.callback(chromium.terminate)
        eventually(
            lambda: any(each.status == "LISTEN" for each in psutil.Process(chromium.pid).net_connections()),
            60,
        )
        browser = undo.enter_context(Browser(site.page(""), cdp_url=f"http://127.0.0.1:{port}"))
        with closing(Guard(Controller(browser))) as guard, guard:
            browser.evaluate(UNINTERCEPTED, ports)
            assert select.select([tcp, udp], [], [], 2)[0] == []
        eventually(lambda: browser.evaluate("!!window.WebTransport"))
        browser.evaluate(UNINTERCEPTED, ports)
        eventually(lambda: len(select.select([tcp, udp], [], [], 0)[0]) == 2)
