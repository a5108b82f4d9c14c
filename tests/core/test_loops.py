"""Work that is shared between threads."""

import threading

import pytest

from opnb.core.loops import in_parallel, is_worker


def test_work_starts_before_the_last_item_is_made_and_keeps_its_order():
    started = threading.Event()

    def items():
        yield from (1, 2)
        yield 3 if started.wait(30) else 0

    assert in_parallel(lambda item: started.set() or 10 * item, items()) == [10, 20, 30]


@pytest.mark.parametrize(("count", "expected"), [(0, []), (1, [False]), (2, [True, True])])
def test_a_lone_item_stays_on_the_callers_thread(count, expected):
    assert in_parallel(lambda _: is_worker(), range(count)) == expected
