"""One attempt at the posterior, by the fast route or by exact NUTS. Both give the same record."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import xarray as xr

from triage.inference.centring import Centring
from triage.inference.convergence import largest_rhat, least_ess, least_weighted_ess, slowest
from triage.inference.gaussian import Approximation
from triage.inference.partitions import Partitions
from triage.inference.pymc_models import exact_model, fast_model
from triage.inference.sampler import Chains, Effort, sample
from triage.inference.sums import Rows, all_rows, log_likelihood
from triage.inference.surrogate import skews
from triage.inference.weights import smoothed_weights
from triage.model.diagnostics import ESS_LIMIT, Diagnostics
from triage.model.fitted import DRAWS

# Weighing a draw takes a pass over the stays. Every fourth is often enough, and successive ones are alike.
WEIGH_EVERY = (4, 2, 1)


@dataclass(frozen=True)
class Attempt:
    """Arrays are (chains, draws, ...). A draw that was not weighed has weight 0."""

    scales: np.ndarray
    coefficients: np.ndarray
    weights: np.ndarray
    statistics: xr.Dataset
    diagnostics: Diagnostics


@dataclass(frozen=True)
class Routes:
    """What every attempt on one model and one set of stays shares."""

    rows: Partitions[Rows]
    approximation: Approximation
    centring: Centring

    def fast(self, effort: Effort, seed: int, progress: Callable[[float], None]) -> Attempt:
        layout = self.approximation.layout
        model = fast_model(layout, self.centring, skews(self.approximation, self.centring))
        chains = sample(model, self.approximation.scales, effort, seed, progress)
        attempt, watched = self._checked(chains, "fast")
        if attempt.diagnostics.failures:
            return attempt
        # Weighing is slow on many stays, and does not mend draws that are too few with even weights.
        if (even := least_weighted_ess(watched, attempt.weights)) < ESS_LIMIT:
            return replace(attempt, diagnostics=replace(attempt.diagnostics, ess_min=even))
        log_ratios = np.full(chains.surrogate.shape, np.nan)
        for every in WEIGH_EVERY:
            wanted = np.arange(effort.draws) % every == 0
            new = np.isnan(log_ratios) & wanted
            effects = (layout.basis @ attempt.coefficients[new].T).astype(np.float32)
            log_ratios[new] = self.rows.total(log_likelihood, effects) - chains.surrogate[new]
            weights = np.zeros(log_ratios.shape)
            weights[:, wanted], pareto_k = smoothed_weights(log_ratios[:, wanted])
            ess = min(attempt.diagnostics.ess_min, least_weighted_ess(watched[:, wanted], weights[:, wanted]))
            diagnostics = replace(attempt.diagnostics, ess_min=ess, pareto_k=pareto_k)
            if not diagnostics.failures and 1 / (weights**2).sum() >= DRAWS:
                break
        return replace(attempt, weights=weights, diagnostics=diagnostics)

    def exact(self, effort: Effort, seed: int, progress: Callable[[float], None]) -> Attempt:
        model = exact_model(self.approximation.layout, self.centring, all_rows(self.rows))
        return self._checked(sample(model, self.approximation.scales, effort, seed, progress), "nuts")[0]

    def _checked(self, chains: Chains, method: Literal["fast", "nuts"]) -> tuple[Attempt, np.ndarray]:
        """The chains with even weights, and the draws of the parameters that were checked."""
        count = chains.surrogate.size
        flat = chains.coordinates.reshape(count, -1) @ self.centring.rotation.T
        coefficients = (flat + self.approximation.layout.prior_mean).reshape(chains.coordinates.shape)
        watched = np.concatenate([chains.scales, coefficients[..., slowest(coefficients)]], axis=-1)
        diagnostics = Diagnostics(
            method=method,
            seconds=0.0,
            rhat_max=largest_rhat(watched),
            ess_min=least_ess(watched),
            divergences=int(chains.statistics["diverging"].sum()),
            pareto_k=None,
            draws=count,
        )
        weights = np.full(chains.surrogate.shape, 1 / count)
        return Attempt(chains.scales, coefficients, weights, chains.statistics, diagnostics), watched
