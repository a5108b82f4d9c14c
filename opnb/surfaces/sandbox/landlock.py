"""Keeping the host's X displays from a sandbox that shares the host's network.

X servers listen on abstract sockets, which belong to the network and not to any folder, and often
admit their user without a cookie. Landlock closes those sockets, and the TCP ports of X.
"""

import ctypes
import os
import re
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from opnb.core.errors import SurfaceError

T = TypeVar("T")

# From linux/landlock.h and linux/prctl.h.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_RULE_NET_PORT = 2
_CONNECT_TCP = 1 << 1
_SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0
_SET_NO_NEW_PRIVS = 38

_X_PORT = 6000
_USUAL_DISPLAYS = range(256)


def without_host_displays(start: Callable[[], T]) -> T:
    """Call `start`. The processes that it starts cannot connect to the host's displays."""

    def confined() -> T:
        try:
            _confine_thread()
        except OSError as error:
            raise SurfaceError(
                "network=True would expose this machine's X displays, because the kernel cannot close them "
                f"off (Landlock: {error.strerror}). Use Linux 6.12 or later with Landlock on, "
                "or leave network=False."
            ) from error
        return start()

    # Landlock binds one thread and its children for good, so the thread is thrown away.
    with ThreadPoolExecutor(1, "opnb-landlock") as thread:
        return thread.submit(confined).result()


def _confine_thread() -> None:
    libc = ctypes.CDLL(None, use_errno=True)

    def call(function: Callable[..., int], *values: int | bytes) -> int:
        result = function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in values))
        if result < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return result

    handled = struct.pack("=3Q", 0, _CONNECT_TCP, _SCOPE_ABSTRACT_UNIX_SOCKET)
    rules = call(libc.syscall, _CREATE_RULESET, handled, len(handled), 0)
    try:
        # Landlock can only allow. Holding the interpreter lock keeps these many calls quick beside a
        # busy thread.
        quick = ctypes.PyDLL(None, use_errno=True)
        for port in set(range(1, 65536)) - _display_ports():
            call(quick.syscall, _ADD_RULE, rules, _RULE_NET_PORT, struct.pack("=2Q", _CONNECT_TCP, port), 0)
        call(libc.prctl, _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        call(libc.syscall, _RESTRICT_SELF, rules, 0)
    finally:
        os.close(rules)


def _display_ports() -> set[int]:
    locks = (re.fullmatch(r"\.X(\d+)-lock", path.name) for path in Path("/tmp").glob(".X*-lock"))
    return {_X_PORT + number for number in (*_USUAL_DISPLAYS, *(int(lock[1]) for lock in locks if lock))}
