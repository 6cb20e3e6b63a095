"""Prove the optimum, or raise a valid bound towards it for as long as there is time.

Each pass shows that no subset costs less than a ceiling. The ceiling rises so that each pass takes
a few times the last, and jumps to the incumbent's cost once that pass is expected to fit in the time.
"""

import math
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter
from typing import NamedTuple

import numpy as np

from varsel_cli.errors import InputError
from varsel_cli.model.arrays import Masks
from varsel_cli.model.criteria import cost_of, fitness_of
from varsel_cli.model.jit import call
from varsel_cli.model.objective import Fit, LinearObjective
from varsel_cli.search.algorithms import Memetic
from varsel_cli.search.exact.branching import explore
from varsel_cli.search.exact.incumbent import Incumbent
from varsel_cli.search.exact.subtree import MAX_COLUMNS, Subtree
from varsel_cli.search.loop import Stop, run_search

_QUICK_NODES = 3000
_THREADED_NODES = 10_000
_GROWTH = 4.0
_HOPELESS_SUBSETS = 10**9


class Proof(NamedTuple):
    """No subset has a higher fitness than `bound`."""

    fit: Fit
    optimal: bool
    bound: float
    nodes: int
    interrupted: bool


def prove(
    objective: LinearObjective, start: Masks | None = None, seconds: float = math.inf, threads: int = 1
) -> Proof:
    """Without a `start`, the memetic search finds one. Ctrl-C ends the proof as the time limit does."""
    if objective.folds is not None:
        raise InputError("The criterion cv cannot be proven: no bound holds for it. Choose another.")
    first = (
        _search(objective, Stop(evaluations=30 * len(objective.sizes) ** 2), descent=True)
        if start is None
        else start
    )
    solver = _Solver(objective, first, threads)
    interrupted = False
    try:
        solver.solve(seconds, search=start is None)
    except KeyboardInterrupt:
        interrupted = True
    fit, optimal = solver.incumbent.fit, solver.proven >= solver.incumbent.cost
    bound = fit.fitness if optimal else call(fitness_of, objective.criterion, solver.proven)
    return Proof(fit, optimal, bound, solver.nodes, interrupted)


def _search(objective: LinearObjective, stop: Stop, descent: bool = False) -> Masks:
    from varsel_cli.search.algorithms import Stepwise

    return run_search(Stepwise() if descent else Memetic(), objective, stop, seed=0).mask


class _Solver:
    def __init__(self, objective: LinearObjective, start: Masks, threads: int) -> None:
        self.incumbent, self.threads = Incumbent(objective, start), threads
        required = objective.constraints.required
        self.root = root = Subtree(objective, np.flatnonzero(required), np.flatnonzero(~required))
        size = len(root.fixed), len(root.fixed_columns)
        self.proven: float = call(cost_of, objective.criterion, root.least_share, *size)
        self.nodes, self.deadline = 0, math.inf

    def solve(self, seconds: float, search: bool) -> None:
        if self._hopeless():
            return
        if self._attempt(math.inf, _QUICK_NODES):
            return
        self.deadline = perf_counter() + seconds
        if search:
            mask = _search(self.root.objective, Stop(stall=100, seconds=seconds / 2))
            self.incumbent.offer(np.flatnonzero(mask))
        self._climb()

    def _hopeless(self) -> bool:
        """Where no bound prunes, only enumeration is left."""
        root = self.root
        if root.triangle is not None and len(root.free_columns) <= MAX_COLUMNS:
            return False
        spare = np.count_nonzero(self.incumbent.shares_to_beat(self.incumbent.cost) > 0) - 1 - root.size
        return math.comb(len(root.free), int(np.clip(spare, 0, len(root.free) // 2))) > _HOPELESS_SUBSETS

    def _climb(self) -> None:
        """Steps are in the logarithm of the cost, with which the work grows about exponentially."""
        step, expected, last_nodes = self._distance() / 2, 0.0, 1
        while self.proven < self.incumbent.cost and perf_counter() < self.deadline:
            step = min(step, self._distance())
            started, before = perf_counter(), self.nodes
            if not self._attempt(self.proven * math.exp(step * (1 + 1e-9)), max(_QUICK_NODES, 5 * expected)):
                step, expected = step / 2, 1.2 * max(expected, _QUICK_NODES / 5)
                continue
            nodes, now = self.nodes - before, perf_counter()
            rate = math.log(max(nodes / last_nodes, 1.2)) / step
            room = 0.8 * (self.deadline - now) / (now - started)
            if nodes < _QUICK_NODES / 10:
                step = self._distance() / 3
                expected = 0
            else:
                if rate * self._distance() < math.log(max(min(room, 300), _GROWTH)):
                    step = self._distance()
                else:
                    growth = _GROWTH if room > _GROWTH * (1 + _GROWTH / 2) else room
                    if growth < 1.2:
                        return
                    step = min(math.log(growth) / rate, 2 * step)
                expected = nodes * math.exp(rate * step)
            last_nodes = nodes

    def _distance(self) -> float:
        return min(math.log(self.incumbent.cost / self.proven), 100.0)

    def _attempt(self, ceiling: float, most_nodes: float) -> bool:
        """One pass, given up at `most_nodes` or at the deadline."""
        shards = self.threads if most_nodes > 5 * _THREADED_NODES else 1
        passes = [explore(self.root, self.incumbent, ceiling, np.array([i, shards])) for i in range(shards)]
        counts, halt = [0] * shards, threading.Event()

        def advance(shard: int, steps: Iterator[int]) -> bool:
            for nodes in steps:
                counts[shard] += nodes
                if halt.is_set() or sum(counts) > most_nodes or perf_counter() > self.deadline:
                    return False
            return True

        with ThreadPoolExecutor(shards) as pool:
            try:
                others = [pool.submit(advance, shard, passes[shard]) for shard in range(1, shards)]
                complete = advance(0, passes[0]) and all(other.result() for other in others)
            finally:
                halt.set()
        self.nodes += sum(counts)
        if complete:
            self.proven = min(ceiling, self.incumbent.cost)
        return complete
