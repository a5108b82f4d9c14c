from playwright.sync_api import expect

from tests.support.waiting import eventually

SETUP = """
import pathlib, time
import numpy as np
import opnb

def job(n):
    opnb.Replay([opnb.Frame(np.full((90, 160, 3), 99, np.uint8))])
    assert n != 1
    if n == 2:
        pathlib.Path("waiting").touch()
        time.sleep(600)
"""


def test_stop_beside_the_bar_ends_a_sweep_while_its_cell_is_busy(lab):
    notebook = lab.open(SETUP, "opnb.sweep(job, range(4), workers=1)")
    notebook.run(0)
    notebook.start(1)
    cell = notebook.cell(1)
    expect(cell.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "2")
    expect(cell).to_contain_text("1 of 4 ok, 1 failed")
    eventually((notebook.folder / "waiting").exists, 90)
    cell.get_by_role("button", name="STOP").click()
    assert "The sweep was stopped" in notebook.finish(1)
    expect(cell).to_contain_text("AssertionError: assert n != 1")
    expect(cell.locator("th", has_text="reason")).to_have_css("text-align", "left")
    expect(cell.get_by_role("img", name="The frame")).to_be_attached()
    expect(cell.get_by_role("button", name="STOP")).to_have_count(0)
    statuses = notebook.value("opnb.tasks.last_sweep().status.tolist()")
    assert statuses == ["done", "failed", "stopped", "not run"]
