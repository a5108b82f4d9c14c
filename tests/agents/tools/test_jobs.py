"""Whole jobs from an empty map, through a real MCP client.

The calls are scripted, so this measures how few the protocol needs, and no model's skill. Where a model
would box things on a screenshot, the script takes the boxes from the program.
"""

import asyncio
import gzip
import json
import subprocess
from xml.etree import ElementTree

import opnb
from opnb.macro import stable, text
from tests.agents.tools.test_mcp import call, connected
from tests.support.grove import ready, state
from tests.support.tool_calls import ok
from tests.support.waiting import eventually

FLOOD = "/usr/games/sgt-flood"


def play(bot, script):
    """Send the calls that a generator yields, give it each result, and return them all."""

    async def session(server):
        results = []
        async with connected(server) as client:
            try:
                while True:
                    results.append(await call(client, *script.send(results[-1] if results else None)))
            except StopIteration:
                return results

    with opnb.serve(bot) as server:
        return asyncio.run(session(server))


def caption(phrase):
    return {"is": "text", "phrase": phrase}


def test_grove_is_taught_and_then_played_on_another_seed_with_no_model(browser, full):
    logs = 40 if full else 1

    def script():
        yield "perceive", {"return_image": True}
        things = [(kind, ready(browser, kind)[0]) for kind in ("tree", "bank")]
        yield "teach", {"items": [{"kind": "sprite", "label": k, "region": list(box)} for k, box in things]}
        chop = [
            {"do": "click", "target": "tree", "verify": caption("You get some logs") | {"new": True}},
            {"do": "click", "target": "bank", "verify": caption("You bank your items") | {"new": True}},
        ]
        watch = [{"condition": caption("Dismiss"), "steps": [{"do": "click", "target": caption("Dismiss")}]}]
        steps = [{"do": "repeat", "steps": chop, "times": {"param": "logs", "default": 1}}]
        yield "game_macro", {"steps": steps, "watch": watch, "save_as": "chop"}
        yield "finish", {"status": "done"}

    browser.goto(opnb.demo_url(seed=3, speed=10))
    results = play(opnb.Controller(browser, "taught"), script())
    assert (len(results), state(browser)["bank"]["log"]) == (4, 1)
    browser.goto(opnb.demo_url(seed=8, speed=10))
    exec(results[2]["python"].replace("))", f")(logs={logs}))"), {"opnb": opnb, "screen": browser})
    assert state(browser)["bank"]["log"] == logs


def test_gnumeric_gets_five_rows_a_sum_and_a_bold_header(tmp_path):
    rows = [("Bolt", 12), ("Nut", 30), ("Washer", 7), ("Cog", 250), ("Pin", 44)]

    def script():
        look = yield "perceive", {}
        assert len(json.dumps(look, separators=(",", ":"))) < 4400 / 2
        at = {line["text"]: line for line in look["world_state"]["text"]}
        typed = "Part\tCount\n" + "".join(f"{part}\t{count}\n" for part, count in rows) + "Sum\t=sum(B2:B6)\n"
        steps = [
            {"do": "type_text", "text": typed},
            {"do": "click", "target": [at["2"]["x"], 2 * at["2"]["y"] - at["3"]["y"]]},
            {"do": "menu", "path": ["Format", "Text", "Bold"]},
        ]
        done = yield "game_macro", {"steps": steps}
        assert done["done"], done
        assert "343" in [line["text"] for line in done["new_text"]]
        yield "finish", {"status": "done", "summary": "343"}

    book = tmp_path / "book.gnumeric"
    (tmp_path / "empty.csv").touch()
    subprocess.run(["ssconvert", tmp_path / "empty.csv", book], check=True, capture_output=True)
    with opnb.Sandbox(["gnumeric", "--no-splash", str(book)], share=[tmp_path]) as screen:
        bot = opnb.Controller(screen)
        bot.wait(text("Format") & stable(seconds=1), timeout=90)
        assert len(play(bot, script())) == 3
        saved = book.stat().st_mtime_ns
        bot.press("ctrl+s")
        eventually(lambda: book.stat().st_mtime_ns != saved)
    sheet = ElementTree.fromstring(gzip.decompress(book.read_bytes()))
    cells = [cell.text for cell in sheet.iterfind(".//{*}Cell")]
    assert cells == ["Part", "Count", *(str(cell) for row in rows for cell in row), "Sum", "=sum(B2:B6)"]
    regions = sheet.iterfind(".//{*}StyleRegion")
    bold = [(r.get("startRow"), r.get("endRow")) for r in regions if r.find(".//{*}Font").get("Bold") == "1"]
    assert bold == [("0", "0")]


def test_floods_board_is_read_exactly():
    game = subprocess.check_output([FLOOD, "--generate", "1", "12x12c6m5#7"], text=True).strip()
    colors = game.partition(":")[2].partition(",")[0]

    def script():
        look = yield "perceive", {"return_image": True}
        point = [look["world_state"]["w"] // 2, look["world_state"]["h"] // 2]
        yield "teach", {"items": [{"kind": "grid", "label": "board", "point": point}]}

    with opnb.Sandbox([FLOOD, game]) as screen:
        bot = opnb.Controller(screen)
        bot.wait(text("Game") & stable(seconds=1), timeout=90)
        _, taught = play(bot, script())
    names = [name for row in taught["world_state"]["grids"]["board"] for name in row]
    assert len(set(zip(names, colors, strict=True))) == len(set(names)) == len(set(colors))


def test_fifteens_numbers_are_not_taken_for_one_another():
    tiles = "1,3,11,10,8,9,6,15,2,13,5,0,7,14,4,12"
    with opnb.Sandbox(["/usr/games/sgt-fifteen", f"4x4:{tiles}"]) as screen:
        bot = opnb.Controller(screen)
        bot.wait(text("13") & stable(seconds=1), timeout=90)
        with opnb.Toolbox(bot) as box:
            taught = ok(box, "teach", kind="grid", label="board", point=bot.find(text("9"))[0].center)
    read = [name for row in taught["world_state"]["grids"]["board"] for name in row]
    assert ",".join(name if name.isdigit() else "0" for name in read) == tiles
