"""Saved tasks in real JupyterLab: saved, kept over a restart, launched, scheduled and looked back at."""

from contextlib import closing

from playwright.sync_api import expect

from tests.support.cockpit import CockpitView
from tests.support.mock_model import MockModel, call
from tests.support.site import Site, button
from tests.support.waiting import eventually

CELL = """\
import os, opnb
from opnb import tasks
from opnb.history import runs
os.environ.update(OPNB_DATA={data!r}, OPNB_LOCAL_URL={model!r})
screen = opnb.Browser({url!r}, size=(640, 360))
opnb.Cockpit(screen)"""
RING = call("computer", action="left_click", coordinate=[50, 15])
LOOK = call("computer", action="screenshot")
DONE = call("finish", status="done", summary="The bell has rung.")


def test_a_task_outlives_the_kernel_and_runs_from_launchpad_palette_and_schedule(lab, tmp_path):
    with closing(Site()) as site, MockModel() as model:
        url = site.page(button("fetch('/rung')").replace("><", ">Ring<"))
        notebook = lab.open(CELL.format(data=str(tmp_path / "data"), model=model.url, url=url))
        view, keyboard = CockpitView(notebook), notebook.page.keyboard
        dialog, badge = view.root.get_by_role("dialog"), view.tab("History").locator(".opnb-badge")
        launchpad = view.root.get_by_role("group", name="Launchpad")

        def rings(times):
            expect(dialog).to_have_count(0)
            eventually(lambda: site.asked.count("/rung") == times, 90)
            expect(view.rows.filter(has_text="Done")).to_have_count(times)

        notebook.run(0)
        model.play("Which bell?")
        view.say("Ring the {{colour}} bell")
        expect(view.rows.last).to_contain_text("Answered")
        view.button("Save as a task").click()
        expect(dialog.get_by_label("Start page")).to_have_value(url)
        expect(dialog.get_by_label("Driver")).to_have_value("local")
        expect(dialog).to_contain_text("Using ")
        notebook.value("opnb.Task('Morning bell', 'Sleep in').save().id")
        dialog.get_by_label("Name").fill("Morning bell")
        keyboard.press("Enter")
        dialog.get_by_label("Replace the saved task").check()
        view.button("Save").click()
        expect(launchpad.get_by_role("button")).to_have_attribute("title", "Ring the {{colour}} bell")
        expect(launchpad).to_have_text("Morning bell")

        notebook.command("notebook:restart-kernel")
        notebook.page.get_by_role("button", name="Confirm Kernel Restart").click()
        view.wait_for("Signal lost")
        notebook.wait_for_kernel("idle")
        notebook.start(0)
        view.wait_for("Live")
        expect(view.rows).to_have_text(["Ring the {{colour}} bell", "Which bell?"])

        model.play(RING, DONE)
        launchpad.get_by_role("button", name="Morning bell").click()
        dialog.get_by_label("colour").fill("brass")
        keyboard.press("Enter")
        rings(1)
        assert "Ring the brass bell" in model.requests[0].text

        view.message.fill("/morn")
        keyboard.press("Tab")
        dialog.get_by_label("Repeat").select_option("weekly")
        dialog.get_by_label("Time").fill("06:35")
        view.button("Friday").click()
        expect(dialog.get_by_label("Next runs")).to_contain_text("At 06:35 on Monday, Tuesday, Wednesday")
        view.button("Save").click()
        expect(dialog.get_by_role("alert")).to_contain_text("nobody to ask for colour")
        dialog.get_by_label("Prompt").fill("Ring the bell")
        # Paused, so that the real clock cannot fire it, whenever this test runs.
        dialog.get_by_label("Pause the schedule").check()
        view.button("Save").click()
        expect(dialog).to_have_count(0)
        expect(launchpad.get_by_role("button")).to_have_attribute("title", "Ring the bell")
        assert notebook.value("opnb.Task.load('Morning bell').schedule") == "35 6 * * 1,2,3,4"

        model.play(RING, DONE)
        view.message.fill("/bell")
        keyboard.press("Enter")
        rings(2)
        notebook.until("[run.seen for run in runs.recent()] == [True] * 3")
        expect(badge).to_be_hidden()

        model.play(RING, LOOK, DONE)
        notebook.value("tasks.scheduler.stop()")
        notebook.value("len(tasks.scheduler.tick(tasks.saved()[0].unpause().next_run.timestamp()))")
        expect(badge).to_have_text("1")
        eventually(lambda: site.asked.count("/rung") == 3)
        view.tab("History").click()
        view.button("Open Morning bell").first.click()
        past = view.root.get_by_role("region", name="Past run")
        expect(past).to_contain_text("click (50, 15)")
        expect(past).to_contain_text("The bell has rung.")
        expect(badge).to_be_hidden()
        past.get_by_role("button", name="Screenshot").last.click()
        expect(view.root.get_by_role("img", name="Still frame")).to_be_visible()

        view.tab("Trace").click()
        for answer, left in [("Cancel", 1), ("Delete", 0)]:
            view.message.fill("/")
            keyboard.press("Delete")
            dialog.get_by_role("button", name=answer).click()
            expect(dialog).to_have_count(0)
            assert notebook.value("len(tasks.saved())") == left
        expect(launchpad).to_be_hidden()

        model.play("It is a path.")
        view.say("/etc/hosts: what is it?")
        expect(view.rows.filter(has_text="It is a path.")).to_be_visible()
        assert "/etc/hosts: what is it?" in model.requests[0].text
