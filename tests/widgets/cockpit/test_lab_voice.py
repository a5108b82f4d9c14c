"""Voice in real JupyterLab, with a spoken file as the microphone and both models on loopback."""

import subprocess
import wave

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.cockpit import CockpitView
from tests.support.lab import TIMEOUT, drive
from tests.support.mock_model import MockModel, call, silence
from tests.support.mock_realtime import KEY, RATE, MockRealtime, Turn, tone
from tests.support.waiting import eventually

WORDS = "Please chop one of the green trees"
OPEN = """\
import os, time, opnb
screen = opnb.Browser(opnb.demo_url(speed=20), size=(640, 360))
bot = opnb.Controller(screen)
agent = opnb.Agent("local:mock", bot, base_url="{url}")
cockpit = opnb.Cockpit(bot)
cockpit"""
WITHHOLD = """\
link = cockpit.link
def answer_all_but_the_first_audio(handler, request, number):
    global withheld
    if request.buffers:
        withheld, number = number, None
        del link._answer
    type(link)._answer(link, handler, request, number)
link._answer = answer_all_but_the_first_audio"""
BUSY = "while not bot.stopped: time.sleep(0.05)"

# Notes what the page sends, receives and plays, and changes none of it.
WITNESS = """() => {
    window.seen = { sent: [], received: [], played: [], finished: 0, tracks: [] };
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    kernel.anyMessage.connect((_, { msg, direction }) => {
        if (direction === "recv") seen.received.push(JSON.stringify(msg.content));
        if (msg.content.message?.kind === "ping" && msg.content.message.data) seen.pingedBack = true;
        if (msg.content.message?.kind === "voice.audio") seen.sent.push(...new Int16Array(msg.buffers[0]));
    });
    const { start } = AudioBufferSourceNode.prototype;
    AudioBufferSourceNode.prototype.start = function (when) {
        seen.played.push(...this.buffer.getChannelData(0).map((sample) => sample * 32768));
        seen.output = this.context;
        this.addEventListener("ended", () => (seen.finished += this.buffer.length));
        start.call(this, when);
    };
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wanted) => {
        const stream = await open(wanted);
        seen.tracks.push(...stream.getTracks());
        return stream;
    };
}"""


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    path = tmp_path_factory.mktemp("voice") / "spoken.wav"
    subprocess.run(["espeak-ng", "-s", "210", "-w", path, WORDS], check=True)
    return path


@pytest.fixture(scope="module")
def model():
    with MockModel() as model:
        yield model


@pytest.fixture(scope="module")
def notebook(lab_server, spoken, model):
    flags = "--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={spoken}"
    with drive(lab_server, *flags) as lab:
        notebook = lab.open(OPEN.format(url=model.url), BUSY)
        notebook.page.evaluate(WITNESS)
        notebook.run(0)
        CockpitView(notebook).wait_for("Live")
        yield notebook


@pytest.fixture
def server(notebook):
    notebook.page.context.grant_permissions(["microphone"])
    notebook.page.evaluate("Object.assign(seen, { sent: [], played: [], finished: 0 })")
    with MockRealtime() as server:
        notebook.value(f"os.environ.update({server.environment}), bot.resume()")
        yield server
        if server.sockets:
            server.drop()
            expect(Talker(notebook).toast).to_contain_text("The voice connection dropped")
    assert not server.faults
    assert not notebook.script_errors
    assert not notebook.page.evaluate("key => seen.received.join().includes(key)", KEY)
    assert KEY not in notebook.page.content()
    notebook.page.wait_for_function("seen.tracks.every((track) => track.readyState === 'ended')")
    notebook.page.evaluate("document.querySelector('.opnb-toast').replaceChildren()")


class Talker(CockpitView):
    def __init__(self, notebook):
        super().__init__(notebook)
        self.talk = self.button("Talk")
        self.toast = self.root.locator(".opnb-toast")
        self.log = self.root.get_by_role("log")

    def sent(self):
        return np.array(self.page.evaluate("seen.sent.join(' ')").split(), int)

    def send_audio(self, seconds=0.5):
        """Wait until this much more audio has left the page, which also makes a press more than a tap."""
        enough = self.page.evaluate("seen.sent.length") + seconds * RATE
        self.page.wait_for_function("enough => seen.sent.length > enough", arg=enough)

    def speak(self, seconds=0.5, until=lambda: True):
        self.talk.hover()
        self.page.mouse.down()
        self.send_audio(seconds)
        eventually(until, TIMEOUT)
        expect(self.talk).to_have_attribute("aria-pressed", "true")
        self.page.mouse.up()
        expect(self.talk).to_have_attribute("aria-pressed", "false")


def samples(audio):
    return np.frombuffer(audio, "<i2")


