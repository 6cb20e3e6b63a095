"""The one run loop. It owns counting, the best so far, the history and stopping."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from varsel_cli.model.arrays import Floats, Masks
from varsel_cli.model.objective import Objective
from varsel_cli.search.evaluator import Evaluator
from varsel_cli.search.protocol import Algorithm, Descend

_ROUNDING = 1e-12


class BadRequest(Exception):
    """An algorithm yielded something that cannot be scored."""


@dataclass(frozen=True)
class Stop:
    """The first of these to be reached ends the run."""

    stall: int | None = None
    evaluations: int | None = None
    seconds: float | None = None


class Improvement(NamedTuple):
    evaluations: int
    seconds: float
    fitness: float


class Run(NamedTuple):
    mask: Masks
    history: list[Improvement]
    iterations: int
    best_iteration: int
    evaluations: int
    seconds: float
    stop_reason: str


def run_search(
    algorithm: Algorithm,
    objective: Objective,
    stop: Stop,
    seed: int,
    observe: Callable[[Masks, Floats], None] | None = None,
) -> Run:
    """Run one search, and return the best subset that it ever saw."""
    rng = np.random.default_rng(seed)
    evaluator = Evaluator(objective, seed)
    n_variables = len(objective.constraints.required)
    stall, budget = stop.stall or sys.maxsize, stop.evaluations or sys.maxsize
    history: list[Improvement] = []
    best_mask, to_beat = None, -math.inf
    iteration = best_iteration = spent = 0
    fitness: Any = None
    reason = ""
    started = perf_counter()
    deadline = started + (stop.seconds or math.inf)
    search = algorithm.search(n_variables, rng)
    while not reason:
        try:
            request = search.send(fitness)
        except StopIteration:
            reason = "finished"
            break
        iteration += 1
        descending = type(request) is Descend
        masks = request.masks if descending else request  # type: ignore[union-attr]
        if fault := _fault(masks, n_variables):
            search.throw(BadRequest(fault))  # Raised at the yield, so that its line is known.
            raise BadRequest(fault)
        if descending:
            masks, fitness, counts = evaluator.descend(masks, request.pairs, budget - spent, deadline)
        else:
            masks, fitness, counts = evaluator.score(masks, budget - spent)
        if observe:
            observe(masks, fitness)
        now = perf_counter()
        if best_mask is None or fitness[fitness.argmax()] > to_beat:
            for index, value in enumerate(fitness.tolist()):
                if best_mask is None or value > to_beat:
                    best_mask, best_iteration = masks[index].copy(), iteration
                    to_beat = value + _ROUNDING * abs(value) if value > -math.inf else value
                    history.append(Improvement(spent + counts[index], now - started, value))
        spent += counts[-1]
        if spent >= budget:
            reason = "evaluations"
        elif iteration - best_iteration >= stall:
            reason = "stall"
        elif now >= deadline:
            reason = "seconds"
    seconds = perf_counter() - started
    search.close()
    if best_mask is None:
        raise BadRequest("search() ended before it yielded any mask")
    return Run(best_mask, history, iteration, best_iteration, spent, seconds, reason)


def _fault(masks: Any, n_variables: int) -> str | None:
    if not isinstance(masks, np.ndarray):
        return f"search() must yield a NumPy array of masks, not {type(masks).__name__}"
    shape = masks.shape
    if len(shape) != 2 or shape[1] != n_variables or not shape[0]:
        return f"masks must have the shape (m, {n_variables}) with m of 1 or more, not {shape}"
    if masks.dtype.kind != "b":
        return f"masks must have the dtype bool, not {masks.dtype}"
    return None
