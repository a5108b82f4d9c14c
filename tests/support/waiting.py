import time


def eventually(check, timeout=30):
    """Poll until `check()` is truthy and return its value. The timeout only bounds a failure."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(0.02)
    return value
