"""How many cores to use."""

from varsel_cli.errors import InputError


def cores(jobs: int | None) -> int:
    if jobs is None:
        from joblib import cpu_count  # Unlike os.cpu_count, it heeds a container's or SLURM's share.

        return cpu_count()
    if jobs < 1:
        raise InputError(f"jobs must be 1 or more, or None for all cores, but is {jobs}.")
    return jobs
