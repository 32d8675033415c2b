"""CSV and its relatives, with whichever separator the exporting program chose."""

import csv
import io
from collections import Counter
from itertools import islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from triage.errors import TriageError
from triage.extract.columns import header_key
from triage.extract.problems import ROWS_KEPT, Problem
from triage.extract.tables import Table, check_width, header_row, make_table
from triage.phrases import counted

SEPARATORS = ",;\t|"
_OPENING = 120_000


def read_delimited(name: str, data: bytes, keys: set[str], encoding: str | None) -> Table:
    """`keys` are headers that mark the header row, if the file has titles above it."""
    text = _decode(name, data, encoding)
    opening = text[:_OPENING]
    separator = max(SEPARATORS, key=lambda candidate: _fit(_first_rows(opening, candidate), keys))
    rows = _first_rows(opening, separator)
    top = header_row(rows, keys)
    headers = rows[top]
    check_width(name, len(headers))
    # Where every separator is followed by a space, a quotation mark after that space still opens a cell.
    if all(header.startswith(" ") for header in headers[1:]):
        text = text.replace(f'{separator} "', f'{separator}"')
        headers = [header.strip(' "') for header in headers]

    # Arrow reads the regular rows; any with too few or too many cells are set by for a closer look.
    ragged: list[arrow_csv.InvalidRow] = []

    def set_by(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    names = [str(position) for position in range(len(headers))]
    cells = arrow_csv.read_csv(
        pa.BufferReader((text if text.endswith(("\n", "\r")) else text + "\n").encode()),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_by
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    numbers = np.delete(np.arange(1, len(cells) + len(ragged) + 1), [row.number - 1 for row in ragged])
    odd = {row.number: _cells(name, row, separator) for row in ragged if row.number > top + 1}
    problems = _ragged_problems(name, odd, len(headers), last=len(cells) + len(ragged))
    if odd:
        padded = [(row + [""] * len(names))[: len(names)] for row in odd.values()]
        cells = pa.concat_tables([cells, pa.table(list(map(list, zip(*padded, strict=True))), names=names)])
        numbers = np.concatenate([numbers, list(odd)])
        cells, numbers = cells.take(np.argsort(numbers)), np.sort(numbers)
    if '"' in text:
        _check_quotes(name, cells, numbers, separator)
    start = int(np.searchsorted(numbers, top + 2))
    return make_table(name, headers, cells.slice(start).columns, numbers[start:], problems=problems)


def _decode(name: str, data: bytes, encoding: str | None) -> str:
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=10).best()
    text = "" if match is None else str(match)
    if text.count("\0", 0, _OPENING) >= len(text[:_OPENING]) / 200:
        raise TriageError(
            f"{name} is not a table that Triage can read. Give CSV, TSV, Excel or Parquet; "
            'for text in another alphabet, add its encoding to the mapping, such as encoding = "cp1250".'
        )
    return text.replace("\0", "")


def _first_rows(opening: str, separator: str) -> list[list[str]]:
    return list(islice(csv.reader(io.StringIO(opening, newline=""), delimiter=separator), 50))


def _fit(rows: list[list[str]], keys: set[str]) -> tuple[bool, int, int]:
    """How well a separator explains the rows: it uncovers a known header, and many rows of one width."""
    known = any(len(row) > 1 and keys & {header_key(cell) for cell in row} for row in rows)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    return known, count, width


def _cells(name: str, row: arrow_csv.InvalidRow, separator: str) -> list[str]:
    if len(row.text) > _OPENING:
        raise _unclosed(name, row.number)
    return next(csv.reader(io.StringIO(row.text, newline=""), delimiter=separator), [])


def _check_quotes(name: str, cells: pa.Table, numbers: np.ndarray, separator: str) -> None:
    """A cell may hold a line break. One that holds a whole further row has swallowed it."""
    for column in cells.columns:
        for position in pc.indices_nonzero(pc.match_substring(column, "\n")).to_pylist():
            _, *lines = column[position].as_py().splitlines()
            if any(line.count(separator) >= max(cells.num_columns - 1, 1) for line in lines):
                raise _unclosed(name, numbers[position])


def _unclosed(name: str, row: int) -> TriageError:
    return TriageError(f"{name} row {row} opens a quotation mark and does not close it. Correct that cell.")


def _ragged_problems(name: str, odd: dict[int, list[str]], width: int, *, last: int) -> list[Problem]:
    def problem(rows: list[int], finding: str, remedy: str, fatal: bool) -> Problem:
        return Problem("", finding, remedy, fatal, len(rows), tuple((name, row) for row in rows[:ROWS_KEPT]))

    long = [number for number, row in odd.items() if any(cell.strip() for cell in row[width:])]
    short = [number for number, row in odd.items() if 1 < len(row) < width]
    problems = []
    if long:
        finding = f"{counted(len(long), 'row')} with more cells than the header's {width}"
        problems.append(
            problem(long, finding, "Put quotation marks round cells that hold the separator.", True)
        )
    if short == [last]:
        finding = "The last row stops part-way, so the file may be cut short"
        problems.append(problem(short, finding, "Export or copy it again, or complete that row.", True))
    elif short:
        finding = f"{counted(len(short), 'row')} with fewer cells than the header's {width}"
        problems.append(problem(short, finding, "The cells at the end were read as blank.", False))
    return problems
