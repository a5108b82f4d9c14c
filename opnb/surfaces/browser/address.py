"""Turning what people write for a page into a URL."""

import ipaddress
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from opnb.core.errors import BadArgument
from opnb.core.files import PathLike, as_path
from opnb.core.secrets import redact
from opnb.demo.server import demo_url

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://|(about|data|blob|file|view-source):", re.IGNORECASE)
_DEFAULT_PORTS = {"http": 80, "https": 443}


def to_url(address: PathLike) -> str:
    """A URL as it is, the path of a file, or a host with its scheme left out."""
    if isinstance(address, os.PathLike):
        return as_path(address).resolve().as_uri()
    if not isinstance(address, str):
        raise BadArgument(f"An address is a string or a Path, not {type(address).__name__}.")
    text = address.strip()
    if _SCHEME.match(text):
        return text
    if text.startswith(("/", "./", "../", "~")) or os.path.isfile(text):  # noqa: PTH113 (a long URL raises there)
        return to_url(Path(text))
    try:
        parts = urlsplit(f"//{text}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or re.search(r"\s", host):
        raise BadArgument(
            f"{redact(text)!r} is not an address. Give a URL such as https://example.com, or a file's path."
        )
    return f"{'http' if port not in (None, 443) or _is_local(host) else 'https'}://{text}"


def origin_of(url: str) -> str | None:
    """The scheme, host and port of a web address. Other URLs have no origin."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
        return None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}")


def _is_local(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local"))
    return True


def reopenable_url(url: str) -> str:
    """An address that will still work in another process, or else "". Grove's port dies with this one."""
    if is_grove(url):
        return f"grove?{urlsplit(url).query}"
    return url if origin_of(url) or url.startswith("file:") else ""


def is_grove(url: str) -> bool:
    return url.startswith("http://127.0.0.1:") and origin_of(url) == origin_of(demo_url())
