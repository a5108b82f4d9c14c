"""Calling a Toolbox in tests."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

from PIL import Image

from tests.support.waiting import eventually

HOLD_W = {"action": "hold_key", "text": "w", "duration": 10}
WAIT_FOR_EVER = {"ops": [{"op": "wait_until", "cond": {"target": "popup"}, "timeout_s": 200}]}


def ok(box, tool, /, **arguments):
    result = box.call(tool, arguments)
    assert not result.is_error, result.text
    return result.data


def refused(box, tool, /, **arguments):
    result = box.call(tool, arguments)
    assert result.is_error, result.text
    assert not result.images
    return result.data["error"]


def begun(box, tool, arguments, going):
    """The future of a call on another thread, once `going()` is true."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(box.call, tool, arguments)
    pool.shutdown(wait=False)
    eventually(lambda: going() or future.done())
    assert not future.done(), future.result().text
    return future


def picture(png):
    return Image.open(BytesIO(png))
