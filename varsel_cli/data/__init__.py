"""Read a table and build its candidate variables."""
