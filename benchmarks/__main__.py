"""Run the named benchmarks, or all of them, and print one Markdown table."""

import argparse
import importlib
import sys
from pathlib import Path

from benchmarks.measure import print_table
from tests.support.isolation import isolate


def main() -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or known
    if unknown := set(names) - set(known):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}; choose from {', '.join(known)}")

    isolate()
    modules = (importlib.import_module(f"benchmarks.bench_{name}") for name in names)
    figures = (figure for module in modules for figure in module.figures())
    return int(not print_table(("Work", "opnb", "Peer", "Result", "Target"), figures))


if __name__ == "__main__":
    sys.exit(main())
