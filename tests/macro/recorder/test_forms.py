"""Record on a form, replay on a changed copy of it, and compare what each submitted."""

import itertools

import pytest

import opnb
from tests.macro.recorder.forms import FORMS, REORDER, SEND, SHIFT, STYLES, Form, Person, impatient

QUICK_STYLES = dict(zip(FORMS, itertools.cycle(STYLES)))
# A replay can put these right from another start. The others would have to guess, so they fail.
RECOVERABLE = {"choices", "lists", "table"}


@pytest.fixture(scope="module")
def screen():
    with opnb.Browser(size=(800, 720)) as browser:
        yield browser


@pytest.fixture
def record(screen, clock, tmp_path):
    """Gives what the person submitted, the macro, and a function that replays it after a script."""

    def record(form, style):
        page = tmp_path / "form.html"
        page.write_text(form.html(STYLES[style]))
        bot = opnb.Controller(screen, opnb.Map())

        def load(script="", zoom=1):
            screen.zoom = zoom
            screen.goto(page)
            screen.move(790, 5)
            screen.evaluate(f"(() => {{ {script} }})()")

        def replay(script="", zoom=1, *, may_fail=False):
            load(script, zoom)
            run = bot.start(impatient(macro, 1) if may_fail else macro)
            run.wait(check=not may_fail)
            sent = screen.evaluate("window.sent")
            assert sent or not run.ok, "It ended as done with nothing submitted."
            return sent

        load()
        recorder = opnb.Recorder(bot).start()
        Person(screen, clock).perform(form.actions)
        macro = recorder.stop()
        return screen.evaluate("window.sent"), macro, replay

    return record


@pytest.mark.parametrize("name", FORMS)
def test_a_replay_submits_what_was_shown_or_nothing(record, name, full):
    form = FORMS[name]
    for style in STYLES if full else [QUICK_STYLES[name]]:
        shown, macro, replay = record(form, style)
        assert shown
        assert shown == (form.sent or shown)
        assert "changed(" not in macro.to_python()
        if (name, style) == ("fields", "serif"):
            # The arrows of a number field with no border are not found again, so this replay fails.
            assert replay(may_fail=True) in (shown, None)
        else:
            assert replay() == shown
        # A shift by part of a pixel can redraw a control, so only the quick pairs must recover.
        lenient = style != QUICK_STYLES[name]
        assert replay(SHIFT, may_fail=lenient or style == "serif" or name == "sliders") in (shown, None)
        assert replay(form.start, may_fail=lenient or name not in RECOVERABLE) in (shown, None)
        assert replay(REORDER, may_fail=True) in (shown, None)
        assert replay(zoom=0.9 if name == "sliders" else 1.25, may_fail=True) in (shown, None)


def test_a_second_copy_of_the_form_is_refused(record):
    _, _, replay = record(FORMS["lists"], "plain")
    copy = "document.forms[0].before(document.forms[0].cloneNode(true))"
    assert replay(copy, may_fail=True) is None


def test_a_unique_caption_is_clicked_by_its_words_in_any_theme(record):
    shown, macro, replay = record(Form("<input type=hidden name=kind value=quote>", [SEND], ""), "plain")
    assert 'click(text("Send request"))' in macro.to_python()
    dark = f"document.querySelector('style').textContent = `{STYLES['dark']}`"
    assert replay(dark, zoom=1.25) == shown
    assert replay("$('send').textContent = 'Send request by post'", may_fail=True) is None


def test_a_button_that_stays_lit_is_not_clicked_off_again(record):
    chip = """<style>.on { background: #fc3 }</style><input type=hidden name=rush>
        <button type=button id=chip onclick="rush.value = this.classList.toggle('on')">Express</button>"""
    shown, _, replay = record(Form(chip, [("click", "chip"), SEND], ""), "plain")
    assert replay() == shown == {"rush": "true"}
    assert replay("$('chip').click()", may_fail=True) in (shown, None)
