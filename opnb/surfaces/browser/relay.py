"""A SOCKS5 relay on loopback for a launched Chromium's WebSockets, which CDP cannot intercept."""

import asyncio
import ipaddress
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from opnb.core.errors import Blocked
from opnb.surfaces.browser import loop

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_NO_LOGIN = b"\x05\x00"
_CONNECT_BY_NAME = b"\x05\x01\x00\x03"
_CONNECTED, _REFUSED = (bytes([5, code, 0, 1, 0, 0, 0, 0, 0, 0]) for code in (0, 5))
_NEVER_PROXIED = ("localhost", "*.localhost", "127.0.0.1/8", "[::1]", "169.254.0.0/16", "[fe80::]/10")


class Relay:
    """`admit(url)` raises Blocked, or gives the addresses to connect to; none means the name's own."""

    def __init__(self, admit: Callable[[str], Awaitable[list[str]]]) -> None:
        self._admit = admit
        self._server: asyncio.Server | None = None
        proxies = getproxies()
        self._direct = [host.strip() for host in proxies.get("no", "").split(",") if host.strip()]
        self._proxies = {
            scheme: urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            for scheme in ("http", "https")
            if (proxy := proxies.get(scheme) or proxies.get("all"))
        }

    async def start(self) -> list[str]:
        """The switches that send WebSockets here, and everything else where it would have gone."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        rules = {"http": "direct://", "https": "direct://"}
        for scheme, proxy in self._proxies.items():
            rules[scheme] = f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}"
        rules["socks"] = f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        direct = [*_NEVER_PROXIED, *self._direct, *(f"*.{host.lstrip('*.')}" for host in self._direct)]
        bypass = ["<-loopback>", *(f"{scheme}://{host}" for scheme in self._proxies for host in direct)]
        return [
            "--proxy-server=" + ";".join(f"{scheme}={proxy}" for scheme, proxy in rules.items()),
            "--proxy-bypass-list=" + ";".join(bypass),
        ]

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        loop.spawn(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError):
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(_NO_LOGIN)
            # Chromium always leaves the name to the proxy, even when it is a number.
            if await reader.readexactly(4) != _CONNECT_BY_NAME:
                return
            host = (await reader.readexactly((await reader.readexactly(1))[0])).decode()
            port = int.from_bytes(await reader.readexactly(2))
            try:
                far_reader, far_writer = await self._connect(host, port)
            except (Blocked, OSError):
                writer.write(_REFUSED)
                return
            writer.write(_CONNECTED)
            await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))

    async def _connect(self, host: str, port: int) -> Stream:
        place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        addresses = await self._admit(f"ws://{place}")
        proxy = self._proxies.get("https")
        # Chromium takes these names for loopback, whatever the system's resolver says.
        if host.rstrip(".").rpartition(".")[2] == "localhost":
            addresses = ["127.0.0.1", "::1"]
        elif proxy and proxy.scheme == "http" and not (_is_loopback(host) or proxy_bypass(host)):
            return await _tunnel(await asyncio.open_connection(proxy.hostname, proxy.port or 80), place)
        *earlier, last = addresses or [host]
        for address in earlier:
            with suppress(OSError):
                return await asyncio.open_connection(address, port)
        return await asyncio.open_connection(last, port)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return False


async def _tunnel(proxy: Stream, place: str) -> Stream:
    reader, writer = proxy
    writer.write(f"CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n\r\n".encode())
    if (await reader.readuntil(b"\r\n\r\n")).split()[1:2] != [b"200"]:
        writer.close()
        raise ConnectionRefusedError(place)
    return proxy


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
