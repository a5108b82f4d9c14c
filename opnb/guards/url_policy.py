"""Which URLs an agent or a plan may reach."""

import posixpath
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from opnb.core.arguments import listed
from opnb.core.errors import BadArgument, Blocked
from opnb.core.secrets import redact
from opnb.guards import addresses

LOCAL_ADVICE = "Only the user can allow it, by opening it or with Browser(allow=[...])."
_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}
_BLANK = re.compile(r"about:(blank|srcdoc)([?#].*)?", re.IGNORECASE)
_DNS_CACHE_SECONDS = 5
_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int | None

    def includes(self, other: "Endpoint") -> bool:
        """Whether `other` is on this site or a subdomain of it. A site with no port has them all."""
        inside = other.host == self.host or other.host.endswith(f".{self.host}")
        return inside and self.port in (None, other.port)


def endpoint_of(url: str) -> Endpoint | None:
    """The host and port of a web address, read as a browser reads them."""
    try:
        parts = urlsplit(url.strip().replace("\\", "/"))
        host = unquote(parts.hostname or "").encode("idna").decode().lower().rstrip(".")
        port = _PORTS.get(parts.scheme) if parts.port is None else parts.port
    except ValueError:
        return None
    if parts.scheme not in (*_PORTS, "") or not re.fullmatch(r"[\w.:-]+", host):
        return None
    return Endpoint(str(addresses.literal(host) or host), port)


class Reach:
    """Allows public addresses, and the private origins and files that `opened()` gives.

    `sites` confines pages and frames to those sites and their subdomains. `local` allows every private
    address, and `advice` says how the user can allow one.
    """

    def __init__(
        self,
        sites: str | Iterable[str] | None = None,
        opened: Callable[[], Iterable[str]] = tuple,
        *,
        local: bool = False,
        advice: str = LOCAL_ADVICE,
    ) -> None:
        self.sites = listed(sites or ())
        self._sites = [_site(site) for site in self.sites]
        self._opened, self.local, self._advice = opened, local, advice
        self._private_hosts: set[str] = set()
        self._resolve = lru_cache(1024)(lambda host, _period: addresses.resolve(host))

    def check(self, url: str, *, document: bool = True, look_up: bool = True) -> list[str]:
        """Raise Blocked if `url` is out of reach. Else give the addresses that were judged, if any."""
        if _BLANK.fullmatch(url) or self._is_opened_file(url, document):
            return []
        endpoint = endpoint_of(url)
        if endpoint is None or urlsplit(url.strip()).scheme not in _PORTS:
            raise _blocked(
                url, "it is not an http or https address. Files and browser pages are out of reach."
            )
        if document and self._sites and not any(site.includes(endpoint) for site in self._sites):
            raise _blocked(url, f"it is not on the sites of this task. Stay on {', '.join(self.sites)}.")
        if self.local or endpoint in map(endpoint_of, self._opened()):
            return []
        found = addresses.without_lookup(endpoint.host)
        if not found and look_up:
            found = self._resolve(endpoint.host, time.monotonic() // _DNS_CACHE_SECONDS)
            # Behind a proxy, public names often resolve only there.
            if not found and not _behind_proxy():
                raise _blocked(url, "its name does not resolve. Check the address and the network.")
        if endpoint.host in self._private_hosts or any(map(addresses.is_private, found)):
            raise _blocked(url, f"it is a private address. {self._advice}")
        return [str(address) for address in found]

    def note_answer(self, url: str, address: str) -> None:
        """A name can give the browser another address than it gave us. If that is private, so is the name."""
        endpoint, actual = endpoint_of(url), addresses.literal(address.strip("[]"))
        if endpoint and actual and addresses.is_private(actual) and not _behind_proxy():
            self._private_hosts.add(endpoint.host)

    def _is_opened_file(self, url: str, document: bool) -> bool:
        """A file that the user opened, or a script or picture that it loads from its own folder."""
        if not url.startswith("file:///"):
            return False
        path, opened = _path(url), [_path(each) for each in self._opened() if each.startswith("file:")]
        beside = any(path.startswith(posixpath.dirname(each).rstrip("/") + "/") for each in opened)
        return path in opened or (beside and not document)


def _behind_proxy() -> bool:
    return bool(getproxies().keys() & {"http", "https", "all"})


def _path(url: str) -> str:
    return posixpath.normpath(unquote(urlsplit(url).path))


def _site(text: str) -> Endpoint:
    name = text.split("://")[-1].removeprefix("*.").removeprefix("www.")
    if (endpoint := endpoint_of(f"//{name}")) is None:
        raise BadArgument(f"sites lists host names, such as 'example.com', not {text!r}.")
    return endpoint


def _blocked(url: str, reason: str) -> Blocked:
    return Blocked(f"{redact(url).partition('?')[0][:_SHOWN_CHARACTERS]!r} was blocked: {reason}")
