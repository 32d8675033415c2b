"""A first mapping for an unfamiliar extract, from its headers and values, for a person to correct."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from triage.extract import limits
from triage.extract.cells import BLANK, BLANK_UNLESS_CATEGORY
from triage.extract.columns import DERIVED, STANDARD, header_key, standard_column
from triage.extract.dates import parse_dates
from triage.extract.diagnoses import normalise
from triage.extract.levels import meanings
from triage.extract.mapping import Mapping, checked_mapping, load_mapping, shipped_mappings
from triage.extract.numbers import parse_numbers
from triage.extract.tables import Table
from triage.paths import DATA_DIR

_SAMPLE = 2_000
MOST_LEVELS_LISTED = 60


@dataclass(frozen=True)
class Profile:
    """What one column seems to hold. `levels` are its values, commonest first, if it has few.

    `like_id` marks whole numbers that label something and measure nothing.
    """

    header: str
    table: str
    kind: Literal["number", "date", "code", "category", "text", "name", "empty"]
    filled: float
    levels: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    like_id: bool = False


@cache
def _usual() -> dict[str, Any]:
    return tomllib.loads((DATA_DIR / "usual-headers.toml").read_text(encoding="utf-8"))


def _words(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text.replace("#", " no "))
    return " ".join(re.findall(r"[<>]|[^\W_]+", spaced.lower()))


def _matches(pattern: str, header: str) -> bool:
    """As it is written, or with its abbreviations spelled out."""
    words = _words(header)
    in_full = " ".join(_usual()["abbreviations"].get(word, word) for word in words.split())
    return bool(re.fullmatch(pattern, words) or re.fullmatch(pattern, in_full))


def _header_is(kind: str, header: str) -> bool:
    return _matches(_usual()["headers"][kind], header)


def profiles(tables: Sequence[Table], known: Mapping) -> list[Profile]:
    """A profile for each distinct header. No value of a column that may hold names is given."""
    found: dict[str, Profile] = {}
    for table in tables:
        for position, header in enumerate(table.headers):
            if header_key(header) not in found:
                is_name = _header_is("names", header) or header_key(header) == header_key(
                    known.header("patient_name")
                )
                found[header_key(header)] = _profile(table, position, is_name)
    return list(found.values())


def _profile(table: Table, position: int, is_name: bool) -> Profile:
    header, column = table.headers[position], table.cells.column(position)
    sample = column.take(np.linspace(0, len(column) - 1, min(len(column), _SAMPLE)).astype(int)).to_pandas()
    recorded = sample[~sample.str.lower().isin(BLANK)]
    filled = len(recorded) / max(len(sample), 1)
    texts = pd.Index(recorded[~recorded.str.lower().isin(BLANK_UNLESS_CATEGORY)])
    if texts.empty:
        return Profile(header, table.name, "empty", filled)
    has_digits = texts.str.contains(r"\d").mean() > 0.5
    if is_name and not has_digits:
        return Profile(header, table.name, "name", filled)

    levels: tuple[str, ...] = ()
    if recorded.nunique() <= MOST_LEVELS_LISTED:
        counts = pc.value_counts(column)
        commonest = counts.field("values").take(
            np.argsort(-np.asarray(counts.field("counts")), kind="stable")
        )
        levels = tuple(
            text for text in commonest[: 2 * MOST_LEVELS_LISTED].to_pylist() if text.lower() not in BLANK
        )
    # Words that seldom repeat may be names under a header that does not say so.
    repeats = recorded.nunique() <= max(len(recorded) / 4, 3)
    if not (has_digits or repeats):
        return Profile(header, table.name, "text", filled)
    kind = _kind(header, texts, bool(levels))
    return Profile(header, table.name, kind, filled, levels, tuple(texts.unique()[:4]), _like_id(texts))


def _like_id(texts: pd.Index) -> bool:
    """Zero-padded or nearly all different. Long numbers may repeat more, as returning patients' do."""
    whole = texts[texts.str.fullmatch(r"\d+")]
    if len(whole) < 0.95 * len(texts):
        return False
    distinct = whole.nunique() / len(whole)
    varied = distinct > (0.5 if np.median(whole.str.len()) >= 5 else 0.95)
    return bool(whole.str.match(r"0\d").any() or (varied and len(whole) >= 20))


