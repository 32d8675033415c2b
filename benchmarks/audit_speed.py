"""The audit's speed beside Fairlearn's MetricFrame, and how its time and memory grow with the stays.

The stays are simulated, in the shape of the UCI file's held-out part: 19,869 stays in 37 subgroups.
"""

import argparse
import time
import tracemalloc

import numpy as np
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from sklearn.metrics import precision_score

from benchmarks.audit_errors import simulated_stays
from triage.decision.policy import Policy
from triage.evaluation.bootstrap import DRAWS
from triage.evaluation.fairness.audit import audit
from triage.extract.mapping import Mapping

STAYS = 19_869
LEVELS = (2, 5, 6, 10, 12)
ATTRIBUTES = ["planted", *(f"attribute_{number}" for number in range(len(LEVELS)))]
MAPPING = Mapping(audit={"attributes": ATTRIBUTES})


def scored(count):
    return simulated_stays(
        np.random.default_rng(0), stays=count, ratio=1.5, planted=count // 20, levels=LEVELS
    )


def timed(run):
    wall, cpu = time.perf_counter(), time.process_time()
    run()
    return time.perf_counter() - wall, time.process_time() - cpu


def fairlearn(stays, resamples):
    metrics = {
        "offer_rate": selection_rate,
        "sensitivity": true_positive_rate,
        "false_positive_rate": false_positive_rate,
        "ppv": precision_score,
    }
    for attribute in ATTRIBUTES:
        MetricFrame(
            metrics=metrics,
            y_true=stays["readmitted"].astype(int),
            y_pred=(stays["risk"] > Policy().threshold).astype(int),
            sensitive_features=stays[attribute].astype(str),
            n_boot=resamples,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resamples", type=int, default=10, help="Fairlearn's; Triage always takes 1,000")
    resamples = parser.parse_args().resamples

    print(f"{'':42}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'CPU ratio':>11}")
    first = None
    for count in (STAYS, 2_000, 200_000):
        stays = scored(count)
        wall, cpu = timed(lambda stays=stays: audit(stays, MAPPING).to_json())
        first = first or cpu
        tracemalloc.start()
        subgroups = len(audit(stays, MAPPING).subgroups)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        words = f"Triage, {count:,} stays, {subgroups} subgroups"
        print(f"{words:42}{wall:8.2f}{cpu:8.2f}{peak:9.0f}{cpu / first:11.1f}", flush=True)
    stays = scored(STAYS)
    wall, cpu = timed(lambda: fairlearn(stays, resamples))
    words = f"Fairlearn, {STAYS:,} stays, {resamples} resamples"
    print(f"{words:42}{wall:8.2f}{cpu:8.2f}{'':9}{cpu / first:11.1f}")
    print(
        f"Triage: 12 figures, a curve and a verdict a subgroup, from {DRAWS:,} draws. Fairlearn: 4 figures."
    )


if __name__ == "__main__":
    main()
