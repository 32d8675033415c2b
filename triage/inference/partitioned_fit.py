"""Fitting and scoring a partitioned extract, with the same functions that serve one in memory."""

import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from triage.cohort.holdout import split_holdout
from triage.cohort.inputs import Inputs
from triage.cohort.patients import patient_hashes
from triage.errors import TriageError
from triage.extract.levels import stack
from triage.extract.mapping import Mapping
from triage.inference.partitioned_cohort import Piece, partitioned_cohort
from triage.inference.request import FitRequest
from triage.model.fitted import FittedModel
from triage.progress import ProgressCallback, unwatched
from triage.whole_file import write_whole

if TYPE_CHECKING:
    from triage.inference.fitting import Fit

# About how many fitted stays, and as many held out, come back from the partitions for reviewing the model.
STAYS_BROUGHT_BACK = 200_000


@dataclass(frozen=True)
class PartitionedFit:
    """`fitting` and `held_out` are all such stays or, if there are many, those of random patients."""

    fit: "Fit"
    mapping: Mapping
    checksum: str
    fitting: pd.DataFrame
    held_out: pd.DataFrame
    notes: list[str]


def fit_partitions(
    folder: Path,
    mapping: Mapping,
    request: FitRequest,
    *,
    scheduler: str | None = None,
    progress: ProgressCallback = unwatched,
) -> PartitionedFit:
    """The latest stays of each partition are held out."""
    from triage.inference.fitting import fit_model  # PyMC, which scoring and the workers do without

    progress(0, "Reading the partitions")
    with partitioned_cohort(folder, mapping, scheduler=scheduler) as cohort:
        inputs = _union(cohort.pieces.total(_inputs))
        fitting, held_out = (cohort.pieces.map(_side, request, side) for side in (0, 1))
        counts = fitting.total(len), held_out.total(len)
        fitting_sample, held_out_sample = (
            stack(stays.total(_sample, STAYS_BROUGHT_BACK / max(count, 1))).reset_index(drop=True)
            for stays, count in zip((fitting, held_out), counts, strict=True)
        )
        mapping, checksum, notes = cohort.mapping, cohort.checksum, list(cohort.cautions)
        fit = fit_model(
            fitting,
            inputs,
            options=request.options,
            mapping=mapping,
            method=request.method,
            seed=request.seed,
            progress=lambda fraction, text: progress(0.15 + 0.85 * fraction, text),
        )
    notes.append(f"Fitted to {counts[0]:,} stays in partitions, with {counts[1]:,} more held out.")
    if max(counts) > STAYS_BROUGHT_BACK:
        notes.append(
            f"Reviews use random patients' stays: {len(fitting_sample):,} fitted "
            f"and {len(held_out_sample):,} held out."
        )
    return PartitionedFit(fit, mapping, checksum, fitting_sample, held_out_sample, notes)


def score_partitions(
    model: FittedModel, folder: Path, mapping: Mapping, *, out: Path, scheduler: str | None = None
) -> tuple[int, list[str]]:
    """Make the folder `out`, with a file of risks for each partition. Gives their count, and cautions."""
    out = Path(out).resolve()
    if out.exists():
        raise TriageError(f"{out} exists already. Name a new folder for the risks.")
    with (
        tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as unfinished,
        partitioned_cohort(folder, mapping, scheduler=scheduler, for_scoring=True) as cohort,
    ):
        count = cohort.pieces.total(_score, model, Path(unfinished))
        for left_by_a_dead_worker in Path(unfinished).glob(".*"):
            left_by_a_dead_worker.unlink()
        Path(unfinished).rename(out)
    return count, cohort.cautions


def _inputs(piece: Piece) -> list[Inputs]:
    return [piece.cohort.inputs]


def _union(found: list[Inputs]) -> Inputs:
    """An input may be blank throughout one partition and recorded in another."""
    kinds = zip(*map(astuple, found), strict=True)
    return Inputs(*(tuple(dict.fromkeys(column for columns in kind for column in columns)) for kind in kinds))


def _side(piece: Piece, request: FitRequest, side: int) -> pd.DataFrame:
    return split_holdout(piece.cohort, share=request.holdout, seed=request.seed)[side]


def _sample(stays: pd.DataFrame, share: float) -> list[pd.DataFrame]:
    # The hash's high bits, because its low bits may be what dealt the patients to the partitions.
    return [stays[patient_hashes(stays) / 2.0**64 < share]]


def _score(piece: Piece, model: FittedModel, folder: Path) -> int:
    stays = piece.cohort.stays
    write_whole(folder / piece.name, stays[["stay_id"]].join(model.predict(stays)).to_parquet(index=False))
    return len(stays)
