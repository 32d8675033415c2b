"""The fast route beside exact NUTS on the same stays: small, large, and with a rare outcome."""

import click
import numpy as np
import pandas as pd

from benchmarks.known_truth import INPUTS, known_truth
from triage.inference.fitting import fit_model
from triage.model.fitted import DRAWS, FittedModel

CASES = {"small": (600, -2.0), "rare outcome": (4000, -4.5), "large": (20_000, -2.0)}


def agreement(stays: int, baseline: float) -> dict[str, float | str]:
    """The last gaps are in Monte Carlo standard errors: chance alone gives an rms of 1 at most."""
    fitting = known_truth(stays, seed=1, baseline=baseline)
    fast, exact = (fit_model(fitting, INPUTS, method=method).model for method in ("auto", "nuts"))
    fast_risks, exact_risks = (model.for_groups().risk_draws(fitting.head(2000)).T for model in (fast, exact))

    def effective(model: FittedModel) -> float:
        """A model keeps some of its draws, which adds to the error of the chains."""
        return 1 / (1 / model.diagnostics.ess_min + 1 / DRAWS)

    def gaps(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        error = np.sqrt(ours.var(axis=0) / effective(fast) + theirs.var(axis=0) / effective(exact))
        return (ours.mean(axis=0) - theirs.mean(axis=0)) / error

    return {
        "route": fast.diagnostics.method,
        "Pareto k": fast.diagnostics.pareto_k,
        "mean risk gap, points": 100 * np.abs(fast_risks.mean(axis=0) - exact_risks.mean(axis=0)).mean(),
        "risk gap, rms": np.sqrt(np.mean(gaps(fast_risks, exact_risks) ** 2)),
        "ratio of risk SDs": np.median(fast_risks.std(axis=0) / exact_risks.std(axis=0)),
        "scale gap, largest": np.abs(gaps(fast.scales, exact.scales)).max(),
    }


@click.command(help=__doc__)
def main() -> None:
    table = pd.DataFrame([agreement(*case) for case in CASES.values()], index=list(CASES))
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
