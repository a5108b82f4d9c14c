"""The results of the latest sweep in this process, which outlive a sweep that was stopped."""

from collections.abc import Callable

import pandas as pd

from opnb.core.errors import Error

_results: Callable[[], pd.DataFrame] | None = None


def remember(results: Callable[[], pd.DataFrame]) -> None:
    global _results
    _results = results


def last_sweep() -> pd.DataFrame:
    """The table of the latest sweep in this process, however it ended, or as far as it has come."""
    if _results is None:
        raise Error("No sweep has run in this process yet. Call opnb.sweep(job, cases).")
    return _results()
