import json

import pandas as pd
import pytest

from tests.known import BEST_KNOWN, ROOT
from tests.support import varsel

PROBLEMS = ["solar", "electricity", "cancer"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    assert (
        varsel("run", *(ROOT / "configs" / f"{name}.yaml" for name in PROBLEMS), "--out", out).exit_code == 0
    )
    assert varsel("stats", out).exit_code == 0
    return out


def test_the_papers_study(results):
    table2 = pd.read_csv(results / "report" / "table2.csv")
    table4 = pd.read_csv(results / "report" / "table4.csv")
    for name in PROBLEMS:
        runs = pd.read_csv(results / name / "runs.csv")
        assert len(runs) == 120 and runs["fitness"].max() <= BEST_KNOWN[name] * (1 - 1e-7)
        assert runs["variables"].map(json.loads).map(len).equals(runs["n_variables"])
        own = table2[table2["dataset"] == name].sort_values("median", ascending=False)
        assert (own["p_value"] < 0.01).all()
        assert set(own["algorithm"][:2]) == {"sGA", "DC"}
        assert name == "cancer" or own["algorithm"].iloc[-1] == "SA"
        manifest = json.loads((results / name / "manifest.json").read_text(encoding="utf-8"))
        assert manifest["reference"]["fitness"] == pytest.approx(BEST_KNOWN[name], rel=5e-8)
    assert list(runs) == [
        "dataset",
        "algorithm",
        "repetition",
        "seed",
        "fitness",
        "rmse",
        "r",
        "n_variables",
        "variables",
        "iterations",
        "best_iteration",
        "evaluations",
        "seconds",
        "stop_reason",
    ]
    assert (table4.query("dataset == 'cancer'")["heldout_rmse"] > 30).all()


@pytest.mark.parametrize(("name", "algorithms"), [("all_algorithms", 7), ("equal_budget", 4)])
def test_the_other_configs(tmp_path, name, algorithms):
    result = varsel("run", ROOT / "configs" / f"{name}.yaml", "--out", tmp_path, "--set", "repetitions=3")
    runs = pd.read_csv(tmp_path / name / "runs.csv")
    assert result.exit_code == 0 and runs["algorithm"].nunique() == algorithms
    assert (runs["evaluations"] == 6000).all() == (name == "equal_budget")
    assert "best known" in varsel("stats", tmp_path, "--no-figures").stdout
