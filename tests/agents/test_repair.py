"""An agent mends a macro in mid-run. Its calls are scripted, so this tests no model's skill."""

import threading
import time
from contextlib import closing

import pytest
from PIL import Image, ImageDraw, ImageFont

import opnb
from opnb.macro import click, expect, param, scroll_to, text, visible, wait
from opnb.surfaces.inputs import Button
from opnb.tasks import Scheduler
from tests.support.data_folder import data  # noqa: F401
from tests.support.fake_view import FakeView
from tests.support.mock_model import MockModel, call
from tests.support.painted import PaintedSurface
from tests.support.waiting import eventually

BUTTON, OTHER, CLOSE = opnb.Box(20, 20, 110, 34), opnb.Box(170, 20, 110, 34), opnb.Box(110, 130, 90, 30)
FONT = ImageFont.load_default(17)


class Shop(PaintedSurface):
    """A button that orders, one that does nothing, and perhaps a popup over both."""

    kind = "shop"
    opened = None
    asks_after_order = False

    def __init__(self, caption="Restock", color="navy", popup=False):
        super().__init__((300, 200), self._react)
        self.caption, self.color, self.popup, self.orders, self.clicks = caption, color, popup, 0, 0
        self.draw()
        if self.opened is not None:
            self.opened.append(self)

    def to_data(self):
        return {"caption": self.caption, "color": self.color, "popup": self.popup}

    def draw(self):
        pen = ImageDraw.Draw(image := Image.new("RGB", (300, 200), "white"))
        for box, color, caption in (BUTTON, self.color, self.caption), (OTHER, "gray", "Browse"):
            pen.rounded_rectangle((box.x, box.y, box.right - 1, box.bottom - 1), 8, color)
            pen.text(box.center, caption, "white", FONT, "mm")
        pen.text((20, 80), "Stock is full" * bool(self.orders), "black", FONT)
        if self.popup:
            pen.rectangle((10, 10, 290, 170), "wheat")
            pen.text((150, 60), "Rate this shop", "black", FONT, "mm")
            pen.text(CLOSE.center, "Later", "black", FONT, "mm")
        self.paint(image)

    def _react(self, event):
        if isinstance(event, Button) and event.down:
            self.clicks += 1
            self.orders += BUTTON.contains(event.point) and not self.popup
            self.popup |= self.asks_after_order and self.clicks == 1
            self.popup &= not CLOSE.contains(event.point)
            self.draw()


def caption(phrase):
    return {"is": "text", "phrase": phrase}


FULL, QUICK = text("Stock is full"), {"timeout": 0.1}
BY_PICTURE = opnb.Macro(click("restock", verify=FULL, **QUICK), name="restock")
BY_CAPTION = opnb.Macro(wait(text("Restock"), **QUICK), click(text("Restock"), **QUICK), wait(FULL, **QUICK))
NEW_LOOK = "teach", {"kind": "sprite", "label": "restock", "region": list(BUTTON)}
WRONG_LOOK = "teach", {"label": "restock", "region": list(OTHER)}
RENAME = "rename_caption", {"old": "Restock", "new": "Refill"}
LATER = [{"do": "click", "target": caption("Later")}]
WATCHER = "add_watcher", {"condition": caption("Rate this shop"), "steps": LATER}
CHANGES = {
    "look": ({"color": "darkgreen"}, BY_PICTURE, NEW_LOOK),
    "caption": ({"caption": "Refill"}, BY_CAPTION, RENAME),
    "popup": ({"popup": True}, BY_PICTURE, WATCHER),
}


@pytest.fixture
def folder(tmp_path):
    with Shop() as shop:
        map = opnb.Map(tmp_path / "shop")
        map["restock"] = opnb.Sprite.cut(shop.frame(), BUTTON)
        map.pin(shop.frame())
    return map.folder


@pytest.fixture
def open_shop(folder):
    shops = []

    def open_shop(**looks):
        shops.append(Shop(**looks))
        return shops[-1], opnb.Controller(shops[-1], folder)

    yield open_shop
    for shop in shops:
        shop.close()


def agent_that(bot, *calls, **options):
    results = []

    def script(prompt):
        for each in calls:
            results.append((yield each))
        yield "finish", {"status": "done"}

    agent = opnb.Agent(script, bot, **options)
    agent.results = results
    return agent


