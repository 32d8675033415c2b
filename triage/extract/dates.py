"""Dates as exports spell them. Whether 01/02 is in January or February is never guessed."""

import calendar
import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_TIME = (
    r"(?i)^(?P<day>.*?)(?:(?:T|[ :,]+)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"[\s\x{202f}]*(?P<half>[AP]M)?\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d\d?)[-/. ](\d\d?)|(\d{4})(\d\d)(\d\d)(?:\.0|T?\d{4}|T?\d{6})?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)")
_SERIAL = re.compile(r"(\d{5})(?:[.,]\d+)?")
_MONTHS = {
    spelling.lower(): number
    for number in range(1, 13)
    for spelling in (
        calendar.Month(number).name,
        calendar.Month(number).name[:3],
        calendar.Month(number).name[:4],
    )
}
# What databases write for "no date", such as the discharge of a patient still in hospital.
_PLACEHOLDER = re.compile(r"(0000|0001|1753|9999|2999|4712)\D.*|1899-12-3[01]|1900-01-01|.*\D9999|99991231")


def orders_shown(texts: pd.Index) -> set[str]:
    """Which of "day-first", "month-first" and "either" the dates with the year last are."""
    shown = set()
    days = pc.extract_regex(_as_array(texts), r"^(?P<day>\d\d?[-/. ]+\d\d?[-/. ]+\d{2,4})")
    for found in filter(None, map(_YEAR_LAST.fullmatch, days.drop_null().field("day").unique().to_pylist())):
        first, second = int(found[1]), int(found[2])
        if first != second and min(first, second) <= 12 and max(first, second) <= 31:
            shown.add("day-first" if first > 12 else "month-first" if second > 12 else "either")
    if shown and "either" not in shown and _half_converted(texts):
        return {"day-first", "month-first"}
    return shown


def _half_converted(texts: pd.Index) -> bool:
    """A spreadsheet set to the other order converts, wrongly, just those dates whose day is 12 or less."""
    days = texts[texts.str.match(r"\d{4}-\d\d-\d\d")].str.slice(0, 10).unique()
    return len(days) > 2 and days.str.slice(8).max() <= "12"


def is_placeholder(texts: pd.Index) -> np.ndarray:
    return np.asarray(texts.str.fullmatch(f"(?:{_PLACEHOLDER.pattern})(?:[ T].*)?"))


def parse_dates(texts: pd.Index, order: str | None) -> np.ndarray:
    """datetime64[s], NaT where unreadable. A time zone is dropped: the rules use the hospital's own days."""
    array = _as_array(texts)
    try:
        return array.cast(pa.timestamp("s")).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        parts = pc.extract_regex(array, _TIME)

    def number(name: str) -> np.ndarray:
        return np.asarray(pc.utf8_lpad(parts.field(name).fill_null(""), 1, "0").cast(pa.int64()))

    days = parts.field("day").fill_null("").dictionary_encode()
    midnights = np.array([_day(text, order) for text in days.dictionary.to_pylist()], "datetime64[s]")
    half = np.asarray(pc.utf8_upper(parts.field("half").fill_null("")))
    hour = np.where(half == "", number("hour"), number("hour") % 12 + 12 * (half == "PM"))
    seconds = hour * 3600 + number("minute") * 60 + number("second")
    moments = midnights[np.asarray(days.indices)] + seconds.astype("timedelta64[s]")
    return np.where((seconds <= 86_400) & (number("minute") < 60), moments, np.datetime64("NaT", "s"))


def _day(text: str, order: str | None) -> date | None:
    if found := _SERIAL.fullmatch(text):
        return date(1899, 12, 30) + timedelta(int(found[1]))
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = filter(None, found.groups())
    elif found := _YEAR_LAST.fullmatch(text):
        day, month, year = found.groups()
        if order == "month-first":
            day, month = month, day
    else:
        months = [_MONTHS[word] for word in re.findall("[a-z]+", text.lower()) if word in _MONTHS]
        numbers = re.findall(r"\d{1,4}", text)
        if len(months) != 1 or len(numbers) != 2:
            return None
        month = str(months[0])
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
    century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), int(month), int(day))
    except ValueError:
        return None


def _as_array(texts: pd.Index) -> pa.Array:
    return pa.table({"text": texts.array})["text"].cast(pa.string()).combine_chunks()
