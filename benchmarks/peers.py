"""The data on which the model is compared, and the other ways of fitting it."""

import datetime
import os
import subprocess
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from triage.cohort.derive import Cohort, derive_cohort
from triage.cohort.inputs import Inputs
from triage.cohort.simulation import simulate
from triage.extract.diagnoses import chapter, stem
from triage.extract.mapping import load_mapping
from triage.extract.reading import read_extract
from triage.model.design import encode, entries
from triage.model.spec import ModelSpec

PUBLIC_FILES = {
    "uci-diabetes": ("diabetic_data.csv.gz",),
    "cms-synpuf": ("inpatient_claims.csv.gz", "beneficiary_2008.csv.gz"),
}
# Tuned for the UCI stays.
LIGHTGBM = {
    "n_estimators": 600,
    "learning_rate": 0.015,
    "num_leaves": 20,
    "min_child_samples": 100,
    "colsample_bytree": 0.35,
    "subsample": 0.8,
    "subsample_freq": 1,
    "reg_lambda": 20,
    "cat_smooth": 100,
    "cat_l2": 100,
    "min_data_per_group": 200,
    "max_cat_threshold": 8,
}


def public_files(name: str) -> list[Path]:
    if "TRIAGE_PUBLIC_DATA" not in os.environ:
        raise click.UsageError("Set TRIAGE_PUBLIC_DATA to the folder of public data sets.")
    return [Path(os.environ["TRIAGE_PUBLIC_DATA"], name, file) for file in PUBLIC_FILES[name]]


def load_cohort(name: str) -> Cohort:
    """A public data set, or for `demo` 60,000 simulated stays."""
    if name in PUBLIC_FILES:
        return derive_cohort(read_extract(public_files(name), load_mapping(name)))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "simulated.csv")
        simulate(stays=60_000, seed=1, end=datetime.date(2026, 12, 31)).to_csv(file, index=False)
        return derive_cohort(read_extract([file], load_mapping(name)))


def lightgbm_risks(
    fitting: pd.DataFrame, judged: pd.DataFrame, inputs: Inputs, threads: int = 1
) -> tuple[np.ndarray, float]:
    """Risks from the same inputs, diagnoses as stem and chapter; and the seconds that fitting took."""
    stays = pd.concat([fitting, judged])
    features = stays[[*inputs.numeric, *inputs.category]].copy()
    for column in inputs.diagnoses:
        for view in (stem, chapter):
            features[f"{column}_{view.__name__}"] = (
                stays[column].map(view, na_action="ignore").astype("category")
            )
    started = time.perf_counter()
    trees = LGBMClassifier(**LIGHTGBM, n_jobs=threads, random_state=0, verbose=-1)
    trees.fit(features.iloc[: len(fitting)], fitting["readmitted"])
    seconds = time.perf_counter() - started
    return trees.predict_proba(features.iloc[len(fitting) :])[:, 1], seconds


def bam_seconds(stays: pd.DataFrame, spec: ModelSpec) -> tuple[float, int]:
    """The time that R's `mgcv::bam` takes on a like model, and that model's coefficients."""
    encoded = encode(spec, stays)
    columns, formula = {"y": stays["readmitted"].to_numpy()}, []
    numbers = {number.name: f"x{index}" for index, number in enumerate(spec.numbers)}
    for name, x in numbers.items():
        columns[x] = encoded[name, name][:, 2]
    for index, term in enumerate(spec.terms[1:]):
        xs = [numbers[name] for name in term.variables if name in numbers]
        if term.kind == "curve":
            knots = len(spec.number(term.name).knots)
            formula.append(f"s({xs[0]}, bs='cr', k={knots})" if knots > 2 else xs[0])
        elif term.kind == "surface":
            formula.append(f"ti({', '.join(xs)}, k=3)")
        else:
            # Of a list of diagnoses, bam gets the first alone, which favours it.
            columns[f"f{index}"] = entries(spec, term, encoded, len(stays))[0][:, 0]
            formula.append(f"s({', '.join([f'f{index}', *xs])}, bs='re')")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "stays.csv")
        pd.DataFrame(columns).to_csv(file, index=False)
        script = Path(__file__).with_name("bam.R")
        command = ["Rscript", script, file, f"y ~ {' + '.join(formula)}", str(os.cpu_count())]
        seconds, coefficients = subprocess.run(command, check=True, capture_output=True).stdout.split()
    return float(seconds), int(coefficients)
