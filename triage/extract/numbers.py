"""Numbers as exports spell them: either decimal mark, grouped thousands, detection limits, age bands."""

import re

import numpy as np
import pandas as pd

_LIMIT = r"^(?:[<>]=?|[≤≥])\s*"
_SPACING = "[ '’\u00a0\u202f]"
_PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?"
_TO_ASCII = {ord("−"): "-"} | {code + 0xFEE0: chr(code) for code in range(33, 127)}  # and full-width forms
_BAND = re.compile(r"[\[(]?(\d{1,3})\s*(?:-|–|to|,\s)\s*(\d{1,3})\s*([\])]?)")
_OPEN_BAND = re.compile(r"(?:>=?|≥|over)\s*(\d{1,3})|(\d{1,3})\s*(?:\+|and over|or over|or older)")
_UNDER = re.compile(r"(?:<=?|≤|under)\s*(\d{1,3})")
_YEARS = re.compile(r"\s*(?:years?|yrs?|y)(?: old)?$")


def marks_shown(texts: pd.Index) -> set[str]:
    """The decimal marks that the numbers prove, and "either" if one is like 1,234."""
    bare = texts.str.replace(_LIMIT, "", regex=True).str.replace(f"{_SPACING}|^[+-]|%$", "", regex=True)
    shown = set()
    for mark, other in [(".", ","), (",", ".")]:
        unclear = np.asarray(bare.str.fullmatch(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}"))
        proves = (
            rf"\d*[{mark}]\d+|\d{{1,3}}(?:[{other}]\d{{3}})+[{mark}]\d+|\d{{1,3}}(?:[{other}]\d{{3}}){{2,}}"
        )
        if (np.asarray(bare.str.fullmatch(proves)) & ~unclear).any():
            shown.add(mark)
        if mark == "," and unclear.any():
            shown.add("either")
    return shown


def is_limit(texts: pd.Index) -> np.ndarray:
    """Results such as "<5", which say only that the value is beyond what the test can measure."""
    return np.asarray(texts.str.contains(_LIMIT))


def parse_numbers(texts: pd.Index, decimal: str) -> np.ndarray:
    """float64, NaN where unreadable. A result beyond a limit is read as that limit."""
    thousands = "," if decimal == "." else "."
    bare = texts.str.translate(_TO_ASCII) if not texts.str.isascii().all() else texts
    bare = bare.str.replace(f"{_LIMIT}|\\s*%$", "", regex=True)
    separator = f"(?:{_SPACING}|[{thousands}])"
    grouped = bare.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(?:{separator}\d{{3}})+(?:[{decimal}]\d*)?")
    bare = bare.where(~grouped, bare.str.replace(separator, "", regex=True))
    readable = ~bare.str.contains(thousands, regex=False)
    bare = bare.str.replace(decimal, ".")
    return np.array(bare.where(readable & bare.str.fullmatch(_PLAIN)).astype("float64"))


def parse_ages(texts: pd.Index, decimal: str) -> np.ndarray:
    """Years. A band is read as its middle, and an open band such as 90+ as two years above its start."""
    bare = pd.Index([_YEARS.sub("", text.lower()) for text in texts], dtype="str")
    ages = parse_numbers(bare, decimal)
    for position, text in enumerate(bare):
        if band := _BAND.fullmatch(text):
            ages[position] = (int(band[1]) + int(band[2])) / 2
        elif band := _OPEN_BAND.fullmatch(text):
            ages[position] = int(band[1] or band[2]) + 2
        elif band := _UNDER.fullmatch(text):
            ages[position] = int(band[1]) / 2
    return ages
