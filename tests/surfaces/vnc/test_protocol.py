"""Addresses, logins and updates, with a server that sends exactly the bytes that a test gives it."""

import socket
import struct
import threading
import zlib
from contextlib import ExitStack, suppress

import numpy as np
import pytest

import opnb
from opnb.surfaces.vnc.address import ServerAddress
from tests.support.waiting import eventually

SIZE = WIDTH, HEIGHT = 21, 9
NO_LOGIN = b"RFB 003.008\n\x01\x01" + bytes(4)


def rectangle(encoding, data=b"", box=(0, 0, *SIZE)):
    return struct.pack(">4Hi", *box, encoding) + data


def update(*rectangles):
    return struct.pack(">BxH", 0, len(rectangles)) + b"".join(rectangles)


def screen_of(width, height):
    return struct.pack(">HH16xI", width, height, 0)


def sized(data):
    return struct.pack(">I", len(data)) + data


def tight(header, data):
    """With its first zlib stream reset."""
    packed = zlib.compress(data, 0)
    length = [len(packed)] if len(packed) < 128 else [len(packed) & 127 | 128, len(packed) >> 7]
    return bytes([header[0] | 1, *header[1:], *length]) + packed


def bgrx(pixels):
    return np.dstack([pixels[..., ::-1], pixels[..., :1]]).tobytes()


BLACK = update(rectangle(0, bytes(WIDTH * HEIGHT * 4)))


class Script(ExitStack):
    def __init__(self, opening):
        super().__init__()
        self.listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._serve, args=[opening], daemon=True).start()

    def _serve(self, opening):
        self.client, _ = self.listener.accept()
        with self.client, suppress(OSError):
            self.client.sendall(opening)
            while self.client.recv(4096):
                pass


@pytest.fixture
def connected(monkeypatch):
    # The script answers no probe, so the client must go on asking for changes.
    monkeypatch.setattr("opnb.surfaces.vnc.connection._UNWATCHED", float("inf"))
    with Script(NO_LOGIN + screen_of(*SIZE) + BLACK) as server, opnb.VNC(server.address) as screen:
        yield screen, server.client.sendall


@pytest.fixture
def no_network(monkeypatch):
    """Lists what would have been looked up or connected to. Nothing is."""
    tried = []

    def refuse(*arguments, **_):
        tried.append(arguments[0])
        raise ConnectionRefusedError("refused by the test")

    for name in ("create_connection", "getaddrinfo", "gethostbyname", "socket"):
        monkeypatch.setattr(socket, name, refuse)
    return tried


@pytest.mark.parametrize(
    ("text", "host", "port", "local"),
    [
        ("localhost:5901", "localhost", 5901, True),
        (":1", "localhost", 5901, True),
        ("127.0.0.9", "127.0.0.9", 5900, True),
        ("[::1]:2", "::1", 5902, True),
        ("vnc://Box.example::22/", "box.example", 22, False),
        ("localhost.example:5901", "localhost.example", 5901, False),
        ("127.0.0.1.example", "127.0.0.1.example", 5900, False),
    ],
)
def test_addresses_are_read_as_viewers_read_them(text, host, port, local):
    address = ServerAddress.parse(text)
    assert (*address, address.is_local) == (host, port, local)
    assert ServerAddress.parse(str(address)) == address


@pytest.mark.parametrize("address", ["", "a b", "host:70000", "host::0", "me:hunter2@host", "::1:5901", 5901])
def test_a_bad_address_is_refused_and_not_repeated(address, no_network):
    with pytest.raises(opnb.BadArgument, match="host:5901") as refusal:
        opnb.VNC(address)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("host", ["192.0.2.7", "box.example", "[2001:db8::1]", "0.0.0.0"])
def test_nothing_is_sent_to_another_machine_unless_code_allows_it(host, no_network):
    with pytest.raises(opnb.Blocked, match="ssh -N -L 5901:localhost:5902"):
        opnb.VNC(f"{host}:5902", password=opnb.Secret("unset"))
    with pytest.raises(opnb.BadArgument, match="True or False"):
        opnb.VNC.from_data({"address": host, "allow_unencrypted": "false"})
    assert no_network == []
    with pytest.raises(opnb.SurfaceError, match="No VNC server could be reached"):
        opnb.VNC(f"{host}:5902", allow_unencrypted=True)
    assert no_network == [(host.strip("[]"), 5902)]


def test_a_password_must_be_a_secret(no_network):
    with pytest.raises(opnb.BadArgument, match="Secret") as refusal:
        opnb.VNC(":1", password="hunter2")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "login", [b"RFB 003.003\n\0\0\0\1", b"RFB 003.007\n\1\1", b"RFB 003.889\n\2\x1e\1" + bytes(4)]
)
def test_every_version_logs_in(login):
    with Script(login + screen_of(*SIZE) + BLACK) as server, opnb.VNC(server.address) as screen:
        assert repr(screen) == f"<VNC {server.address} 21x9 open>"


@pytest.mark.parametrize(
    ("opening", "words"),
    [
        (b"SSH-2.0-OpenSSH_9.2\r\n", "not VNC's"),
        (b"RFB 003.008\n\0" + sized(b"Too many tries"), "refused the connection. It said: 'Too many tries'"),
        (b"RFB 003.008\n\0\xff\xff\xff\xff", "4,294,967,295 bytes"),
        (b"RFB 003.008\n\2\x13\x1e", "VeNCrypt, Apple's"),
        (b"RFB 003.008\n\1\2", "needs a password"),
        (NO_LOGIN + screen_of(65535, 65535), "65535x65535 screen"),
        (NO_LOGIN + screen_of(*SIZE) + b"\x63", "unknown type 99"),
    ],
)
def test_a_server_that_cannot_be_used_is_explained(opening, words):
    with Script(opening) as server, pytest.raises(opnb.SurfaceError, match=words):
        opnb.VNC(server.address)


