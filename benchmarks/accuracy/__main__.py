"""Capture the pictures, or score one reader on them and print a Markdown table."""

import argparse
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from playwright.sync_api import sync_playwright

from benchmarks.accuracy import programs, typefaces
from benchmarks.accuracy.corpus import Page, pages_of
from benchmarks.accuracy.readers import READERS, Opnb, Peer
from opnb import Box
from opnb.surfaces.browser.executable import find_chromium
from tests.support.isolation import isolate

Outcome = tuple[str, str]
"""One of "right", "unsure" and "wrong", and what was asked."""


def numbers(reader: Opnb | Peer, page: Page) -> Iterator[Outcome]:
    frame = page.frame()
    for box, text, value in page.numbers:
        got = reader.number(frame, Box.of(box))
        yield "unsure" if got is None else "right" if got == value else "wrong", f"{text!r} at {box}: {got}"


def captions(reader: Opnb | Peer, page: Page) -> Iterator[Outcome]:
    """Right if a match is on the caption. Wrong if the first match is on nothing that says those words."""
    frame = page.frame()
    for box, text in page.captions:
        found = reader.find(frame, text)
        same = [other for other, says in page.captions if _words(says) == _words(text)]
        if found and not any(Box.of(other).pad(2).contains(found[0]) for other in same):
            outcome = "wrong"
        else:
            outcome = "right" if any(map(Box.of(box).pad(2).contains, found)) else "unsure"
        yield outcome, f"{text!r} at {box}: {found[:3]}"


def cells(reader: Opnb | Peer, page: Page) -> Iterator[Outcome]:
    for box, truth in page.tables:
        if (table := reader.table(page.frame(), Box.of(box))) is None:
            return
        for wanted, row in zip_longest(truth, table, fillvalue=()):
            for text, got in zip_longest(wanted, row, fillvalue="(no cell)"):
                outcome = "unsure" if got is None else "right" if got == text else "wrong"
                yield outcome, f"{text!r} in {box}: {got!r}"


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("reader", nargs="?", choices=[*READERS, "capture"], default="opnb")
    parser.add_argument("--held-out", action="store_true", help="score the third that is never tuned on")
    parser.add_argument("--only", default="", help="a regular expression for SOURCE/VARIANT")
    parser.add_argument("--every", type=int, default=1, help="score only every Nth typeface and program")
    arguments = parser.parse_args()
    isolate()
    os.environ["OMP_THREAD_LIMIT"] = "1"
    if arguments.reader == "capture":
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=find_chromium())
            typefaces.capture(browser)
            programs.capture(browser)
        return

    groups = {
        "typefaces": typefaces.names(typefaces.HELD_OUT if arguments.held_out else typefaces.TUNED),
        "programs": programs.HELD_OUT if arguments.held_out else programs.TUNED,
    }
    reader, counts = READERS[arguments.reader](), defaultdict(Counter)
    for group, sources in groups.items():
        for page in (page for source in sources[:: arguments.every] for page in pages_of(source)):
            name = f"{page.source}/{page.variant}"
            for measure in (numbers, captions, cells) if re.search(arguments.only, name) else ():
                for outcome, detail in measure(reader, page):
                    counts[f"{measure.__name__.title()}, {group}"][outcome] += 1
                    # Whoever sees the held-out mistakes will tune on them.
                    if outcome != "right" and not arguments.held_out:
                        print(outcome, name, detail, flush=True)
    if not counts:
        parser.error("there is nothing to score; run `python -m benchmarks.accuracy capture` first")
    print("| Measure | Cases | Right | Unsure | Wrong |\n|---|---|---|---|---|")
    for name, count in counts.items():
        shares = (f"{count[key]} ({count[key] / count.total():.2%})" for key in ("right", "unsure", "wrong"))
        print(f"| {name} | {count.total()} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
