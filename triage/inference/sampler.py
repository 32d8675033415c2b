"""NUTS on a PyMC model, by nutpie.

nutpie's own PyMC front end fixes the shapes and so compiles again for every fit. Here the model's data are
arguments of its log density, which is compiled once a process and read from PyTensor's disk cache after that.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc
from pytensor.compile.mode import Mode, get_mode
from pytensor.graph import graph_replace
from pytensor.link.numba.linker import NumbaLinker

CHAINS = 4
_PROGRESS_SECONDS = 0.25

_compiled: dict[tuple[str, ...], Callable] = {}


@dataclass(frozen=True)
class Chains:
    """Arrays are (chains, draws, ...). `potential` is the surrogate log likelihood, if there is one."""

    scales: np.ndarray
    coefficients: np.ndarray
    potential: np.ndarray
    statistics: xr.Dataset


def sample(
    model: pm.Model,
    scales: np.ndarray,
    size: int,
    *,
    draws: int,
    tune: int,
    target_accept: float,
    seed: int,
    progress: Callable[[float], None],
) -> Chains:
    """Chains start scattered around `scales`, with `size` coefficients. An interruption raises."""
    density = compiled_density(model)
    data = [np.ascontiguousarray(variable.get_value(borrow=True)) for variable in model.data_vars]

    def value_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient, *_ = density(point, *data)
        return value.item(), gradient

    def expand(point: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(("scale", "coefficient", "potential"), density(point, *data)[2:], strict=True))

    def initial_point(seed: int) -> np.ndarray:
        generator = np.random.default_rng(seed)
        return np.append(scales * generator.uniform(0.5, 1.5, len(scales)), generator.standard_normal(size))

    compiled = from_pyfunc(
        len(scales) + size,
        lambda: value_and_gradient,
        lambda *seeds: expand,
        [np.dtype(float)] * 3,
        [(len(scales),), (size,), (1,)],
        ["scale", "coefficient", "potential"],
        make_initial_point_fn=initial_point,
    )
    expand(initial_point(0))  # compiles here, not in each chain's thread
    done = [0.0]

    def note(chains: list[nutpie.ChainProgress]) -> None:
        done[0] = sum(chain.finished_draws for chain in chains) / (CHAINS * (draws + tune))

    # Not nutpie's blocking call, which answers an interruption by returning the draws made so far.
    running = nutpie.sample(
        compiled,
        draws=draws,
        tune=tune,
        chains=CHAINS,
        seed=seed,
        target_accept=target_accept,
        save_warmup=False,
        progress_bar=False,
        progress_callback=note,
        blocking=False,
    )
    try:
        while True:
            try:
                trace = running.wait(timeout=_PROGRESS_SECONDS)
                break
            except TimeoutError:
                progress(done[0])
    except BaseException:
        running.cancel()
        raise
    posterior = trace["posterior"]
    return Chains(
        scales=posterior["scale"].to_numpy(),
        coefficients=posterior["coefficient"].to_numpy(),
        potential=posterior["potential"].to_numpy()[..., 0],
        statistics=trace["sample_stats"].to_dataset()[
            ["diverging", "energy", "n_steps", "step_size", "logp"]
        ],
    )


def compiled_density(model: pm.Model) -> Callable:
    """(point, *data) to the log density, its gradient, the scales, the coefficients and the potential."""
    key = tuple(variable.name for variable in model.data_vars)
    if key not in _compiled:
        _compiled[key] = _compile(model)
    return _compiled[key]


def _compile(model: pm.Model) -> Callable:
    point = pt.dvector("point")
    count = model["scale_prior"].shape[0]
    values = dict(zip(model.value_vars, (point[:count], point[count:]), strict=True))
    potential = pt.atleast_1d(model.named_vars.get("surrogate", pt.zeros(1)))
    kept = model.replace_rvs_by_values([model["scale"], model["coefficient"], potential])
    density = pm.pytensorf.rewrite_pregrad(model.logp())
    gradient = pt.concatenate(pytensor.grad(density, model.value_vars))
    data = {variable: variable.type(variable.name) for variable in model.data_vars}
    outputs = graph_replace(graph_replace([density, gradient, *kept], values), data, strict=False)
    mode = Mode(_ReleasingTheGil(), get_mode("NUMBA").provided_optimizer)
    function = pm.compile([point, *data.values()], outputs, mode=mode, on_unused_input="ignore")
    return function.vm.jit_fn


class _ReleasingTheGil(NumbaLinker):
    """So that chains run side by side."""

    def jit_compile(self, fn_and_cache: tuple[Callable, str | None]) -> Callable:
        compiled = super().jit_compile(fn_and_cache)
        compiled.targetoptions["nogil"] = True
        return compiled
