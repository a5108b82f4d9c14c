"""Small numbers and random codes, as Chromium draws them."""

import html

import pytest

import opnb
from opnb import Box, Text

CELL = Box(0, 0, 200, 24)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    page = tmp_path_factory.mktemp("print") / "page.html"

    def read(lines, font, zoom=1, how=Text.read):
        style = f"font: {font}; height: {CELL.h - 5}px; padding: 5px 6px 0; white-space: pre"
        rows = "".join(f'<div style="{style}">{html.escape(line)}</div>' for line in lines)
        page.write_text(f'<meta charset="utf-8"><body style="margin: 0; zoom: {zoom}">{rows}', "utf-8")
        browser.goto(page)
        frame = browser.frame()
        return [how(Text(), frame, CELL.shift(0, CELL.h * row).scale(zoom)) for row in range(len(lines))]

    with opnb.Browser(size=(600, 720), capture="cdp") as browser:
        yield read


@pytest.mark.parametrize(
    "font",
    ["10px DejaVu Sans", "11px DejaVu Sans", "16px DejaVu Sans", "10px DejaVu Serif", "11px DejaVu Serif"],
)
def test_a_number_keeps_its_marks_and_gains_none(read, font):
    marked = ["-7", "-11", "-46%", "(-5)", "-.5", "-$12", "-17.4", "-339,813", "4-5", "12:30"]
    plain = ["4", "(44)", "+74", "x=4", "488", "- 5 apples"]
    assert read(marked + plain, font) == marked + plain
    assert read(["x = -1.9"], font)[0].endswith("-1.9")


def test_a_serif_is_not_a_point_among_thousands(read):
    assert read(["-990,752"], "14px DejaVu Serif") == ["-990,752"]
    assert read(["-859,933"], "12px DejaVu Serif") == ["-859,933"]


@pytest.mark.parametrize(
    "font",
    ["10px DejaVu Sans Mono", "bold 11px DejaVu Sans Mono", "11px Liberation Mono"],
)
def test_a_dotted_zero_is_told_from_a_6_an_8_and_a_9(read, font):
    numbers = ["0.91", "50,580", "-0.23", "15.501", "9240", "6,699", "868"]
    assert read(numbers, font) == numbers


def test_a_digit_too_small_to_tell_is_not_guessed(read):
    numbers = ["0.30", "-0.09", "9240", "2,460", "15.501", "40.040", "32.800", "7505"]
    got = read(numbers, "9px Liberation Mono", how=Text.number)
    values = [float(number.replace(",", "")) for number in numbers]
    assert all(each in (value, None) for each, value in zip(got, values, strict=True)), got
    assert got.count(None) < len(got) / 2


def test_a_point_is_not_a_comma(read):
    numbers = ["-3.004", "13.924", "-35,841", "Total 58,233"]
    assert read(numbers, "10px Liberation Sans") == read(numbers, "11px Liberation Sans") == numbers


def test_the_room_round_a_monospaced_comma_is_no_space(read):
    lines = ["Total 64,092", "Total 51,757", "100, 200"]
    assert read(lines, "11px Liberation Mono") == read(lines, "11px Liberation Sans") == lines


def test_numbers_are_neither_joined_nor_split(read):
    assert read(["4   5"], "16px DejaVu Sans") == ["4 5"]
    assert read(["-46%", "-11", "-339,813"], "10px DejaVu Sans Mono") == ["-46%", "-11", "-339,813"]


def test_a_monospaced_word_is_not_split(read):
    lines = ["eget quickly pharetra", "eget nam ultrices"]
    assert read(lines, "10px DejaVu Sans Mono", zoom=3) == lines


@pytest.mark.parametrize("font", ["10px DejaVu Sans", "bold 10px DejaVu Sans"])
def test_lookalikes_in_a_code_are_told_apart(read, font):
    codes = [f"the password is {code}" for code in ("4vW", "8ob3", "yC", "CdK", "kBB", "M0", "JbIpP8")]
    # In bold, an O is too little wider than a small letter to be told.
    codes += [] if "bold" in font else ["the password is 10OsW"]
    prose = ["Illinois sold 100 boxes", "OK, close it"]
    assert read(codes + prose, font, zoom=3) == codes + prose


@pytest.mark.parametrize("font", ["16px Liberation Sans", "13px Liberation Serif", "bold 20px DejaVu Sans"])
def test_a_number_is_whole_or_none(read, font):
    numbers = {"111": 111, "7111": 7111, "831": 831, "-238": -238, "-.5": -0.5, "1'234.50": 1234.5}
    numbers |= {"1 234,56": 1234.56, "12\u202f500": 12500}
    got = read(list(numbers), font, how=Text.number)
    assert all(each in (value, None) for each, value in zip(got, numbers.values(), strict=True)), got
    assert got.count(None) <= 2


def test_chinese_and_japanese_gain_no_spaces_and_their_numbers_are_whole(read):
    font, captions = "15px WenQuanYi Micro Hei", ["保存文件", "领取每日奖励", "ファイルを開く"]
    assert read(captions, font) == captions
    lines = ["金币1250", "剩余 37 次", "1.2万", "战力 35万"]
    assert read(lines, font, how=Text.number) == [1250, 37, 12000, 350000]
