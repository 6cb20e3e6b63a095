import math

import pandas as pd
import pytest

from varsel_cli import stats


def compare(rows, **options):
    """`rows` holds, for each dataset, one value for each algorithm."""
    cells = [(f"d{place}", *cell) for place, row in enumerate(rows) for cell in row.items()]
    return stats(pd.DataFrame(cells, columns=["dataset", "algorithm", "fitness"]), **options)


def verdict(result):
    return " ".join(result.verdict[-1].sentences)


def test_a_unanimous_order_gives_the_largest_statistic():
    result = compare([{"A": 3, "B": 2, "C": -math.inf}] * 20)
    assert result.across.ranking.statistic == pytest.approx(40)
    assert result.across.ranking.p_value == pytest.approx(math.exp(-20))
    assert "A is best" in verdict(result)
    assert "too few" not in verdict(result)
    assert compare([{"A": 3, "B": 2, "C": 1}] * 20, lower_is_better=True).across.ranking.order == list("CBA")


@pytest.mark.parametrize("labels", ["AB", "ABC", "ABCDEF"])
def test_too_few_datasets_means_that_no_result_could_show_a_difference(labels):
    row = {label: place for place, label in enumerate(labels)}
    needed = compare([row] * 2).across.datasets_needed
    too_few, enough = compare([row] * (needed - 1)), compare([row] * needed)
    assert too_few.across.ranking.similar.all(axis=None)
    assert f"told apart with fewer than {needed}" in verdict(too_few)
    assert not enough.across.ranking.similar.at[labels[0], labels[-1]]


def test_two_algorithms_get_the_exact_sign_test():
    across = compare([{"A": 2, "B": 1}] * 9 + [{"A": 1, "B": 2}, {"A": 0.3, "B": 0.1 + 0.2}]).across
    assert across.ranking.p_value == pytest.approx(2 * (1 + 10) / 2**10)


def test_all_tied():
    result = compare([{"A": 0.3, "B": 0.1 + 0.2, "C": 0.3}] * 12)
    assert result.across.ranking.p_value == 1
    assert "all tied" in verdict(result)


def test_missing_cells_cost_as_little_as_they_can():
    full, short = {"A": 1, "B": 2, "C": 3}, {"A": 1, "B": 2}
    assert "leaves out 1 dataset: d5" in verdict(compare([full] * 5 + [short]))
    assert "leaves out 1 algorithm: C" in verdict(compare([short] * 5 + [full]))
    assert "no test across datasets" in verdict(compare([short, {"C": 1, "D": 2}]))


def test_each_dataset_counts_once_by_its_medians():
    cells = [
        (name, *run) for name in "xy" for run in [("A", 0), ("A", 5), ("A", 5), ("B", 4), ("B", 4), ("B", 99)]
    ]
    across = stats(pd.DataFrame(cells, columns=["dataset", "algorithm", "fitness"])).across
    assert across.ranking.mean_ranks.to_dict() == {"A": 1, "B": 2}
