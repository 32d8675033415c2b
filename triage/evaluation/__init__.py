"""Metrics, calibration, subgroups and drift."""
