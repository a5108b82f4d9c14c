"""The form steps on seeded forms: python -m benchmarks.forms_scorecard [TOOLKIT:THEME:SEED ...]

With no arguments it takes every toolkit, light and dark, in about ten minutes. Nothing is tuned on Swing.
"""

import sys

from tests.macro.forms.toolkits import TUNED, Form, score


def main(cases):
    def report(outcome, step, run, changes):
        print(f"  {outcome}: {step} {changes or ''} {run.failure.saw if run.failure else ''}")

    every = [f"{toolkit}:{theme}:0" for toolkit in (*TUNED, "swing") for theme in ("light", "dark")]
    for case in cases or every:
        toolkit, theme, seed = case.split(":")
        counts = score(toolkit, Form.seeded(int(seed), toolkit, theme), int(seed), report)
        print(case, dict(counts), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
