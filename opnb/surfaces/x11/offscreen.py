"""One window's own pixels, whatever lies over it, read through shared memory."""

import mmap
import os
import socket
from typing import Any

import cv2
import numpy as np
from Xlib import X
from Xlib.error import XError
from Xlib.ext import composite
from Xlib.protocol import rq

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.surfaces.x11.connection import Connection
from opnb.surfaces.x11.requests import reply, request
from opnb.surfaces.x11.windows import WindowGone


class _AttachFd(rq.Request):  # type: ignore[misc]
    _request = request(6, rq.Card32("segment"), rq.Bool("read_only"), rq.Pad(3))


class _GetImage(rq.ReplyRequest):  # type: ignore[misc]
    _request = request(
        4,
        rq.Card32("drawable"),
        *(rq.Int16("x"), rq.Int16("y"), rq.Card16("w"), rq.Card16("h")),
        *(rq.Card32("planes"), rq.Card8("format"), rq.Pad(3), rq.Card32("segment"), rq.Card32("offset")),
    )
    _reply = reply(rq.Pad(24))


class OffscreenWindow:
    """Has the server keep a copy of `window`. Make and use it on the connection's thread."""

    def __init__(self, display: Any, window: Any) -> None:
        self._window = window
        self._to = {"display": display.display, "opcode": display.query_extension("MIT-SHM").major_opcode}
        window.composite_redirect_window(composite.RedirectAutomatic)
        self._segment = display.display.allocate_resource_id()
        screen = display.screen()
        memory = os.memfd_create("opnb-window")
        try:
            os.ftruncate(memory, screen.width_in_pixels * screen.height_in_pixels * 4)
            self._memory = mmap.mmap(memory, 0, prot=mmap.PROT_READ)
            # python-xlib cannot pass a file, so the request is taken from its queue and sent by hand.
            display.sync()
            _AttachFd(**self._to, segment=self._segment, read_only=False)
            queued, _ = display.display.request_queue.pop()
            socket.send_fds(display.display.socket, [queued._binary], [memory])
        finally:
            os.close(memory)

    def read(self, _: Connection, box: Box) -> Pixels:
        try:
            _GetImage(
                **self._to,
                **box._asdict(),
                drawable=self._window.id,
                planes=0xFFFFFFFF,
                format=X.ZPixmap,
                segment=self._segment,
                offset=0,
            )
        except XError as error:
            raise WindowGone(f"The window has closed, is hidden, or does not hold the box {box}.") from error
        bgrx = np.ndarray((box.h, box.w, 4), np.uint8, self._memory)
        return np.asarray(cv2.cvtColor(bgrx, cv2.COLOR_BGRA2RGB))