def test_each_encoding_gives_exact_pixels(connected):
    screen, send = connected
    rng = np.random.default_rng(1)
    raw, deflated, plain, smooth = rng.integers(0, 256, (4, HEIGHT, WIDTH, 3), np.uint8)
    palette, indexes = rng.integers(0, 256, (5, 3), np.uint8), rng.integers(0, 5, (HEIGHT, WIDTH), np.uint8)
    padded = np.pad(smooth.astype(int), ((1, 0), (1, 0), (0, 0)))
    predicted = (padded[:-1, 1:] + padded[1:, :-1] - padded[:-1, :-1]).clip(0, 255)
    bits = np.packbits(indexes % 2, axis=1)
    for message, expected in [
        (rectangle(0, bgrx(raw)), raw),
        (rectangle(1, bytes(4), (1, 0, WIDTH - 1, HEIGHT)), np.hstack([raw[:, :1], raw[:, :-1]])),
        (rectangle(6, sized(zlib.compress(bgrx(deflated)))), deflated),
        (rectangle(7, b"\x80\1\2\3"), np.full_like(raw, (1, 2, 3))),
        (rectangle(7, tight(b"\0", plain.tobytes())), plain),
        (rectangle(7, tight(b"\x40\1\4" + palette.tobytes(), indexes.tobytes())), palette[indexes]),
        (rectangle(7, tight(b"\x40\1\1" + palette[:2].tobytes(), bits.tobytes())), palette[indexes % 2]),
        (rectangle(7, tight(b"\x40\2", (smooth - predicted).astype(np.uint8).tobytes())), smooth),
    ]:
        before = screen.frame()
        send(update(rectangle(-239, bytes(5), (0, 0, 1, 1)), message))
        assert np.array_equal(screen.next_frame(before, 30).pixels, expected)


def test_a_resized_screen_shows_only_once_it_is_whole(connected):
    screen, send = connected
    before = screen.frame()
    send(update(rectangle(-223, box=(0, 0, 4, 2))) + update(rectangle(7, b"\x80\1\1\1", (0, 1, 4, 1))))
    assert screen.next_frame(before, 0.1) is before
    send(update(rectangle(7, b"\x80\1\1\1", (0, 0, 4, 1))))
    assert screen.next_frame(before, 30).pixels.tolist() == [[[1, 1, 1]] * 4] * 2


BOMB = zlib.compress(bytes(2**20))
BAD = {
    "outside its 21x9 screen": update(rectangle(0, box=(0, 0, 65535, 65535))),
    r"\(20, 0, 2, 2\)": update(rectangle(1, struct.pack(">HH", 20, 0), (0, 0, 2, 2))),
    "encoding 21": update(rectangle(21)),
    "60000x60000 screen": update(rectangle(-223, box=(0, 0, 60000, 60000))),
    "0x0 screen": update(rectangle(-223, box=(0, 0, 0, 0))),
    "a cursor of": update(rectangle(-239, box=(0, 0, 60000, 60000))),
    "a rectangle of 4,294,967,295": update(rectangle(6, b"\xff" * 4)),
    "damaged": update(rectangle(6, sized(b"not zlib"))),
    "do not fit": update(rectangle(6, sized(BOMB))),
    "JPEG": update(rectangle(7, b"\x90")),
    "unknown filter": update(rectangle(7, b"\x40\7")),
    "not in its palette": update(rectangle(7, b"\x40\1\2" + bytes(9) + b"\3", (0, 0, 1, 1))),
    "a clipboard of 2,147,483,647": b"\3\0\0\0\x7f\xff\xff\xff",
}


@pytest.mark.parametrize("words", BAD)
def test_a_malformed_or_oversized_update_ends_the_connection_and_says_why(connected, words):
    screen, send = connected
    before = screen.frame()
    send(BAD[words])
    with pytest.raises(opnb.SurfaceCrashed, match=f"{words}.*reconnect"):
        screen.next_frame(before, 30)
    assert repr(screen).endswith("disconnected>")


def test_random_damage_is_never_an_internal_error():
    rng = np.random.default_rng(2)
    valid = update(
        rectangle(7, tight(b"\x40\1\4" + bytes(15), bytes(WIDTH * HEIGHT))),
        rectangle(1, bytes(4), (1, 1, 3, 3)),
        rectangle(7, b"\x40\2" + bytes(6), (3, 3, 2, 1)),
    )
    valid += struct.pack(">B3xiI", 3, -4, 1 << 28 | 1)
    for _ in range(60):
        damaged = bytearray(valid)
        damaged[rng.choice([*range(20), *range(-50, 0)])] = rng.choice([0, 1, 7, 128, 255])
        with Script(NO_LOGIN + screen_of(*SIZE) + BLACK) as server, opnb.VNC(server.address) as screen:
            with suppress(OSError):
                server.client.sendall(damaged)
                server.client.shutdown(socket.SHUT_WR)
            eventually(lambda: not screen.connected)
            with pytest.raises(opnb.SurfaceCrashed, match=r"sent .* closed|closed it|reset|Broken pipe"):
                screen.frame()