@pytest.mark.parametrize("change", CHANGES)
def test_a_repair_is_kept_needs_no_model_again_and_can_be_undone(open_shop, folder, change):
    looks, macro, mend = CHANGES[change]
    original = opnb.Map(folder).checksum("restock")
    shop, bot = open_shop(**looks)
    run = bot.run(macro, repair=agent_that(bot, ("perceive", {}), mend))
    assert (shop.orders, len(run.repairs), bool(bot.map.check())) == (1, 1, True)
    shop, bot = open_shop(**looks)
    assert (bot.run(macro).ok, shop.orders) == (True, 1)
    [repair] = bot.repairs
    assert not repair.before.same_pixels(repair.after)
    repair.undo()
    shop, bot = open_shop(**looks)
    assert (bot.run(macro, check=False).status, shop.orders, list(bot.repairs)) == ("failed", 0, [])
    assert bot.map.checksum("restock") == original


@pytest.mark.parametrize("checked_later", [False, True])
def test_a_wrong_repair_is_rolled_back_and_the_run_fails(open_shop, folder, checked_later):
    macro = opnb.Macro(click("restock", **QUICK), wait(FULL, **QUICK)) if checked_later else BY_PICTURE
    shop, bot = open_shop(color="darkgreen")
    bot.map.unpin(*bot.map.pinned)
    written = (folder / "map.yaml").read_bytes()
    with pytest.raises(opnb.MacroFailed, match="rolled back"):
        bot.run(macro, repair=agent_that(bot, WRONG_LOOK))
    assert (shop.clicks, shop.orders, len(bot.map["restock"].images)) == (1, 0, 1)
    assert (folder / "map.yaml").read_bytes() == written


def test_a_form_step_does_not_prove_its_own_repair(open_shop):
    _, bot = open_shop(caption="Refill")
    macro = opnb.Macro(scroll_to(text("Restock"), timeout=2), wait(FULL, **QUICK))
    with pytest.raises(opnb.MacroFailed, match=r"(?s)steps\[1\].*rolled back"):
        bot.run(macro, repair=agent_that(bot, ("rename_caption", {"old": "Restock", "new": "Browse"})))
    assert not bot.repairs


CLICK_BUTTON = [{"do": "click", "target": caption("Restock")}]


@pytest.mark.parametrize(
    ("macro", "mend", "says"),
    [
        (
            click(text("Browse"), verify=FULL, **QUICK),
            ("rename_caption", {"old": "Stock is full", "new": "Browse"}),
            "only a watcher",
        ),
        (
            click(text("Browse"), verify=visible("badge"), **QUICK),
            ("teach", {"label": "badge", "region": list(OTHER)}),
            "cannot change",
        ),
        (
            wait(visible("badge"), **QUICK),
            ("teach", {"label": "badge", "region": list(OTHER)}),
            "cannot change",
        ),
        (expect(FULL), ("computer", {"action": "left_click", "coordinate": [50, 30]}), "no tool"),
        (
            expect(FULL),
            (
                "add_watcher",
                {"condition": {"is": "not", "condition": caption("Stock is full")}, "steps": CLICK_BUTTON},
            ),
            "what is missing",
        ),
        (
            opnb.Macro(click("restock"), expect(visible("badge"))),
            ("add_watcher", {"condition": caption("Browse"), "steps": CLICK_BUTTON}),
            "repeat steps[0]",
        ),
        (
            click(text("Restock"), verify=visible("badge"), **QUICK),
            ("add_watcher", {"condition": caption("Browse"), "steps": CLICK_BUTTON}),
            "repeat steps[0]",
        ),
        (
            click(text(param("item", "Apples")), **QUICK),
            ("rename_caption", {"old": "Apples", "new": "Browse"}),
            "cannot rename",
        ),
        (click("badge", **QUICK), ("teach", {"label": "badge", "region": list(OTHER)}), "pinned frame"),
    ],
)
def test_a_repair_cannot_weaken_a_check_do_a_step_or_break_the_map(open_shop, macro, mend, says):
    shop, bot = open_shop()
    with Shop(caption="NEW", color="red") as other:
        bot.map["badge"] = opnb.Sprite.cut(other.frame(), BUTTON)
    bot.map.pin(shop.frame(), "plain")
    run = bot.run(macro, check=False, repair=(agent := agent_that(bot, mend)))
    assert says in agent.results[0].data["error"]
    assert (run.status, list(bot.repairs)) == ("failed", [])
    assert shop.clicks <= 1


