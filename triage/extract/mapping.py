"""A mapping: how one source's headers and codes become the standard columns."""

import difflib
import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from triage.errors import TriageError
from triage.extract import limits
from triage.extract.columns import DERIVED, STANDARD, Column, header_key, standard_column
from triage.paths import DATA_DIR

Words = Annotated[list[str], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]

_NEVER_PREDICTORS = {"ethnicity", "language", "age_year", "icd_version", "diagnosis", "diagnosis_order"}


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Predictors(_Section):
    numeric: Words = []
    category: Words = []


class Audited(_Section):
    """Columns kept for auditing. Naming one here does not make it an input."""

    attributes: Words = []
    scores: Words = []


class Mapping(_Section):
    missing: Words = []
    extract_end: date | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    icd_version: Literal[9, 10] | None = None
    time_order: Literal["dates", "stay_id", "none"] = "dates"
    death_month_only: bool = False
    current_days: int = Field(default=3, ge=0, le=30)
    exclude: Words = []
    ignore: Words = []
    columns: dict[str, str] = {}
    values: dict[str, dict[str, Words]] = {}
    skip: dict[str, Words] = {}
    predictors: Predictors = Predictors()
    audit: Audited = Audited()
    labels: dict[str, str] = {}

    @property
    def own_columns(self) -> dict[str, Column]:
        """The columns that this mapping adds to the standard ones."""
        numbers = [*self.predictors.numeric, *self.audit.scores]
        return {
            name: Column("number" if name in numbers else "category", name)
            for name in [*numbers, *self.predictors.category, *self.audit.attributes]
            if not standard_column(header_key(name))
        }

    def column(self, name: str) -> Column | None:
        if name == "deprivation" and name in self.predictors.numeric:
            return Column("number", name)
        return standard_column(name) or self.own_columns.get(name)

    def header(self, name: str) -> str:
        return self.columns.get(name, name)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(exclude_defaults=True))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        faults = [*self._unknown_names(), *self._unfit_predictors(), *self._unclear_values()]
        if self.encoding:
            try:
                "".encode(self.encoding)
            except LookupError:
                faults.append(f'encoding: {self.encoding!r} is not known. Use a name such as "cp1250"')
        if faults:
            raise ValueError("\n- ".join(faults))
        return self

    def _unknown_names(self) -> list[str]:
        known = [*STANDARD, *self.own_columns]
        return [
            f"{section}: {name!r} is neither a standard column nor named under [predictors] or [audit]"
            + did_you_mean(name, known)
            for section, names in [("[columns]", list(self.columns)), ("[values]", list(self.values))]
            for name in names
            if self.column(name) is None
        ]

    def _unfit_predictors(self) -> list[str]:
        named = [*self.predictors.numeric, *self.predictors.category]
        faults = [
            f"{name!r} is a column that Triage makes. Give yours another name under [columns]"
            for name in self.own_columns
            if header_key(name) in DERIVED and (name in named or name != "true_risk")
        ]
        if len(named) > limits.PREDICTORS:
            return [f"[predictors]: {len(named):,} are named and the limit is {limits.PREDICTORS}"]
        outcome = header_key(self.header("readmitted"))
        never = {header_key(header) for name in _NEVER_PREDICTORS for header in (name, self.header(name))}
        for name in dict.fromkeys(named):
            standard = standard_column(header_key(name))
            if named.count(name) > 1:
                faults.append(f"[predictors]: {name!r} is named twice. Keep one")
            elif header_key(self.header(name)) == outcome:
                faults.append(f"[predictors]: {name!r} is the outcome, so it cannot be an input. Remove it")
            elif never & {header_key(name), header_key(self.header(name))} or (
                standard and standard.kind in ("text", "date", "flag")
            ):
                faults.append(f"[predictors]: {name!r} is a standard column that is not an input. Remove it")
        names = header_key(self.header("patient_name"))
        return faults + [
            f"{name!r} would show the patients' names to analysts. Remove it"
            for name in dict.fromkeys([*self.columns, *self.own_columns])
            if name != "patient_name" and header_key(self.header(name)) == names
        ]

    def _unclear_values(self) -> list[str]:
        faults = []
        for name, values in self.values.items():
            meaning: dict[str, str] = {}
            for value, codes in values.items():
                faults += [
                    f"[values.{name}]: {code!r} is under both {meaning[code.casefold()]!r} and {value!r}"
                    for code in codes
                    if meaning.setdefault(code.casefold(), value) != value
                ]
        return faults


def did_you_mean(word: str, known: list[str]) -> str:
    by_key = {header_key(name): name for name in known}
    close = difflib.get_close_matches(header_key(word), by_key, n=1, cutoff=0.85)
    return f" (did you mean {by_key[close[0]]!r}?)" if close else ""


def shipped_mappings() -> list[str]:
    return sorted(path.stem for path in (DATA_DIR / "mappings").glob("*.toml"))


def load_mapping(name_or_path: str | Path | None) -> Mapping:
    """A shipped mapping by name, a TOML file by path, or with None the standard columns alone."""
    if name_or_path is None:
        return Mapping()
    path = Path(name_or_path)
    if str(name_or_path) in shipped_mappings():
        path = DATA_DIR / "mappings" / f"{name_or_path}.toml"
    if not path.is_file():
        raise TriageError(
            f"There is no mapping {str(name_or_path)!r}. "
            f"Give the path of a TOML file, or one of: {', '.join(shipped_mappings())}."
        )
    with path.open("rb") as file:
        return mapping_from(path.name, file.read(limits.MAPPING_BYTES + 1))


def mapping_from(name: str, content: bytes) -> Mapping:
    if len(content) > limits.MAPPING_BYTES:
        raise TriageError(f"{name} is too large to be a mapping. Give the TOML file, not the extract.")
    try:
        return parse_mapping(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise TriageError(f"{name} is not UTF-8 text, which TOML must be. Save it as UTF-8.") from error


def parse_mapping(text: str) -> Mapping:
    try:
        return checked_mapping(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise TriageError(f"The mapping is not valid TOML: {error}. Text needs double quotes.") from error


def checked_mapping(settings: dict[str, Any]) -> Mapping:
    """A mapping from its settings, or a TriageError that lists everything wrong with them."""
    try:
        return Mapping.model_validate(settings)
    except ValidationError as error:
        keys = [*Mapping.model_fields, *Predictors.model_fields, *Audited.model_fields]
        faults = []
        for fault in error.errors():
            where = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                faults.append(f"{where}: there is no such setting{did_you_mean(str(fault['loc'][-1]), keys)}")
            else:
                faults.append(f"{where}: {fault['msg']}" if where else str(fault["ctx"]["error"]))
        raise TriageError("The mapping cannot be used as it is:\n- " + "\n- ".join(faults)) from error
