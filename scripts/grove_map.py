"""Make maps/grove afresh, after a change to Grove's art. Run: .venv/bin/python -m scripts.grove_map"""

import shutil
from pathlib import Path

import opnb
from tests.support.grove import ready, state, use

FOLDER = Path(__file__).parents[1] / "maps" / "grove"
INKS = [(255, 255, 255), (255, 255, 0), (0, 255, 255), (154, 141, 120)]
LESSONS = [
    "the quick brown fox jumps over a lazy dog",
    "THE QUICK BROWN FOX JUMPS OVER A LAZY DOG",
    "0123456789 it's (1/2), so-so: why? Go!",
    "Sphinx of black quartz, judge my vow.",
]
TYPING_LINE = (8, 690, 950, 26)


def learn_font(screen: opnb.Browser) -> opnb.Font:
    samples = []
    for lesson in LESSONS:
        screen.type(lesson)
        samples.append((screen.frame(), TYPING_LINE, f"{lesson}*"))
        for _ in lesson:
            screen.press("backspace")
    return opnb.Font.learn(samples, colors=INKS)


def main() -> None:
    grove = opnb.Map()
    with opnb.Browser(opnb.demo_url(seed=1, speed=20)) as screen:
        font = learn_font(screen)
        clearing = screen.frame()
        for kind in ("tree", "rock", "bank"):
            grove[kind] = opnb.Sprite.cut(clearing, ready(screen, kind)[0].pad(4))
        use(screen, "rock")
        while not state(screen)["dialog"]:
            if state(screen)["gathered"]["log"] == 15 and not state(screen)["bank"]["log"]:
                use(screen, "bank")
                use(screen, "rock")
            use(screen, "tree")
        visit, truth = screen.frame(), state(screen)
    grove["ore"] = opnb.Sprite.cut(visit, opnb.Box.of(truth["slots"][0]).pad(-6))
    grove["log"] = opnb.Sprite.cut(visit, opnb.Box.of(truth["slots"][1]).pad(-4))
    grove["dismiss"] = opnb.Sprite.cut(visit, truth["dialog"]["dismiss"], background="keep")
    grove["inventory"] = opnb.Grid((980, 48, 288, 504), 7, 4, gutter=8)
    grove["chat"] = opnb.Text(region=(4, 566, 960, 126), font=font)
    grove["hover"] = opnb.Text(region=(4, 4, 300, 32), font=font)
    grove["banked"] = opnb.Text(region=(992, 624, 264, 32), font=font)
    grove.pin(clearing, "clearing")
    grove.pin(visit, "visit")
    shutil.rmtree(FOLDER, ignore_errors=True)
    grove.save(FOLDER)
    print(grove.see(visit).to_pandas().groupby("label").text.agg(["size", "first"]))


if __name__ == "__main__":
    main()
