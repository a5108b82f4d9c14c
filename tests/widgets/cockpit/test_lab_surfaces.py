"""Moving from Grove to a native program and to the real desktop, in real JupyterLab."""

import math
import shlex

from playwright.sync_api import expect

from tests.support.cockpit import CockpitView, grove_cell
from tests.support.desk import Desk
from tests.support.vnc import Tunnel, VncServer
from tests.support.waiting import eventually
from tests.support.witness import NativeWitness

# A button that moves each time it is pressed, and counts the presses in its window's title.
SCRIPT = r"""
wm title . 0; wm attributes . -fullscreen 1
pack [canvas .c -background white -highlightthickness 0] -fill both -expand 1
.c create oval 100 100 160 160 -fill orange -outline navy -width 4 -tags target
.c create rectangle 118 118 134 142 -fill darkgreen -tags target
.c bind target <Button-1> {wm title . [incr n]; .c move target [expr {$n & 1 ? 300 : -300}] 0}
"""

CLICK_ON = 'bot.run(repeat(click("target", verify=changed()), times=10**6))'


def test_switch_to_a_native_program_then_to_a_desktop_that_waits_for_consent(lab, monkeypatch):
    notebook = lab.open(grove_cell(), CLICK_ON)
    view = CockpitView(notebook)
    picker = view.root.get_by_label("Surface")
    notebook.run(0)
    view.wait_for("Live")
    notebook.value("bot.run(move((9, 9))).ok")

    picker.select_option(label="Program in a sandbox…")
    command = view.root.get_by_label("Command")
    command.fill("no-such-program")
    command.press("Enter")
    expect(view.root.locator(".opnb-card").get_by_role("alert")).to_contain_text("no-such-program")
    command.fill(shlex.join(["sh", "-c", 'echo "$0" | wish', SCRIPT.strip().replace("\n", "; ")]))
    command.press("Enter")
    expect(view.python).to_contain_text("bot.surface = opnb.Sandbox(")
    expect(view.root.get_by_label("Address")).to_be_hidden()
    expect(command).to_be_hidden()
    # The window is white all over before its target is drawn.
    eventually(lambda: min(view.color_at(900, 600)) > 245 and view.color_at(146, 130)[2] < 40, 90)

    view.capture((94, 94, 72, 72), "target")
    notebook.start(1)
    notebook.until("int(bot.surface.windows[0].title) >= 4")
    notebook.cell(0).get_by_role("button", name="STOP").click()
    assert notebook.finish(1).startswith("Stopped")
    assert notebook.value("bot.surface.held") == []
    expect(view.rows.filter(has_text="move (9, 9)")).to_have_count(1)
    view.button("Resume").click()

    with Desk(monkeypatch) as desk:

        def pointer():
            where = desk.connection.call(lambda display: display.screen().root.query_pointer())
            return where.root_x, where.root_y

        desk.move(400, 300)
        environ = "__import__('os').environ"
        notebook.value(f"[{environ}.pop(name, 0) for name in ('WAYLAND_DISPLAY', 'XDG_SESSION_TYPE')]")
        notebook.value(f"{environ}.update({desk.xvfb.environment})")
        picker.select_option(label="Real desktop…")
        view.wait_for("Not shared")
        # Until the feed has been refused, the sandbox's last picture may be on its way.
        notebook.until("cockpit.feed._problem")
        sent = notebook.value("cockpit.feed.sent")
        view.click(20, 20)
        view.button("Continue").dblclick()
        expect(view.button("Allow")).to_be_disabled()
        view.button("Capture").click()
        expect(view.root.locator(".opnb-toast")).to_contain_text("off until a person agrees")
        assert notebook.run_failing(1).startswith("Blocked")
        assert (notebook.value("cockpit.feed.sent"), pointer()) == (sent, (400, 300))

        view.root.get_by_label("I understand").check()
        view.button("Allow").click()
        view.wait_for("Live")
        expect(view.root.locator(".opnb-stage")).to_have_attribute("data-size", "800×600")
        view.button("MAN").click()
        expect(view.button("MAN")).to_have_attribute("aria-pressed", "true")
        view.click(200, 250)
        eventually(lambda: math.dist(pointer(), (200, 250)) < 2)
        view.button("End sharing").click()
        view.wait_for("Not shared")

        picker.select_option(label="Browser · screen")
        view.wait_for("Live")
        expect(view.python).to_contain_text("bot.surface = screen")

    # What the picker opened closes with the cell that opened the first surface.
    notebook.run(0)
    assert notebook.value("len(opnb.surfaces.surface.open_surfaces())") == 1


