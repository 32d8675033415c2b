"""ICD-9 and ICD-10 codes, held with their system and a dot: "9:428.0", "10:I50.9"."""

import bisect
import csv
import gzip
import re
from functools import cache

import numpy as np
import pandas as pd

from triage.extract.columns import diagnosis_number
from triage.paths import DATA_DIR

_SHAPES = {
    9: re.compile(r"(\d{3}|V\d\d|E[089]\d\d)\.?(\d{0,2})"),
    10: re.compile(r"([A-Z]\d[0-9A-Z])\.?([0-9A-Z]{0,4})"),
}

# The codes at which each chapter starts, in ICD-9 and in ICD-10. Diabetes is common enough to stand alone.
_CHAPTERS = {
    "Infections": ("001", "A00 U07"),
    "Cancers and other growths": ("140", "C00"),
    "Hormones and metabolism": ("240 251", "E00 E15"),
    "Diabetes": ("249", "E08"),
    "Blood and immune system": ("280", "D50"),
    "Mental health": ("290", "F00"),
    "Nervous system, eye and ear": ("320", "G00"),
    "Heart and circulation": ("390", "I00"),
    "Lungs and airways": ("460", "J00"),
    "Digestive system": ("520", "K00"),
    "Kidneys, urinary and genital": ("580", "N00"),
    "Pregnancy and childbirth": ("630", "O00"),
    "Skin": ("680", "L00"),
    "Bones, joints and muscles": ("710", "M00"),
    "Conditions present from birth": ("740", "Q00"),
    "Newborn conditions": ("760", "P00"),
    "Symptoms and abnormal findings": ("780", "R00"),
    "Injury and poisoning": ("800", "S00"),
    "External causes": ("E000", "V00"),
    "Aftercare and other reasons for care": ("V00", "U00 U11 Z00"),
}
_STARTS = sorted(
    (f"{system}:{start}", name)
    for name, both in _CHAPTERS.items()
    for system, starts in zip((9, 10), both, strict=True)
    for start in starts.split()
)


def normalise(text: str, system: int) -> str | None:
    """The code that `text` is in that system, or None. A description after the code is ignored."""
    code = re.split(r"[\s:;|]", text.upper(), maxsplit=1)[0].rstrip("-*†+").replace(",", ".")
    # Spreadsheets drop the zeros in front of 038.9.
    code = re.sub(r"^\d\d?(?=\.|$)", lambda short: short[0].zfill(3), code)
    found = _SHAPES[system].fullmatch(code)
    return f"{system}:{found[1]}.{found[2]}".rstrip(".") if found else None


def stem(code: str) -> str:
    return code.partition(".")[0]


def chapter(code: str) -> str:
    """The body system or kind of illness, in the same words for both ICD versions."""
    return _STARTS[bisect.bisect_right(_STARTS, code, key=lambda start: start[0]) - 1][1]


def describe(code: str) -> str:
    """Such as "Heart failure (I50)". A code that is not listed takes the words of the nearest above it."""
    nearest = (_titles().get(code[:length]) for length in range(len(code), len(stem(code)) - 1, -1))
    return f"{next(filter(None, nearest), chapter(code))} ({code.partition(':')[2]})"


@cache
def _titles() -> dict[str, str]:
    with gzip.open(DATA_DIR / "icd-titles.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return dict(csv.reader(file))


def diagnosis_columns(stays: pd.DataFrame) -> list[str]:
    return sorted(filter(diagnosis_number, stays.columns), key=lambda name: diagnosis_number(name) or 0)


def charlson(stays: pd.DataFrame) -> np.ndarray:
    """The Charlson index of each stay from all its diagnoses: Quan's 2005 codes, Charlson's 1987 weights."""
    conditions = _charlson_conditions()
    present = np.zeros(len(stays), np.int32)
    for name in diagnosis_columns(stays):
        codes = stays[name].astype("category").cat
        bare = [code.replace(".", "") for code in codes.categories]
        bits = [
            sum(code.startswith(row[2]) << bit for bit, row in enumerate(conditions.values()))
            for code in bare
        ]
        present |= np.array([*bits, 0], np.int32)[codes.codes]
    has = {name: present >> bit & 1 for bit, name in enumerate(conditions)}
    return sum(
        (weight * has[name] * (1 - has.get(graver, 0)) for name, (weight, graver, _) in conditions.items()),
        np.zeros(len(stays), np.int64),
    )


@cache
def _charlson_conditions() -> dict[str, tuple[int, str, tuple[str, ...]]]:
    """Each condition's weight, the graver form that replaces it, and the codes it begins with."""
    with (DATA_DIR / "charlson.csv").open(encoding="utf-8", newline="") as file:
        return {
            row["condition"]: (
                int(row["weight"]),
                row["replaced_by"],
                tuple(f"{system}:{code}" for system in (9, 10) for code in row[f"icd{system}"].split()),
            )
            for row in csv.DictReader(file)
        }
