"""The Jupyter server extension behind the STOP key and the STOP button in JupyterLab's menu bar.

Neither needs a widget or the page's kernel connection, so both work after a reload while a cell is busy, and
for notebooks that are not open. The page's half is `front/stop-button.js`, and `jupyter/` at the top of the
repository holds the files that register the two.
"""

import asyncio
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler, FileFindHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from tornado.web import authenticated

from opnb.core.control_channel import MESSAGE_TYPE, STOP_ADDRESS, pid_file

REPLY_TIMEOUT = 2.0


class StopHandler(APIHandler):
    """Sends "status", "stop" or "resume" to each kernel that has imported opnb, and lists their replies.

    With `only` in the body, the action goes to those kernels, and the rest are asked for their status.
    """

    auth_resource = "kernels"
    # The page's polling must not keep an idle server from being shut down.
    _track_activity = False

    @authenticated
    @authorized(action="execute")  # type: ignore[untyped-decorator]
    async def post(self, action: str) -> None:
        kernels = {id: self.kernel_manager.get_kernel(id) for id in self.kernel_manager.list_kernel_ids()}
        only = (self.get_json_body() or {}).get("only") or kernels
        asked = [
            _ask(id, kernel, action if id in only else "status")
            for id, kernel in kernels.items()
            if _has_opnb(kernel)
        ]
        self.finish({"kernels": await asyncio.gather(*asked)})


def _has_opnb(kernel: Any) -> bool:
    """Other kernels are sent nothing: an unknown message makes them log errors and report being idle."""
    try:
        # A kernel that was killed leaves its file behind, and its successor has the same connection file.
        return psutil.pid_exists(int(pid_file(kernel.connection_file).read_text()))
    except (OSError, ValueError):
        return False


async def _ask(id: str, kernel: Any, action: str) -> dict[str, object]:
    replies: asyncio.Queue[list[bytes]] = asyncio.Queue()
    with closing(kernel.connect_control()) as stream, suppress(TimeoutError):
        stream.on_recv(replies.put_nowait)
        kernel.session.send(stream, MESSAGE_TYPE, {"address": STOP_ADDRESS, "message": {"action": action}})
        _, frames = kernel.session.feed_identities(await asyncio.wait_for(replies.get(), REPLY_TIMEOUT))
        return {"id": id, "answered": True, **kernel.session.deserialize(frames)["content"]}
    return {"id": id, "answered": False, "stopped": False, "active": True}


def _load_jupyter_server_extension(server: ServerApp) -> None:
    base, widgets = url_path_join(server.base_url, "opnb"), str(Path(__file__).parents[1])
    routes: list[Any] = [
        (f"{base}/(status|stop|resume)", StopHandler),
        (rf"{base}/static/([\w/-]+\.(?:js|css))", FileFindHandler, {"path": widgets}),
    ]
    server.web_app.add_handlers(".*$", routes)
