"""Move a mask to a local optimum, by the fastest means that the objective allows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from time import perf_counter
from typing import Protocol

import numpy as np

from varsel_cli.model.arrays import Ints, Masks
from varsel_cli.model.constraints import Constraints
from varsel_cli.model.jit import entry_point
from varsel_cli.model.objective import LinearObjective, Scorer
from varsel_cli.search.local import tabu
from varsel_cli.search.local.moves import RESOLUTION
from varsel_cli.search.local.sweep import GramCache, Sweep
from varsel_cli.search.protocol import Descend

# The evaluations and fitness of the steps on the way to a descent's result.
Trail = Sequence[Sequence[float]]
_BATCH = 256
_MOST_SWAPS = 5000


class Descent(Protocol):
    def descend(self, mask: Masks, request: Descend, budget: int, deadline: float) -> tuple[int, Trail]:
        """Improve the mask in place. Returns how many subsets were scored, at most `budget`."""


class ScoredDescent:
    """For any objective: each neighbour is scored in full, so swaps are only sampled."""

    def __init__(self, score: Scorer, limits: Constraints, seed: int) -> None:
        self._score, self._limits, self._seed = score, limits, seed

    @cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self._seed, 1])

    def descend(self, mask: Masks, request: Descend, budget: int, deadline: float) -> tuple[int, Trail]:
        fitness, spent = self._score(mask[None])[0], 1
        swapping, reached, trail = False, spent, []
        while spent < budget and perf_counter() < deadline:
            moves = self._feasible(mask, self._swaps(mask, 2 * len(mask)) if swapping else self._flips(mask))
            moves = moves[: budget - spent]
            spent += len(moves)
            scores = self._score_moves(mask, moves)
            if len(moves) and scores.max() > fitness:
                trail.append((reached, float(fitness)))
                mask[moves[scores.argmax()]] ^= True
                fitness, reached, swapping = scores.max(), spent, False
            elif swapping or not request.pairs:
                break
            else:
                swapping = True
        return spent, trail

    def best_neighbours(self, mask: Masks, count: int) -> list[Masks]:
        """The best `count` that differ by one variable, and as many that differ by a swap."""
        neighbours: list[Masks] = []
        for moves in (self._flips(mask), self._swaps(mask, _MOST_SWAPS)):
            feasible = self._feasible(mask, moves)
            order = np.argsort(-self._score_moves(mask, feasible), kind="stable")
            neighbours.extend(_moved(mask, feasible[order[:count]]))
        return neighbours

    def _flips(self, mask: Masks) -> Ints:
        return np.flatnonzero(~self._limits.required)[:, None]

    def _swaps(self, mask: Masks, most: int) -> Ints:
        inside, outside = np.flatnonzero(mask & ~self._limits.required), np.flatnonzero(~mask)
        total = len(inside) * len(outside)
        picks = self._rng.choice(total, min(total, most), replace=False)
        leaving, entering = np.divmod(picks, max(len(outside), 1))
        return np.column_stack([inside[leaving], outside[entering]])

    def _feasible(self, mask: Masks, moves: Ints) -> Ints:
        limits, steps = self._limits, np.where(mask[moves], -1, 1)
        variables = mask.sum() + steps.sum(axis=1)
        columns = limits.widths @ mask + (steps * limits.widths[moves]).sum(axis=1)
        return moves[(variables <= limits.max_variables) & (columns <= limits.max_columns)]

    def _score_moves(self, mask: Masks, moves: Ints) -> np.ndarray:
        scores = np.empty(len(moves))
        for first in range(0, len(moves), _BATCH):
            scores[first : first + _BATCH] = self._score(_moved(mask, moves[first : first + _BATCH]))
        return scores


def _moved(mask: Masks, moves: Ints) -> Masks:
    neighbours = np.tile(mask, (len(moves), 1))
    neighbours[np.arange(len(moves))[:, None], moves] ^= True
    return neighbours


class SweptDescent:
    """For criteria of the share and the size alone."""

    def __init__(self, objective: LinearObjective, accurate: Descent) -> None:
        problem = objective.problem
        sweep, widest = Sweep.of(problem, objective.most_columns()), problem.widths.max()
        cache = None if len(problem.gram) else GramCache(problem.factor, np.full(len(sweep.gram_rows), -1))
        block = np.empty((widest, widest + 1)) if widest > 1 else None
        walker = tabu.Walker.of(problem)
        self._arguments = objective.criterion, objective.constraints, walker, sweep, cache, block
        self._compiled = entry_point(tabu.descend, np.empty(0, bool), True, 0, 0, *self._arguments)
        self._trail, self._accurate = walker.trail, accurate

    def descend(self, mask: Masks, request: Descend, budget: int, deadline: float) -> tuple[int, Trail]:
        spent, share, marks = self._compiled(
            mask, bool(request.pairs), request.patience, budget, *self._arguments
        )
        # The Gram matrix cannot tell nearly perfect fits apart.
        if share < 100 * RESOLUTION and spent < budget:
            spent += self._accurate.descend(mask, replace(request, pairs=False), budget - spent, deadline)[0]
        return spent, self._trail[: marks - 1].tolist() if marks > 1 else []
