"""Fitting and scoring the UCI stays beside LightGBM, R's mgcv::bam and, on request, textbook PyMC."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import pandas as pd

from benchmarks.known_truth import INPUTS, known_truth
from benchmarks.peers import bam_seconds, lightgbm_risks, load_cohort, public_files
from benchmarks.textbook import textbook_fit
from triage.cohort.holdout import split_holdout
from triage.inference.fitting import EFFORTS, fit_model
from triage.inference.gaussian import fit_gaussian
from triage.inference.partitions import partitioned
from triage.inference.sampler import CHAINS
from triage.inference.selection import select_terms
from triage.model.spec import FitOptions


def whole_process() -> tuple[float, float, dict]:
    """Seconds and peak gigabytes of `triage fit` on a new workspace, and what it printed."""
    triage = Path(sys.executable).with_name("triage")
    with tempfile.TemporaryDirectory() as folder:
        where = ["--workspace", folder]
        files = public_files("uci-diabetes")
        subprocess.run(
            [triage, "import", *files, "--mapping", "uci-diabetes", *where], check=True, capture_output=True
        )
        started = time.perf_counter()
        with subprocess.Popen([triage, "fit", "--json", *where], stdout=subprocess.PIPE) as fit:
            printed = json.load(fit.stdout)
            usage = os.wait4(fit.pid, 0)[2]
        return time.perf_counter() - started, usage.ru_maxrss / 2**20, printed


@click.command(help=__doc__)
@click.option("--textbook", is_flag=True, help="Run textbook PyMC too. At the default draws it takes hours.")
@click.option("--draws", default=EFFORTS[0].draws, show_default=True, help="A chain, for textbook PyMC.")
@click.option("--tune", default=400, show_default=True, help="A chain, for textbook PyMC.")
@click.option("--patience", type=float, help="Stop textbook PyMC at this many times Triage's seconds.")
@click.option(
    "--many-hospitals", is_flag=True, help="Instead fit 80,000 stays from 3,000 simulated hospitals."
)
def main(textbook: bool, draws: int, tune: int, patience: float | None, many_hospitals: bool) -> None:
    if many_hospitals:
        found = fit_model(known_truth(80_000, 0, hospitals=3000, hospital_sd=0.5), INPUTS).model.diagnostics
        print(f"3,000 hospitals, SD 0.5    {found.seconds:6.1f} s  {found}")
        return
    cohort = load_cohort("uci-diabetes")
    fitting, held_out = split_holdout(cohort)
    spec = select_terms(partitioned(fitting), cohort.inputs, FitOptions()).spec

    seconds, gigabytes, fit = whole_process()
    trees = lightgbm_risks(fitting, held_out, cohort.inputs, os.cpu_count())[1]
    print(f"triage fit, whole process  {seconds:6.1f} s  {gigabytes:.2f} GB  {json.dumps(fit)}")
    print(f"LightGBM, fitting alone    {trees:6.1f} s  Triage takes {seconds / trees:.1f} times as long")

    started = time.perf_counter()
    model = fit_gaussian(fitting, spec)
    step_one = time.perf_counter() - started
    bam, size = bam_seconds(fitting, spec)
    print(f"Gaussian approximation     {step_one:6.1f} s  {len(model.layout.names):,} coefficients")
    print(f"mgcv::bam                  {bam:6.1f} s  {size:,} coefficients; ratio {step_one / bam:.2f}")

    stays = pd.concat([cohort.eligible] * 2).head(100_000)
    started = time.perf_counter()
    model.predict(stays)
    print(f"Scoring 100,000 stays      {time.perf_counter() - started:6.1f} s  with intervals", flush=True)

    if textbook:
        limit = patience and patience * seconds
        slow, reached = textbook_fit(fitting, spec, draws=draws, tune=tune, most_seconds=limit)
        print(
            f"Textbook PyMC              {slow:6.1f} s  {slow / seconds:.0f} times as long, for "
            f"{CHAINS} chains of {tune} + {draws} draws against {EFFORTS[0].tune} + {EFFORTS[0].draws}; "
            f"{reached}, where Triage's least ESS is {fit['ess_min']:.0f}"
        )


if __name__ == "__main__":
    main()
