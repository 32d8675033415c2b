"""Tables as CSV files that a spreadsheet opens without running anything in them."""

import pandas as pd
import pyarrow as pa

# What a spreadsheet would take for a formula. A plain signed number is left as it is.
_FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r\n]"  # noqa: RUF001
_NUMBER = r"[+-]?\d+(?:\.\d+)?"


def _as_text(cells: pd.Series) -> pd.Series:
    text = cells.astype("str")
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER), "'" + text)


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 CSV without the index. Text that looks like a formula gets a leading apostrophe."""
    safe = table.copy(deep=False)
    for column in table.select_dtypes(include=["object", "str", "string", "category"]):
        safe[column] = _as_text(table[column])
    for column in table.select_dtypes(float):  # Arrow writes numbers out in a fraction of pandas' time
        safe[column] = pd.array(pa.array(table[column]).cast(pa.string()), "str")
    safe.columns = pd.Index(_as_text(table.columns.to_series()))
    return safe.to_csv(index=False, lineterminator="\n").encode()
