from contextlib import ExitStack, contextmanager

import psutil
import pytest

import opnb
from tests.support.desk import Desk, consented
from tests.support.vnc import VncServer
from tests.support.waiting import eventually
from tests.support.witness import PAGE, NativeWitness, Witness

SIZE = (400, 300)


@contextmanager
def opened(kind, folder):
    """A surface that shows a witness, and the processes that were there before it."""
    with ExitStack() as stack:
        if kind == "desktop":
            desk = stack.enter_context(Desk(stack.enter_context(pytest.MonkeyPatch.context())))
            witness = NativeWitness(folder, "400x300+150+120")
            desk.show(witness)
        elif kind.startswith("vnc-"):
            server = stack.enter_context(VncServer(kind.removeprefix("vnc-"), SIZE))
            witness = NativeWitness(folder)
            server.show(witness)
        before = set(psutil.Process().children(recursive=True))
        if kind == "desktop":
            screen = consented(opnb.Desktop(window="witness"))
        elif kind.startswith("vnc-"):
            screen = opnb.VNC(server.address)
        elif kind == "sandbox":
            witness = NativeWitness(folder)
            screen = opnb.Sandbox(witness.command, size=SIZE, share=[folder])
            witness.awaits(1, "ready")
        else:
            screen = opnb.Browser(PAGE.as_uri(), size=SIZE, capture=kind.removeprefix("browser-"))
            witness = Witness(lambda: screen.evaluate("window.log"))
        with screen:
            eventually(lambda: screen.frame().pixels[-1, -1].tolist() == [0x20, 0x40, 0x60])
            yield screen, witness, before


@pytest.fixture(
    scope="module", params=["browser-cdp", "browser-xvfb", "sandbox", "desktop", "vnc-tigervnc", "vnc-x11vnc"]
)
def stage(request, tmp_path_factory):
    with opened(request.param, tmp_path_factory.mktemp("witness")) as parts:
        yield parts


@pytest.fixture
def witness(stage):
    screen, witness, _ = stage
    screen.resume()
    screen.release()
    # Once this has arrived, so has everything that the last test sent.
    witness.forget()
    screen.click(390, 5)
    eventually(lambda: ["up", "left", "390", "5"] in [line[:4] for line in witness.saw("up")])
    witness.forget()
    return witness


@pytest.fixture
def screen(stage, witness):
    return stage[0]
