import pytest

from opnb.surfaces.input_latency import InputLatency
from opnb.surfaces.surface import POLLED_PRESS

DRAWING = 0.003


@pytest.mark.parametrize("polls_a_second", [30, 35, 50, 60, 75])
def test_a_program_that_polls_sees_every_release(polls_a_second):
    latency, period = InputLatency(), 1 / polls_a_second
    for _ in range(200):
        # The button went up as the last press's effect was seen, just after a poll.
        gap = latency.next_gap()
        assert gap >= POLLED_PRESS
        latency.note(-(DRAWING + gap) % period + DRAWING)


def test_one_that_answers_at_once_is_not_waited_for_until_it_misses_a_press():
    latency = InputLatency()
    for seconds in [0.02, *[DRAWING] * 7]:
        assert latency.next_gap() >= POLLED_PRESS
        latency.note(seconds)
    assert latency.next_gap() == 0
    latency.note(None)
    assert latency.next_gap() >= POLLED_PRESS
