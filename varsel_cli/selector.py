"""A scikit-learn selector."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from varsel_cli.errors import InputError, needs_extra, suggest
from varsel_cli.experiment.config import ObjectiveSpec, StopSpec, check
from varsel_cli.experiment.entrants import build_entrant
from varsel_cli.model.arrays import Floats, Ints, Masks
from varsel_cli.model.constraints import Constraints
from varsel_cli.model.objective import LinearObjective, Objective, Scorer
from varsel_cli.model.sample import Sample
from varsel_cli.search.algorithms import Memetic
from varsel_cli.search.loop import Stop, run_search
from varsel_cli.search.protocol import Algorithm

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, clone, is_classifier
    from sklearn.feature_selection import SelectorMixin
    from sklearn.model_selection import check_cv, cross_val_score
    from sklearn.utils import check_random_state, get_tags
    from sklearn.utils.validation import check_is_fitted, validate_data

Feature = int | str
_STALL = 10


class VariableSelector(SelectorMixin, BaseEstimator):
    """Choose the best subset of features, for least squares or for any estimator.

    Without `estimator`, subsets are judged by `criterion`, and `prove` gives the exact solver that many
    seconds. With one, they are judged by its mean `scoring` over the splits of `cv`. Features are named
    by position or by column name. `algorithm` is what a config's entry would be, or an instance.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        scoring: Any = None,
        cv: Any = None,
        criterion: str = "ebic",
        alpha: float = 0.3,
        max_variables: int | None = None,
        include: Sequence[Feature] | None = None,
        exclude: Sequence[Feature] | None = None,
        groups: Mapping[str, Sequence[Feature]] | None = None,
        algorithm: Any = "memetic",
        stall: int | None = None,
        evaluations: int | None = None,
        seconds: float | None = None,
        prove: float = 0.0,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.criterion = criterion
        self.alpha = alpha
        self.max_variables = max_variables
        self.include = include
        self.exclude = exclude
        self.groups = groups
        self.algorithm = algorithm
        self.stall = stall
        self.evaluations = evaluations
        self.seconds = seconds
        self.prove = prove
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> "VariableSelector":
        """`groups` labels the rows, for a splitter that needs it."""
        wanted = check(
            ObjectiveSpec, {name: getattr(self, name) for name in ("criterion", "alpha", "max_variables")}
        )
        linear = self.estimator is None
        if linear and not (self.scoring is None and self.cv is None):
            raise InputError("scoring and cv need an estimator. Give one, or use criterion='cv'.")
        if self.prove and not linear:
            raise InputError("An estimator's score cannot be proven best. Leave out prove.")
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        X, y = validate_data(self, X, y, y_numeric=linear, ensure_min_samples=2, ensure_all_finite=finite)
        columns, starts, included = self._layout(X, wanted.max_variables)
        seed = self.random_state
        seed = int(seed if isinstance(seed, int) else check_random_state(seed).randint(2**31 - 1))
        self.support_, self.optimal_ = np.zeros(X.shape[1], dtype=bool), False
        self.bound_: float | None = None
        if not len(columns):
            self.fitness_ = np.nan
            return self
        x = X if np.array_equal(columns, np.arange(X.shape[1])) else X[:, columns]
        objective: Objective
        if linear:
            codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
            sample = Sample.of(x.astype(float, copy=False), y.astype(float), starts, groups=codes)
            objective = LinearObjective.of(
                sample, wanted.criterion, wanted.alpha, included, wanted.max_variables, seed
            )
        else:
            splits = list(check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(x, y, groups))
            limits = Constraints.of(np.diff(starts), included, wanted.max_variables)
            objective = _CrossValidated(self, x, y, splits, limits)
        mask = self._search(objective, *self._plan(x), seed)
        self.support_[columns] = np.repeat(mask, np.diff(starts))
        return self

    def _plan(self, x: Floats) -> tuple[Algorithm, Stop]:
        given = {name: getattr(self, name) for name in ("stall", "evaluations", "seconds")}
        stop = Stop(**check(StopSpec, given).model_dump()) if set(given.values()) != {None} else None
        # Each subset costs an estimator several fits, so their number is bounded.
        budget = None if self.estimator is None else max(300, 20 * x.shape[1])
        if self.algorithm != "memetic":
            return build_entrant("algorithm", self.algorithm).algorithm, stop or Stop(100, budget)
        if stop:
            return Memetic(), stop
        # A selector is fitted again and again, so it searches more briefly than `select` does.
        effort = 2 + x.shape[1] // 4
        return Memetic(population=min(effort, Memetic.population)), Stop(min(effort, _STALL), budget)

    def _search(self, objective: Objective, algorithm: Algorithm, stop: Stop, seed: int) -> Masks:
        run = run_search(algorithm, objective, stop, seed)
        self.fitness_ = run.history[-1].fitness
        if not (self.prove and isinstance(objective, LinearObjective)):
            return run.mask
        from varsel_cli.search.exact.solver import prove

        proof = prove(objective, run.mask, self.prove, searched=True)
        self.fitness_, self.optimal_, self.bound_ = proof.fit.fitness, proof.optimal, proof.bound
        return proof.fit.mask

    def _layout(self, X: Floats, max_variables: int | None) -> tuple[Ints, Ints, list[int]]:
        """The candidate columns, where each variable starts among them, and the included variables."""
        include, owners = self._positions(self.include), np.arange(X.shape[1])
        grouped = [self._positions(members) for members in (self.groups or {}).values()]
        if sum(map(len, grouped)) > len({column for members in grouped for column in members}):
            raise InputError("A feature is listed twice in groups. Keep it in one.")
        for members in filter(None, grouped):
            owners[members] = min(members)
        if both := set(include) & set(exclude := self._positions(self.exclude)):
            raise InputError(f"The feature at {min(both)} is both included and excluded.")
        offered = X[0] != X[-1]
        offered[~offered] = (X[:, ~offered] != X[0, ~offered]).any(axis=0)
        offered[include], offered[exclude] = True, False
        columns = np.flatnonzero(offered)
        columns = columns[np.argsort(owners[columns], kind="stable")]
        variables, starts = np.unique(owners[columns], return_index=True)
        included = sorted(set(np.searchsorted(variables, owners[include]).tolist()))
        if max_variables is not None and max_variables < len(included):
            raise InputError(
                f"max_variables is {max_variables}, but include names {len(included)} variables."
            )
        return columns, np.append(starts, len(columns)), included

    def _positions(self, features: Sequence[Feature] | Feature | None) -> list[int]:
        names, positions = list(getattr(self, "feature_names_in_", ())), []
        for feature in (
            [] if features is None else [features] if isinstance(features, int | str) else features
        ):
            if isinstance(feature, str) and feature not in names:
                advice = suggest(feature, names) if names else "X has no column names: give positions."
                raise InputError(f"There is no feature {feature!r}. {advice}")
            if not isinstance(feature, str) and not 0 <= feature < self.n_features_in_:
                raise InputError(f"There is no feature at {feature}: X has {self.n_features_in_}.")
            positions.append(names.index(feature) if isinstance(feature, str) else int(feature))
        return positions

    def _get_support_mask(self) -> Masks:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = (
            self.estimator is not None and get_tags(self.estimator).input_tags.allow_nan
        )
        return tags


class _CrossValidated:
    """An estimator's mean score, on the same splits for every subset."""

    def __init__(
        self, selector: VariableSelector, x: Floats, y: Any, splits: list[Any], limits: Constraints
    ) -> None:
        self.constraints = limits
        self._estimator, self._x, self._y = selector.estimator, x, y
        self._options = {"cv": splits, "scoring": selector.scoring, "n_jobs": selector.n_jobs}
        self._known: dict[bytes, float] = {}

    def scorer(self) -> Scorer:
        return lambda masks: np.array([self._score(mask) for mask in masks])

    def _score(self, mask: Masks) -> float:
        if not mask.any():
            return -np.inf
        if mask.tobytes() not in self._known:
            x = self._x[:, np.repeat(mask, self.constraints.widths)]
            scores = cross_val_score(clone(self._estimator), x, self._y, error_score="raise", **self._options)
            self._known[mask.tobytes()] = -np.inf if np.isnan(scores).any() else scores.mean()
        return self._known[mask.tobytes()]
