"""What a fit costs beyond its sampling, what its review costs, and whether pages stay quick during a fit."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.simulated import END
from triage.cohort.simulation import simulate
from triage.extract.mapping import load_mapping
from triage.services.fits import run_fit, start_fit
from triage.services.guard import operator_at
from triage.services.imports import import_files
from triage.services.jobs import cancel, recent_jobs
from triage.services.model_review import fit_evidence, review
from triage.services.sensitivity import run_sensitivity

READS = 100


def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def slowest_reads(caller):
    """The 95th percentile of the page's main call, made at a brisk reader's pace."""
    seconds = []
    for _ in range(READS):
        seconds.append(timed(lambda: review(caller))[0])
        time.sleep(0.05)
    return np.quantile(seconds, 0.95)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stays", type=int, default=30_000)
    stays = parser.parse_args().stays
    with tempfile.TemporaryDirectory() as folder:
        extract = Path(folder, "stays.parquet")
        simulate(stays=stays, seed=1, end=END).to_parquet(extract)
        import_files(operator_at(Path(folder, "workspace")), [extract], load_mapping("demo"))
        caller = operator_at(Path(folder, "workspace"))  # nothing in memory, as for a new command

        rows = {"Importing PyMC": timed(lambda: __import__("triage.inference.fitting"))[0]}
        seconds, version = timed(lambda: run_fit(caller))
        fitting = rows["Fitting"] = version.diagnostics["seconds"]
        rows["Reading stays, scoring and saving"] = seconds - fitting
        rows["Verdict and held-out results"] = timed(lambda: review(caller))[0]
        rows["Predictive checks and rates"] = timed(lambda: fit_evidence(caller, model_id=version.id))[0]
        rows["Sensitivity refits"] = timed(lambda: run_sensitivity(caller))[0]
        print(f"{f'{stays:,} simulated stays':<36}{'seconds':>8}{'of the fit':>12}")
        for step, seconds in rows.items():
            print(f"{step:<36}{seconds:>8.1f}{seconds / fitting:>12.2f}")

        idle = slowest_reads(caller)
        start_fit(caller)
        while (status := recent_jobs(caller)[0]).job.under_way and status.fraction < 0.1:
            time.sleep(0.2)
        busy = slowest_reads(caller)
        print(f"\nCached review, p95: {idle:.3f} s idle, {busy:.3f} s during a fit ({busy / idle:.1f} times)")
        for status in recent_jobs(caller):
            if status.job.under_way:
                cancel(caller, job_id=status.job.id)


if __name__ == "__main__":
    main()
