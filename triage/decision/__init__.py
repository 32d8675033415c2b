"""Thresholds, capacity and the value of information."""
