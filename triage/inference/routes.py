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
from triage.inference.sampler import Chains, sample
from triage.inference.sums import Rows, all_rows
from triage.inference.surrogate import surrogate
from triage.inference.weights import importance_weights
from triage.model.diagnostics import Diagnostics

# Successive draws are alike, so weighing each one would cost twice as much and add little.
WEIGH_EVERY = 2


@dataclass(frozen=True)
class Effort:
    """For each chain."""

    draws: int
    tune: int
    target_accept: float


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

    def fast(
        self, effort: Effort, generator: np.random.Generator, progress: Callable[[float], None]
    ) -> Attempt:
        layout, centring = self.approximation.layout, self.centring
        model = fast_model(layout, centring, surrogate(self.approximation, centring))
        seed = int(generator.integers(2**32))
        chains = sample(
            model,
            self.approximation.scales,
            int(layout.pooled.sum()),
            **vars(effort),
            seed=seed,
            progress=progress,
        )
        # The fixed effects were integrated out. Given the rest, their coordinates are standard normal.
        fixed = generator.standard_normal((*chains.potential.shape, np.count_nonzero(~layout.pooled)))
        flat = centring.mixing[:, layout.pooled] @ chains.coefficients.reshape(chains.potential.size, -1).T
        flat += centring.mixing[:, ~layout.pooled] @ fixed.reshape(chains.potential.size, -1).T
        coefficients = (flat.T + centring.shift).reshape(*chains.potential.shape, -1)
        log_surrogate = chains.potential - 0.5 * (fixed**2).sum(axis=-1)
        weights, weighed = np.zeros(chains.potential.shape), np.s_[:, ::WEIGH_EVERY]
        weights[weighed], pareto_k = importance_weights(
            self.rows, layout, coefficients[weighed], log_surrogate[weighed]
        )
        return _checked(chains, coefficients, weights, pareto_k)

    def exact(
        self, effort: Effort, generator: np.random.Generator, progress: Callable[[float], None]
    ) -> Attempt:
        layout = self.approximation.layout
        model = exact_model(layout, self.centring, all_rows(self.rows))
        seed = int(generator.integers(2**32))
        chains = sample(
            model, self.approximation.scales, len(layout.names), **vars(effort), seed=seed, progress=progress
        )
        return _checked(
            chains, chains.coefficients, np.full(chains.potential.shape, 1 / chains.potential.size), None
        )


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
