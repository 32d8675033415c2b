"""From files to the tables in them: archives, workbooks, Parquet and delimited text."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

from triage.errors import TriageError
from triage.extract import limits
from triage.extract.columns import header_key
from triage.extract.delimited import read_delimited
from triage.extract.mapping import Mapping
from triage.extract.tables import Table, check_width, header_row, make_table

_ZIP, _GZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"\x1f\x8b", b"PAR1", b"\xd0\xcf\x11\xe0"
_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".psv", ".dat", ".gz", ".parquet", ".xlsx", ".xls", ".ods"}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, CalamineError, pa.ArrowException)

type _Cell = tuple[int, int]


def read_tables(files: Sequence[Path], mapping: Mapping) -> list[Table]:
    return tables_in(((path.name, _contents(path)) for path in map(Path, files)), mapping)


def tables_in(files: Iterable[tuple[str, bytes]], mapping: Mapping) -> list[Table]:
    """Every table in the named contents. A file's kind is told by its content, whatever it is called."""
    reader = _Reader(mapping)
    tables: list[Table] = []
    for name, data in files:
        try:
            for table in reader.tables(name, data):
                tables.append(table)
                if len(tables) > limits.TABLES:
                    raise TriageError(f"There are over {limits.TABLES} tables. Import fewer at a time.")
        except _DAMAGE as error:
            raise TriageError(
                f"{name} is damaged, cut short or protected by a password. Export or copy it again."
            ) from error
    if not tables:
        raise TriageError("There is no table in the files. Give CSV, TSV, Excel or Parquet.")
    return tables


def _contents(path: Path) -> bytes:
    if path.is_dir():
        raise TriageError(f"{path} is a folder. Give the files in it.")
    try:
        if path.stat().st_size > limits.FILE_BYTES:
            raise TriageError(
                f"{path.name} is over the limit of {limits.FILE_BYTES / 1e9:g} GB a file. "
                "Split it by year and import the parts in turn."
            )
        return path.read_bytes()
    except OSError as error:
        raise TriageError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error


class _Reader:
    def __init__(self, mapping: Mapping) -> None:
        self.encoding = mapping.encoding
        self.keys = {header_key(mapping.header(name)) for name in ("stay_id", "patient_id")}
        self.unpacked = 0

    def tables(self, name: str, data: bytes, depth: int = 0) -> Iterator[Table]:
        if depth > 2:
            raise TriageError(f"{name} is an archive inside archives. Unpack it first.")
        if data.startswith(_GZIP):
            yield from self.tables(name, self._gunzip(name, data), depth + 1)
        elif data.startswith(_ZIP):
            yield from self._zip(name, data, depth)
        elif data.startswith(_OLD_EXCEL):
            yield from self._workbook(name, data)
        elif data.startswith(_PARQUET):
            yield self._parquet(name, data)
        elif data.strip():
            yield read_delimited(name, data, self.keys, self.encoding)
        elif depth == 0:
            raise TriageError(f"{name} is empty. Export it again.")

    def _count(self, name: str, size: int) -> None:
        self.unpacked += size
        if self.unpacked > limits.UNPACKED_BYTES:
            raise TriageError(
                f"{name} unpacks to over the limit of {limits.UNPACKED_BYTES / 1e9:g} GB an import. "
                "Leave out columns that are not needed, or split it by year."
            )

    def _gunzip(self, name: str, data: bytes) -> bytes:
        # A gzip file's stated size cannot be trusted, so it is measured before any of it is kept.
        with gzip.open(io.BytesIO(data)) as stream:
            while chunk := stream.read(1 << 22):
                self._count(name, len(chunk))
        return gzip.decompress(data)

    def _zip(self, name: str, data: bytes, depth: int) -> Iterator[Table]:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            self._count(name, sum(member.file_size for member in archive.infolist()))
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                yield from self._workbook(name, data)
                return
            for member in archive.infolist():
                inner = PurePosixPath(member.filename)
                if inner.suffix.lower() not in _TABLE_SUFFIXES or inner.name.startswith((".", "~$")):
                    continue
                try:
                    with archive.open(member) as stream:
                        content = stream.read(member.file_size)
                except RuntimeError as error:
                    raise TriageError(
                        f"{name} has a password or an unusual compression. Unpack it first."
                    ) from error
                yield from self.tables(member.filename, content, depth + 1)

    def _workbook(self, name: str, data: bytes) -> Iterator[Table]:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        for title in sheets:
            sheet = book.get_sheet_by_name(title, load_merged_cells=True)
            check_width(name, sheet.width)
            rows = sheet.to_python(skip_empty_area=False)
            if not rows:
                continue
            top = header_row([[_cell_text(cell) for cell in row] for row in rows[:50]], self.keys)
            with suppress(MergedCellsNotSupported):  # in OpenDocument
                _fill_merged(rows, sheet.merged_cell_ranges, below=top)
            columns = [
                pa.array(map(_cell_text, column), pa.string()) for column in zip(*rows[top:], strict=True)
            ]
            yield make_table(
                name if len(sheets) == 1 else f"{name} [{title}]",
                [column[0].as_py() for column in columns],
                [column[1:] for column in columns],
                range(top + 2, len(rows) + 1),
                typed=True,
            )

    def _parquet(self, name: str, data: bytes) -> Table:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_width(name, len(file.schema_arrow))
        stated = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        self._count(name, max(stated, 8 * file.metadata.num_rows * len(file.schema_arrow)))
        flat = file.read([field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)])
        columns = [_column_text(column) for column in flat.columns]
        return make_table(name, flat.column_names, columns, range(1, len(flat) + 1), typed=True)


def _fill_merged(rows: list[list[Any]], merges: list[tuple[_Cell, _Cell]], *, below: int) -> None:
    """A cell merged down several rows, such as a record number beside a patient's stays, belongs to each."""
    for (first, column), (last, _) in merges:
        if below < first < len(rows) and column < len(rows[first]) and rows[first][column] != "":
            for row in range(first + 1, min(last + 1, len(rows))):
                if rows[row][column] != "":
                    break
                rows[row][column] = rows[first][column]


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date | datetime) else str(cell)


def _column_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        # Whole numbers held as floats, as ids with gaps are, must not come out as 1e+10.
        try:
            column = column.cast(pa.int64())
        except pa.ArrowInvalid:
            column = pa.chunked_array([pa.array(column.to_numpy(), from_pandas=True)])
    return column.cast(pa.string()).fill_null("")
