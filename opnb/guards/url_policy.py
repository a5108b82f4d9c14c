"""Which URLs an agent or a plan may reach."""

import posixpath
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies

from opnb.core.errors import BadArgument, Blocked
from opnb.core.secrets import redact
from opnb.guards import addresses
from opnb.guards.risky_words import listed

_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}
_BLANK = re.compile(r"about:(blank|srcdoc)([?#].*)?", re.IGNORECASE)
_MEMORY_SECONDS = 5
_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Place:
    host: str
    port: int | None

    def holds(self, other: "Place") -> bool:
        """As a site: its subdomains too, on any port unless it names one."""
        inside = other.host == self.host or other.host.endswith(f".{self.host}")
        return inside and self.port in (None, other.port)


def place_of(url: str) -> Place | None:
    """The host and port of a web address, read as a browser reads them."""
    try:
        parts = urlsplit(url.strip().replace("\\", "/"))
        host = unquote(parts.hostname or "").encode("idna").decode().lower().rstrip(".")
        port = _PORTS.get(parts.scheme) if parts.port is None else parts.port
    except ValueError:
        return None
    if parts.scheme not in (*_PORTS, "") or not re.fullmatch(r"[\w.:-]+", host):
        return None
    return Place(str(addresses.literal(host) or host), port)


class Reach:
    """Public addresses, and the private origins and files that `opened()` gives.

    `sites` confines pages and frames to those sites and their subdomains. `local` allows every private
    address, and `advice` says how the user can allow one.
    """

    def __init__(
        self,
        sites: str | Iterable[str] | None = None,
        opened: Callable[[], Iterable[str]] = tuple,
        *,
        local: bool = False,
        advice: str = "Only the user can allow it, by opening it or with Browser(allow=[...]).",
    ) -> None:
        self.sites = listed(sites or ())
        self._sites = [_site(site) for site in self.sites]
        self._opened, self.local, self._advice = opened, local, advice
        self._answered_privately: set[str] = set()
        self._resolve = lru_cache(1024)(lambda host, _period: addresses.resolve(host))

    def check(self, url: str, *, document: bool = True, look_up: bool = True) -> list[str]:
        """Raise Blocked if `url` is out of reach. Else give the addresses that were judged, if any."""
        if _BLANK.fullmatch(url) or self._is_opened_file(url, document):
            return []
        place = place_of(url)
        if place is None or urlsplit(url.strip()).scheme not in _PORTS:
            raise _blocked(
                url, "it is not an http or https address. Files and browser pages are out of reach."
            )
        if document and self._sites and not any(site.holds(place) for site in self._sites):
            raise _blocked(url, f"it is not on the sites of this task. Stay on {', '.join(self.sites)}.")
        if self.local or place in map(place_of, self._opened()):
            return []
        found = addresses.spelt_out(place.host)
        if not found and look_up:
            found = self._resolve(place.host, time.monotonic() // _MEMORY_SECONDS)
            # Behind a proxy, public names often resolve only there.
            if not found and not _behind_proxy():
                raise _blocked(url, "its name does not resolve. Check the address and the network.")
        if place.host in self._answered_privately or any(map(addresses.is_private, found)):
            raise _blocked(url, f"it is a private address. {self._advice}")
        return [str(address) for address in found]

    def note_answer(self, url: str, address: str) -> None:
        """A name can give the browser another address than it gave us. If that is private, so is the name."""
        place, actual = place_of(url), addresses.literal(address.strip("[]"))
        if place and actual and addresses.is_private(actual) and not _behind_proxy():
            self._answered_privately.add(place.host)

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


def _site(text: str) -> Place:
    name = text.split("://")[-1].removeprefix("*.").removeprefix("www.")
    if (place := place_of(f"//{name}")) is None:
        raise BadArgument(f"sites lists host names, such as 'example.com', not {text!r}.")
    return place


def _blocked(url: str, reason: str) -> Blocked:
    return Blocked(f"{redact(url).partition('?')[0][:_SHOWN_CHARACTERS]!r} was blocked: {reason}")
