import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import opnb
from opnb import Frame, Macro, Trace
from opnb.macro import changed, click, expect, gone, repeat, type_text, visible, wait
from opnb.macro.trace.frame_store import FrameStore

FRAME_BYTES = 320 * 300 * 3


@pytest.fixture
def run(bot):
    steps = repeat(click("apple", verify=changed()), until=gone("apple")), type_text("<script>=1+1")
    return bot.run(Macro(*steps, expect(visible("plum")), name="<b>pick"), check=False)


def test_each_row_has_the_frames_behind_it(bot, run):
    def apples(number, **which):
        return len(bot.map.find("apple", run.trace.frame(number, **which)))

    assert [(apples(n), apples(n, after=True)) for n in (1, 2, 3)] == [(3, 2), (2, 1), (1, 0)]
    assert len(list(run.trace.frames())) == 4
    assert not run.trace.picture(1).same_pixels(run.trace.frame(1))
    table = run.trace.to_pandas()
    assert list(table.action) == ["click"] * 3 + ["until", "type_text", "expect"]
    assert (table.x[0], table.y[0]) == run.trace.row(1).point
    assert table.frame[0].load().same_pixels(run.trace.frame(1))
    assert list(table.error.notna()) == [False] * 5 + [True]


def test_a_trace_survives_saving_and_pickling(run, tmp_path):
    run.trace.save(tmp_path / "é.trace")
    for again in Trace.load(run.trace.save(tmp_path / "é.trace")), pickle.loads(pickle.dumps(run.trace)):
        assert (again.name, list(again)) == (run.name, list(run.trace))
        assert all(a.same_pixels(b) for a, b in zip(again.frames(), run.trace.frames(), strict=True))
        assert again.frame(3, after=True).same_pixels(run.frame)


def test_a_newer_or_damaged_trace_is_refused_and_left_alone(run, tmp_path):
    newer, cut = tmp_path / "newer.zip", run.trace.save(tmp_path / "cut.zip")
    with zipfile.ZipFile(newer, "w") as archive:
        archive.writestr("trace.json", json.dumps({"format": 2}))
    cut.write_bytes(cut.read_bytes()[:500])
    for path, problem in (newer, "Upgrade opnb"), (cut, "cannot be read"):
        content = path.read_bytes()
        with pytest.raises(opnb.BadFile, match=problem):
            Trace.load(path)
        with pytest.raises(opnb.BadFile, match="left alone"):
            run.trace.save(path)
        assert path.read_bytes() == content


def test_the_gif_has_a_picture_for_each_step(run, tmp_path):
    with Image.open(run.trace.to_gif(tmp_path / "run.gif", width=160)) as gif:
        assert (gif.n_frames, gif.width) == (6, 160)


def test_the_page_stands_alone_and_scrubs(run, tmp_path):
    path = run.trace.to_html(tmp_path / "run.html")
    with opnb.Browser(path.as_uri(), capture="cdp") as page:
        shown = (
            "[document.querySelector('[aria-current] td').textContent, document.images[0].src.slice(0, 15)]"
        )
        assert page.evaluate(shown) == ["6", "data:image/jpeg"]
        page.evaluate("document.querySelector('tbody tr').click()")
        assert page.evaluate(shown)[0] == "1"
        text = page.evaluate("document.body.innerText")
    assert "<script>=1+1" in text
    assert "<b>pick" in text


def test_every_row_of_a_long_run_is_kept_though_few_are_in_memory(bot):
    trace = bot.run(repeat(wait(0), times=2600)).trace
    assert [row.number for row in trace] == list(range(1, 2601))
    assert (trace.row(7).number, trace.tail(2000)[0].number) == (7, 601)
    assert len(trace.rows._newest) < 1000


def test_frames_stay_under_the_budget_and_failures_are_kept_first(bot, table):
    random = np.random.default_rng(1)
    table.on_input = lambda _: table.paint(random.integers(0, 20, (300, 320, 3), np.uint8))
    bot.frame_budget = 5 * FRAME_BYTES
    noise = repeat(type_text("x"), times=12)
    failed = bot.run(Macro(noise, expect(visible("plum")), noise), check=False)
    frame = failed.frame
    table.put("plum", (50, 100))
    trace = failed.resume().trace
    assert trace.store.nbytes <= bot.frame_budget
    assert [row.number for row in trace if trace.frame(row.number)] == [13, 23, 24, 25, 26]
    for _ in range(3):
        bot.run(noise)
    assert sum(run.trace.store.nbytes for run in bot.recent_runs[:-1]) <= bot.frame_budget
    assert trace.frame(13).same_pixels(frame)


@given(
    st.lists(st.tuples(st.integers(0, 60), st.booleans(), st.booleans()), max_size=25), st.integers(0, 4000)
)
def test_the_store_gives_back_exactly_what_it_keeps(changes, budget):
    random, store, frames = np.random.default_rng(0), FrameStore(budget), []
    pixels = np.zeros((13, 17, 3), np.uint8)
    for number, (count, failure, resize) in enumerate(changes):
        pixels = pixels.transpose(1, 0, 2).copy() if resize and not count else pixels
        pixels.reshape(-1)[random.integers(-3, pixels.size, count // 3)] += 1
        frames.append(Frame(pixels))
        store.add((number, False), frames[-1], failure=failure)
        assert store.nbytes <= budget
    assert all(frame.same_pixels(frames[keys[0][0]]) for keys, frame in store)
    store.shrink(-1)
    assert store.nbytes == 0
