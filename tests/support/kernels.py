"""A kernel that listens on socket files. Its TCP ports would be picked and freed well before it binds."""

import tempfile
from contextlib import contextmanager

from traitlets.config import Config


@contextmanager
def kernel_config():
    # pytest's own folders can be too long for a socket's path.
    with tempfile.TemporaryDirectory(prefix="kernel-") as folder:
        yield Config(KernelManager={"transport": "ipc", "ip": f"{folder}/socket"})
