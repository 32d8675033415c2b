"""A whole fit: choose the terms, approximate, sample, check, and try harder until the checks pass."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from triage.cohort.inputs import Inputs
from triage.errors import TriageError
from triage.extract.mapping import Mapping
from triage.inference.centring import centre
from triage.inference.gaussian import approximate
from triage.inference.partitions import Partitions, partitioned
from triage.inference.pymc_models import plain_model
from triage.inference.routes import Attempt, Routes
from triage.inference.sampler import Effort
from triage.inference.selection import select_terms
from triage.inference.sums import all_rows, design_rows
from triage.inference.weights import resample
from triage.model.fitted import DRAWS, FittedModel
from triage.model.spec import FitOptions
from triage.progress import ProgressCallback, unwatched

# The posterior is nearly a standard normal in the sampler's variables, so short trajectories cross it.
EFFORTS = (
    Effort(draws=1200, tune=100, target_accept=0.8, maxdepth=3),
    Effort(draws=1400, tune=200, target_accept=0.9, maxdepth=4),
    Effort(draws=3200, tune=600, target_accept=0.98, maxdepth=7),
)
# Steps shorten as coefficients are added, until the shortest trajectories no longer cross the posterior.
MOST_COEFFICIENTS_FOR_LEAST_EFFORT = 2_000
MOST_STAYS_FOR_EXACT_NUTS = 250_000


@dataclass(frozen=True)
class Fit:
    """A model that passed its checks, with what an analyst needs to look further."""

    model: FittedModel
    routes: Routes = field(repr=False)
    attempt: Attempt = field(repr=False)

    @cached_property
    def pymc_model(self) -> pm.Model:
        """The exact model, holding every fitted stay. `data` has its `scale` and `coefficient`."""
        return plain_model(self.model.layout, all_rows(self.routes.rows))

    @cached_property
    def data(self) -> xr.DataTree:
        """`posterior` is the chains as sampled, and `sample_stats.weight` their importance weights.

        `resampled_posterior` is the equally weighted draws with which the model scores.
        """

        def draws(scales: np.ndarray, coefficients: np.ndarray) -> xr.Dataset:
            variables = {
                "scale": (("chain", "draw", "block"), scales),
                "coefficient": (("chain", "draw", "coefficient_name"), coefficients.astype(np.float32)),
            }
            coordinates = {
                "chain": np.arange(scales.shape[0]),
                "draw": np.arange(scales.shape[1]),
                "block": [prior.name for prior in self.model.spec.pooled_priors],
                "coefficient_name": list(self.model.layout.names),
            }
            return xr.Dataset(variables, coordinates)

        statistics = self.attempt.statistics.assign(weight=(("chain", "draw"), self.attempt.weights))
        groups = {
            "posterior": draws(self.attempt.scales, self.attempt.coefficients),
            "sample_stats": statistics,
            "resampled_posterior": draws(self.model.scales[None], self.model.coefficients[None]),
        }
        return xr.DataTree.from_dict(groups)


def fit_model(
    stays: pd.DataFrame | Partitions[pd.DataFrame],
    inputs: Inputs,
    *,
    options: FitOptions = FitOptions(),  # noqa: B008 (frozen)
    mapping: Mapping | None = None,
    method: Literal["auto", "nuts"] = "auto",
    seed: int = 0,
    progress: ProgressCallback = unwatched,
) -> Fit:
    """Fit stays whose outcomes are known. Raises `TriageError` unless every check passes.

    `mapping` gives the inputs their labels. `progress` is called from this thread.
    """
    started = time.perf_counter()
    if method not in ("auto", "nuts"):
        raise TriageError(f"There is no method {method!r}. Choose auto or nuts.")
    if seed < 0:
        raise TriageError("The seed cannot be negative. Choose a whole number from 0 up.")
    parts = partitioned(stays)
    if method == "nuts" and parts.total(len) > MOST_STAYS_FOR_EXACT_NUTS:
        raise TriageError(
            f"Exact NUTS would take hours on over {MOST_STAYS_FOR_EXACT_NUTS:,} stays. Use method auto."
        )
    progress(0.0, "Choosing terms")
    selection = select_terms(parts, inputs, options, mapping)
    progress(0.15, "Summing the stays")
    rows = parts.map(design_rows, selection.spec)
    approximation = approximate(rows, selection.spec, start=selection.start)
    routes = Routes(rows, approximation, centre(approximation))
    generator = np.random.default_rng(seed)
    attempt = _first_to_pass(routes, method == "nuts", generator, progress)

    kept = np.unravel_index(resample(attempt.weights.ravel(), DRAWS, generator), attempt.weights.shape)
    diagnostics = replace(attempt.diagnostics, seconds=time.perf_counter() - started)
    model = FittedModel(
        selection.spec, attempt.coefficients[kept].astype(np.float32), attempt.scales[kept], diagnostics
    )
    progress(1.0, "Fitted")
    return Fit(model, routes, attempt)


def _first_to_pass(
    routes: Routes, exact_only: bool, generator: np.random.Generator, progress: ProgressCallback
) -> Attempt:
    """Each route gets ever more draws, and the fast one gives way as soon as its weights are unreliable."""
    plan = [] if exact_only else [(routes.fast, "Sampling")]
    if routes.approximation.spec.stays <= MOST_STAYS_FOR_EXACT_NUTS:
        plan.append((routes.exact, "Sampling by exact NUTS"))
    wide = len(routes.approximation.mean) > MOST_COEFFICIENTS_FOR_LEAST_EFFORT
    failed: list[str] = []
    for route, doing in plan:
        for effort in EFFORTS[1:] if wide else EFFORTS:
            text = f"{doing}, attempt {len(failed) + 1}" if failed else doing
            attempt = route(
                effort, int(generator.integers(2**32)), _within_attempt(progress, len(failed), text)
            )
            diagnostics = attempt.diagnostics
            if not diagnostics.failures:
                return replace(attempt, diagnostics=replace(diagnostics, earlier_attempts=tuple(failed)))
            name = "Exact NUTS" if diagnostics.method == "nuts" else "The fast route"
            failed.append(f"{name} with {diagnostics.draws:,} draws: {'; '.join(diagnostics.failures)}.")
            if not diagnostics.weights_are_reliable:
                break
    raise TriageError(
        f"The fit did not pass its checks, so no model was made. {failed[-1]} "
        "Leave out inputs that repeat each other, turn interactions off, or use a narrower pooling prior."
    )


def _within_attempt(progress: ProgressCallback, earlier: int, text: str) -> Callable[[float], None]:
    """An attempt fills three quarters of what is left of the bar, so that it never runs backwards."""
    left = 0.7 / 4**earlier
    progress(1 - left, text)
    return lambda done: progress(1 - left + 0.75 * left * done, text)
