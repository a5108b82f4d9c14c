"""A SOCKS5 relay on loopback, through which a launched Chromium makes its connections.

CDP cannot intercept WebSockets or WebRTC, and cannot say which address a name must lead to. The relay
can: it looks each name up itself, and connects only to the addresses that were judged. A launched
Chromium also has UDP and preloading switched off, since both would go past the relay.
"""

import asyncio
import ipaddress
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from opnb.core.errors import Blocked
from opnb.surfaces.browser import loop
from opnb.surfaces.browser.relay_clients import ClientCheck

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_NO_LOGIN = b"\x05\x00"
_CONNECT_BY_NAME = b"\x05\x01\x00\x03"
_CONNECTED, _REFUSED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 5))
_LOOPBACK = ("localhost", "*.localhost", "127.0.0.1", "[::1]")
_NEVER_PROXIED = (*_LOOPBACK, "127.0.0.0/8", "169.254.0.0/16")
_CONNECT_STAGGER = 0.25
_LOOKUPS = 32
_FAILURES_KEPT = 100

_failures: dict[str, str] = {}


def explained(problem: str) -> str:
    """Chromium has one error for whatever the relay met. This puts the cause in its place."""
    host = None
    with suppress(ValueError):
        host = urlsplit(problem.partition(" at ")[2]).hostname
    return problem.replace("ERR_SOCKS_CONNECTION_FAILED", _failures.get(host or "", "ERR_CONNECTION_FAILED"))


