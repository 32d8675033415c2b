"""Which stays had discharge support."""

import numpy as np
import pandas as pd


def was_supported(stays: pd.DataFrame) -> np.ndarray:
    """A stay of which nothing is recorded had none."""
    return (stays["supported"] == 1).to_numpy() if "supported" in stays else np.zeros(len(stays), bool)
