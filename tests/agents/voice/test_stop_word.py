import pytest

from opnb.agents.voice.stop_word import says_stop


@pytest.mark.parametrize(
    "words",
    [
        "stop",
        "STOP!",
        "Stop stop stop",
        "No, no, stop.",
        "please stop",
        "Stop chopping the trees",
        "Okay wait stop that",
        "Could you just stop?",
        "I said stop",
        "I want you to stop right now",
        "Let’s stop",
        "That's the wrong tree—stop!",
        "Chop the maple. Actually, stop.",
        "Stop at once",
        "Stop before you sell it",
        "Stop, if you can",
        "If it is full, bank it. Stop!",
        '"Stop."',
    ],
)
def test_an_order_to_stop(words):
    assert says_stop(words)


@pytest.mark.parametrize(
    "words",
    [
        "",
        "Don't stop",
        "Please do not stop chopping",
        "Chop five trees, then stop.",
        "Chop five trees and stop",
        "Chop trees. Stop when the inventory is full.",
        "When the bank holds a hundred, stop.",
        "Stop after ten logs",
        "Stop by the bank",
        "Find the nearest bus stop",
        "Click the Stop button",
        "Stopwatch, please",
        "Search for non-stop flights",
        "Why did you stop?",
    ],
)
def test_a_task_that_holds_the_word(words):
    assert not says_stop(words)
