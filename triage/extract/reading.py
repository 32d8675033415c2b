"""Reading an extract: files and a mapping in, a row a stay in the standard columns out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from triage.extract.files import read_tables
from triage.extract.headers import Part, Purpose, assign_parts
from triage.extract.joining import DIAGNOSIS_ROW, join, join_diagnoses, mark_set_aside, one_row_each
from triage.extract.levels import spelled_like, stack
from triage.extract.mapping import Mapping
from triage.extract.parsing import parse_table
from triage.extract.problems import Problem, problem_at, stop_if_fatal
from triage.extract.tables import Table
from triage.phrases import counted

_MOST_GROUPS = 20


@dataclass(frozen=True)
class Extract:
    """`places` gives each stay's file and row. `dropped` counts, by reason, the rows that became no stay."""

    stays: pd.DataFrame
    mapping: Mapping
    problems: tuple[Problem, ...] = ()
    places: pd.MultiIndex | None = None
    dropped: dict[str, int] = field(default_factory=dict)


def read_extract(files: Sequence[Path], mapping: Mapping, *, for_scoring: bool = False) -> Extract:
    """Reads and checks the files, or raises an ExtractError that lists every problem.

    Stays read `for_scoring` need no outcome, and may lack columns that the mapping names.
    """
    return extract_from(read_tables(files, mapping), mapping, "scoring" if for_scoring else "fitting")


def extract_from(tables: Sequence[Table], mapping: Mapping, purpose: Purpose = "fitting") -> Extract:
    parts, problems = assign_parts(tables, mapping, purpose)
    mapping = _with_deprivation_score(mapping, parts) if purpose == "fitting" else mapping
    dropped: Counter[str] = Counter()
    settled: dict[str, str] = {}
    groups: dict[tuple[str, frozenset[str]], list[pd.DataFrame]] = {}
    for part in parts:
        parsed = parse_table(_text(part, mapping, dropped), mapping, typed=part.table.typed)
        alike = groups.setdefault((part.role, frozenset(part.columns if part.role == "details" else ())), [])
        alike.append(spelled_like(parsed.frame, alike[0]) if alike else parsed.frame)
        problems += [*part.table.problems, *parsed.problems]
        settled |= parsed.settled

    stays = _joined({key: stack(frames) for key, frames in groups.items()}, dropped, problems)
    stays = _with_age(stays, problems)
    if mapping.death_month_only and "died_at" in stays:
        stays["died_at"] += pd.offsets.MonthEnd(0)
    stop_if_fatal(problems)
    remembered = mapping.model_copy(
        update={key: getattr(mapping, key) or value for key, value in settled.items()}
    )
    return Extract(stays.reset_index(drop=True), remembered, tuple(problems), stays.index, dict(+dropped))


def _with_deprivation_score(mapping: Mapping, parts: list[Part]) -> Mapping:
    """Deprivation comes as groups, such as fifths, or as a score with too many values to be groups."""
    for part in parts:
        if "deprivation" in part.columns and "deprivation" not in [
            *mapping.predictors.numeric,
            *mapping.values,
        ]:
            texts = part.table.text(part.columns["deprivation"]).categories
            if texts.str.fullmatch(r"-?\d*[.,]?\d+").sum() > max(_MOST_GROUPS, len(texts) / 2):
                predictors = mapping.predictors.model_copy(
                    update={"numeric": [*mapping.predictors.numeric, "deprivation"]}
                )
                return mapping.model_copy(update={"predictors": predictors})
    return mapping


def _text(part: Part, mapping: Mapping, dropped: Counter[str]) -> pd.DataFrame:
    table = part.table
    places = pd.MultiIndex(
        [[table.name], table.rows], [np.zeros(len(table.rows), int), np.arange(len(table.rows))]
    )
    text = pd.DataFrame({name: table.text(position) for name, position in part.columns.items()}, places)
    skipped = np.zeros(len(text), bool)
    for header, position in part.filters.items():
        skipped |= table.text(position).isin(mapping.skip[header])
    if not skipped.any():
        return text
    dropped["skipped by the mapping"] += int(skipped.sum()) * (part.role == "stays")
    return text[~skipped].apply(lambda column: column.cat.remove_unused_categories())


def _joined(
    groups: dict[tuple[str, frozenset[str]], pd.DataFrame], dropped: Counter[str], problems: list[Problem]
) -> pd.DataFrame:
    rows = groups["stays", frozenset()]
    unnumbered = rows["stay_id"].isna().to_numpy()
    if unnumbered.any():
        finding = f"{counted(int(unnumbered.sum()), 'row')} with no stay number"
        remedy = "They are left out. Give every stay a number."
        problems.append(
            problem_at(rows.index[unnumbered], "stay_id", finding, remedy, fatal=bool(unnumbered.all()))
        )
        dropped["no stay number"] += int(unnumbered.sum())
        rows = rows[~unnumbered]

    stays, disputed, found = one_row_each(rows.drop(columns=DIAGNOSIS_ROW, errors="ignore"), "stay_id")
    stays = mark_set_aside(stays, disputed, "rows disagree")
    dropped["repeated row"] += len(rows) - len(stays)
    problems += found
    for (role, _), frame in groups.items():
        found = []
        if "diagnosis" in frame and "stay_id" in frame:
            stays, found = join_diagnoses(stays, frame[frame["stay_id"].notna()])
        elif role == "details":
            stays, found = join(stays, frame, "stay_id" if "stay_id" in frame else "patient_id")
        problems += found
    return stays


def _with_age(stays: pd.DataFrame, problems: list[Problem]) -> pd.DataFrame:
    """Age at admission. The date of birth is not kept, because nothing else needs it."""
    day = stays.get("admitted_at", stays.get("discharged_at"))
    if day is not None and "age" in stays and "age_year" in stays:
        stays = stays.assign(age=stays["age"] + day.dt.year - stays["age_year"])
    if day is not None and "birth_date" in stays:
        born = stays["birth_date"]
        age = day.dt.year - born.dt.year - (day.dt.month * 32 + day.dt.day < born.dt.month * 32 + born.dt.day)
        # A year written as 45 is read as 2045, which a birth cannot be.
        age = age.where((age >= -1) | (born.dt.year > 2068), age + 100).astype(float)
        impossible = ((age < 0) | (age > 120)).to_numpy()
        if impossible.any():
            finding = f"{counted(int(impossible.sum()), 'date')} of birth giving an age outside 0 to 120"
            remedy = "Those ages are treated as not recorded. Correct the file."
            problems.append(problem_at(stays.index[impossible], "birth_date", finding, remedy))
        age = age.mask(impossible)
        stays = stays.assign(age=np.where(stays["age"].isna(), age, stays["age"]) if "age" in stays else age)
    return stays.drop(columns=["birth_date", "age_year", "recorded_at"], errors="ignore")
