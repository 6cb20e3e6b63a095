"""`VariableSelector.fit` beside other selectors: time and held-out error, on one thread.

All see the same five folds. Subsets are refitted by least squares; the lasso keeps its own fit.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from abess import LinearRegression as Abess
from joblib import Parallel, delayed
from mlxtend.feature_selection import SequentialFeatureSelector as FloatingSelector
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.problems import BUNDLED, filled, real
from benchmarks.timing import header, row, timed
from varsel_cli.model.sample import Sample
from varsel_cli.selector import VariableSelector

# mlxtend cannot stop by itself: it tries every size up to this, and keeps the best.
FLOATING_SIZES = 20
Array = np.ndarray


def _forward(x: Array, y: Array) -> Array:
    return SequentialFeatureSelector(LinearRegression(), tol=1e-4).fit(x, y).get_support()


def _floating(x: Array, y: Array) -> Array:
    sizes = 1, min(FLOATING_SIZES, x.shape[1])
    selector = FloatingSelector(LinearRegression(), k_features=sizes, floating=True, scoring="r2")
    return np.isin(np.arange(x.shape[1]), selector.fit(x, y).k_feature_idx_)


METHODS: dict[str, Callable[[Array, Array], Any]] = {
    "varsel": lambda x, y: VariableSelector().fit(x, y).get_support(),
    "abess": lambda x, y: Abess().fit(x, y).coef_ != 0,
    "forward": _forward,
    "floating": _floating,
    "LassoCV": lambda x, y: make_pipeline(StandardScaler(), LassoCV()).fit(x, y),
}


def measure(method: str, sample: Sample) -> tuple[float, float]:
    """Median seconds of a fit, and the pooled held-out RMSE."""
    times, errors = [], []
    for train, test in sample.folds(seed=0):
        x, y = filled(train), sample.y
        rows = x[train.rows], y[train.rows]
        tries = [
            timed(lambda rows=rows: METHODS[method](*rows))
            for _ in range(3 if method in ("varsel", "abess") else 1)
        ]
        times.append(min(seconds for seconds, _ in tries))
        found = tries[0][1]
        if method == "LassoCV":
            estimates = found.predict(x[test])
        elif found.any():
            estimates = LinearRegression().fit(rows[0][:, found], rows[1]).predict(x[test][:, found])
        else:
            estimates = rows[1].mean()
        errors.extend(y[test] - estimates)
    return float(np.median(times)), float(np.sqrt(np.mean(np.square(errors))))


def compare(name: str, sample: Sample, peers: list[str]) -> list[Any]:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        ours, error = measure("varsel", sample)
        theirs = [measure(peer, sample) for peer in peers]
    return [
        name,
        1e3 * ours,
        f"{error:.5g}",
        *(f"{rmse:.5g} ({seconds / ours:,.1f}×)" for seconds, rmse in theirs),
    ]


if __name__ == "__main__":
    tables = real("gasoline", "germany_5stations_demand", *BUNDLED, "knmi_5stations", "tecator", "hitters")
    peers = sys.argv[1:] or list(METHODS)[1:]
    header("Held-out RMSE (and time, as a multiple of varsel's)", "table", "varsel, ms", "varsel", *peers)
    # The wrappers take minutes, so each core takes a table.
    parallel = Parallel(n_jobs=-1, return_as="generator_unordered", max_nbytes=None)
    for cells in parallel(delayed(compare)(name, sample, peers) for name, sample in tables):
        row(*cells)
