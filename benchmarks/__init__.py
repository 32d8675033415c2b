"""Timings and simulation studies, run as `python -m benchmarks.<name>`."""
