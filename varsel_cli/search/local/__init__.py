"""Local search, which the run loop performs on an algorithm's behalf."""
