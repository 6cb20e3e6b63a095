import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.support import CASES, all_masks, regression, textbook_fitness
from varsel_cli import InputError, VariableSelector


@parametrize_with_checks([VariableSelector(), VariableSelector(Ridge(), cv=2, evaluations=6)])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def clean():
    frame = pd.read_csv(CASES / "clean.csv")
    return frame.drop(columns="y"), frame["y"]


def test_names_are_kept_in_a_pipeline_and_a_grid_search(clean):
    pipeline = make_pipeline(VariableSelector(), LinearRegression()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"variableselector__max_variables": [1, 2]}).fit(*clean)
    assert search.best_estimator_[-1].feature_names_in_.tolist() == ["x1", "x2"]


def test_constraints_by_name_and_position(clean):
    selector = VariableSelector(include=["x5"], exclude=[0], groups={"pair": ["x2", "x4"]}).fit(*clean)
    assert selector.get_feature_names_out().tolist() == ["x2", "x4", "x5"]
    with pytest.raises(InputError, match="no feature 'x9'"):
        VariableSelector(include=["x9"]).fit(*clean)


def test_a_proof_gives_the_enumerated_optimum():
    x, y = regression(50, 9, correlation=0.9, signals=5)
    selector = VariableSelector(criterion="bic", prove=60).fit(x, y)
    assert selector.optimal_
    assert selector.fitness_ == pytest.approx(
        max(textbook_fitness(x, y, mask, "bic") for mask in all_masks(9))
    )


@pytest.mark.parametrize("algorithm", ["memetic", {"type": "dc", "population": 12}])
def test_any_estimator_scorer_and_splitter(algorithm):
    x, y = regression(90, 4, signals=2)
    labels, groups = np.where(y > 0, "up", "down"), np.arange(90) % 6
    options = {"scoring": "neg_log_loss", "cv": GroupKFold(3)}
    selector = VariableSelector(LogisticRegression(), algorithm=algorithm, **options).fit(
        x, labels, groups=groups
    )
    scores = [
        cross_val_score(LogisticRegression(), x[:, mask], labels, groups=groups, **options).mean()
        for mask in all_masks(4)[1:]
    ]
    assert selector.fitness_ == pytest.approx(max(scores))
    assert selector.get_support().tolist() == all_masks(4)[1 + np.argmax(scores)].tolist()
