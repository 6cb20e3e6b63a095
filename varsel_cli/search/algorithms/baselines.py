"""What any search should beat."""

from dataclasses import dataclass

import numpy as np

from varsel_cli import limits
from varsel_cli.search.protocol import Descend, Search, coin_flips, parameter


@dataclass(frozen=True)
class Stepwise:
    """From the empty subset, add or drop the variable that helps most, until none does."""

    def search(self, n_variables: int, rng: np.random.Generator) -> Search:
        yield Descend(np.zeros((1, n_variables), dtype=bool), pairs=False)


@dataclass(frozen=True)
class RandomSearch:
    population: int = parameter(50, valid=(1, limits.POPULATION))

    def search(self, n_variables: int, rng: np.random.Generator) -> Search:
        while True:
            yield coin_flips(self.population, n_variables, rng)
