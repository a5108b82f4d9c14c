"""What it costs an agent to bank 100 logs in Grove, beside a screenshot-per-action loop.

This measures the protocol, not a model's skill: both planners are scripts that make no mistakes. Each goes
through a Toolbox and plays until the game's own state says that the logs are in the bank.

opnb's planner sees only tool results. It perceives, runs a macro with a watcher for visitors, is woken by
the first one, and then runs a macro that dismisses them itself. The peer makes one model call per click,
and gets one screenshot with each. It aims from the game's true state, and waits for free.

An image is estimated at width × height / 750 tokens, and counted once, though a real conversation sends it
again with every later call. Text tokens are not counted.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO

from PIL import Image

import opnb
from benchmarks.measure import Figure
from tests.support.grove import ready, state
from tests.support.waiting import eventually

TARGET = 20
LOAD = 25
VISITOR = {"target": "dismiss"}
DISMISS = {
    "op": "repeat",
    "until": {"no_target": "dismiss"},
    "ops": [
        {"op": "click_target", "label": "dismiss", "verify": {"no_target": "dismiss"}, "settle_ms": 20_000}
    ],
}


@dataclass
class Meter:
    box: opnb.Toolbox
    calls: int = 0
    image_tokens: int = 0

    def turn(self, *calls):
        """One model call, and the tool calls that it asks for."""
        self.calls += 1
        for name, arguments in calls:
            result = self.box.call(name, arguments)
            assert not result.is_error, result.text
        for image in result.images:
            self.image_tokens += math.ceil(math.prod(Image.open(BytesIO(image)).size) / 750)
        return result.data


def trips(count, load, *first):
    """The ops that chop and bank `count` loads. `first` comes before every click."""

    def use(label, effect, until):
        steps = [
            {"op": "wait_until", "cond": {"any": [{"target": label}, VISITOR]}, "timeout_s": 30},
            *first,
            {"op": "click_target", "label": label},
            {"op": "wait_until", "cond": {"any": [effect, VISITOR]}, "on_timeout": "continue"},
        ]
        return {"op": "repeat", "max": 4 * load, "until": until, "ops": steps}

    one_more = {"count_delta": {"label": "log", "cmp": ">=", "value": 1}}
    chop = use("tree", one_more, {"target": "log", "min_count": load})
    return [{"op": "repeat", "max": count, "ops": [chop, use("bank", *[{"no_target": "log"}] * 2)]}]


def plan_with_macros(meter, logs):
    seen = meter.turn(("perceive", {}))
    budgets = {"step_budget": 20 * logs, "wall_clock_s": 900}
    watched = {"ops": trips(logs // LOAD, LOAD), "watch": [{"label": "visitor", "cond": VISITOR}]}
    seen = meter.turn(("game_macro", watched | budgets))
    while not seen["done"]:
        assert meter.calls < 10, seen
        banked = int(
            next(line["text"] for line in seen["world_state"]["text"] if line["label"] == "banked").split()[
                -1
            ]
        )
        left = math.ceil((logs - banked) / LOAD)
        seen = meter.turn(("game_macro", {"ops": [DISMISS, *trips(left, LOAD, DISMISS)]} | budgets))
    meter.turn(("finish", {"status": "done"}))


def click_by_screenshot(meter, logs):
    screen, screenshot = meter.box.controller.surface, ("computer", {"action": "screenshot"})
    meter.turn(screenshot)
    while (now := state(screen))["bank"]["log"] < logs:
        if now["dialog"]:
            aim = opnb.Box.of(now["dialog"]["dismiss"])
        else:
            full = now["logs"] == 28 or now["logs"] + now["bank"]["log"] >= logs
            aim = eventually(lambda full=full: ready(screen, "bank" if full else "tree"))[0]
        meter.turn(("computer", {"action": "left_click", "coordinate": aim.center}), screenshot)
        eventually(lambda: not (after := state(screen))["busy"] or after["dialog"])
    meter.turn(("finish", {"status": "done"}))


def measure(screen, planner, logs, seed=1):
    screen.goto(opnb.demo_url(seed=seed, speed=30))
    with opnb.Toolbox(opnb.Controller(screen, opnb.Map.load("grove"))) as box:
        planner(meter := Meter(box), logs)
    assert state(screen)["bank"]["log"] >= logs
    return meter


def figures() -> Iterator[Figure]:
    with opnb.Browser() as screen:
        ours, peer = (measure(screen, planner, 100) for planner in (plan_with_macros, click_by_screenshot))
    for what, field in ("model calls", "calls"), ("image tokens", "image_tokens"):
        mine, theirs = getattr(ours, field), getattr(peer, field)
        ratio = theirs / max(mine, 1)
        yield Figure(
            f"Bank 100 logs: {what} (the protocol, not a model's skill)",
            f"{mine:,}",
            f"a screenshot per action: {theirs:,}",
            f"{ratio:.0f}× fewer",
            f"≥ {TARGET}×",
            ratio >= TARGET,
        )