def _kind(
    header: str, texts: pd.Index, has_few: bool
) -> Literal["number", "date", "code", "category", "text"]:
    codes = np.mean([bool(normalise(text, 9) or normalise(text, 10)) for text in texts])
    if _header_is("diagnosis", header) and codes > 0.8 and np.mean(texts.str.len()) >= 2.5:
        return "code"
    if max(np.isfinite(parse_numbers(texts, mark)).mean() for mark in ".,") > 0.8:
        if texts.str.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d").all():
            return "date"
        is_coded = re.search(r"\b(code|cd|type|group|class|flag)$", _words(header)) or texts.nunique() <= 2
        return "category" if has_few and is_coded else "number"
    if (
        ~np.isnat(parse_dates(texts, "day-first")) | ~np.isnat(parse_dates(texts, "month-first"))
    ).mean() > 0.8:
        return "date"
    return "category" if has_few else "text"


def fits(mapping: Mapping, found: Sequence[Profile]) -> bool:
    """Whether the extract has every header that the mapping names."""
    names = ["stay_id", *mapping.columns, *mapping.own_columns]
    return {header_key(mapping.header(name)) for name in names} <= {
        header_key(profile.header) for profile in found
    }


def propose_mapping(found: Sequence[Profile]) -> Mapping:
    """A shipped mapping if one fits. Else by the usual names, with safe-looking other columns as inputs."""
    for mapping in map(load_mapping, shipped_mappings()):
        if fits(mapping, found):
            return mapping
    chosen = _standard_columns(found)
    rest = [
        profile
        for profile in found
        if profile not in chosen.values()
        and header_key(profile.header) not in DERIVED
        and not profile.like_id
        and not _header_is("identifying", profile.header)
        and not _header_is("leaking", profile.header)
        and (profile.kind == "number" or (profile.kind == "category" and len(profile.levels) > 1))
    ]
    protected = [profile for profile in rest if _header_is("protected", profile.header)]
    inputs = [profile for profile in rest if profile not in protected][: limits.PREDICTORS]
    values = {name: _values(name, chosen[name]) for name in _usual()["values"] if name in chosen}
    return checked_mapping(
        {
            "columns": {
                name: profile.header for name, profile in chosen.items() if header_key(profile.header) != name
            },
            "values": {name: codes for name, codes in values.items() if codes},
            "predictors": {
                "numeric": [profile.header for profile in inputs if profile.kind == "number"],
                "category": [profile.header for profile in inputs if profile.kind == "category"],
            },
            "audit": {"attributes": [profile.header for profile in protected]},
        }
    )


def _standard_columns(found: Sequence[Profile]) -> dict[str, Profile]:
    chosen = {key: profile for profile in found if standard_column(key := header_key(profile.header))}
    for name, patterns in _usual()["columns"].items():
        matches = (
            profile
            for pattern in patterns
            for profile in found
            if _matches(pattern, profile.header)
            and profile not in chosen.values()
            and (profile.kind == "name") == (name == "patient_name")
            and (STANDARD[name].kind != "date" or profile.kind in ("date", "number", "empty"))
        )
        if name not in chosen and (match := next(matches, None)):
            chosen[name] = match
    codes = [profile for profile in found if profile.kind == "code" and profile not in chosen.values()]
    codes.sort(key=lambda profile: not _header_is("main_diagnosis", profile.header))
    if "diagnosis_1" in chosen or "diagnosis" in chosen:
        return chosen
    if len(codes) == 1:
        return chosen | {"diagnosis": codes[0]}
    chosen.pop("diagnosis_order", None)
    return chosen | {f"diagnosis_{number}": code for number, code in enumerate(codes[: limits.DIAGNOSES], 1)}


def _values(name: str, profile: Profile) -> dict[str, list[str]]:
    guesses: dict[str, list[str]] = {}
    for level, meaning in zip(profile.levels, meanings(profile.levels, STANDARD[name], {}), strict=True):
        matches = (
            value for value, pattern in _usual()["values"][name].items() if re.search(pattern, _words(level))
        )
        if meaning is None and (value := next(matches, None)):
            guesses.setdefault(value, []).append(level)
    return guesses
