"""Simulated stays whose true risk depends only on the inputs, some of which then go unrecorded.

The demo network will not do for judging intervals, since part of its truth is hidden on purpose.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from triage.cohort.inputs import Inputs

INPUTS = Inputs(("age", "sodium"), ("hospital", "department", "disposition", "lives_alone"))
DEPARTMENTS = {"Medicine": 0.5, "Surgery": 0.3, "Cardiology": 0.15, "Oncology": 0.04, "Urology": 0.01}
DISPOSITIONS = {"home": 0.6, "home_care": 0.25, "facility": 0.15}


def known_truth(
    stays: int, seed: int, *, baseline: float = -2.0, hospitals: int = 8, hospital_sd: float = 0.25
) -> pd.DataFrame:
    """Every seed has its own hospital and department effects. The curves are the same for all."""
    rng = np.random.default_rng(seed)
    sizes = rng.lognormal(0, 1, hospitals)
    hospital = rng.choice(hospitals, stays, p=sizes / sizes.sum())
    department = rng.choice(len(DEPARTMENTS), stays, p=list(DEPARTMENTS.values()))
    disposition = rng.choice(len(DISPOSITIONS), stays, p=list(DISPOSITIONS.values()))
    age, sodium = rng.uniform(20, 95, stays).round(), rng.normal(138, 4, stays).round()
    lives_alone = rng.random(stays) < 0.3
    no_sodium = rng.random(stays) < 0.15
    risk = expit(
        baseline
        + rng.normal(0, hospital_sd, hospitals)[hospital]
        + rng.normal(0, 0.25, len(DEPARTMENTS))[department]
        + rng.normal(0, 0.15, (hospitals, len(DEPARTMENTS)))[hospital, department]
        + np.array([-0.2, 0.1, 0.4])[disposition]
        + 0.02 * (np.maximum(age - 55, 0) - 10)
        + 0.12 * (np.sqrt((sodium - 140) ** 2 + 4) - 4)
        + 0.35 * (lives_alone - 0.3)
        - 0.3 * no_sodium
    )
    return pd.DataFrame(
        {
            "hospital": pd.Categorical.from_codes(hospital, [f"H{index}" for index in range(hospitals)]),
            "department": pd.Categorical.from_codes(department, list(DEPARTMENTS)),
            "disposition": pd.Categorical.from_codes(disposition, list(DISPOSITIONS)),
            "lives_alone": pd.Categorical.from_codes(
                np.where(rng.random(stays) < 0.1, -1, lives_alone), ["no", "yes"]
            ),
            "age": age,
            "sodium": np.where(no_sodium, np.nan, sodium),
            "true_risk": risk,
            "readmitted": (rng.random(stays) < risk).astype(float),
        }
    )
