"""Values that differ only by rounding are equal."""

import numpy as np

TOLERANCE = 1e-9


def tied(a: np.ndarray | float, b: np.ndarray | float) -> np.ndarray:
    return np.isclose(a, b, rtol=TOLERANCE, atol=0)


def dense_ranks(values: np.ndarray) -> np.ndarray:
    """Whole numbers from 0 in the order of `values`, equal where those are tied.

    A rank test gives the same answer on these, and never meets an infinity.
    """
    distinct, inverse = np.unique(values, return_inverse=True)
    steps = ~tied(distinct[:-1], distinct[1:])
    return np.concatenate([[0], np.cumsum(steps)])[inverse]


def shortfall(merit: np.ndarray, best: float) -> np.ndarray:
    """How far each value is below a finite `best`: exactly 0 where it is tied with it."""
    return np.where(tied(merit, best), 0.0, np.maximum(best - merit, 0.0))
