"""Made-up results folders, in the format that `varsel run` writes."""

import json

import numpy as np

from varsel_cli.files import to_json, write_csv, write_text

HOSTILE = ["<b>", "a_b%", "$x", "=1+1", "[red]", "a|b", "_x", "Año ß α 遺伝", r"$\frac{a$ & #~^", "NA"]
VARIABLES = ["x1", "tmax^2_lag1", "$y$", "<i>", "=2+2"]
RUN_COLUMNS = (
    "dataset algorithm repetition seed fitness rmse r n_variables variables "
    "iterations best_iteration evaluations seconds stop_reason"
)


def climbs(labels, repetitions=12, seed=0):
    """Histories that end at -10 or below, and lower for each later label."""
    rng = np.random.default_rng(seed)

    def climb(place):
        end = -10 - max(0.0, rng.normal(0.5 * place, 0.2))
        steps = np.cumsum(rng.integers(1, 30 * (place + 1), 5)).tolist()
        return [(step, end - loss) for step, loss in zip(steps, [9, 3, 1, 0.1, 0], strict=True)]

    return {label: [climb(place) for _ in range(repetitions)] for place, label in enumerate(labels)}


def write_study(folder, histories, name=None, note=None, **manifest):
    """`histories` gives each label's runs, as lists of (evaluations, fitness).

    A run goes on for 100 evaluations after its last improvement, and makes 1,000 of them a second.
    """
    name = name or folder.name
    runs = [(label, number, steps) for label in histories for number, steps in enumerate(histories[label])]
    write_csv(folder / "runs.csv", RUN_COLUMNS.split(), (_row(name, *run) for run in runs))
    write_csv(
        folder / "history.csv",
        ["algorithm", "repetition", "evaluations", "seconds", "fitness"],
        ((label, number, at, at / 1000, fitness) for label, number, steps in runs for at, fitness in steps),
    )
    rng = np.random.default_rng(0)
    values = rng.normal(100, 20, (60, 1)) + rng.normal(0, 5, (60, len(histories) + 1))
    write_csv(folder / "predictions.csv", ["$y_%", *histories], values.tolist())
    content = {
        "format_version": 1,
        "name": name,
        "config": {"repetitions": 12, "algorithms": {label: {"type": "sa"} for label in histories}},
        "data": {"hash": name, "target": "$y_%", "rows": 60, "candidates": VARIABLES, "note": note},
        "versions": {"numba": "0.61.0"},
        "runs": {"planned": len(runs), "finished": len(runs)},
        "failures": [],
        "all_variables": {"n_variables": 5, "fitness": -20.0, "rmse": 4.5, "r": 0.95},
        "reference": None,
        "validation": None,
    }
    write_text(folder / "manifest.json", to_json(content | manifest))
    return folder


def validation(**errors):
    return {
        "scheme": "time",
        "folds": 5,
        "baseline_rmse": 20,
        "all_variables_rmse": 30,
        "heldout_rmse": errors,
    }


def _row(name, label, number, steps):
    last, fitness = steps[-1]
    chosen, spent = VARIABLES[: 1 + number % 5], last + 100
    model = [5 + number, 0.9, len(chosen), json.dumps(chosen)]
    return [name, label, number, 7, fitness, *model, spent, last, spent, spent / 1000, "stall"]
