"""Simulated annealing: the paper's Figure 2."""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np

from varsel_cli.search.algorithms.operators import mutate
from varsel_cli.search.protocol import Search, coin_flips, parameter
from varsel_cli.search.stream import stream_from


@dataclass(frozen=True)
class Annealing:
    t0: float = parameter(2.0, valid=(0, math.inf), tune=(0.01, 4.0))
    cooling: float = parameter(0.05, valid=(0, math.inf), tune=(0.001, 0.2))
    flip: float = parameter(0.1, valid=(0, 1), tune=(0.005, 0.3))

    def search(self, n_variables: int, rng: np.random.Generator) -> Search:
        stream = stream_from(rng)
        current = coin_flips(1, n_variables, rng)
        fitness = (yield current)[0]
        for t in count():
            neighbour = current.copy()
            mutate(neighbour, 1, self.flip, stream)
            candidate = (yield neighbour)[0]
            # Equation 1. Unlike Metropolis's rule, it ignores how much worse the neighbour is.
            if candidate > fitness or rng.random() < self.t0 * math.exp(-self.cooling * t):
                current, fitness = neighbour, candidate
