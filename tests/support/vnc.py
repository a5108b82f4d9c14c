"""Real VNC servers on loopback, and a cable to one that a test can pull."""

import os
import select
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from opnb.core.process import Supervised
from opnb.surfaces.x11 import Xvfb
from tests.support.ports import reserved_port
from tests.support.waiting import eventually


class VncServer(ExitStack):
    """`kind` is "tigervnc" or "x11vnc". Its X display has a window manager."""

    def __init__(self, kind="tigervnc", size=(400, 300), password=None, options=()):
        super().__init__()
        with ExitStack() as cleanup:
            self.kind, self._cleanup = kind, cleanup
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            self.port = cleanup.enter_context(reserved_port())
            self.address = f"127.0.0.1:{self.port}"
            self.environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(self.folder)}
            options = ["-rfbport", str(self.port), "-localhost", *options]
            if password:
                stored = subprocess.check_output(["tigervncpasswd", "-f"], input=password.encode())
                (self.folder / "passwd").write_bytes(stored)
                options += ["-rfbauth", str(self.folder / "passwd")]
            getattr(self, f"_start_{kind}")(size, password, options)
            self.start(["openbox", "--sm-disable"])
            eventually(lambda: "window id" in self.run("xprop", "-root", "_NET_SUPPORTING_WM_CHECK"))
            self.push(cleanup.pop_all())
        self._cleanup = self

    def start(self, command, **options):
        return self._cleanup.enter_context(Supervised(command, env=self.environment, **options))

    def run(self, *command, **options):
        return subprocess.check_output(command, env=self.environment, text=True, **options)

    def show(self, witness):
        self.start(witness.command)
        witness.awaits(1, "ready")

    def _start_tigervnc(self, size, password, options):
        self.process = self.start(
            [
                *("Xtigervnc", "-displayfd", "1", "-geometry", "{}x{}".format(*size), "-depth", "24"),
                *("-nolisten", "tcp", "-noreset", "-UseIPv6=0", "-UseBlacklist=0"),
                *("-SecurityTypes", "TLSVnc,VncAuth" if password else "None", *options),
            ]
        )
        number = self.process.stdout.readline().decode().strip()
        assert number, self.process.stderr
        self.environment["DISPLAY"] = f":{number}"

    def _start_x11vnc(self, size, password, options):
        self.environment |= self._cleanup.enter_context(Xvfb(size)).environment
        # Or it leaves the clipboard alone for its first seconds.
        self.environment["X11VNC_AVOID_WINDOWS"] = "never"
        self.process = self.start(
            ["x11vnc", "-norc", "-forever", "-shared", "-noipv6", "-rfbportv6", "-1", *options]
        )
        assert self.process.stdout.readline().startswith(b"PORT="), self.process.stderr


class Qemu(ExitStack):
    """A virtual PC with no disk. It reaches no network."""

    def __init__(self, *options):
        super().__init__()
        port = self.enter_context(reserved_port())
        self.address = f"127.0.0.1:{port}"
        command = ["qemu-system-x86_64", "-m", "64", "-nic", "none", "-vnc", f"127.0.0.1:{port - 5900}"]
        self.process = self.enter_context(
            Supervised([*command, "-monitor", "stdio", *options], stdin=subprocess.PIPE, bufsize=0)
        )
        self._read_answer()
        assert self.address in self.ask("info vnc")

    def ask(self, command):
        """What QEMU's own monitor answers."""
        self.process.stdin.write(f"{command}\n".encode())
        return self._read_answer().partition("\n")[2]

    def text(self):
        """The characters on the guest's text screen, from its video memory."""
        cells = [word for word in self.ask("xp /2000hx 0xb8000").split() if word.startswith("0x")]
        screen = "".join(chr(int(cell, 16) & 0xFF) for cell in cells)
        return "\n".join(screen[start : start + 80].rstrip() for start in range(0, 2000, 80))

    def _read_answer(self):
        answer = b""
        while not answer.endswith(b"(qemu) "):
            chunk = self.process.stdout.read(65536)
            assert chunk, self.process.stderr
            answer += chunk
        return answer.decode(errors="replace")


class Tunnel(ExitStack):
    """Forwards a port of its own to a server's, as `ssh -L` does."""

    def __init__(self, port):
        super().__init__()
        self.received = 0
        self.flowing = threading.Event()
        self.flowing.set()
        self._ends = []
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{listener.getsockname()[1]}"
        self.callback(listener.shutdown, socket.SHUT_RDWR)
        self.callback(self.flowing.set)
        self.callback(self.cut)
        threading.Thread(target=self._accept, args=[listener, port], daemon=True).start()

    def cut(self):
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener, port):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                self._ends += ends
                threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, client, server):
        with client, server, suppress(OSError):
            while data := (source := select.select([client, server], [], [])[0][0]).recv(65536):
                self.flowing.wait()
                self.received += len(data) * (source is server)
                (client if source is server else server).sendall(data)
