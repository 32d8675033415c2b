"""Simulated cohorts, quick models of them and a local cluster, for tests and benchmarks."""

import logging
import tempfile
from datetime import date
from pathlib import Path

from triage.cohort.derive import derive_cohort
from triage.cohort.simulation import simulate
from triage.extract.mapping import load_mapping
from triage.extract.reading import read_extract
from triage.inference.gaussian import fit_gaussian
from triage.inference.partitions import partitioned
from triage.inference.selection import select_terms
from triage.model.spec import FitOptions

END = date(2026, 12, 31)


def cohort_of(extract):
    """A simulated extract read as a user's file would be, with `true_risk` put back."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stays.parquet")
        extract.to_parquet(path)
        read = read_extract([path], load_mapping("demo"))
    read.stays["true_risk"] = read.stays["stay_id"].map(extract.set_index("stay_id")["true_risk"])
    return derive_cohort(read)


def quick_model(stays, cohort, interactions=False, **options):
    """The Gaussian approximation alone: a real fit that takes a second."""
    spec = select_terms(
        partitioned(stays), cohort.inputs, FitOptions(interactions=interactions, **options)
    ).spec
    return fit_gaussian(stays, spec)


def write_partition(seed, folder, stays):
    """Extracts with different seeds share no patient, so each is a partition."""
    simulate(stays=stays, seed=seed, end=END).to_parquet(Path(folder, f"part-{seed:04}.parquet"))


def local_cluster(workers, **options):
    """Worker processes that listen on loopback only."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
        **options,
    )
