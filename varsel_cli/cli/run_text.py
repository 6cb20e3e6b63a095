"""The closing summaries of `run` and `tune`."""

import pandas as pd

from varsel_cli.analysis.wording import count, number, probability
from varsel_cli.report.console import Screen
from varsel_cli.report.table import Block


def print_runs(runs: pd.DataFrame) -> None:
    screen = Screen()
    for dataset, study in runs.groupby("dataset", sort=False):
        rows = [
            [
                *(str(label), count(len(own)), number(own["fitness"].max()), number(own["fitness"].median())),
                *(count(own["evaluations"].mean()), number(own["seconds"].mean(), 2)),
            ]
            for label, own in study.groupby("algorithm", sort=False)
        ]
        header = ["algorithm", "runs", "best fitness", "median", "evaluations a run", "seconds a run"]
        screen.show(Block(str(dataset), header, rows))


def print_tuning(table: pd.DataFrame) -> None:
    screen, records = Screen(), table.to_dict("records")
    runs, budget = records[0]["runs"], records[0]["evaluations"]
    heading = f"Median fitness of {runs} runs on fresh seeds, at {budget:,} evaluations"
    rows = [
        [
            *(row["algorithm"], number(row["original_median"]), number(row["tuned_median"])),
            *(f"{row['a12']:.2f}", probability(row["p_value"])),
        ]
        for row in records
    ]
    screen.show(Block(heading, ["algorithm", "original", "tuned", "A12", "p"], rows))
    screen.say("A12 is the chance that a tuned run beats an original one; p is Mann-Whitney's.", "dim")
    for row in records:
        shown = (
            f"{name} {f'{v:.3g}' if isinstance(v, float) else v}" for name, v in row["parameters"].items()
        )
        screen.say(f"{row['algorithm']}: {', '.join(shown)}")
