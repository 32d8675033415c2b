"""One quick model for every test of scoring and explaining. It needs no sampler."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from benchmarks.known_truth import INPUTS, known_truth
from triage.cohort.inputs import Inputs
from triage.inference.gaussian import fit_gaussian
from triage.inference.partitions import partitioned
from triage.inference.selection import select_terms
from triage.model.spec import FitOptions

CODES = ["10:I50.9", "10:I50.2", "10:J18.9", "10:E11.9", "9:428.0"]


@pytest.fixture(scope="package")
def stays():
    """With diagnoses, support, and a strong interaction of each kind."""
    stays = known_truth(20_000, seed=3)
    rng = np.random.default_rng(0)
    size = len(stays)
    for place, missing in ((1, 0.0), (2, 0.2), (3, 0.6)):
        codes = np.where(rng.random(size) < missing, -1, rng.integers(len(CODES), size=size))
        stays[f"diagnosis_{place}"] = pd.Categorical.from_codes(codes, CODES)
    stays["length_of_stay"] = rng.geometric(0.25, size).astype(float)
    stays["supported"] = (rng.random(size) < 0.3).astype(float)
    old, facility = (stays["age"] - 57) / 22, stays["disposition"] == "facility"
    stays["true_risk"] = expit(
        logit(stays["true_risk"])
        + 0.5 * (stays["diagnosis_1"] == "10:I50.9")
        + 0.5 * old * facility
        + 0.3 * old * (np.log(stays["length_of_stay"]) - 1)
        + 1.0 * (facility & (stays["lives_alone"] == "yes"))
    )
    with_support = expit(logit(stays["true_risk"]) - 0.24 * stays["supported"])
    return stays.assign(readmitted=(rng.random(size) < with_support).astype(float))


@pytest.fixture(scope="package")
def model(stays):
    inputs = Inputs(
        (*INPUTS.numeric, "length_of_stay"), INPUTS.category, ("diagnosis_1", "diagnosis_2", "diagnosis_3")
    )
    model = fit_gaussian(stays, select_terms(partitioned(stays), inputs, FitOptions()).spec)
    assert {"cells", "slopes", "surface", "support"} <= {term.kind for term in model.spec.terms}
    return model
