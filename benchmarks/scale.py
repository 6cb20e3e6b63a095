"""Many runs, many rows and many columns, through the command line."""

import sys
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.problems import ROOT, as_frame, generated
from benchmarks.timing import VARSEL, header, row, shell, watched


def many_runs(home: Path) -> None:
    columns = "runs", "jobs", "wall, s", "search, s", "overhead", "most MB in one process"
    header("Short runs: the cancer study, with more repetitions", *columns)
    config = ROOT / "configs" / "cancer.yaml"
    shell(*VARSEL, "run", config, "--out", home / "compiled")
    for runs, jobs in [(10_000, 1), (10_000, 2), (100_000, 1), (100_000, 2)]:
        out = home / f"{runs}-{jobs}"
        wall, peak = watched(
            *VARSEL, "run", config, "--out", out, "--jobs", jobs, "--set", f"repetitions={runs // 4}"
        )
        search = pd.read_csv(out / "cancer" / "runs.csv")["seconds"].sum()
        row(f"{runs:,}", jobs, wall, search, f"{wall * jobs / search - 1:.1%}", peak)
    wall, peak = watched(*VARSEL, "stats", out)
    row("`stats` on the last", "", wall, "", "", peak)


def many_rows(home: Path) -> None:
    header("200 columns", "rows", "file", "wall, s", "search, µs an evaluation", "peak MB", "peak / table")
    (config := home / "rows.yaml").write_text("data: {target: y}\nprove: 0\nalgorithms: {GA: sga, DC: dc}\n")
    for rows, suffix in [(3000, "parquet"), (1_000_000, "parquet"), (1_000_000, "csv")]:
        frame, path, out = (
            as_frame(generated(rows, 200)).round(5),
            home / f"rows.{suffix}",
            home / f"{rows}{suffix}",
        )
        frame.to_parquet(path) if suffix == "parquet" else pyarrow.csv.write_csv(pa.table(frame), path)
        del frame
        wall, peak = watched(*VARSEL, "run", config, "--out", out, "--set", f"data.path={path}")
        runs = pd.read_csv(out / "rows" / "runs.csv")
        pace = 1e6 * runs["seconds"].sum() / runs["evaluations"].sum()
        row(f"{rows:,}", suffix, wall, pace, peak, peak / (rows * 201 * 8e-6) if rows > 3000 else "")


def many_columns(home: Path) -> None:
    header("`select` on 200 rows", "columns", "wall, s", "peak MB")
    for index, columns in enumerate((2500, 2500, 5000, 10_000)):
        as_frame(generated(200, columns)).round(5).to_csv(path := home / "wide.csv", index=False)
        measured = watched(*VARSEL, "select", path, "--target", "y")
        if index:  # The first compiles.
            row(f"{columns:,}", *measured)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in (many_runs, many_rows, many_columns):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(Path(folder))
