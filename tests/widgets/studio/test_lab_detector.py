"""Teaching a detector by pointing, in real JupyterLab."""

import re

from playwright.sync_api import expect

import opnb
from tests.support.pasture import poses
from tests.support.studio import StudioPage, replayed
from tests.support.waiting import eventually

LEARNING = 120_000


def test_a_detector_is_boxed_corrected_and_measured(lab, full, tmp_path):
    first, second, third = poses([1, 3, 4])
    farm = opnb.Map(tmp_path / "farm")
    farm.frames.update(third=third.frame, second=second.frame, first=first.frame)
    notebook = lab.open(
        f"import opnb\nfarm = opnb.Map({str(farm.folder)!r})\nopnb.Studio(farm)", size=(1300, 1100)
    )
    notebook.run(0)
    studio = StudioPage(notebook)

    def learnt(line):
        expect(studio.root.locator(".st-script")).to_contain_text(line, timeout=LEARNING)
        expect(studio.root.get_by_text("Learning…")).to_be_hidden(timeout=LEARNING)
        farm.refresh()

    studio.button("Detector").click()
    expect(studio.button("Learn")).to_be_disabled()
    sheep = first.clear("sheep")[0]
    for box in *first.boxes("pig"), sheep:
        studio.draw(box)
    slip = first.clear("pine")[0]
    studio.draw(slip)
    studio.click(*slip.center)
    studio.button("Learn").click()
    studio.page.keyboard.type("pig\n")
    learnt('farm.set("pig", opnb.Detector.learn([(farm.frames["first"], [')
    assert len(farm["pig"].examples[0].boxes) == len(first.boxes("pig")) + 1
    [wrong] = farm.find("pig", first.frame, sheep)

    studio.button("Correct").click()
    studio.click(*wrong.center)
    learnt('farm["pig"] = farm["pig"].corrected(farm.frames["first"], ')
    assert not farm.find("pig", first.frame, sheep)
    expect(studio.card("pig").locator(".st-count")).to_have_text(str(len(first.boxes("pig"))))
    expect(studio.root).to_contain_text("Box a second frame to measure it.", timeout=LEARNING)
    if not full:
        return

    studio.button("Unsure frame 1").click()
    expect(studio.field("Frames")).to_have_value(re.compile("second|third"))
    studio.field("Frames").select_option("saved:second")
    count = str(len(farm.find("pig", second.frame)))
    eventually(lambda: studio.field("Forget this frame").count() == 0)
    expect(studio.card("pig").locator(".st-count")).to_have_text(count)
    studio.button("Box this frame").click()
    for box in second.boxes("pig"):
        if not farm.find("pig", second.frame, box):
            studio.draw(box)
    studio.button("Learn").click()
    learnt('farm["pig"].extend([(farm.frames["second"], [')
    expect(studio.root).to_contain_text("Recall", timeout=LEARNING)
    measured = farm["pig"].left_out()
    assert measured.frames == 2
    assert measured.precision >= 0.9
    assert measured.recall >= 0.7
    expect(studio.root).to_contain_text(f"{measured.right} of {measured.objects} objects")

    copy = replayed(studio.script(), farm, "farm")
    assert [each.box for each in copy.find("pig", third.frame)] == [
        each.box for each in farm.find("pig", third.frame)
    ]
