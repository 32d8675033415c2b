"""How often the audit flags a calibrated model, and how often it finds a subgroup that is not.

Each audit has 20,000 simulated stays of repeat patients in 100 overlapping subgroups of very unequal
size. Only the step that gives the verdicts is repeated, since the other figures have no part in them.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

from triage.cohort.inputs import Inputs
from triage.evaluation.attributes import members
from triage.evaluation.fairness.unlisted import search
from triage.evaluation.fairness.verdicts import Verdict, verdicts
from triage.evaluation.performance import sample_of

LEVELS = (2, 3, 5, 5, 6, 7, 10, 20, 40)
PLANTED = ("planted", "yes")
INPUTS = Inputs(
    numeric=("age", "medicines", "sodium", "length_of_stay"),
    category=("lives_alone", "attribute_0", "attribute_1", "attribute_2"),
)


def simulated_stays(rng, *, stays=20_000, ratio=1.0, planted=1000, frailty=0.0, levels=LEVELS):
    """Stays with a mean risk of 11%. The true risk of the first `planted` is `ratio` times their score.

    `frailty` is the SD of a lasting trait of each patient that multiplies risk and that the score lacks.
    """
    patient = np.sort(rng.integers(int(0.9 * stays), size=stays))
    patients = patient.max() + 1
    risk = expit(-2.25 + 0.5 * rng.normal(size=patients)[patient] + 0.4 * rng.normal(size=stays))
    hidden = rng.gamma(frailty**-2, frailty**2, patients)[patient] if frailty else 1
    in_planted = np.arange(stays) < planted
    table = {
        "stay_id": np.arange(stays).astype(str),
        "patient_id": patient,
        "risk": risk,
        "readmitted": (rng.random(stays) < risk * hidden * np.where(in_planted, ratio, 1)).astype(float),
        "planted": pd.Categorical.from_codes(in_planted.astype(int), ["no", "yes"]),
    }
    for number, count in enumerate(levels):
        shares = 1 / np.arange(1, count + 1)
        codes = rng.choice(count, patients, p=shares / shares.sum())[patient]
        table[f"attribute_{number}"] = pd.Categorical.from_codes(codes, [f"level {n}" for n in range(count)])
    return pd.DataFrame(table)


def stays_with_inputs(rng, *, stays=20_000, ratio=1.0):
    """The true risk is `ratio` times the score for patients who live alone and take many medicines."""
    table = simulated_stays(rng, stays=stays, levels=(3, 5, 8))
    frailty = rng.normal(size=stays)
    table["age"] = np.round(68 + 8 * frailty + rng.normal(0, 10, stays))
    table["medicines"] = rng.poisson(np.exp(2 + 0.35 * frailty))
    table["sodium"] = np.where(rng.random(stays) < 0.15, np.nan, np.round(rng.normal(138, 4, stays)))
    table["length_of_stay"] = 1 + rng.poisson(np.exp(1 + 0.3 * frailty))
    table["lives_alone"] = pd.Categorical(np.where(rng.random(stays) < expit(0.5 * frailty - 1), "yes", "no"))
    unlisted = (table["lives_alone"] == "yes") & (table["medicines"] >= 10)
    return table.assign(readmitted=1.0 * (rng.random(stays) < table["risk"] * np.where(unlisted, ratio, 1)))


def search_finds(audits, seed, **design):
    rng = np.random.default_rng(seed)
    searches = (search(stays_with_inputs(rng, **design), INPUTS, effect=0) for _ in range(audits))
    return np.mean([any(group.confirmed for group in found.candidates) for found in searches])


def flags(stays):
    sample = sample_of(stays, score="risk", effect=0, seed=0, draws=1)
    rows = {
        (name, level): rows
        for name in stays.select_dtypes("category")
        for level, rows in members(stays[name])
    }
    found = verdicts(sample, rows)
    flagged = (Verdict.UNDERESTIMATED, Verdict.OVERESTIMATED)
    return {key: verdict for key, (verdict, _) in found.items() if verdict in flagged}


def false_flag_rate(audits, seed, **design):
    rng = np.random.default_rng(seed)
    return np.mean([bool(flags(simulated_stays(rng, **design))) for _ in range(audits)])


def power(audits, seed, *, ratio, **design):
    rng = np.random.default_rng(seed)
    right = Verdict.UNDERESTIMATED if ratio > 1 else Verdict.OVERESTIMATED
    return np.mean(
        [flags(simulated_stays(rng, ratio=ratio, **design)).get(PLANTED) == right for _ in range(audits)]
    )


def bystander_rate(audits, seed, **design):
    rng = np.random.default_rng(seed)
    return np.mean([bool(flags(simulated_stays(rng, **design)).keys() - {PLANTED}) for _ in range(audits)])


STUDIES = [
    ("Any false flag (target: at most 5%)", false_flag_rate, {}),
    ("  with unseen patient frailty", false_flag_rate, {"frailty": 0.7}),
    ("  with 4,000 stays", false_flag_rate, {"stays": 4000}),
    ("  with 1,500 stays", false_flag_rate, {"stays": 1500}),
    ("Ratio 1.5 in 1,000 stays found (target: 90%)", power, {"ratio": 1.5}),
    ("  with unseen patient frailty", power, {"ratio": 1.5, "frailty": 0.7}),
    ("Ratio 1.5 in 500 stays found", power, {"ratio": 1.5, "planted": 500}),
    ("Ratio 0.6 in 1,000 stays found", power, {"ratio": 0.6}),
    ("Any false flag beside a true one", bystander_rate, {"ratio": 1.5}),
    ("Search: any false find", search_finds, {}),
    ("Search: ratio 1.5 in an unlisted group found", search_finds, {"ratio": 1.5}),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=100, help="for each line; a fifth as many searches")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for number, (words, study, design) in enumerate(STUDIES):
        audits = -(-options.audits // 5) if study is search_finds else options.audits
        rate = study(audits, options.seed + number, **design)
        print(f"{words:46} {rate:6.1%}  (SE {np.sqrt(rate * (1 - rate) / audits):.1%})", flush=True)


if __name__ == "__main__":
    main()