def test_the_guards_judge_a_repaired_target_until_it_is_accepted(open_shop):
    shop, bot = open_shop(caption="Pay now", color="darkgreen")
    with pytest.raises(opnb.MacroFailed, match=r"(?s)needs approval.*rolled back"):
        bot.run(BY_PICTURE, repair=agent_that(bot, NEW_LOOK))
    asked, approvals = [], opnb.Toolbox(bot).guard
    leave = approvals.attend()
    bot.events.subscribe(
        lambda event: hasattr(event, "word") and (asked.append(event.word), approvals.approve(event.id))
    )
    bot.run(BY_PICTURE, repair=agent_that(bot, NEW_LOOK))
    leave()
    assert (asked, shop.orders) == (["pay"], 1)
    shop, bot = open_shop(caption="Pay now", color="darkgreen")
    with pytest.raises(opnb.MacroFailed, match="have not accepted"):
        bot.click("restock")
    with pytest.raises(opnb.MacroFailed, match="have not accepted"):
        opnb.Controller(shop).run(opnb.Macro(click("restock"), map=str(bot.map.folder)))
    bot.repairs[0].accept()
    bot.click("restock")
    assert shop.orders == 1


@pytest.mark.parametrize("popup_first", [True, False])
def test_a_step_acts_again_only_if_the_popup_was_in_its_way(open_shop, popup_first):
    shop, bot = open_shop(popup=popup_first)
    shop.asks_after_order = not popup_first
    step = click(BUTTON.center, verify=FULL if popup_first else text("Thank you"), **QUICK)
    run = bot.run(step, check=False, repair=(agent := agent_that(bot, WATCHER)))
    assert (agent.results[0].is_error, run.ok, shop.orders) == (False, popup_first, 1)


def test_stop_ends_a_repair_and_keeps_nothing(open_shop):
    shop, bot = open_shop(color="darkgreen")
    taught = threading.Event()

    def script(prompt):
        yield NEW_LOOK
        taught.set()
        eventually(lambda: bot.stopped)
        yield "finish", {"status": "done"}

    run = bot.start(BY_PICTURE, repair=opnb.Agent(script, bot))
    assert taught.wait(60)
    bot.stop()
    with pytest.raises(opnb.Stopped):
        run.wait()
    assert (shop.clicks, list(bot.repairs)) == (0, [])


def test_undo_keeps_what_the_user_has_changed_since(open_shop):
    _, bot = open_shop(color="darkgreen")
    [repair] = bot.run(BY_PICTURE, repair=agent_that(bot, NEW_LOOK)).repairs
    _, by_hand = open_shop(color="darkgreen")
    by_hand.map = by_hand.map.copy()
    by_hand.repairs[0].undo()
    exec(repair.python, {"opnb": opnb, "bot": by_hand})
    assert by_hand.run(BY_PICTURE).ok
    bot.map["restock"] = bot.map["restock"].with_threshold(0.87)
    with pytest.raises(opnb.BadArgument, match="has changed since"):
        repair.undo()


@pytest.mark.parametrize("change", CHANGES)
def test_a_scheduled_task_survives_with_one_repair(folder, change, monkeypatch):
    looks, macro, (name, arguments) = CHANGES[change]
    monkeypatch.setattr(Shop, "opened", shops := [])
    with MockModel(call(name, **arguments), call("finish", status="done"), "Mended.") as model:
        opnb.Task(
            change,
            macro,
            surface={"kind": Shop.kind, **looks},
            map="" if change == "caption" else folder,
            repair="local:mock",
            base_url=model.url,
            schedule="* * * * *",
        ).save()
        requests = []
        for minutes in 1, 2:
            [run] = Scheduler().tick(time.time() + 60 * minutes)
            run.wait()
            requests.append(len(model.requests))
    assert [shop.orders for shop in shops] == [1, 1]
    assert requests[0] == requests[1] > 0
    assert opnb.history()["kind"].tolist() == ["macro", "repair", "agent", "macro"]
    assert len(opnb.Task.load(change).repairs) == 1
    with Shop() as other, closing(opnb.Cockpit(other)) as cockpit:
        view, id = FakeView(cockpit.link), opnb.history().query("kind == 'repair'")["id"].item()
        assert list(view.request("repair.open", id=id)["pictures"]) == ["Before", "After"]
        assert view.request("repair.answer", id=id, accept=False) == "undone"
    assert not opnb.Task.load(change).repairs
