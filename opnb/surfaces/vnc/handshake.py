"""Agreeing on a version and logging in, up to the size of the screen."""

import re

from cryptography.hazmat.decrepit.ciphers.algorithms import TripleDES
from cryptography.hazmat.primitives.ciphers import Cipher, modes

from opnb.core import secrets
from opnb.core.errors import SurfaceError
from opnb.core.secrets import Secret
from opnb.surfaces.vnc.address import ServerAddress
from opnb.surfaces.vnc.stream import MalformedMessage, ServerStream

_NONE, _PASSWORD = 1, 2
_OTHER_LOGINS = {
    **dict.fromkeys((5, 6, 13, 129, 130, 133), "RSA-AES"),
    **dict.fromkeys((30, 33, 35, 36), "Apple's"),
    16: "Tight",
    18: "TLS",
    19: "VeNCrypt",
    20: "SASL",
    113: "MS-Logon",
}
_LONGEST_STRING = 2**16


def log_in(stream: ServerStream, address: ServerAddress, password: Secret | None) -> tuple[int, int]:
    """Returns the screen's width and height."""
    server = f"The VNC server at {address}"
    minor = _agree_on_version(stream)
    if minor == 3:
        offered = [kind for kind in stream.unpack("I") if kind]
    else:
        offered = list(stream.read(stream.read(1)[0]))
    if not offered:
        raise SurfaceError(f"{server} refused the connection. It said: {_read_string(stream)!r}")
    if _NONE not in offered and _PASSWORD not in offered:
        names = ", ".join(dict.fromkeys(_OTHER_LOGINS.get(kind, f"type {kind}") for kind in offered))
        raise SurfaceError(
            f"{server} offers only logins that opnb lacks: {names}. "
            "Turn on its plain VNC password, and reach it through an SSH tunnel."
        )
    if _PASSWORD not in offered:
        password = None
    elif password is None and _NONE not in offered:
        raise SurfaceError(f'{server} needs a password. Give password=opnb.Secret("vnc_password").')
    if minor > 3:
        stream.send("B", _PASSWORD if password else _NONE)
    if password:
        stream.send("16s", _encrypt(bytes(stream.read(16)), password.reveal()))
    if (password or minor == 8) and stream.unpack("I") != (0,):
        said = f" It said: {_read_string(stream)!r}" if minor == 8 else ""
        if password is None:
            raise SurfaceError(f"{server} refused the connection.{said}")
        # A mistyped one is asked for again.
        secrets.prompted.pop(password.name, None)
        raise SurfaceError(f"{server} refused the password. Check the value of {password!r}.{said}")
    # Shared, so that a person who is watching stays connected.
    stream.send("B", 1)
    width, height = stream.unpack("HH16x")
    _read_string(stream)
    return width, height


def _agree_on_version(stream: ServerStream) -> int:
    greeting = bytes(stream.read(12))
    if not (found := re.fullmatch(rb"RFB (\d{3})\.(\d{3})\n", greeting)):
        raise MalformedMessage(f"the greeting {greeting!r}, which is not VNC's")
    version = int(found[1]), int(found[2])
    minor = 8 if version >= (3, 8) else 7 if version == (3, 7) else 3
    stream.send("12s", b"RFB 003.%03d\n" % minor)
    return minor


def _read_string(stream: ServerStream) -> str:
    text = stream.sized(stream.unpack("I")[0], _LONGEST_STRING, "a name or a reason")
    return secrets.redact(text.decode(errors="replace")).strip("\0 \r\n")[:200]


def _encrypt(challenge: bytes, password: str) -> bytes:
    """DES, whose key is the password's first eight bytes, each with its bits reversed."""
    key = bytes(int(f"{byte:08b}"[::-1], 2) for byte in password.encode()[:8].ljust(8, b"\0"))
    return Cipher(TripleDES(key * 3), modes.ECB()).encryptor().update(challenge)
