"""Talking to an agent in real JupyterLab. The model is a script on loopback, and the page is the judge."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.cockpit import CockpitView
from tests.support.mock_model import MockModel, Reply, call, silence
from tests.support.site import Site, box
from tests.support.waiting import eventually

SHOP = f"""
<script>const clicked = []</script>
<button {box(20, 20)} onclick="clicked.push('buy'); this.style.color = 'red'">Buy seeds</button>
<button {box(20, 70)} onclick="clicked.push('delete')">Delete <i>&lt;b&gt;account</i></button>
<input id="code" {box(20, 120)}>
"""
CELL = """\
import os, opnb
screen = opnb.Browser({url!r}, size=(640, 360))
bot = opnb.Controller(screen)
cockpit = opnb.Cockpit(bot)
cockpit"""


def click(x, y):
    return call("computer", action="left_click", coordinate=[x, y])


@pytest.fixture(scope="module")
def site():
    with closing(Site()) as site:
        yield site


@pytest.fixture(scope="module")
def model():
    with MockModel() as model:
        yield model


@pytest.fixture(scope="module")
def notebook(module_lab, site):
    notebook = module_lab.open(CELL.format(url=site.page(SHOP)), "import time; time.sleep(600)")
    notebook.run(0)
    CockpitView(notebook).wait_for("Live")
    return notebook


@pytest.fixture
def view(lab, notebook):
    return CockpitView(notebook)


def set_up_driver(notebook, model):
    notebook.value(f"os.environ.update(OPNB_LOCAL_URL={model.url!r})")


def test_with_no_driver_it_says_how_to_get_one_and_keeps_the_prompt(notebook, view, model):
    notebook.value("os.environ.pop('OPNB_LOCAL_URL', None)")
    advice = view.root.get_by_role("note", name="Set up a driver")
    expect(advice).to_be_hidden()
    view.message.fill("Hello")
    view.message.press("Enter")
    expect(advice).to_contain_text("OPNB_LOCAL_URL")
    expect(advice).to_contain_text("@anthropic-ai/claude-code")
    expect(view.root.locator(".opnb-toast")).to_contain_text("not set up")
    expect(view.message).to_have_value("Hello")

    set_up_driver(notebook, model)
    view.button("Check again").click()
    expect(advice).to_be_hidden()
    expect(view.root.get_by_label("Driver", exact=True)).to_have_value("local")


def test_prompt_steer_take_control_finish_up_approve_and_deny_while_a_cell_is_busy(notebook, view, model):
    set_up_driver(notebook, model)
    model.play(
        Reply("Looking at the **shop**.", call("computer", action="screenshot"), thinking="What is here?"),
        silence(),
        call("take_control", reason="Enter the one-time code."),
        "Over to you.",
        click(70, 35),
        click(70, 85),
        silence(),
    )
    notebook.start(1)
    notebook.wait_for_kernel("busy")
    view.show()
    view.say("Tidy my account")
    expect(view.rows.locator("strong")).to_have_text("shop")
    expect(view.rows.filter(has_text="What is here?")).to_have_count(1)
    expect(view.root.locator(".opnb-meter").first).to_contain_text("1 step ·")
    view.wait_for("Running")
    view.button("Screenshot").click()
    expect(view.root.get_by_role("img", name="Still frame")).to_be_visible()
    view.button("Back to live").click()

    eventually(lambda: len(model.requests) == 2)
    view.say("Buy seeds first")
    card = view.root.get_by_role("alertdialog", name="Take control")
    expect(card).to_contain_text("Enter the one-time code.")
    assert "Buy seeds first" in model.requests[2].text
    eventually(lambda: len(model.requests) == 4)
    card.get_by_role("button", name="Take control").click()
    view.click(70, 135)
    notebook.page.keyboard.type("4711")
    notebook.until("screen.evaluate('code.value') == '4711'")
    assert len(model.requests) == 4
    card.get_by_label("Note").fill("The code is in.")
    view.button("Finish up").click()

    approval = view.root.get_by_role("alertdialog", name="Approval")
    expect(approval).to_contain_text("Buy seeds")
    assert "The code is in." in model.requests[4].text
    assert notebook.value("screen.evaluate('clicked')") == []
    view.button("Approve").click()
    expect(approval).to_contain_text("Delete <b>account")
    view.button("Deny").click()
    eventually(lambda: len(model.requests) == 7)
    assert "denied by the user" in model.requests[6].text
    assert notebook.value("screen.evaluate('clicked')") == ["buy"]

    model.play(call("finish", status="done", summary="Seeds are bought."))
    view.button("MAN").click()
    view.wait_for("Your turn")
    card.get_by_label("Note").fill("That will do.")
    card.get_by_label("Note").press("Enter")
    expect(view.rows.last).to_contain_text("Done")
    expect(view.rows.filter(has_text="Seeds are bought.")).to_have_count(1)
    view.wait_for("Live")
    notebook.command("notebook:interrupt-kernel")
    notebook.wait_for_kernel("idle")


def test_a_models_markup_stays_text_and_the_last_prompt_can_be_edited(notebook, view, model, site):
    set_up_driver(notebook, model)
    picture = site.serve(b"", path="/picture.png")
    model.play(f"<img src={picture} onerror=alert(1)> ![a map]({picture}) [this]({site.origin}/this)")
    view.say("Draw <b>a</b> map")
    expect(view.rows.get_by_role("link", name="this")).to_have_attribute("href", f"{site.origin}/this")
    expect(view.rows.last).to_contain_text("Answered")
    expect(view.rows.filter(has_text="Draw <b>a</b> map")).to_have_count(1)
    expect(view.rows.locator("img")).to_have_count(0)

    # The meter comes with the prompt that the Up key recalls.
    expect(view.root.locator(".opnb-meter").first).to_contain_text("0 steps ·")
    model.play("A chart it is.")
    view.root.get_by_label("Model", exact=True).fill("tiny")
    view.root.get_by_label("Effort").select_option("low")
    view.message.press("ArrowUp")
    expect(view.message).to_have_value("Draw <b>a</b> map")
    view.say("Draw a chart")
    expect(view.rows.filter(has_text="A chart it is.")).to_have_count(1)
    expect(view.rows.filter(has_text="map")).to_have_count(0)
    [request] = model.requests
    assert (request.body["model"], notebook.value("cockpit.agent.effort")) == ("tiny", "low")
    assert "<b>a</b>" not in request.text
    assert "/picture.png" not in site.asked
