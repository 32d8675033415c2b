"""Fitting: the only layer that uses PyMC."""
