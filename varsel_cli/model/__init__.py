"""The factored regression problem, its criteria and its fits."""
