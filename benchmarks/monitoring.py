"""How often monitoring is wrong, and how soon it is right: `python -m benchmarks.monitoring [--runs N]`.

Each run simulates a new extract, fits its early stays and monitors the rest.
"""

import click
import numpy as np
import pandas as pd

from tests.simulated import END, cohort_of, quick_model
from triage.cohort.simulation import NEW_CODE, RECODING_DAYS, simulate
from triage.decision.policy import Policy
from triage.evaluation.monitoring.findings import Kind
from triage.evaluation.monitoring.monitor import monitor

TWO_YEARS = 730
HIGH_RISK = 0.2
UPTAKE = 0.8


def days_before_end(days):
    return pd.Timestamp(END) - pd.Timedelta(days=days)


def fitted_before(cohort, days):
    """A model and its stays, which ended at least `days` before the extract did."""
    fitting = cohort.eligible[cohort.eligible["discharged_at"] <= days_before_end(days)]
    return quick_model(fitting, cohort), fitting


def stable_network(seed, *, stays=80_000, hospitals=8):
    """False alerts in two years; then, with readmissions up 30% in the last, the months until an alert."""
    cohort = cohort_of(simulate(stays=stays, seed=seed, end=END, years=4, hospitals=hospitals, stable=True))
    model, fitting = fitted_before(cohort, TWO_YEARS)
    false_alerts = monitor(model, fitting, cohort.stays, policy=Policy()).findings

    stays, start = cohort.stays, days_before_end(364)
    risk = stays["true_risk"]
    extra = np.random.default_rng(seed).random(len(stays)) < 0.3 * risk / (1 - risk)
    raised = extra & (stays["discharged_at"] >= start) & (stays["readmitted"] == 0)
    found = monitor(
        model, fitting, stays.assign(readmitted=stays["readmitted"].mask(raised, 1)), policy=Policy()
    )
    months = [finding.since.month for finding in found.findings if finding.subject == "risk underestimated"]
    return {"false alerts": len(false_alerts), "months to notice": min(months, default=np.inf)}


def coding_change(seed, *, stays=60_000):
    """The days from the demo's coding change until a weekly check names it."""
    cohort = cohort_of(simulate(stays=stays, seed=seed, end=END))
    model, fitting = fitted_before(cohort, 240)
    for days in range(7, RECODING_DAYS, 7):
        so_far = cohort.stays[cohort.stays["discharged_at"] <= days_before_end(RECODING_DAYS - days)]
        findings = monitor(model, fitting, so_far.assign(readmitted=np.nan), policy=Policy()).findings
        if any(finding.kind is Kind.CODING and NEW_CODE in finding.sentence for finding in findings):
            return days
    return np.inf


def support(seed, *, effect, chosen_by="risk", stays=60_000):
    """Two years of support for most patients over the threshold, with Triage told who had it, and not told.

    Choosing by `true_risk` stands for clinicians who know all that the model does not.
    """
    cohort = cohort_of(simulate(stays=stays, seed=seed, end=END, stable=True))
    model, fitting = fitted_before(cohort, TWO_YEARS)
    untreated = cohort.eligible.assign(**model.predict(cohort.eligible))
    accepts, prevented = np.random.default_rng(seed).random((2, len(untreated))) < [[UPTAKE], [effect]]
    supported = accepts & (untreated[chosen_by] > Policy().threshold) & ~untreated.index.isin(fitting.index)
    treated = cohort.eligible.assign(readmitted=untreated["readmitted"].mask(supported & prevented, 0))

    high_risk = untreated[untreated["true_risk"] > HIGH_RISK]
    ideal = quick_model(untreated, cohort).predict(high_risk)["risk"].mean()
    result = {}
    for name, told in (("told", treated.assign(supported=1.0 * supported)), ("not told", treated)):
        found = monitor(model, fitting, told, policy=Policy())
        result[f"alerts, {name}"] = len(found.calibration.findings)
        result[f"refit's high risks, {name}"] = (
            quick_model(told, cohort).predict(high_risk)["risk"].mean() / ideal
        )
        if found.effect:
            result["effect with the trials"] = found.effect.updated.value
            result["effect from these stays"] = found.effect.local.value
            result["its interval covers"] = found.effect.local.low < effect < found.effect.local.high
    return result


@click.command()
@click.option("--runs", default=1, show_default=True)
def main(runs):
    seeds = range(100, 100 + runs)
    for name, size in (("Eight hospitals", {}), ("One hospital", {"stays": 20_000, "hospitals": 1})):
        table = pd.DataFrame(stable_network(seed, **size) for seed in seeds)
        false = table["false alerts"]
        print(
            f"{name}, stable: {false.mean():.2f} false alerts in two years, at most {false.max()}. "
            f"A 30% rise shows in a median of {table['months to notice'].median():g} months."
        )
    days = [coding_change(seed) for seed in seeds]
    print(f"The coding change is named in a median of {np.median(days):g} days, at most {max(days):g}.")
    means = {
        f"{effect:.0%}, by {by}": pd.DataFrame(
            support(seed, effect=effect, chosen_by=by) for seed in seeds
        ).mean()
        for effect, by in ((0.18, "risk"), (0.4, "risk"), (0.18, "true_risk"))
    }
    print(pd.DataFrame(means).round(2))


if __name__ == "__main__":
    main()
