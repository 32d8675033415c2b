"""One attempt at the posterior, by the fast route or by exact NUTS. Both give the same record."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from triage.inference.centring import Centring
from triage.inference.convergence import largest_rhat, least_ess, slowest
from triage.inference.gaussian import Approximation
from triage.inference.partitions import Partitions
from triage.inference.pymc_models import exact_model, fast_model
from triage.inference.sampler import Chains, Effort, sample
from triage.inference.sums import Rows, all_rows
from triage.inference.surrogate import skews
from triage.inference.weights import importance_weights
from triage.model.diagnostics import Diagnostics

# Successive draws are alike, so weighing each one would cost twice as much and add little.
WEIGH_EVERY = 2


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
        coefficients = self._coefficients(chains)
        weights, weighed = np.zeros(chains.surrogate.shape), np.s_[:, ::WEIGH_EVERY]
        weights[weighed], pareto_k = importance_weights(
            self.rows, layout, coefficients[weighed], chains.surrogate[weighed]
        )
        return _checked(chains, coefficients, weights, pareto_k)

    def exact(self, effort: Effort, seed: int, progress: Callable[[float], None]) -> Attempt:
        model = exact_model(self.approximation.layout, self.centring, all_rows(self.rows))
        chains = sample(model, self.approximation.scales, effort, seed, progress)
        weights = np.full(chains.surrogate.shape, 1 / chains.surrogate.size)
        return _checked(chains, self._coefficients(chains), weights, None)

    def _coefficients(self, chains: Chains) -> np.ndarray:
        flat = chains.coordinates.reshape(chains.surrogate.size, -1) @ self.centring.rotation.T
        return (flat + self.approximation.layout.prior_mean).reshape(chains.coordinates.shape)


def _checked(
    chains: Chains, coefficients: np.ndarray, weights: np.ndarray, pareto_k: float | None
) -> Attempt:
    watched = np.concatenate([chains.scales, coefficients[..., slowest(coefficients)]], axis=-1)
    weighed = np.s_[:, :: 1 if pareto_k is None else WEIGH_EVERY]
    diagnostics = Diagnostics(
        method="nuts" if pareto_k is None else "fast",
        seconds=0.0,
        rhat_max=largest_rhat(watched),
        ess_min=least_ess(watched[weighed], weights[weighed]),
        divergences=int(chains.statistics["diverging"].sum()),
        pareto_k=pareto_k,
        draws=weights.size,
    )
    return Attempt(chains.scales, coefficients, weights, chains.statistics, diagnostics)
