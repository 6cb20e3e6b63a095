from dataclasses import dataclass

import numpy as np

from varsel_cli.search.algorithms.operators import cross_pairs, mutate
from varsel_cli.search.protocol import Descend, Search
from varsel_cli.search.stream import shuffle, stream_from


@dataclass(frozen=True)
class Memetic:
    population: int = 10
    brood: int = 2
    flips: float = 3.0
    rule: int = 0

    def search(self, n_variables: int, rng: np.random.Generator) -> Search:
        stream = stream_from(rng)
        population = rng.random((self.population, n_variables)) < min(0.5, 50 / n_variables)
        fitness = yield Descend(population)
        parents = np.arange(self.population)
        children = np.empty((self.brood, n_variables), dtype=bool)
        while True:
            shuffle(parents, stream)
            cross_pairs(population, parents[: self.brood], children, stream)
            mutate(children, self.brood, self.flips / n_variables, stream)
            f = yield Descend(children)
            for child, value in zip(children, f):
                d = (population != child).sum(axis=1)
                near = d.argmin()
                if self.rule and d[near] > self.rule - 1:
                    near = fitness.argmin()
                if value > fitness[near]:
                    population[near], fitness[near] = child, value
