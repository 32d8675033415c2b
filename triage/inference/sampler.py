"""NUTS on a PyMC model, by nutpie.

nutpie's own PyMC front end fixes the shapes and so compiles again for every fit. Here the model's data are
arguments of its log density, which is compiled once a process and read from PyTensor's disk cache after that.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from nutpie.compiled_pyfunc import PyFuncModel, from_pyfunc
from pytensor.compile.mode import Mode, get_mode
from pytensor.graph import graph_replace
from pytensor.link.numba.linker import NumbaLinker

CHAINS = 4
_PROGRESS_SECONDS = 0.25
_STATISTICS = ["diverging", "energy", "n_steps", "step_size", "logp"]

_compiled: dict[tuple[str, ...], Callable] = {}


@dataclass(frozen=True)
class Effort:
    """For each chain. A trajectory has at most 2 ** maxdepth - 1 steps."""

    draws: int
    tune: int
    target_accept: float
    maxdepth: int


@dataclass(frozen=True)
class Chains:
    """Arrays are (chains, draws, ...). `surrogate` is the fast model's log likelihood, or else 0."""

    scales: np.ndarray
    coordinates: np.ndarray
    surrogate: np.ndarray
    statistics: xr.Dataset


def sample(
    model: pm.Model, scales: np.ndarray, effort: Effort, seed: int, progress: Callable[[float], None]
) -> Chains:
    """Chains start scattered around `scales`. `progress` gets the share done, and may raise to stop them."""
    density = _density(model)
    data = [np.ascontiguousarray(variable.get_value(borrow=True)) for variable in model.data_vars]
    size = len(model["centre"].get_value(borrow=True))

    def value_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, by_scale, by_standardised, *_ = density(point[: len(scales)], point[len(scales) :], *data)
        return value.item(), np.concatenate((by_scale, by_standardised))

    def expand(point: np.ndarray) -> dict[str, np.ndarray]:
        *_, signed_scale, coordinates, surrogate = density(point[: len(scales)], point[len(scales) :], *data)
        return {
            "scale": np.abs(signed_scale),
            "coordinates": coordinates,
            "surrogate": surrogate.ravel(),
        }

    def initial_point(seed: int) -> np.ndarray:
        generator = np.random.default_rng(seed)
        scattered = scales * generator.uniform(0.5, 1.5, len(scales))
        stretched = np.arcsinh(scattered / model["resolution"].get_value())
        return np.append(stretched, generator.standard_normal(size))

    first = expand(initial_point(0))  # so that it compiles here, not in every chain's thread
    compiled = from_pyfunc(
        len(scales) + size,
        lambda: value_and_gradient,
        lambda *seeds: expand,
        [values.dtype for values in first.values()],
        [values.shape for values in first.values()],
        list(first),
        make_initial_point_fn=initial_point,
    )
    trace = _run(compiled, effort, seed, progress)
    scale, coordinates, surrogate = (trace["posterior"][name].to_numpy() for name in first)
    return Chains(scale, coordinates, surrogate[..., 0], trace["sample_stats"].to_dataset()[_STATISTICS])


def _run(compiled: PyFuncModel, effort: Effort, seed: int, progress: Callable[[float], None]) -> xr.DataTree:
    done = 0.0

    def note(chains: list[nutpie.ChainProgress]) -> None:
        nonlocal done
        done = sum(chain.finished_draws for chain in chains) / (CHAINS * (effort.draws + effort.tune))

    # Not nutpie's blocking call, which answers an interruption by returning the draws made so far.
    running = nutpie.sample(
        compiled,
        chains=CHAINS,
        seed=seed,
        save_warmup=False,
        progress_bar=False,
        progress_callback=note,
        blocking=False,
        **vars(effort),
    )
    try:
        while True:
            progress(done)
            with suppress(TimeoutError):
                return running.wait(timeout=_PROGRESS_SECONDS)
    except BaseException:
        running.cancel()
        raise


def _density(model: pm.Model) -> Callable:
    """From (free variables, data) to the log density, its gradients, scales, coordinates and surrogate."""
    key = tuple(variable.name for variable in model.data_vars)
    if key not in _compiled:
        surrogate = model.named_vars.get("surrogate", pt.zeros(()))
        kept = model.replace_rvs_by_values([model["signed_scale"], model["coordinates"], surrogate])
        density = pm.pytensorf.rewrite_pregrad(model.logp())
        outputs = [density, *cast(list, pytensor.grad(density, model.value_vars)), *kept]
        data = {variable: variable.type(variable.name) for variable in model.data_vars}
        function = pm.compile(
            [*model.value_vars, *data.values()],
            graph_replace(outputs, data, strict=False),
            mode=Mode(_ReleasingTheGil(), get_mode("NUMBA").provided_optimizer),
            on_unused_input="ignore",
        )
        _compiled[key] = function.vm.jit_fn
    return _compiled[key]


class _ReleasingTheGil(NumbaLinker):
    """So that chains run side by side."""

    def jit_compile(self, fn_and_cache: Any) -> Callable:
        compiled = super().jit_compile(fn_and_cache)
        compiled.targetoptions["nogil"] = True
        return compiled
