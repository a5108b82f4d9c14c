"""An IPython start-up file for test kernels, which lets a test look in even while a cell is busy."""


def _start_probe(namespace):
    import os
    import threading
    import traceback
    from multiprocessing.connection import Listener
    from pathlib import Path

    address = Path(os.environ["OPNB_TEST_PROBES"], Path(os.environ["JPY_SESSION_NAME"]).stem)
    address.unlink(missing_ok=True)
    listener = Listener(str(address))

    def serve():
        while True:
            with listener.accept() as connection:
                try:
                    connection.send((eval(connection.recv(), namespace), None))
                except Exception:
                    connection.send((None, traceback.format_exc()))

    threading.Thread(target=serve, name="test-probe", daemon=True).start()


_start_probe(globals())
