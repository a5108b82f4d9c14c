"""What interception cannot see. Every server is on loopback, and names come from a fake resolver."""

import json
import re
import select
import socket
from contextlib import closing, nullcontext, suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

import psutil
import pytest

from opnb import Blocked, Browser, Controller, PageError
from opnb.guards import Guard, addresses
from opnb.surfaces.browser import loop, relay
from tests.support.site import Site
from tests.support.waiting import eventually

PUBLIC, PRIVATE = "127.0.0.2", "127.0.0.1"
FETCH = "url => fetch(url, {mode: 'no-cors', cache: 'no-store'}).then(() => true, () => false)"
CALL = """async urls => {
  const call = new RTCPeerConnection({iceServers: [{urls, username: "u", credential: "p"}]});
  call.createDataChannel("chat");
  await call.setLocalDescription();
  await new Promise(done => {
    call.onicecandidate = event => event.candidate || done();
    call.onicecandidateerror = event => event.url.includes("tcp") && done();
    setTimeout(done, 20000);
  });
  call.close();
}"""
TRANSPORT = """url => new WebTransport(url).ready.then(() => "open", () => "refused")"""


@pytest.fixture
def names(monkeypatch):
    """Name → the addresses that it gives in turn, the last for good. The guard takes PUBLIC for public."""
    names, real, is_private = {}, socket.getaddrinfo, addresses.is_private

    def resolve(host, *rest, **options):
        if host in names:
            host = names[host].pop(0) if len(names[host]) > 1 else names[host][0]
        elif not re.fullmatch(r"[\d.]+|[\da-f:]*:[\da-f:]*|localhost", host):
            raise socket.gaierror(socket.EAI_NONAME, host)
        return real(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(addresses, "is_private", lambda each: each != ip_address(PUBLIC) and is_private(each))
    return names


@pytest.fixture
def twins():
    """A public server and a private one, on the same port."""
    with closing(Site(PRIVATE)) as private, closing(Site(PUBLIC, urlsplit(private.origin).port)) as public:
        private.page("private", path="/")
        public.page("public", path="/")
        yield public, private


def test_a_name_leads_to_the_address_that_was_judged(browser, guard, names, twins):
    public, private = twins
    names["turncoat.test"], url = [PUBLIC, PRIVATE], f"{private.origin.replace(PRIVATE, 'turncoat.test')}/"
    with guard:
        # Whether the first answer still stands when Chromium connects is a matter of time. Either is safe.
        with suppress(Blocked, PageError):
            browser.goto(url)
        browser.evaluate(FETCH, url)
        names["honest.test"] = [PUBLIC]
        browser.goto(url.replace("turncoat", "honest"))
        assert browser.evaluate("document.body.innerText") == "public"
    assert (private.asked, public.asked[0]) == ([], "/")


def test_a_name_that_led_to_a_private_address_before_the_guard_stays_private(browser, guard, names, twins):
    names["moved.test"], private = [PRIVATE], twins[1]
    origins = browser.origins
    browser.goto(url := f"{private.origin.replace(PRIVATE, 'moved.test')}/")
    browser.origins, names["moved.test"] = origins, [PUBLIC]
    with guard:
        with pytest.raises(Blocked, match="private"):
            guard.check_page()
        assert not browser.evaluate(FETCH, f"{url}again")
    assert "/again" not in private.asked


def test_a_connection_that_fails_keeps_its_cause(browser, names, twins):
    port = urlsplit(twins[0].origin).port
    names["shut.test"] = ["127.0.0.3"]
    for name, cause in ("shut.test", "ERR_CONNECTION_REFUSED"), ("unknown.test", "ERR_NAME_NOT_RESOLVED"):
        with pytest.raises(PageError, match=cause):
            browser.goto(f"http://{name}:{port}/")


def test_a_name_is_tried_at_each_of_its_addresses(twins):
    async def connect():
        _, writer = await relay._race(["127.0.0.3", PUBLIC], urlsplit(twins[0].origin).port)
        with closing(writer):
            return writer.get_extra_info("peername")[0]

    assert loop.run(connect()) == PUBLIC


def test_webrtc_and_webtransport_reach_no_private_address(browser, guard, site):
    with socket.create_server((PRIVATE, 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind((PRIVATE, 0))
        by_tcp, by_udp = (f"{PRIVATE}:{each.getsockname()[1]}" for each in (tcp, udp))
        urls = [f"stun:{by_udp}", f"turn:{by_udp}", f"turn:{by_tcp}?transport=tcp"]
        browser.goto(site.page(""))
        with guard:
            browser.evaluate(CALL, urls)
            assert browser.evaluate(TRANSPORT, f"https://{by_udp}/") == "refused"
        assert select.select([tcp, udp], [], [], 0)[0] == []
        # With no guard the same call gets through, though by TCP alone.
        guard.close()
        browser.evaluate(f"urls => void ({CALL})(urls)", urls)
        assert eventually(lambda: select.select([tcp, udp], [], [], 0)[0]) == [tcp]


@pytest.mark.parametrize("capture", ["auto", "cdp"])
def test_a_page_preloads_nothing(browser, site, twins, capture):
    url = f"{twins[1].origin}/"
    rules = json.dumps({kind: [{"urls": [url]}] for kind in ("prefetch", "prerender")})
    page = site.page(f"<link rel=icon href={url}><script type=speculationrules>{rules}</script>")
    opened = nullcontext(browser) if capture == "auto" else Browser(allow=[site.origin], capture=capture)
    with opened as browser, closing(Guard(Controller(browser))) as guard, guard:
        browser.goto(page)
        # Nothing announces a request that is not made, so this gives one time to arrive.
        browser.evaluate("new Promise(done => setTimeout(done, 700))")
    assert twins[1].asked == []


def test_the_relay_serves_no_program_but_chromium(browser):
    ports = re.findall(r"socks5://127\.0\.0\.1:(\d+)", " ".join(psutil.Process(browser.pid).cmdline()))
    assert len(set(ports)) == 2
    for port in set(ports):
        with socket.create_connection((PRIVATE, int(port)), 90) as stranger:
            stranger.sendall(b"\x05\x01\x00")
            assert stranger.recv(2) == b""
