"""Stays simulated from a model, before and after it saw the data (Gelman, Meng and Stern 1996)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from triage.evaluation.attributes import attribute_name, attributes, crossed, subgroup_name
from triage.evaluation.estimate import INTERVAL, Estimate
from triage.extract.mapping import Mapping
from triage.model.design import design_matrix
from triage.model.fitted import FittedModel

DRAWS = 400
PRIOR_STAYS = 1_000
RISK_BINS = np.linspace(0, 1, 41)
LEAST_EXPECTED = 10  # below this a count is too skewed for its tail to be judged as a normal one
_STAYS_A_BLOCK = 8_192


@dataclass(frozen=True)
class PriorPredictive:
    shares: pd.DataFrame  # risk (a bin's middle), and the share of stays there under `prior` and `posterior`
    rate: Estimate  # the overall rate of readmission that the priors allow
    observed: float


def prior_model(model: FittedModel, *, draws: int = DRAWS, seed: int = 0) -> FittedModel:
    """The same terms, with draws from their priors."""
    layout, generator = model.layout, np.random.default_rng(seed)
    scales = np.abs(generator.normal(0, layout.scale_prior, (draws, len(layout.scale_prior))))
    return FittedModel(model.spec, generator.normal(layout.prior_mean, layout.sd_given(scales)), scales)


def prior_predictive(model: FittedModel, stays: pd.DataFrame) -> PriorPredictive:
    """`stays` are those fitted. Only their inputs reach the prior's side."""
    some = evenly_through(stays, PRIOR_STAYS)
    before, after = (each.for_groups().risk_draws(some, DRAWS) for each in (prior_model(model), model))
    shares = pd.DataFrame({"risk": (RISK_BINS[1:] + RISK_BINS[:-1]) / 2})
    for name, risks in (("prior", before), ("posterior", after)):
        shares[name] = np.histogram(risks, RISK_BINS)[0] / risks.size
    middle, low, high = np.quantile(before.mean(axis=0), (0.5, *INTERVAL)).tolist()
    return PriorPredictive(shares, Estimate(middle, low, high, len(some)), float(stays["readmitted"].mean()))


def posterior_predictive(
    model: FittedModel, stays: pd.DataFrame, mapping: Mapping | None = None, *, seed: int = 0
) -> pd.DataFrame:
    """Readmissions among the fitted stays, beside those in data that the model simulates for them.

    A row for each hospital, department and subgroup: `heading`, `name`, `stays`, `observed`, the simulated
    counts' mean `expected` and 95% range `low` to `high`, and `z`, the gap in their SDs. A `misfit` is a
    gap that chance would give in any of the rows less than one time in twenty.
    """
    groups, member = _groups(stays, mapping)
    effects, generator = likelihood_effects(model), np.random.default_rng(seed)
    simulated = np.zeros((len(groups), effects.shape[1]))
    for rows, design in design_blocks(model, stays):
        risk = to_risk(design @ effects)
        simulated += member[rows].T @ (generator.random(risk.shape, np.float32) < risk).astype(np.float32)
    observed, expected = member.T @ stays["readmitted"].to_numpy(), simulated.mean(axis=1)
    low, high = np.quantile(simulated, INTERVAL, axis=1, method="inverted_cdf")
    z = (observed - expected) / np.maximum(simulated.std(axis=1), 0.1)
    judged = expected >= LEAST_EXPECTED
    return groups.assign(
        stays=member.sum(axis=0).astype(int),
        observed=observed.astype(int),
        expected=expected,
        low=low.astype(int),
        high=high.astype(int),
        z=z,
        outside=(observed < low) | (observed > high),
        misfit=judged & (np.abs(z) > ndtri(1 - INTERVAL[0] / max(int(judged.sum()), 1))),
    )


def likelihood_effects(model: FittedModel) -> np.ndarray:
    """(design columns, draws), with the effect of support, which a patient's score leaves out."""
    return np.ascontiguousarray(model.layout.basis @ model.coefficients[:DRAWS].T, np.float32)


def design_blocks(model: FittedModel, stays: pd.DataFrame) -> Iterator[tuple[slice, sparse.csr_array]]:
    """The design a block of stays at a time, so that their draws never all sit in memory."""
    for start in range(0, len(stays), _STAYS_A_BLOCK):
        rows = slice(start, start + _STAYS_A_BLOCK)
        yield rows, design_matrix(model.spec, stays.iloc[rows])


def to_risk(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)  # several times quicker than scipy's expit


def evenly_through(stays: pd.DataFrame, most: int) -> pd.DataFrame:
    return stays.iloc[np.linspace(0, len(stays) - 1, min(most, len(stays))).astype(int)]


def membership(attribute: pd.Series) -> sparse.csr_array:
    """(stays, levels): 1 where a stay has that level of a categorical with no gaps."""
    size = len(attribute)
    entries = np.ones(size, np.float32), attribute.cat.codes.to_numpy(np.int32), np.arange(size + 1)
    return sparse.csr_array(entries, shape=(size, len(attribute.cat.categories)))


def places(stays: pd.DataFrame) -> dict[str, pd.Series]:
    """Each stay's `hospital` and `department`, where there are several. Departments are within hospitals."""
    named = Mapping.model_validate({"audit": {"attributes": ["department"]}})
    table = attributes(stays.filter(["hospital", "department"]), named)
    found = {name: table[name] for name in table if table[name].nunique() > 1}
    if len(found) == 2:
        found["department"] = crossed(table, "hospital", "department").iloc[:, 0]
    return found


def _groups(stays: pd.DataFrame, mapping: Mapping | None) -> tuple[pd.DataFrame, sparse.csr_array]:
    everyone = pd.Series("Everyone", stays.index, "category")
    within = places(stays)
    subgroups = attributes(stays.drop(columns=["hospital", "department"], errors="ignore"), mapping)
    names = [("All stays", "Everyone")]
    names += [(name.title(), level) for name, place in within.items() for level in place.cat.categories]
    names += [
        (attribute_name(name, mapping), subgroup_name(name, level))
        for name in subgroups
        for level in subgroups[name].cat.categories
    ]
    columns = [everyone, *within.values(), *(subgroups[name] for name in subgroups)]
    return pd.DataFrame(names, columns=["heading", "name"]), sparse.hstack(
        list(map(membership, columns)), "csr"
    )
