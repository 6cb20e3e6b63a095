"""Time calls and commands, and print Markdown tables."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import perf_counter, sleep
from typing import Any

import psutil

VARSEL = (sys.executable, "-m", "varsel_cli")


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    started = perf_counter()
    result = call()
    return perf_counter() - started, result


def side_by_side(*calls: Callable[[], Any], repeats: int = 5) -> list[float]:
    """Median seconds of each, after one warm-up. They take turns, so that drift hits all alike."""
    rounds = [[timed(call)[0] for call in calls] for _ in range(repeats + 1)]
    return [statistics.median(seconds) for seconds in zip(*rounds[1:], strict=True)]


def shell(*command: Any, env: Mapping[str, str] | None = None) -> None:
    finished = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(finished.stderr)


def watched(*command: Any, env: Mapping[str, str] | None = None) -> tuple[float, float]:
    """A command's seconds, and the most megabytes that any one of its processes was seen to hold."""
    started, peak = perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(list(map(str, command)), env=env, **quiet)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, *(each.memory_info().rss for each in [process, *process.children()]))
        sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{command} ended with status {process.returncode}")
    return perf_counter() - started, peak / 1e6


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: Any) -> None:
    print(f"| {' | '.join(map(_shown, cells))} |", flush=True)


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return str(cell)