def test_a_terminal_takes_pastes_and_the_list_writes_lines_that_run(lab):
    notebook = lab.open(grove_cell())
    view, keyboard = CockpitView(notebook), notebook.page.keyboard
    picker = view.root.get_by_label("Surface")
    notebook.run(0)
    view.wait_for("Live")
    picker.select_option(label="Program in a sandbox…")
    view.root.get_by_label("Command").fill("xterm -e sh")
    keyboard.press("Enter")
    expect(view.python).to_contain_text("opnb.Sandbox(")

    notebook.page.evaluate("navigator.clipboard.writeText('exit\\n')")
    view.click(*notebook.value("tuple(bot.surface.windows[0].box.center)"))
    keyboard.press("Control+c")
    notebook.value("bot.surface.frame().size")
    keyboard.press("Control+v")
    eventually(lambda: notebook.value("bot.surface.programs[0].returncode") is not None)
    expect(view.root.locator(".opnb-note")).to_contain_text("xterm ended")
    # Input that was on its way is refused in the note's own words.
    notebook.value("cockpit.link.emit('problem', cockpit.feed._problem)")
    toast = view.root.locator(".opnb-toast")
    notebook.value("bot.events.emit(opnb.core.events.Notice(kind='exit', text='Next'))")
    expect(view.root.get_by_role("log")).to_contain_text("Next")
    assert toast.is_hidden()
    notebook.value("cockpit.link.emit('problem', 'A long message. ' * 200)")
    expect(toast).to_be_visible()

    picker.select_option(label="Browser · screen")
    expect(toast).to_be_hidden()
    picker.select_option(label="Sandbox · sandbox1")
    view.button("Close this screen").click()
    view.button("Close").click()
    expect(view.button("Close this screen")).to_be_disabled()
    assert notebook.value("sandbox1.closed, screen.closed") == (True, False)
    assert view.python.inner_text().splitlines() == [
        'bot.surface = opnb.Sandbox("xterm -e sh")',
        "sandbox1 = bot.surface",
        "bot.surface = screen",
        "bot.surface = sandbox1",
        "sandbox1.close()",
    ]


def test_connect_to_a_vnc_server_steer_it_and_reconnect(lab, tmp_path):
    with VncServer(password="kq7-Zm") as server, Tunnel(server.port) as tunnel:
        server.show(witness := NativeWitness(tmp_path))
        notebook = lab.open(
            "import opnb, os\nfrom tests.support.painted import PaintedSurface\n"
            "bot = opnb.Controller(PaintedSurface())\nopnb.Cockpit(bot)"
        )
        view = CockpitView(notebook)
        notebook.run(0)
        view.wait_for("Live")
        notebook.value("os.environ.update(REMOTE='kq7-Zm')")

        view.root.get_by_label("Surface").select_option(label="Remote screen (VNC)…")
        card = view.root.get_by_role("dialog")
        card.get_by_label("Address").fill(tunnel.address)
        view.button("Connect").click()
        expect(card.get_by_role("alert")).to_contain_text("needs a password")
        card.get_by_label("Name of the Secret").fill("remote")
        view.button("Connect").click()
        expect(view.python).to_contain_text(f'opnb.VNC("{tunnel.address}", password=opnb.Secret("remote"))')
        expect(view.root.locator(".opnb-stage")).to_have_attribute("data-size", "400×300")

        tunnel.cut()
        view.wait_for("Signal lost")
        view.button("Reconnect").click()
        view.wait_for("Live")
        expect(view.button("Reconnect")).to_be_hidden()
        view.click(200, 100)
        notebook.page.keyboard.type("Hi!")
        assert witness.buttons(1)[0] == ("down", "left", 200, 100)
        assert witness.typed("Hi!") == "Hi!"
