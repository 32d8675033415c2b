"""A table as people lay it out: titles above, blank rows within, totals below."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from triage.errors import TriageError
from triage.extract import limits
from triage.extract.columns import header_key
from triage.extract.problems import Problem

_PADDING = " \t\r\n\u00a0\u200b\u202f\ufeff\x1a"
_TOTAL = re.compile(r"(grand )?(totals?|sum)\W*|\(\d+ rows?\b.*", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Cells are text, trimmed, and empty where blank. `typed` says that numbers were stored as numbers."""

    name: str
    cells: pa.Table
    rows: np.ndarray
    typed: bool = False
    problems: tuple[Problem, ...] = ()

    @property
    def headers(self) -> list[str]:
        return self.cells.column_names

    def text(self, position: int) -> pd.Categorical:
        """One column, with each distinct text held once, so that parsing costs little however long it is."""
        encoded = self.cells.column(position).combine_chunks().dictionary_encode()
        return pd.Categorical.from_codes(
            encoded.indices.to_numpy(), pd.Index(encoded.dictionary, dtype="str"), validate=False
        )


def check_width(name: str, width: int) -> None:
    if width > limits.COLUMNS:
        raise TriageError(
            f"{name} has {width:,} columns and the limit is {limits.COLUMNS:,}. Export only those you need."
        )


def header_row(rows: Sequence[Sequence[str]], keys: set[str]) -> int:
    """The first row that names a stay or patient number, else the first that is mostly filled."""
    for number, row in enumerate(rows):
        if keys & {header_key(cell.strip(_PADDING)) for cell in row}:
            return number
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return next((number for number, count in enumerate(filled) if count > 0.6 * max(filled)), 0)


def make_table(
    name: str,
    headers: Sequence[str],
    columns: Sequence[pa.Array | pa.ChunkedArray],
    rows: Sequence[int] | np.ndarray,
    *,
    typed: bool = False,
    problems: Sequence[Problem] = (),
) -> Table:
    """The table without its blank rows, repeated headers, unnamed columns and closing totals or notes."""
    named = [(header.strip(_PADDING), column) for header, column in zip(headers, columns, strict=True)]
    named = [(header, pc.utf8_trim(column, _PADDING)) for header, column in named if header]
    filled = np.zeros(len(rows), np.int16)
    repeats_header = np.ones(len(rows), bool)
    for header, column in named:
        filled += np.asarray(pc.not_equal(column, ""))
        if repeats_header.any():
            repeats_header &= np.asarray(pc.equal(column, header))
    keep = (filled > 0) & ~repeats_header
    for last in np.flatnonzero(keep)[:-11:-1]:
        first_cell = next(text for _, column in named if (text := column[last].as_py()))
        is_note = filled[last] == 1 and len(named) > 2 and not re.fullmatch(r"\w\S*", first_cell)
        if not (is_note or _TOTAL.fullmatch(first_cell)):
            break
        keep[last] = False
    cells = pa.table([column for _, column in named], names=[header for header, _ in named])
    return Table(
        name, cells if keep.all() else cells.filter(keep), np.asarray(rows)[keep], typed, tuple(problems)
    )