class Relay:
    """`admit(url)`, on a worker thread, raises Blocked or gives the addresses that it judged, if any.

    A WebSocket's URL is `ws:`, and any other's `http:`. `connected(url, address)` hears where each led.
    """

    def __init__(self, admit: Callable[[str], list[str]], connected: Callable[[str, str], object]) -> None:
        self._admit, self._connected = admit, connected
        self._servers: list[asyncio.Server] = []
        self._clients = ClientCheck()
        # Names that are slow to resolve must not use up the threads that the loop shares.
        self._threads = ThreadPoolExecutor(_LOOKUPS, "opnb-relay")
        proxies = getproxies()
        self._direct = [host.strip() for host in proxies.get("no", "").split(",") if host.strip()]
        self._proxies = {
            scheme: urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            for scheme in ("http", "https")
            if (proxy := proxies.get(scheme) or proxies.get("all"))
        }

    async def start(self) -> list[str]:
        """The switches that send connections here, apart from those that the user's own proxy takes."""
        web = await self._listen("http")
        rules = {"http": web, "https": web, "socks": await self._listen("ws")}
        for scheme, proxy in self._proxies.items():
            rules[scheme] = f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}"
        direct = [*_NEVER_PROXIED, *self._direct, *(f"*.{host.lstrip('*.')}" for host in self._direct)]
        patterns = [pattern for host in direct for pattern in _patterns(host)]
        bypass = ["<-loopback>", *(f"{scheme}://{each}" for scheme in self._proxies for each in patterns)]
        if "http" not in self._proxies:
            # Interception judges these in full. Not so for https, the scheme that WebRTC goes by.
            bypass += [f"http://{host}" for host in _LOOPBACK]
        return [
            "--proxy-server=" + ";".join(f"{scheme}={proxy}" for scheme, proxy in rules.items()),
            "--proxy-bypass-list=" + ";".join(bypass),
        ]

    def close(self) -> None:
        for server in self._servers:
            server.close()
        self._threads.shutdown(wait=False)

    async def _listen(self, scheme: str) -> str:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            loop.spawn(self._serve(scheme, reader, writer))

        self._servers.append(server := await asyncio.start_server(accept, "127.0.0.1", 0))
        return f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"

    async def _serve(self, scheme: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        in_thread = partial(asyncio.get_running_loop().run_in_executor, self._threads)
        # RuntimeError is how the threads say that the relay has closed.
        with closing(writer), suppress(OSError, EOFError, ValueError, RuntimeError):
            await reader.readexactly((await reader.readexactly(2))[1])
            ends = writer.get_extra_info("peername"), writer.get_extra_info("sockname")
            if not await in_thread(self._clients.is_chromium, *ends):
                return
            writer.write(_NO_LOGIN)
            # Chromium always leaves the name to the proxy, even when it is a number.
            if await reader.readexactly(4) != _CONNECT_BY_NAME:
                return
            host = (await reader.readexactly((await reader.readexactly(1))[0])).decode()
            port = int.from_bytes(await reader.readexactly(2))
            place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            try:
                addresses = await in_thread(self._look_up, host, f"{scheme}://{place}")
                upstream = await (_race(addresses, port) if addresses else self._tunnel(place))
            except (Blocked, OSError) as error:
                _note_failure(host, error)
                writer.write(_REFUSED)
                return
            with closing(upstream[1]):
                if addresses and (peer := upstream[1].get_extra_info("peername")):
                    self._connected(f"http://{place}", peer[0])
                writer.write(_CONNECTED)
                await asyncio.gather(_forward(reader, upstream[1]), _forward(upstream[0], writer))

    def _look_up(self, host: str, url: str) -> list[str]:
        """No address means that the user's proxy is to connect."""
        addresses, proxy = self._admit(url), self._proxies.get("https")
        # Chromium takes these names for loopback, whatever the system's resolver says.
        if host.rstrip(".").rpartition(".")[2] == "localhost":
            return ["127.0.0.1", "::1"]
        proxied = url.startswith("ws:") and proxy and proxy.scheme == "http"
        if proxied and not (_is_loopback(host) or proxy_bypass(host)):
            return []
        return addresses or [
            str(each[4][0]) for each in socket.getaddrinfo(host, None, 0, socket.SOCK_STREAM)
        ]

    async def _tunnel(self, place: str) -> Stream:
        proxy = self._proxies["https"]
        reader, writer = await asyncio.open_connection(proxy.hostname, proxy.port or 80)
        writer.write(f"CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n\r\n".encode())
        if (await reader.readuntil(b"\r\n\r\n")).split()[1:2] != [b"200"]:
            writer.close()
            raise ConnectionRefusedError(place)
        return reader, writer


def _patterns(host: str) -> list[str]:
    """A range as wildcards. Chromium applies a range to every scheme, so WebSockets would escape."""
    if "/" not in host:
        return [host]
    with suppress(ValueError):
        network = ipaddress.IPv4Network(host, strict=False)
        octets = -(-network.prefixlen // 8)
        starts = (str(each.network_address) for each in network.subnets(new_prefix=8 * octets))
        return [".".join([*start.split(".")[:octets], *"*" * (4 - octets)]) for start in starts]
    return []


def _note_failure(host: str, error: Exception) -> None:
    causes = {
        Blocked: "ERR_BLOCKED_BY_CLIENT",
        socket.gaierror: "ERR_NAME_NOT_RESOLVED",
        ConnectionRefusedError: "ERR_CONNECTION_REFUSED",
        TimeoutError: "ERR_CONNECTION_TIMED_OUT",
    }
    if len(_failures) > _FAILURES_KEPT:
        _failures.clear()
    _failures[host] = causes.get(type(error), "ERR_CONNECTION_FAILED")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return False


async def _race(addresses: list[str], port: int) -> Stream:
    """Happy Eyeballs: IPv4 and IPv6 addresses are tried in turn, each without waiting for the last."""
    kinds = [[each for each in addresses if (":" in each) == six] for six in (True, False)]
    waiting = sorted(addresses, key=lambda each: kinds[":" not in each].index(each))
    attempts: set[asyncio.Task[Stream]] = set()
    error: BaseException = OSError("no address")
    while waiting or attempts:
        if waiting:
            attempts.add(asyncio.create_task(asyncio.open_connection(waiting.pop(0), port)))
        done, attempts = await asyncio.wait(
            attempts, timeout=_CONNECT_STAGGER if waiting else None, return_when=asyncio.FIRST_COMPLETED
        )
        if streams := [attempt.result() for attempt in done if not attempt.exception()]:
            for attempt in attempts:
                attempt.cancel()
            for _, spare in streams[1:]:
                spare.close()
            return streams[0]
        error = next((attempt.exception() or error for attempt in done), error)
    raise error


async def _forward(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 18):
            writer.write(data)
            await writer.drain()
