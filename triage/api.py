"""Triage from Python: read an extract, fit, predict and evaluate. Nothing is stored or audited."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from triage.cohort.derive import Cohort, derive_cohort
from triage.cohort.holdout import split_holdout
from triage.cohort.patients import among
from triage.errors import TriageError
from triage.evaluation.fairness.audit import Audit, audit
from triage.evaluation.performance import Performance, performance
from triage.extract import reading
from triage.extract.mapping import Mapping, load_mapping
from triage.inference import partitioned_fit
from triage.inference.request import FitRequest, fit_request
from triage.model.effects import Effects, effects
from triage.progress import ProgressCallback, unwatched

if TYPE_CHECKING:
    import xarray as xr

    from triage.inference.fitting import Fit
    from triage.model.diagnostics import Diagnostics

type Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
type MappingOrName = Mapping | str | Path | None


@dataclass(frozen=True, eq=False)
class Model:
    """A fit that passed its checks."""

    request: FitRequest
    mapping: Mapping = field(repr=False)
    held_out: pd.DataFrame = field(repr=False)
    _fit: "Fit" = field(repr=False)
    _fitted_ids: pd.Series = field(repr=False)

    @property
    def diagnostics(self) -> "Diagnostics":
        assert self._fit.model.diagnostics
        return self._fit.model.diagnostics

    @property
    def pymc_model(self) -> Any:
        """The exact model as a `pymc.Model`, holding every fitted stay."""
        return self._fit.pymc_model

    @property
    def data(self) -> "xr.DataTree":
        """The draws and the sampler's statistics, for ArviZ."""
        return self._fit.data

    @property
    def effects(self) -> Effects:
        """Odds ratios, curves, and the effects of hospitals and departments."""
        return effects(self._fit.model)


@dataclass(frozen=True, eq=False)
class Evaluation:
    overall: Performance
    audit: Audit = field(repr=False)

    @property
    def subgroups(self) -> pd.DataFrame:
        """A row a subgroup, with its verdict and figures. Small counts are hidden."""
        return pd.DataFrame(self.audit.to_json())


def read_extract(files: Files, mapping: MappingOrName = None) -> Cohort:
    """Read and check one file or several, and derive the cohort, as `triage check` does."""
    return _read(files, _mapping(mapping), for_scoring=False)


def fit(
    cohort: Cohort,
    *,
    method: str = "auto",
    holdout: float = 0.2,
    seed: int = 0,
    options: dict[str, Any] | None = None,
    progress: ProgressCallback = unwatched,
) -> Model:
    """Fit as `triage fit` does. `options` are its other options, such as `{"leave_out": ["payer"]}`."""
    if not isinstance(cohort, Cohort):
        raise TriageError("Give `fit` the result of `triage.read_extract`, which checks the stays first.")
    request = fit_request(method=method, holdout=holdout, seed=seed, options=options or {})
    fitting, held_out = split_holdout(cohort, share=request.holdout, seed=request.seed)

    from triage.inference.fitting import fit_model  # PyMC takes seconds to import

    done = fit_model(
        fitting,
        cohort.inputs,
        options=request.options,
        mapping=cohort.mapping,
        method=request.method,
        seed=seed,
        progress=progress,
    )
    return Model(request, cohort.mapping, held_out, done, fitting["stay_id"])


def predict(model: Model, stays: Files | Cohort | pd.DataFrame) -> pd.DataFrame:
    """`stay_id`, `risk`, `risk_low`, `risk_high` and `unusual`, for files, a cohort or some of its stays."""
    table = _stays(model, stays)
    return table.filter(["stay_id"]).assign(**model._fit.model.predict(table))


def evaluate(model: Model, stays: Files | Cohort | pd.DataFrame | None = None) -> Evaluation:
    """Judge a model on its held-out stays, or on those of other stays that are eligible."""
    table = model.held_out if stays is None else _stays(model, stays)
    if {"excluded", "readmitted"} <= set(table):
        table = table[table["excluded"].isna() & table["readmitted"].notna()]
    if seen := int(among(table["stay_id"], model._fitted_ids).sum()):
        warnings.warn(
            f"{seen:,} of these stays have the number of a fitted one. If they are the same stays, the "
            "figures flatter the model: leave `stays` out to use the held-out ones.",
            stacklevel=2,
        )
    scored = table.assign(**model._fit.model.predict(table))
    return Evaluation(performance(scored), audit(scored, model.mapping))


def fit_partitions(
    folder: str | Path,
    mapping: MappingOrName = None,
    *,
    scheduler: str | None = None,
    method: str = "auto",
    holdout: float = 0.2,
    seed: int = 0,
    options: dict[str, Any] | None = None,
) -> Model:
    """Fit a folder of Parquet files, here or on the Dask cluster at `scheduler`."""
    request = fit_request(method=method, holdout=holdout, seed=seed, options=options or {})
    done = partitioned_fit.fit_partitions(Path(folder), _mapping(mapping), request, scheduler=scheduler)
    return Model(request, done.mapping, done.held_out, done.fit, done.fitting["stay_id"])


def predict_partitions(
    model: Model, folder: str | Path, *, out: str | Path, scheduler: str | None = None
) -> int:
    """Write each partition's risks into the new folder `out`. Gives the number of stays."""
    fitted = model._fit.model
    return partitioned_fit.score_partitions(
        fitted, Path(folder), model.mapping, out=Path(out), scheduler=scheduler
    )[0]


def _mapping(mapping: MappingOrName) -> Mapping:
    return mapping if isinstance(mapping, Mapping) else load_mapping(mapping)


def _read(files: Files, mapping: Mapping, *, for_scoring: bool) -> Cohort:
    if isinstance(files, pd.DataFrame):
        raise TriageError("Give a file, not a table. Save it first, with `to_parquet` or `to_csv`.")
    paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    return derive_cohort(reading.read_extract(paths, mapping, for_scoring=for_scoring))


def _stays(model: Model, stays: Files | Cohort | pd.DataFrame) -> pd.DataFrame:
    if isinstance(stays, Cohort):
        return stays.stays
    if not isinstance(stays, pd.DataFrame):
        return _read(stays, model.mapping, for_scoring=True).stays
    # A table straight from a file has raw codes and no history, and would be scored wrongly without a word.
    if "excluded" not in stays:
        raise TriageError(
            "This table has not been through `triage.read_extract`. Give its file, or rows of a cohort's "
            "`stays` with all their columns."
        )
    return stays
