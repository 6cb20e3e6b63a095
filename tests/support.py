"""Paths and helpers that several test modules use."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from varsel_cli.cli import main

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"


def reference(name):
    """A public table with known answers, which is kept outside the project."""
    path = ROOT.parent / "shared" / "data" / "reference" / name
    if not path.exists():
        pytest.skip(f"the public reference table {name} is not beside this checkout")
    return path


def varsel(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
