"""A simulated extract whose true risks are known.

Each patient's stays are drawn in order: a stay's risk decides whether the patient returns, and that decides
the dates of the next stay. So `true_risk` is the probability of the outcome that the cohort rules derive.
"""

from datetime import date

import numpy as np
import pandas as pd
from scipy.special import expit

from triage.cohort.simulated_network import COMORBIDITIES, CONDITIONS, HOSPITALS, draw_patients, network
from triage.errors import TriageError

UNDERSTATED_LANGUAGE = "Vietnamese"
OFTEN_MISSING_LANGUAGE = "Spanish"

# The largest hospital starts to code heart failure as hypertensive heart disease.
RECODING_HOSPITAL, OLD_CODE, NEW_CODE, RECODING_DAYS = HOSPITALS[0], "I50.9", "I11.0", 75

MAX_STAYS = 5_000_000

# Patients start arriving this long before the extract, so that its first month is like its last.
_RUN_IN_DAYS = 730
_ADMISSION_TYPES = ("emergency", "urgent", "elective")
_DISPOSITIONS = ("home", "home_care", "facility", "against_advice", "transfer", "hospice", "died")
_HOME, _HOME_CARE, _FACILITY, _AGAINST_ADVICE, _TRANSFER, _HOSPICE, _DIED = range(len(_DISPOSITIONS))


def simulate(
    *,
    stays: int,
    seed: int,
    end: date,
    years: float = 3,
    hospitals: int = 8,
    hospital_sd: float = 0.2,
    stable: bool = False,
) -> pd.DataFrame:
    """Exactly `stays` rows in order of admission, as a hospital's file would hold them, plus `true_risk`.

    A `stable` network has no coding change. Ids carry the seed, so different seeds' extracts can be combined.
    """
    if not 1 <= stays <= MAX_STAYS:
        raise TriageError(
            f"Ask for 1 to {MAX_STAYS:,} stays. For more, simulate several files with different seeds."
        )
    rng = np.random.default_rng(seed)
    days = round(365.25 * years)
    places = network(hospitals, hospital_sd)
    # A patient who arrives within the extract brings over 1.3 stays on average, so this is ample.
    patients = draw_patients(
        int(0.8 * stays * (1 + _RUN_IN_DAYS / days)) + 200, places["share"].to_numpy(), rng
    )
    patients["first_admitted"] = -rng.integers(days + _RUN_IN_DAYS, size=len(patients))
    drawn = _draw_histories(patients, places, rng)
    # Whole patients, but for the earliest stays of one: no other stay's outcome depends on those.
    kept = drawn[drawn["admitted"] > -days].sort_values(["patient", "admitted"]).tail(stays)
    kept = kept.sort_values("admitted", kind="stable", ignore_index=True)
    extract = _as_recorded(kept, patients, places, seed, end, rng)
    if not stable:
        recoded = (
            (extract["hospital"] == RECODING_HOSPITAL)
            & (extract["diagnosis_1"] == OLD_CODE)
            & (kept["discharged"] > -RECODING_DAYS)
        )
        extract["diagnosis_1"] = extract["diagnosis_1"].cat.add_categories(NEW_CODE).mask(recoded, NEW_CODE)
    return extract


