import socket
from contextlib import contextmanager


@contextmanager
def reserved_port():
    """A port for a server that sets SO_REUSEADDR. It stays bound, so nothing else is given it meanwhile."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
