"""The answers that R and the literature give."""

import pandas as pd
import pytest

from tests.support import CASES, reference
from varsel_cli import stats


def test_ozone_by_month():
    result = stats(reference("airquality.csv"), algorithm_column="Month", fitness_column="Ozone")
    may_july = result.table3.set_index(["a", "b"]).loc["5", "7"]
    assert result.datasets[0].ranking.statistic == pytest.approx(29.2666, abs=5e-5)
    assert result.table2["p_value"].tolist() == pytest.approx([6.901e-6] * 5, rel=1e-4)
    assert (may_july.p_raw, may_july.p_adjusted) == pytest.approx((9.894e-6, 9.894e-5), rel=1e-4)
    assert "left out 37 runs with no fitness, the first on line 6" in result.warnings[0]


def test_mucociliary_efficiency():
    result = stats(reference("mucociliary.csv"), algorithm_column="group", fitness_column="value")
    assert result.datasets[0].ranking.statistic == pytest.approx(0.7714, abs=5e-5)
    assert sorted(result.table3["p_raw"]) == pytest.approx([0.3924, 0.5212, 0.8206], abs=1e-4)
    assert result.table3["similar"].all()


@pytest.mark.parametrize("long", [False, True])
def test_classifiers_of_garcia_and_herrera(long):
    source = reference("garcia_herrera_2008.csv")
    if long:
        source = pd.read_csv(source).melt("dataset", var_name="algorithm", value_name="fitness")
    across = stats(source, level=0.05).across
    assert across.ranking.statistic == pytest.approx(39.913, abs=5e-4)
    # Demsar's table has q = 2.728 for five classifiers at 0.05.
    assert across.critical_difference == pytest.approx(2.728 * (5 * 6 / (6 * 30)) ** 0.5, abs=5e-4)
    assert across.ranking.order[-1] == "Kernel"


@pytest.mark.parametrize("name", ["all_tied.csv", "rounding_ties.csv"])
def test_ties(name):
    result = stats(CASES / name)
    assert (result.table2["p_value"] == 1).all()
    assert result.table3["similar"].all()
    assert set(result.table3["p_raw"]) == set(result.table3["p_adjusted"]) == {1}
    assert set(result.table3["a12"]) == {0.5}
    assert "all tied" in result.verdict[0].sentences[0]
