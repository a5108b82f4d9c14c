"""Text on screens that a real program drew, judged by what that program says it drew."""

import json
import re

import pytest
from rapidfuzz.distance import Levenshtein

import opnb
from opnb import Box, Font, Frame, Text
from tests.support.waiting import eventually

RSC_COLORS = [(255, 255, 255), (255, 255, 0), (0, 255, 255), (255, 144, 64), (192, 255, 0), (64, 255, 0)]
FORM = """<body style="font: 10px sans-serif; background: {paper}; color: {ink}; width: 170px">
<p>Enter the <b>password</b> into the field and press the button below.</p>
<p><a href=# style="color: inherit">Forgot something</a> or need help</p>
<label><input type=radio><span>Small</span></label><br>
<label><input type=checkbox><span>Gift wrap</span></label>
<table border=1 style="border-collapse: collapse; font: inherit; color: inherit">
<tr><td>Country<td>Chile<tr><td>Year of birth<td>1990</table>
<input size=6> <button>Submit</button>"""
PLACES = """() => [...document.querySelectorAll("b, a, span, td, button")].map((each) => {
  const { x, y, width, height } = each.getBoundingClientRect();
  return [each.textContent.trim(), [x, y, width, height]];
})"""
# The chat shows the game's clock, which would make it another picture on every run.
WORK_AT_ONCE = """async () => {
  const { prototype } = (await import("./game.js")).Game;
  const { click } = prototype;
  prototype.click = function (point) {
    const hit = click.call(this, point);
    while (this.task ?? this.player.goal) this.tick();
    return hit;
  };
}"""


@pytest.fixture(scope="module")
def rsc(samples):
    folder = samples / "rsc" / "text"
    lines = json.loads((folder / "truth.json").read_text())
    return [(Frame.open(folder / line["file"]), line["box"], line["text"], line["kind"]) for line in lines]


def share_right(pairs):
    return 1 - sum(Levenshtein.distance(*pair) for pair in pairs) / sum(len(truth) for _, truth in pairs)


@pytest.mark.parametrize(("kind", "target"), [("chat", 0.99), ("hover", 0.95)])
def test_runescape_lines_given_their_region_and_colours(rsc, kind, target):
    text = Text(colors=RSC_COLORS)
    assert (
        share_right([(text.read(frame, box), truth) for frame, box, truth, k in rsc if k == kind]) >= target
    )


@pytest.mark.parametrize("colors", [RSC_COLORS, None], ids=["colours given", "colours worked out"])
@pytest.mark.parametrize("half", [0, 1])
def test_a_font_from_half_of_the_runescape_lines_reads_the_other_half(rsc, half, colors):
    taught = [line[:3] for line in rsc[half::2]]
    text, known = Text(font=Font.learn(taught, colors)), set("".join(truth for *_, truth in taught))
    pairs = [
        (text.read(frame, box), "".join(char if char in known else Font.UNKNOWN for char in truth))
        for frame, box, truth, _ in rsc[1 - half :: 2]
    ]
    assert share_right(pairs) >= 0.99


def test_runescape_chat_is_found_in_the_whole_frame(rsc):
    for frame, box, truth, _ in (line for line in rsc if line[3] == "chat"):
        assert any(Box(*box).contains(match.center) for match in Text(truth).find(frame)), truth


@pytest.fixture(scope="module")
def browser():
    with opnb.Browser(size=(640, 360), capture="cdp") as browser:
        yield browser


@pytest.mark.parametrize(("paper", "ink"), [("white", "black"), ("#202124", "#e8eaed")])
def test_a_small_web_form(browser, tmp_path, paper, ink):
    page = tmp_path / "form.html"
    page.write_text(FORM.format(paper=paper, ink=ink))
    browser.goto(page.as_uri())
    frame = browser.frame()
    for words, box in browser.evaluate(PLACES):
        assert any(Box.of(box).contains(match.center) for match in Text(words).find(frame)), words


@pytest.mark.parametrize("scale", [1, 2])
def test_every_line_of_groves_chat_is_read_from_the_whole_frame(browser, scale):
    browser.resize((640 * scale, 360 * scale))
    browser.goto(opnb.demo_url(seed=scale, speed=0, surprises=False))
    browser.evaluate(WORK_AT_ONCE)
    for count, kind in enumerate(["tree", "rock", "tree"], 1):
        things = browser.evaluate("grove.state().things")
        browser.click(
            *Box(*next(each["box"] for each in things if each["kind"] == kind and each["ready"])).center
        )
        eventually(lambda count=count: browser.evaluate("grove.state().logs + grove.state().ore") == count)
    browser.move(1, 1)
    frame, chat = browser.frame(), browser.evaluate("grove.state().chat")
    stamped = (re.fullmatch(r"\d\d:\d\d (.*)", line.text) for line in Text().lines(frame))
    assert [line[1] for line in stamped if line] == chat
    assert len(Text("You get some logs").find(frame)) == chat.count("You get some logs.") > 0
