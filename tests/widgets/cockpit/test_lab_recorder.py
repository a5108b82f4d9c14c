from playwright.sync_api import expect

from tests.support.cockpit import CockpitView, grove_cell
from tests.support.grove import nth_box

STATE = "screen.evaluate('grove.state()')"
REPLAY = "screen.goto(opnb.demo_url(seed={seed}, speed=10))\nbot.run(recorded)"


def test_a_routine_recorded_on_one_seed_replays_on_others(lab, full):
    replays = [REPLAY.format(seed=seed) for seed in range(22, 27 if full else 24)]
    notebook = lab.open(grove_cell(map="my-recording", seed=21, speed=4), *replays)
    notebook.run(0)
    view = CockpitView(notebook)
    view.wait_for("Live")
    view.button("Record").click()
    expect(view.button("Finish recording")).to_be_visible()
    for clicks, thing in enumerate([("tree", 1), ("tree", 2), ("tree", 3), ("bank", 0)], 1):
        view.click(*nth_box(notebook.value(STATE), *thing).center)
        notebook.until(f"(lambda now: len(now['clicks']) == {clicks} and not now['busy'])({STATE})")
    view.button("Finish recording").click()
    expect(view.python).to_contain_text("times=3", timeout=120_000)

    view.button("New cell").click()
    assert "recorded = opnb.Macro(" in notebook.sources()[1]
    notebook.run(1)
    for cell in range(2, 2 + len(replays)):
        notebook.run(cell)
        assert notebook.value(STATE)["bank"] == {"log": 3, "ore": 0}
