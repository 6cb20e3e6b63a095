"""An order of algorithms, with the differences that a test has shown."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from string import ascii_lowercase

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class Ranking:
    """`mean_ranks` (1 is best) and `pair_p` are indexed by algorithm. `p_value` is NaN with no test."""

    mean_ranks: pd.Series
    statistic: float
    p_value: float
    pair_p: pd.DataFrame
    level: float
    all_tied: bool = False

    @property
    def tested(self) -> bool:
        return not np.isnan(self.p_value)

    @property
    def significant(self) -> bool:
        return self.p_value < self.level

    @cached_property
    def order(self) -> list[str]:
        """The algorithms, best first."""
        return list(self.mean_ranks.sort_values(kind="stable").index)

    @cached_property
    def similar(self) -> pd.DataFrame:
        """A pair differs only if both the overall test and its own say so."""
        return ~((self.pair_p < self.level) & self.significant)

    def peers(self, label: str) -> list[str]:
        """The others that `label` was not shown to differ from, best first."""
        return [other for other in self.order if other != label and self.similar.at[label, other]]

    @cached_property
    def letters(self) -> dict[str, str]:
        """Two algorithms share a letter exactly if they are similar. The best has `a`."""
        letters = dict.fromkeys(self.order, "")
        for number, group in enumerate(_cliques(self.similar.loc[self.order, self.order].to_numpy())):
            laps, place = divmod(number, len(ascii_lowercase))
            for member in group:
                letters[self.order[member]] += ascii_lowercase[place] + "'" * laps
        return letters


def untested(mean_ranks: pd.Series, level: float, *, all_tied: bool) -> Ranking:
    """The ranking where a test has nothing to work on: p is 1 if all is tied, and else unknown."""
    p_value = 1.0 if all_tied else np.nan
    pair_p = pd.DataFrame(p_value, index=mean_ranks.index, columns=mean_ranks.index)
    return Ranking(mean_ranks, 0.0 if all_tied else np.nan, p_value, pair_p, level, all_tied)


def _cliques(similar: np.ndarray) -> list[list[int]]:
    """Groups of mutually similar members that between them hold every member and every similar pair."""
    groups = []
    uncovered = similar.copy()
    for first, second in combinations_with_replacement(range(len(similar)), 2):
        if uncovered[first, second]:
            group = sorted({first, second})
            for other in range(len(similar)):
                if other not in group and similar[other, group].all():
                    group.append(other)
            uncovered[np.ix_(group, group)] = False
            groups.append(group)
    return groups
