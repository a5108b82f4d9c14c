"""A stand-in for a person's desktop. Tests never use a display that they did not start."""

import os
import subprocess
from contextlib import ExitStack

from Xlib import XK, X

from opnb.surfaces.x11 import Xvfb
from opnb.surfaces.x11.windows import await_manager, list_windows
from tests.support.waiting import eventually


def consented(desktop):
    desktop.confirm_consent(desktop.request_consent())
    return desktop


class Desk(ExitStack):
    """An Xvfb with openbox, which DISPLAY points at. Its methods are the person's own hands."""

    def __init__(self, monkeypatch, size=(800, 600), managed=True):
        super().__init__()
        self.xvfb = self.enter_context(Xvfb(size))
        self.connection = self.xvfb.connect()
        for name, value in self.xvfb.environment.items():
            monkeypatch.setenv(name, value)
        for name in ("WAYLAND_DISPLAY", "XDG_SESSION_TYPE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr("opnb.surfaces.desktop.consent.person_at_terminal", lambda: False)
        self._environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(self.xvfb.folder)}
        self._environment |= self.xvfb.environment
        if managed:
            self.start(["openbox", "--sm-disable"])
            eventually(lambda: await_manager(self.connection))

    def start(self, command):
        process = self.enter_context(subprocess.Popen(command, env=self._environment))
        self.callback(process.kill)
        return process

    def run(self, *command, **options):
        return subprocess.run(command, env=self._environment, check=True, text=True, **options)

    def show(self, witness):
        known = list_windows(self.connection)
        self.start(witness.command)
        witness.awaits(1, "ready")
        (window,) = eventually(lambda: set(list_windows(self.connection)) - set(known))
        window.focus()
        return window

    def move(self, x, y):
        self._fake(X.MotionNotify, x=x, y=y)

    def click(self, x, y):
        self.move(x, y)
        self._fake(X.ButtonPress, 1)
        self._fake(X.ButtonRelease, 1)

    def keys(self, *names, down):
        for name in names:
            code = self.connection.call(
                lambda display, n=name: display.keysym_to_keycode(XK.string_to_keysym(n))
            )
            self._fake(X.KeyPress if down else X.KeyRelease, code)

    def _fake(self, *arguments, **options):
        self.connection.call(lambda display: display.xtest_fake_input(*arguments, **options))
        self.connection.sync()
