"""Timings beside peers. Run one as `python -m benchmarks.NAME` from the top of the checkout."""
