"""The answer step, judged by the page."""

import pytest

import opnb
from opnb.macro import answer, click, param

PAGE = """<style>body { margin: 0 } button, select, input { display: block; height: 40px }</style>
<button onclick="said.push(confirm('Sure?'))"></button>
<button onclick="setTimeout(() => said.push(prompt('Name?')), 200)"></button>
<select onchange="said.push(value)"><option>Oak<option>Yew</select>
<input type="file" id="file"><script>const said = []</script>"""
CONFIRM, PROMPT, LIST, FILE = ((8, y) for y in (20, 60, 100, 130))


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    page = tmp_path_factory.mktemp("answer") / "page.html"
    page.write_text(PAGE)
    with opnb.Browser(page, size=(320, 240)) as browser:
        yield browser


def test_dialogs_and_lists_are_answered_and_the_run_replays(screen, monkeypatch):
    monkeypatch.setenv("NICKNAME", "Zoë the bold")
    macro = opnb.Macro(
        *(click(CONFIRM), answer(), click(CONFIRM, keys="shift"), answer(accept=False)),
        *(click(PROMPT), answer(opnb.Secret("NICKNAME")), click(LIST), answer(param("tree"))),
    )(tree="Yew")
    run = opnb.Controller(screen).run(macro)
    assert screen.evaluate("said") == [True, False, "Zoë the bold", "Yew"]
    assert "Zoë" not in run.trace.to_pandas().to_csv()
    replay = opnb.Replay(run.trace)
    opnb.Controller(replay).run(macro)
    assert [action.same for action in replay.actions] == [True] * 4


def test_a_macro_can_cancel_a_file_chooser_but_not_choose(screen):
    bot = opnb.Controller(screen)
    with pytest.raises(opnb.MacroFailed, match="cannot choose files"):
        bot.run(opnb.Macro(click(FILE), answer(__file__)))
    bot.answer(accept=False)
    assert (screen.prompt, screen.evaluate("file.files.length")) == (None, 0)


def test_with_nothing_to_answer_it_says_so(screen, bot):
    with pytest.raises(opnb.MacroFailed, match="none is open"):
        opnb.Controller(screen).answer(timeout=0.1)
    with pytest.raises(opnb.MacroFailed, match="click it"):
        bot.answer()
