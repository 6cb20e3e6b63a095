"""Serve one run's requests: repair the masks, score or descend them, and cut at the budget."""

from collections.abc import Sequence
from functools import cached_property
from time import perf_counter

import numpy as np

from varsel_cli.model.arrays import Floats, Masks
from varsel_cli.model.jit import call
from varsel_cli.model.objective import LinearObjective, Objective
from varsel_cli.search.descent import Descent, ScoredDescent, SweptDescent
from varsel_cli.search.repair import repair

# The masks that were served, their fitness, and the evaluations spent up to each.
Served = tuple[Masks, Floats, Sequence[int]]


class Evaluator:
    def __init__(self, objective: Objective, seed: int) -> None:
        self._objective, self._seed = objective, seed
        self._score = objective.scorer()
        limits = objective.constraints
        self._repair_arguments = None
        if not limits.allow_all():
            stream = np.array([seed], dtype=np.uint64)
            self._repair_arguments = limits, np.empty(len(limits.required), dtype=np.int64), stream

    def score(self, masks: Masks, budget: int) -> Served:
        served = self._feasible(masks[:budget] if len(masks) > budget else masks)
        return served, self._score(served), range(1, len(served) + 1)

    def descend(self, masks: Masks, pairs: bool, budget: int, deadline: float) -> Served:
        served = self._feasible(masks)
        spent, counts = 0, []
        for mask in served:
            spent += self._descent.descend(mask, pairs, budget - spent, deadline)
            counts.append(spent)
            if spent >= budget or perf_counter() >= deadline:
                break
        _hand_back(served, masks)
        served = served[: len(counts)]
        return served, self._score(served), counts

    def _feasible(self, masks: Masks) -> Masks:
        served = masks if masks.flags.carray else masks.copy()
        if self._repair_arguments:
            call(repair, served, *self._repair_arguments)
            _hand_back(served, masks)
        return served

    @cached_property
    def _descent(self) -> Descent:
        objective = self._objective
        scored = ScoredDescent(self._score, objective.constraints, self._seed)
        if isinstance(objective, LinearObjective) and objective.folds is None:
            return SweptDescent(objective, scored)
        return scored


def _hand_back(served: Masks, masks: Masks) -> None:
    if served is not masks and masks.flags.writeable:
        masks[:] = served
