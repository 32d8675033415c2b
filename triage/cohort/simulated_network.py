"""The fictional hospital network: its places, its people and what they are admitted for."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri


class Condition(NamedTuple):
    code: str
    department: str
    frequency: float
    log_odds: float
    elective_share: float
    typical_days: float


CONDITIONS = pd.DataFrame(
    [
        Condition("I50.9", "Cardiology", 12, 0.7, 0.02, 5),
        Condition("I21.4", "Cardiology", 5, 0.05, 0.02, 4),
        Condition("I48.91", "Cardiology", 4, -0.1, 0.15, 3),
        Condition("I25.10", "Cardiology", 3, -0.4, 0.55, 3),
        Condition("J44.1", "Respiratory medicine", 7, 0.55, 0.01, 4),
        Condition("J18.9", "Respiratory medicine", 7, 0.0, 0.01, 5),
        Condition("J96.01", "Respiratory medicine", 2, 0.4, 0.01, 6),
        Condition("I26.99", "Respiratory medicine", 1.5, -0.2, 0.01, 4),
        Condition("A41.9", "General medicine", 9, 0.3, 0.01, 7),
        Condition("N39.0", "General medicine", 5, 0.0, 0.01, 4),
        Condition("L03.115", "General medicine", 3, -0.3, 0.02, 4),
        Condition("E11.65", "General medicine", 4, 0.25, 0.03, 3),
        Condition("F10.239", "General medicine", 2, 0.5, 0.02, 4),
        Condition("N17.9", "Nephrology", 4, 0.4, 0.02, 5),
        Condition("K92.2", "Gastroenterology", 3, 0.05, 0.02, 4),
        Condition("K85.90", "Gastroenterology", 2, 0.0, 0.01, 4),
        Condition("K70.31", "Gastroenterology", 1.5, 0.95, 0.03, 6),
        Condition("I63.9", "Neurology", 4, -0.2, 0.01, 6),
        Condition("G40.909", "Neurology", 1.5, -0.2, 0.05, 3),
        Condition("C34.90", "Oncology", 2, 0.6, 0.35, 6),
        Condition("C18.9", "Oncology", 1.5, 0.4, 0.6, 6),
        Condition("M17.11", "Orthopaedics", 5, -1.0, 0.97, 2),
        Condition("M16.11", "Orthopaedics", 3, -1.0, 0.97, 2),
        Condition("S72.001A", "Orthopaedics", 3, -0.1, 0.01, 7),
        Condition("K80.00", "General surgery", 3, -0.6, 0.3, 3),
        Condition("K35.80", "General surgery", 1.5, -0.8, 0.01, 2),
        Condition("T86.12", "Transplant", 0.12, 0.9, 0.1, 7),
        Condition("T24.201A", "Burns", 0.08, -0.1, 0.01, 8),
    ]
)

# Long-term conditions: code, prevalence in a patient of average frailty, and log-odds of readmission.
COMORBIDITIES = (
    ("N18.4", 0.13, 0.3),
    ("J44.9", 0.14, 0.25),
    ("F03.90", 0.07, 0.15),
    ("E11.9", 0.26, 0.15),
    ("F32.9", 0.13, 0.15),
    ("E78.5", 0.30, 0.0),
    ("I10", 0.50, 0.0),
)

ETHNICITIES = ("White", "Black", "Hispanic", "Asian", "Other")

# Each language's share of patients, and how its speakers divide among the ethnicities.
LANGUAGES = {
    "English": (0.74, (0.66, 0.22, 0.06, 0.03, 0.03)),
    "Spanish": (0.13, (0.05, 0.02, 0.91, 0.0, 0.02)),
    "Vietnamese": (0.08, (0.0, 0.0, 0.0, 0.98, 0.02)),
    "Arabic": (0.035, (0.35, 0.1, 0.0, 0.0, 0.55)),
    "Polish": (0.015, (0.98, 0.0, 0.0, 0.0, 0.02)),
}

HOSPITALS = (
    "Foxglove General",
    "Larkspur University",
    "Heron Bay",
    "Juniper Valley",
    "Thistledown",
    "Otter Creek",
    "Bramble Hill",
    "Wren Cottage",
)

GIVEN_NAMES = {
    "female": "Ada Bea Cleo Dara Edie Faye Gia Hana Ines June Kira Lena Mina Nora Opal Pia Rae Sana Tess Uma",
    "male": "Abe Ben Cal Dev Eli Finn Gus Hugo Ivo Joel Kai Leo Milo Nico Omar Paul Ravi Sam Theo Vic",
}

# Surnames are one word from each list, so that they read as names yet come from a storybook.
SURNAME_STARTS = "Acorn Amber Bramble Candle Clover Copper Fern Hazel Lark Maple Moss Pebble Plum Quill Tansy"
SURNAME_ENDS = "barrow bloom brook dapple fable gale glen hollow lantern meadow ripple thorn whistle wick"


def network(hospitals: int, spread: float) -> pd.DataFrame:
    """A row a hospital, largest first: its `name`, `share` of patients and true `log_odds` effect.

    The seed plays no part, so a model fitted on one extract can be judged on another from the same network.
    """
    names = [*HOSPITALS, *(f"Storybook Hospital {n + 1}" for n in range(len(HOSPITALS), hospitals))]
    size = np.exp(-2.3 * np.arange(hospitals) / hospitals)
    quantiles = ndtri((np.arange(hospitals) + 0.5) / hospitals)
    return pd.DataFrame(
        {
            "name": names[:hospitals],
            "share": size / size.sum(),
            "log_odds": spread * np.random.default_rng(0).permutation(quantiles),
        }
    )


def draw_patients(count: int, shares: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """What stays the same from one of a patient's stays to the next. `frailty` is never recorded."""
    age = np.clip(98 - rng.gamma(4.0, 8.0, count), 18, None)
    language = rng.choice(len(LANGUAGES), count, p=[share for share, _ in LANGUAGES.values()])
    mix = np.cumsum([mix for _, mix in LANGUAGES.values()], axis=1)[:, :-1]
    ethnicity = (rng.random(count)[:, None] > mix[language]).sum(axis=1)
    deprivation = np.digitize(rng.normal(0.3 * (ethnicity > 0) - 0.1), ndtri([0.2, 0.4, 0.6, 0.8]))
    frailty = 0.02 * (age - 66) + 0.08 * (deprivation - 2) + rng.normal(0, 0.9, count)
    male = rng.integers(2, size=count)
    names = [
        f"{given} {start}{end}"
        for given_names in GIVEN_NAMES.values()
        for given in given_names.split()
        for start in SURNAME_STARTS.split()
        for end in SURNAME_ENDS.split()
    ]
    cover = rng.random(count)
    payer = np.select(
        [(age >= 65) & (cover < 0.92), cover < 0.12 + 0.08 * deprivation, cover > 0.95], [0, 1, 3], 2
    )
    patients = pd.DataFrame(
        {
            "patient_name": pd.Categorical.from_codes(
                rng.integers(len(names) // 2, size=count) + male * (len(names) // 2), names
            ),
            "age": age,
            "sex": pd.Categorical.from_codes(male, list(GIVEN_NAMES)),
            "ethnicity": pd.Categorical.from_codes(ethnicity, ETHNICITIES),
            "language": pd.Categorical.from_codes(language, list(LANGUAGES)),
            "deprivation": deprivation + 1,
            "payer": pd.Categorical.from_codes(payer, ["Medicare", "Medicaid", "Commercial", "Self-pay"]),
            "lives_alone": rng.random(count) < 0.1 + 0.003 * age,
            "insecure_housing": rng.random(count) < 0.015 + 0.02 * deprivation,
            "nearest_hospital": rng.choice(len(shares), count, p=shares),
            "frailty": frailty,
        }
    )
    for code, prevalence, _ in COMORBIDITIES:
        patients[code] = rng.random(count) < prevalence * np.exp(0.45 * frailty - 0.1)
    return patients
