"""Tests and summaries: frames in, results out."""
