"""Telling private addresses from public ones, however they are written."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

_HOLDING_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"), ip_network("::/96"))


def literal(host: str) -> Address | None:
    """The address that a host spells out, also as a browser reads 127.1, 0x7f000001 or 2130706433."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))
    return None


def is_private(address: Address) -> bool:
    """Anything but a public unicast address: loopback, link-local, shared, reserved and the rest."""
    if isinstance(address, IPv6Address):
        if any(address in network for network in _HOLDING_IPV4):
            return is_private(IPv4Address(address.packed[-4:]))
        if address.sixtofour:
            return is_private(address.sixtofour)
        if address.is_site_local or address.is_reserved:
            return True
    return address.is_multicast or not address.is_global


def without_lookup(host: str) -> list[Address]:
    """The addresses that a host stands for with no look-up."""
    if host.rpartition(".")[2] == "localhost":
        return [IPv4Address("127.0.0.1"), IPv6Address("::1")]
    return [] if (address := literal(host)) is None else [address]


def resolve(host: str) -> list[Address]:
    """Every address of a name, or none if it has none."""
    try:
        answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        return []
    return [ip_address(answer[4][0]) for answer in answers]
