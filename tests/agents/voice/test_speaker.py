import itertools

from hypothesis import given
from hypothesis import strategies as st

from opnb.agents.voice.speaker import BYTES_A_SECOND, LEAD, TICK, Speaker


@given(st.lists(st.integers(0, 200_000), max_size=8))
def test_any_burst_is_played_whole_in_few_messages_and_little_ahead(sizes):
    sent, now = [], 0.0
    speaker = Speaker(lambda audio: sent.append((now, audio)))
    pieces = [bytes([number]) * size for number, size in enumerate(sizes)]
    for piece in pieces:
        speaker.add("item", piece)
    while speaker.speaking(now):
        speaker.tick(now)
        assert sum(len(audio) for _, audio in sent) / BYTES_A_SECOND - now <= LEAD + 0.51
        now += 0.03
    assert b"".join(audio for _, audio in sent) == b"".join(pieces)[: sum(sizes) // 2 * 2]
    assert all(len(audio) % 2 == 0 for _, audio in sent)
    assert all(later - earlier >= TICK for (earlier, _), (later, _) in itertools.pairwise(sent))


def test_hush_says_how_much_of_each_unfinished_item_was_heard():
    speaker = Speaker(lambda _: None)
    for item in ("heard", "cut", "unheard"):
        speaker.add(item, bytes(2 * BYTES_A_SECOND))
    for step in range(21):
        speaker.tick(step / 8)
    assert speaker.hush(2.5) == {"cut": 500, "unheard": 0}
    assert not speaker.speaking(2.5)
    assert speaker.hush(3) == {}
