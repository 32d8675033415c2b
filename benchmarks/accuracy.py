"""Held-out accuracy beside tuned LightGBM and LACE, with and without the rule that chooses interactions."""

import click
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.peers import lightgbm_risks, load_cohort
from triage.cohort.holdout import split_holdout
from triage.evaluation.lace import lace
from triage.inference.fitting import fit_model
from triage.inference.gaussian import fit_gaussian
from triage.inference.partitions import partitioned
from triage.inference.selection import select_terms
from triage.model.spec import FitOptions


def accuracy(name: str, sample: bool) -> pd.DataFrame:
    cohort = load_cohort(name)
    fitting, held_out = split_holdout(cohort)
    risks = {"LightGBM, tuned": lightgbm_risks(fitting, held_out, cohort.inputs)[0]}
    if sample:
        model = fit_model(fitting, cohort.inputs).model
        print(model.diagnostics)
        risks["Triage"] = model.predict(held_out)["risk"]
    for title, interactions in (("with interactions", True), ("without", False)):
        chosen = select_terms(partitioned(fitting), cohort.inputs, FitOptions(interactions=interactions))
        risks[f"Gaussian step, {title}"] = fit_gaussian(fitting, chosen.spec, start=chosen.start).predict(
            held_out
        )["risk"]
    outcome = held_out["readmitted"]
    rows = {title: (roc_auc_score(outcome, risk), log_loss(outcome, risk)) for title, risk in risks.items()}
    if (points := lace(held_out)) is not None:
        rows["LACE"] = (roc_auc_score(outcome, points), float("nan"))
    return pd.DataFrame(rows, index=["AUROC", "log loss"]).T


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(["uci-diabetes", "cms-synpuf", "demo"]))
@click.option(
    "--sample/--no-sample", default=True, help="Without sampling, only the Gaussian step is judged."
)
def main(names: tuple[str, ...], sample: bool) -> None:
    for name in names or ("uci-diabetes",):
        print(name, accuracy(name, sample).round(4).to_string(na_rep=""), sep="\n", flush=True)


if __name__ == "__main__":
    main()