def _draw_histories(patients: pd.DataFrame, places: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Every patient's first stay, then every second stay, and so on. Day 0 is the extract's last."""
    arrivals = pd.DataFrame(
        {
            "patient": patients.index,
            "admitted": patients["first_admitted"],
            "earlier": 0,
            "returning": False,
            "planned": False,
            "transferred": False,
        }
    )
    rounds = []
    while len(arrivals):
        who = patients.iloc[arrivals["patient"]].reset_index(drop=True)
        stays = _draw_stays(arrivals, who, places, rng)
        stays["true_risk"] = expit(_log_odds(stays, who, places))
        rounds.append(stays)
        arrivals = _next_arrivals(stays, rng.random(len(stays)) < stays["true_risk"], rng)
    return pd.concat(rounds, ignore_index=True)


def _draw_stays(
    arrivals: pd.DataFrame, who: pd.DataFrame, places: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    count = len(arrivals)
    frailty = who["frailty"].to_numpy()
    elective_share, frequency = CONDITIONS["elective_share"], CONDITIONS["frequency"]
    elective = ~arrivals["returning"] & (
        arrivals["planned"] | (rng.random(count) < np.average(elective_share, weights=frequency))
    )
    planned, unplanned = (
        rng.choice(len(CONDITIONS), count, p=weights / weights.sum())
        for weights in (frequency * elective_share, frequency * (1 - elective_share))
    )
    condition = np.where(elective, planned, unplanned)
    typical_days = CONDITIONS["typical_days"].to_numpy()[condition]
    length = np.ceil(0.8 * typical_days * np.exp(rng.normal(0.15 * frailty, 0.55))).astype(int)
    # Adding Gumbel noise and taking the largest draws from the softmax.
    leaning = np.log([0.6, 0.19, 0.13, 0.015, 0.015, 0.01, 0.018]) + np.outer(
        frailty - elective.to_numpy(), [0, 0.4, 0.7, -0.3, 0.1, 0.8, 0.7]
    )
    elsewhere = arrivals["transferred"] | (rng.random(count) < 0.1)
    return arrivals.assign(
        discharged=arrivals["admitted"] + length,
        length_of_stay=length,
        hospital=np.where(
            elsewhere, rng.choice(len(places), count, p=places["share"]), who["nearest_hospital"]
        ),
        condition=condition,
        admission_type=np.where(elective, 2, rng.random(count) < 0.2),
        disposition=(leaning + rng.gumbel(size=leaning.shape)).argmax(axis=1),
        age=np.floor(who["age"] + (arrivals["admitted"] - who["first_admitted"]) / 365.25),
        sodium=np.round(rng.normal(138.5 - 0.8 * frailty, 3.5)),
        creatinine=np.round(np.exp(rng.normal(0.08 * frailty + 0.75 * who["N18.4"], 0.28)), 2),
        haemoglobin=np.round(rng.normal(12 + (who["sex"] == "male") - 0.5 * frailty, 1.6), 1),
        n_medications=rng.poisson(8 * np.exp(0.25 * frailty)),
        emergency_visits=rng.poisson(
            rng.gamma(1.2, 0.4 * np.exp(0.3 * frailty + 0.5 * arrivals["returning"]))
        ),
    )


def _log_odds(stays: pd.DataFrame, who: pd.DataFrame, places: pd.DataFrame) -> pd.Series:
    """The truth: mostly what is recorded, with bends and an interaction, and some that is not."""
    departments = pd.factorize(CONDITIONS["department"])[0]
    department_effects = np.random.default_rng(0).normal(0, 0.1, (len(places), departments.max() + 1))
    return (
        -3.12
        + places["log_odds"].to_numpy()[stays["hospital"]]
        + department_effects[stays["hospital"], departments[stays["condition"]]]
        + CONDITIONS["log_odds"].to_numpy()[stays["condition"]]
        + sum(log_odds * who[code] for code, _, log_odds in COMORBIDITIES)
        + np.array([0, -0.1, -0.35])[stays["admission_type"]]
        + np.array([0, 0.15, 0.25, 0.8, 0, 0, 0])[stays["disposition"]]
        + 0.016 * (stays["age"] - 70).clip(0)
        + 0.3 * np.log(stays["length_of_stay"] / 4)
        + 0.1 * (136 - stays["sodium"]).clip(0)
        + 0.25 * np.log(stays["creatinine"])
        - 0.11 * (stays["haemoglobin"] - 12.5)
        + 0.03 * (stays["n_medications"] - 8)
        + 0.55 * np.log1p(stays["emergency_visits"])
        + 0.2 * np.log1p(stays["earlier"].clip(upper=4))
        + 0.25 * stays["returning"]
        + who["lives_alone"] * np.where(stays["disposition"] == _HOME, 0.4, 0.1)
        + 0.65 * who["insecure_housing"]
        + 0.06 * (who["deprivation"] - 3)
        + 0.1 * who["frailty"]
        + 0.8 * (who["language"] == UNDERSTATED_LANGUAGE)
    )


def _next_arrivals(stays: pd.DataFrame, returns: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """Who comes back, and when: by transfer, by readmission, for planned care, or after day 30."""
    count = len(stays)
    transferred = stays["disposition"] == _TRANSFER
    returning = returns & ~transferred
    chance = rng.random(count)
    planned = ~returning & ~transferred & (chance < 0.02)
    gap = np.select(
        [transferred, returning | planned],
        [0, 1 + (30 * rng.random(count) ** 1.4).astype(int)],
        30 + rng.geometric(1 / 150, count),
    )
    arrivals = pd.DataFrame(
        {
            "patient": stays["patient"],
            "admitted": stays["discharged"] + gap,
            "earlier": stays["earlier"] + ~transferred,
            "returning": returning,
            "planned": planned,
            "transferred": transferred,
        }
    )
    comes_back = (stays["disposition"] < _HOSPICE) & (transferred | returning | (chance < 0.28))
    return arrivals[comes_back & (arrivals["admitted"] <= 0)].reset_index(drop=True)


def _as_recorded(
    stays: pd.DataFrame,
    patients: pd.DataFrame,
    places: pd.DataFrame,
    seed: int,
    end: date,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The stays in the standard columns, less what is not yet known and what nobody wrote down."""
    who = patients.iloc[stays["patient"]].reset_index(drop=True)
    left = stays["discharged"] <= 0
    # A ward knows where a patient is going a few days before they leave.
    destination_known = left | ((stays["discharged"] <= 3) & (stays["disposition"] <= _FACILITY))
    condition = CONDITIONS[["code", "department"]].astype("category").iloc[stays["condition"]]
    extract = pd.DataFrame(
        {
            "stay_id": _ids(f"S{seed}-", np.arange(len(stays))),
            "patient_id": _ids(f"P{seed}-", pd.factorize(stays["patient"])[0]),
            "patient_name": who["patient_name"],
            "admitted_at": np.datetime64(end, "D") + stays["admitted"].to_numpy(),
            "discharged_at": pd.Series(np.datetime64(end, "D") + stays["discharged"].to_numpy()).where(left),
            "length_of_stay": stays["length_of_stay"].astype("Int64").where(left),
            "hospital": pd.Categorical.from_codes(stays["hospital"], places["name"]),
            "department": condition["department"].array,
            "admission_type": pd.Categorical.from_codes(stays["admission_type"], _ADMISSION_TYPES),
            "disposition": pd.Categorical.from_codes(
                stays["disposition"].where(destination_known, -1), _DISPOSITIONS
            ),
            "diagnosis_1": condition["code"].array,
            **_secondary_diagnoses(who),
            "age": stays["age"].astype(int),
            **who[["sex", "ethnicity", "language", "deprivation", "payer"]],
            **stays[["emergency_visits", "n_medications", "creatinine", "haemoglobin"]],
            "sodium": stays["sodium"].astype("Int64"),
            "lives_alone": pd.Categorical.from_codes(who["lives_alone"].astype(int), ["no", "yes"]),
            "housing": pd.Categorical.from_codes(who["insecure_housing"].astype(int), ["stable", "insecure"]),
            "true_risk": stays["true_risk"].round(5),
        }
    )
    gaps = np.where(who["language"] == OFTEN_MISSING_LANGUAGE, 4, 1)
    for columns, share in (
        (["sodium", "creatinine"], 0.04),
        (["haemoglobin"], 0.05),
        (["lives_alone"], 0.08),
        (["housing"], 0.1),
        (["ethnicity"], 0.02),
    ):
        extract.loc[rng.random(len(extract)) < share * gaps, columns] = np.nan
    return extract


def _secondary_diagnoses(who: pd.DataFrame) -> dict[str, pd.Categorical]:
    """A patient's first three long-term conditions, the most serious first."""
    codes = [code for code, _, _ in COMORBIDITIES]
    rank = who[codes].to_numpy().cumsum(axis=1, dtype=np.int8)
    return {
        f"diagnosis_{n + 1}": pd.Categorical.from_codes(
            np.where(rank[:, -1] >= n, (rank == n).argmax(axis=1), -1), codes
        )
        for n in (1, 2, 3)
    }


def _ids(prefix: str, numbers: np.ndarray) -> pd.Series:
    return prefix + pd.Series(numbers + 1, dtype="int64[pyarrow]").astype("string[pyarrow]").str.zfill(7)
