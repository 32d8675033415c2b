"""Refits under other reasonable choices, to see how far the risks rest on the choices that were made.

Every refit is the Gaussian approximation, and so is the baseline, so they differ by the choice alone.
"""

import numpy as np
import pandas as pd

from triage.extract.mapping import Mapping
from triage.inference.gaussian import approximate
from triage.inference.partitions import partitioned
from triage.inference.sums import design_rows
from triage.inference.variants import MOST_FITTED, Topic, variants
from triage.model.fitted import FittedModel
from triage.model.spec import ModelSpec
from triage.progress import ProgressCallback, unwatched

MOST_JUDGED = 50_000
_DRAWS = 200
# A looser stop would leave each refit drifting toward the same mode, which would pass for sensitivity.
_TOLERANCE = 0.03


def refit_risks(
    model: FittedModel,
    fitting: pd.DataFrame,
    judged: pd.DataFrame,
    mapping: Mapping | None = None,
    *,
    progress: ProgressCallback = unwatched,
) -> pd.DataFrame:
    """The risks of the latest `judged` stays: a column for each (topic, change), with the baseline first."""
    if len(fitting) > MOST_FITTED:
        fitting = fitting.sample(MOST_FITTED, random_state=0)
    judged = judged.tail(MOST_JUDGED)
    progress(0, "Refitting as it was")
    baseline = refit(model.spec, fitting, start=model)
    risks = [_mean_risk(baseline, judged)]
    todo = list(variants(model.spec, fitting, mapping))
    for done, variant in enumerate(todo, 1):
        progress(done / (len(todo) + 1), f"Refit {done} of {len(todo)}: {variant.change}")
        stays = fitting if variant.kept is None else fitting[variant.kept]
        risks.append(_mean_risk(refit(variant.spec, stays, start=baseline), judged))
    names = [(Topic.BASELINE.value, ""), *((variant.topic.value, variant.change) for variant in todo)]
    return pd.DataFrame(np.column_stack(risks), columns=pd.MultiIndex.from_tuples(names))


def refit(spec: ModelSpec, stays: pd.DataFrame, *, start: FittedModel | None = None) -> FittedModel:
    rows = partitioned(stays).map(design_rows, spec)
    return approximate(rows, spec, start=start, tolerance=_TOLERANCE).model(draws=_DRAWS)


def _mean_risk(model: FittedModel, stays: pd.DataFrame) -> np.ndarray:
    return model.risk_draws(stays).mean(axis=1)
