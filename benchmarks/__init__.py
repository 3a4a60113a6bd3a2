"""Measurements of speed and accuracy: `python -m benchmarks`, or `python -m benchmarks.NAME`."""
