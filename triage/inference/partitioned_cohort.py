"""An extract too large for one machine, as a folder of Parquet files that each hold whole patients.

A patient's episodes, outcomes and history need only that patient's stays and the day that the extract
ended, so each file goes through the ordinary cohort rules on its own.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np

from triage.cohort.derive import Cohort, derive_cohort
from triage.cohort.patients import patient_hashes
from triage.cohort.stay_facts import extract_end
from triage.errors import TriageError
from triage.extract.mapping import Mapping
from triage.extract.reading import Extract, read_extract
from triage.inference.cluster import spread
from triage.inference.partitions import Partitions
from triage.phrases import counted


@dataclass(frozen=True)
class Piece:
    """One file's cohort."""

    name: str
    cohort: Cohort


@dataclass(frozen=True)
class PartitionedCohort:
    pieces: Partitions[Piece]
    mapping: Mapping  # with what reading settled, such as the order of day and month
    checksum: str
    cautions: list[str]


@dataclass(frozen=True)
class _File:
    """A refusal travels as a value: Dask would log an exception, whose message may quote patients' values."""

    name: str
    checksum: str = ""
    extract: Extract | None = None
    refusal: str = ""


@dataclass(frozen=True)
class _Survey:
    name: str
    checksum: str
    columns: frozenset[str]
    mapping: Mapping
    end: date | None
    patients: np.ndarray  # a hash of each patient's id
    problems: list[str]


@contextmanager
def partitioned_cohort(
    folder: Path, mapping: Mapping, *, scheduler: str | None = None, for_scoring: bool = False
) -> Iterator[PartitionedCohort]:
    """Read and check every `.parquet` file in the folder, which workers must see at the same path."""
    paths = sorted(Path(folder).resolve().glob("*.parquet"))
    if not paths:
        raise TriageError(f"{folder} holds no .parquet files. Name the folder that the partitions are in.")
    with spread(paths, scheduler) as parts:
        yield _derived(parts.map(_read, mapping, for_scoring))


def _derived(files: Partitions[_File]) -> PartitionedCohort:
    if refusals := files.total(_refusals):
        others = f"\n{counted(len(refusals) - 1, 'other partition')} failed too." if refusals[1:] else ""
        raise TriageError(refusals[0] + others)
    surveys = files.total(_survey)
    _check_alike(surveys)
    _check_patients_are_whole(surveys)
    end = max((survey.end for survey in surveys if survey.end), default=None)
    problems = Counter(problem for survey in surveys for problem in survey.problems)
    return PartitionedCohort(
        pieces=files.map(_piece, end),
        mapping=surveys[0].mapping,
        checksum=hashlib.sha256("".join(survey.checksum for survey in surveys).encode()).hexdigest(),
        cautions=[f"{problem} (in {counted(count, 'partition')})" for problem, count in problems.items()],
    )


def _read(path: Path, mapping: Mapping, for_scoring: bool) -> _File:
    try:
        extract = read_extract([path], mapping, for_scoring=for_scoring)
    except TriageError as error:
        return _File(path.name, refusal=f"{path.name}: {error}")
    nameless = replace(
        extract, stays=extract.stays.drop(columns="patient_name", errors="ignore"), places=None
    )
    return _File(path.name, hashlib.sha256(path.read_bytes()).hexdigest(), nameless)


def _refusals(file: _File) -> list[str]:
    return [file.refusal] if file.refusal else []


def _survey(file: _File) -> list[_Survey]:
    assert file.extract
    stays, mapping = file.extract.stays, file.extract.mapping
    columns = frozenset(stays) - {"set_aside"}
    problems = [
        f"{problem.column}: some values could not be used. {problem.remedy}"
        for problem in file.extract.problems
    ]
    end, patients = extract_end(stays, mapping), np.unique(patient_hashes(stays))
    return [_Survey(file.name, file.checksum, columns, mapping, end, patients, list(dict.fromkeys(problems)))]


def _check_alike(surveys: list[_Survey]) -> None:
    first = surveys[0]
    for survey in surveys:
        if odd := survey.columns ^ first.columns:
            raise TriageError(
                f"{first.name} and {survey.name} differ in these columns: {', '.join(sorted(odd))}. "
                "Give every partition the same ones."
            )


def _check_patients_are_whole(surveys: list[_Survey]) -> None:
    patients = np.sort(np.concatenate([survey.patients for survey in surveys]))
    if split := len(np.unique(patients[1:][patients[1:] == patients[:-1]])):
        raise TriageError(
            f"The stays of {counted(split, 'patient')} are in more than one partition, so their readmissions "
            "would be missed. Partition by patient, as docs/scale.md shows."
        )


def _piece(file: _File, end: date | None) -> Piece:
    assert file.extract
    mapping = file.extract.mapping.model_copy(update={"extract_end": end})
    return Piece(file.name, derive_cohort(replace(file.extract, mapping=mapping)))
