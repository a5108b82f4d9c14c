"""How far a grid reaches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def best_block(gains: NDArray[Any], row: int, col: int) -> tuple[slice, slice]:
    """The rows and columns, including `(row, col)`, whose gains add up to the most."""
    sums = np.zeros((gains.shape[0] + 1, gains.shape[1] + 1), np.float32)
    sums[1:, 1:] = gains.cumsum(axis=0).cumsum(axis=1)
    best, block = -np.inf, (slice(row, row + 1), slice(col, col + 1))
    for top in range(row + 1):
        bands = sums[row + 1 :] - sums[top]
        before, through = bands[:, : col + 1], bands[:, col + 1 :]
        totals = through.max(axis=1) - before.min(axis=1)
        if totals[band := int(totals.argmax())] > best:
            best = totals[band]
            left, right = int(before[band].argmin()), col + 1 + int(through[band].argmax())
            block = slice(top, row + 1 + band), slice(left, right)
    return block
