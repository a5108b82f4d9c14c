import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opnb import BadArgument, Text
from opnb.vision.text.ocr import phrases
from opnb.vision.text.ocr.numbers import first_number, first_seconds

# Letters that OCR confuses, so that near misses are common. Only "rn", "vv" and "I" are forgiven among them.
words = st.text("aceoilhmt", min_size=1, max_size=6)


@pytest.mark.parametrize(
    ("phrase", "read"),
    [
        ("You get some logs", "00:05 you get some LOGS."),
        ("You get some logs", "Y0u get sorne 1ogs"),
        ("You get some logs", "Youget so me Iogs"),
        ("Tree: Chop", "Tree; Chop / 2 more"),
        ("level 10", "(level-1O)"),
        ("I should cook", "| should cook"),
        ("It's done", "It’s done"),
        ("1000 coins", "1,000 coins"),
        ("café", "cafe\u0301"),
        ("+", "2 + 2"),
        ("...", "wait..."),
        ("保存", "文件保存完毕"),
        ("second", "first\nsecond"),
    ],
)
def test_slips_are_forgiven(phrase, read):
    assert Text(phrase).matches(read)


@pytest.mark.parametrize(
    ("phrase", "read"),
    [
        ("You get some logs", "You get some legs"),
        ("You get some logs", "You get some log"),
        ("You get some logs", "You get no logs"),
        ("You get some logs", "You get some l\ufffdgs"),
        ("You fail to climb", "You fall to climb"),
        ("You burn the corn", "You bum the com"),
        ("Save", "Saved"),
        ("lock", "unlock"),
        ("can", "can't"),
        ("so", "50"),
        ("10", "lo"),
        ("level 10", "level 18"),
        ("level 1", "level 12"),
        ("level 12", "level 1 2"),
        ("5 coins", "1.5 coins"),
        ("5 coins", "-5 coins"),
        ("-5 coins", "5 coins"),
        ("15 coins", "1.5 coins"),
        ("500", "1,500"),
        ("slot B8", "slot 88"),
        ("105", "10s"),
        ("C++", "C"),
    ],
)
def test_one_word_or_number_is_never_taken_for_another(phrase, read):
    assert not Text(phrase).matches(read)


@given(words, words)
def test_words_match_only_themselves(one, other):
    assert Text(f"the {one} here").matches(f"the {other} here") == (one == other)


@given(st.integers(-2000, 2000), st.integers(-2000, 2000))
def test_numbers_match_only_themselves(one, other):
    assert Text(f"got {one} logs").matches(f"got {other:,} logs") == (one == other)
    assert Text(f"got {one} logs").matches(f"got {one:,} logs")


@given(st.text(min_size=1, max_size=20).map(lambda text: " ".join(text.split())).filter(bool))
def test_any_phrase_matches_itself(phrase):
    assert Text(phrase).matches(phrase)


def test_a_minus_sign_at_the_end_counts():
    assert [Text("Zoom -").matches(each) for each in ("Zoom −", "Zoom +", "Zoom")] == [True, False, False]


def test_without_fuzzy_only_the_case_may_differ():
    text = Text("Tree: Chop", fuzzy=False)
    assert [text.matches(read) for read in ("tree: chop", "Tree Chop", "Tree: Ch0p")] == [True, False, False]


def test_regular_expressions_keep_their_flags():
    assert Text(re.compile(r"level \d+", re.IGNORECASE)).matches("LEVEL 12")
    assert not Text(r"level \d+", regex=True).matches("LEVEL 12")
    assert not Text(r"level \d+").matches("level 12")


def test_a_runaway_expression_is_stopped(monkeypatch):
    monkeypatch.setattr(phrases, "_REGEX_SECONDS", 0.05)
    with pytest.raises(BadArgument, match="nested repeats"):
        Text(r"(a|aa)+$", regex=True).matches("a" * 80 + "!")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("Gold: 1,250.", 1250),
        ("$1,250.75", 1250.75),
        ("1.250.000", 1250000),
        ("1.250,5", 1250.5),
        ("3,5", 3.5),
        (".5", 0.5),
        ("-$40", -40),
        ("(level-9)", 9),
        ("12K", 12000),
        ("1.1M", 1100000),
        ("12km", 12),
        ("1O5", 105),
        ("Ore: O", 0),
        ("Lvl7", 7),
        ("I am old", None),
        ("1.2.3", None),
        ("x12", 12),
        ("Lv.5", 5),
        ("30s", 30),
        ("5GB", 5),
        ("-A2", None),
        ("7G083", None),
        ("@ / 1000", None),
        ("- 235", None),
        ("1'234.50", 1234.5),
        ("1 234,56", 1234.56),
        ("12 500 €", 12500),
        ("12 500", None),
        ("12 50", 12),
        ("7 4 8", None),
        ("47 0 4", None),
        ("250|", 250),
        ("25|0", None),
        ("1250…", None),
        ("Back in 3...", 3),
        ("1,23,456", 123456),
        ("1.234 million cookies", 1234000),
        ("2 Trillion", 2 * 10**12),
        ("$3.4bn", 3400000000),
        ("5 quadrillion", None),
        ("7.8Qa", None),
        ("£2.5m", None),
        ("250m", 250),
        ("3 millstones", 3),
        ("Loss: ($842.10)", None),
        ("Upgrade ($4.99)", 4.99),
        ("Inbox (3)", 3),
        ("Refund: - $20.00", None),
        ("Score - 20", 20),
        ("1,234.50-", None),
        ("3-star", 3),
        ("1.250", 1.25),
        ("0,350", 0.35),
        ("1.5e-3", 0.0015),
        ("0:59", None),
        ("1d 11h", None),
        ("2024-01-05", None),
        ("1½", None),
        ("金币1.2万", 12000),
        ("余额-３０元", -30),
        ("3亿", 300000000),
        ("1万2000", None),
        ("5千克", 5),
        ("1\ufffd", None),
        ("\ufffd.5", None),
    ],
)
def test_numbers(text, number):
    assert first_number(text) == number


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("4:30", 270),
        ("Ready in 1:02:03.", 3723),
        ("Time:0:59", 59),
        ("2:01:02:03", 176523),
        ("0:07.5", 7.5),
        ("-0:05", -5),
        ("1d 11h", 126000),
        ("2m30s left", 150),
        ("1 hour, 5 minutes", 3900),
        ("1 hour and 20 minutes", 4800),
        ("1d 02:03:04", 93784),
        ("3小时5分", 11100),
        ("Wave 3 ends in 45s", 45),
        ("1d 11:30", None),
        ("1y 3d", None),
        ("1h 30", None),
        ("4:3", None),
        ("4:75", None),
        ("4:305", None),
        ("4:30 PM", None),
        ("\ufffd:02:03", None),
        ("\ufffdd 11h", None),
        ("12", None),
        ("5 stars", None),
    ],
)
def test_timers(text, seconds):
    assert first_seconds(text) == seconds


@given(st.integers(0, 10**6))
def test_durations_read_back(seconds):
    minutes, s = divmod(seconds, 60)
    h, m = divmod(minutes, 60)
    assert first_seconds(f"{h}:{m:02}:{s:02}") == first_seconds(f"{h // 24}d {h % 24}h {m}m {s}s") == seconds


@given(st.integers(-(10**15), 10**15))
def test_integers_read_back(number):
    assert first_number(f"x {number:,} y") == first_number(f"{number}") == number