def likenesses(path, arrived):
    """How well each loud twentieth of a second of the file matches somewhere in what arrived."""
    with wave.open(str(path)) as file:
        source, rate = samples(file.readframes(file.getnframes())), file.getframerate()
    source = np.interp(np.arange(0, len(source), rate / RATE), np.arange(len(source)), source)
    pieces = source[: len(source) // 1200 * 1200].reshape(-1, 1, 1200).astype("f4")
    row = arrived.astype("f4")[None]
    return [cv2.matchTemplate(row, bit, cv2.TM_CCOEFF_NORMED).max() for bit in pieces if bit.std() > 1000]


def test_a_spoken_task_changes_grove_and_a_spoken_stop_frees_a_busy_cell(notebook, server, model, spoken):
    view, page = Talker(notebook), notebook.page
    before = notebook.value("screen.evaluate('grove.state()')")
    x, y, w, h = next(thing["box"] for thing in before["things"] if thing["kind"] == "tree")
    chop = call("computer", action="left_click", coordinate=[x + w // 2, y + h // 2])
    model.play(chop, call("finish", status="done", summary="One tree is chopped."))
    reply = tone(1)
    server.script += [Turn(WORDS, call("run_task", task=WORDS)), Turn(say="It is chopped.", audio=reply)]
    notebook.start(1)
    notebook.wait_for_kernel("busy")

    # A starved Chromium drops some of its own fake microphone's blocks, and the file plays round again.
    view.speak(2.5, until=lambda: np.median(likenesses(spoken, view.sent())) > 0.95)
    arrived = samples(eventually(lambda: server.utterances, TIMEOUT)[0])
    assert arrived.tolist() == view.sent().tolist()
    assert len(server.got("input_audio_buffer.append")) <= len(arrived) / RATE * 10 + 1
    assert np.median(likenesses(spoken, arrived)) > 0.95
    expect(view.log).to_contain_text("Voice: It is chopped.")
    assert "One tree is chopped." in server.outputs[0]
    notebook.until(f"screen.evaluate('grove.state()')['logs'] == {before['logs'] + 1}")
    assert WORDS in model.requests[0].text
    page.wait_for_function(f"seen.finished === {len(reply) // 2}")
    assert page.evaluate("seen.played") == samples(reply).tolist()
    expect(view.log).to_contain_text(f"You: {WORDS}")

    model.play(silence())
    server.script.append(Turn("And another", call("run_task", task="Chop another")))
    view.speak()
    eventually(lambda: model.requests, TIMEOUT)
    server.script.append(Turn("Stop!"))
    view.speak()
    assert notebook.finish(1) == ""
    view.wait_for("Stopped")
    notebook.until("agent.last_run.status == 'stopped'")


def test_speaking_over_a_reply_silences_it_by_keyboard(notebook, server):
    view, page = Talker(notebook), notebook.page
    server.script.append(Turn("Tell me a story", say="Once upon a time", audio=tone(200), endless=True))
    view.speak()
    page.wait_for_function("seen.finished > 0")
    expect(view.talk).to_have_attribute("data-state", "speaking")
    # Unlike the link's own pings, these need no timer, which a hidden tab would slow.
    page.wait_for_function("seen.pingedBack")

    view.talk.focus()
    page.keyboard.down("Space")
    expect(view.talk).to_have_attribute("aria-pressed", "true")
    page.wait_for_function("seen.output.state === 'closed'")
    [cut] = eventually(lambda: server.got("conversation.item.truncate"), TIMEOUT)
    assert 0 < cut["audio_end_ms"] < 200_000
    assert server.got("response.cancel")
    view.send_audio()
    page.keyboard.up("Space")
    eventually(lambda: len(server.utterances) == 2, TIMEOUT)


def test_a_tap_listens_until_the_connection_drops_and_the_next_press_connects_again(notebook, server):
    view = Talker(notebook)
    view.talk.evaluate("talk => talk.click()")
    eventually(lambda: server.got("input_audio_buffer.append"), TIMEOUT)
    server.drop()
    expect(view.toast).to_contain_text("The voice connection dropped")
    expect(view.talk).to_have_attribute("aria-pressed", "false")
    view.speak()
    eventually(lambda: server.utterances, TIMEOUT)
    assert len(server.sockets) == 2
    view.toast.evaluate("toast => toast.replaceChildren()")


def test_a_late_refusal_of_one_turn_s_audio_does_not_end_the_next(notebook, server):
    view = Talker(notebook)
    notebook.value(f"exec({WITHHOLD!r}, globals())")
    view.speak()
    view.talk.evaluate("talk => talk.click()")
    view.send_audio(0.1)
    notebook.value("link.emit('reply', {'id': withheld, 'error': 'Too late.'})")
    expect(view.toast).to_contain_text("Too late.")
    view.send_audio(1)
    view.talk.evaluate("talk => talk.click()")
    expect(view.talk).to_have_attribute("aria-pressed", "false")


def test_a_denied_microphone_and_a_missing_key_are_explained(notebook, server):
    view = Talker(notebook)
    notebook.page.context.clear_permissions()
    notebook.page.context.grant_permissions([])
    view.talk.click()
    expect(view.toast).to_contain_text("The microphone was denied")

    notebook.value("os.environ.pop('OPENAI_API_KEY') and None")
    view.talk.click()
    expect(view.toast).to_contain_text("Set OPENAI_API_KEY")
    assert not server.sockets
