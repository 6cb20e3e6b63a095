"""The search that every part of varsel uses when it simply wants the best subset."""

from varsel_cli.model.arrays import Masks
from varsel_cli.model.objective import Objective
from varsel_cli.search.algorithms import Memetic
from varsel_cli.search.loop import Stop, run_search


def find_best(objective: Objective, seed: int, stall: int = 100, seconds: float | None = None) -> Masks:
    return run_search(Memetic(), objective, Stop(stall=stall, seconds=seconds), seed).mask
