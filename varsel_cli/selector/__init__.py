"""The scikit-learn selector."""

from varsel_cli.errors import needs_extra

with needs_extra("sklearn"):
    from varsel_cli.selector.selector import VariableSelector

__all__ = ["VariableSelector"]
