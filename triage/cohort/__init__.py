"""Episodes, outcomes and history; the simulated hospitals."""
