"""Where a VNC server is, and whether that is on this machine."""

import ipaddress
import re
from typing import NamedTuple, Self

from opnb.core.errors import BadArgument

_FIRST_PORT = 5900
_DISPLAYS = 100
_FORM = re.compile(
    r"(?:vnc://)?(?:\[(?P<v6>[0-9a-f:.]+(?:%[\w.-]+)?)\]|(?P<name>[\w.-]{0,253}))"
    r"(?:(?P<colons>::?)(?P<number>[0-9]{1,5}))?/?",
    re.IGNORECASE,
)


class ServerAddress(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: object) -> Self:
        """As viewers read it: "host:1" is display 1, on port 5901, and "host::1" is port 1."""
        found = _FORM.fullmatch(text.strip()) if isinstance(text, str) else None
        if found and (found["v6"] or found["name"] or found["number"]):
            number = int(found["number"] or 0)
            port = number if found["colons"] == "::" or number >= _DISPLAYS else _FIRST_PORT + number
            if 0 < port < 2**16:
                return cls((found["v6"] or found["name"] or "localhost").lower(), port)
        # The text is not quoted, since it may hold a password.
        raise BadArgument(
            'Write a VNC address as "host:5901", or "[::1]:5901" for IPv6. A password goes in password=.'
        )

    @property
    def is_local(self) -> bool:
        """Judged without a name lookup, whose answer could differ by the time of connecting."""
        try:
            return self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return False

    @property
    def hosts(self) -> list[str]:
        """What to connect to, in order."""
        return ["127.0.0.1", "::1"] if self.host == "localhost" else [self.host]

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}{'::' if self.port < _DISPLAYS else ':'}{self.port}"
