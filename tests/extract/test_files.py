import gzip
import io
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from tests.extracts import read, values
from triage.errors import TriageError
from triage.extract import limits
from triage.extract.mapping import Mapping
from triage.extract.reading import read_extract

PLAIN = (
    "stay_id,patient_name,admitted_at,age,department\n"
    '007,"Muñoz, Zoë",2025-01-31,71,Cardiology\n'
    "8,Ann O’Neil,2025-02-01,,Médecine\n"
)
ROWS = [
    ["stay_id", "patient_name", "admitted_at", "age", "department"],
    ["007", "Muñoz, Zoë", datetime(2025, 1, 31), 71, "Cardiology"],
    [8, "Ann O’Neil", datetime(2025, 2, 1), None, "Médecine"],
]


def separated(separator):
    return PLAIN.replace(",", separator).replace(f"Muñoz{separator}", "Muñoz,")


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


SAVED_AS = {
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "pipes": separated("|"),
    "a separator hint": "sep=;\n" + separated(";"),
    "Windows line ends and a byte-order mark": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "Windows-1252": PLAIN.encode("cp1252"),
    "Excel's Unicode text": separated("\t").encode("utf-16"),
    "no last line end": PLAIN.rstrip(),
    "titles above": "Discharges, January\n,,,,\n\n" + PLAIN,
    "blank rows": PLAIN.replace("\n", "\n\n,,,,\n"),
    "a total below": PLAIN + "Total,,,71,\n",
    "a row count below": PLAIN + "\n(2 rows affected)\n",
    "a stray zero byte": PLAIN.replace("Cardiology", "Cardiology\0") + "\n" * 200,
    "a repeated header": PLAIN.replace("8,Ann", PLAIN.splitlines()[0] + "\n8,Ann"),
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "padded cells": PLAIN.replace(",71,", ", 71\u00a0,").replace("age", " age "),
    "spaces after separators": PLAIN.replace(",", ", ").replace(",  ", ", "),
    "headers in words": PLAIN.replace("stay_id", "Stay ID").replace("admitted_at", "ADMITTED AT"),
    "zeros protected by a formula": PLAIN.replace("007", '="007"'),
    "gzip": gzip.compress(PLAIN.encode()),
    "zip from a Mac": zipped({"a/stays.csv": PLAIN, "__MACOSX/a/._stays.csv": "\0\5", "readme.pdf": "%PDF"}),
    "Excel": workbook(ROWS),
    "Excel with a title and a notes sheet": workbook([["Made on Monday"]], [["Discharges"], [], *ROWS]),
    "Excel in a zip": zipped({"stays.xlsx": workbook(ROWS)}),
    "Parquet": pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"stay_id": str}).to_parquet(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_an_ordinary_file_reads_the_same_however_it_was_saved(form):
    stays = read(SAVED_AS[form]).stays
    assert {name: values(stays[name]) for name in stays} == {
        "stay_id": ["007", "8"],
        "patient_name": ["Muñoz, Zoë", "Ann O’Neil"],
        "admitted_at": [pd.Timestamp("2025-01-31"), pd.Timestamp("2025-02-01")],
        "age": [71, None],
        "department": ["Cardiology", "Médecine"],
    }


def test_another_alphabet_is_read_when_the_mapping_names_it():
    extract = read("stay_id,department\n1,Łóżka\n".encode("cp1250"), mapping='encoding = "cp1250"')
    assert values(extract.stays["department"]) == ["Łóżka"]


def test_long_ids_held_as_floats_keep_their_digits():
    content = pd.DataFrame({"stay_id": [1, 2], "patient_id": [196201177000368.0, None]}).to_parquet()
    assert values(read(content).stays["patient_id"]) == ["196201177000368", None]


def test_a_cell_merged_down_several_rows_belongs_to_each():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [["Discharges"], [], ["stay_id", "patient_id"], [1, "A"], [2], [3], [4, "B"], [5]]:
        book.active.append(row)
    for cells in ("A1:B2", "B4:B6"):
        book.active.merge_cells(cells)
    book.save(saved)
    assert values(read(saved.getvalue()).stays["patient_id"]) == ["A", "A", "A", "B", None]


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    extract = read('Title\n\nstay_id,department,age\n1,"two\nlines",50\n\n2,a\n3,b,old\n4,c,60\n')
    assert {problem.column: problem.rows for problem in extract.problems} == {
        "": (("1.csv", 6),),
        "age": (("1.csv", 7),),
    }
    assert values(extract.stays["age"]) == [50, None, None, 60]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"stay_id,age\n", "headers but no stays"),
        (b"%PDF-1.7\0\0\x81\x8d" * 50, "not a table"),
        (gzip.compress(PLAIN.encode())[:-12], "damaged"),
        (workbook(ROWS)[:900], "damaged"),
        (b"PAR1 and no more", "damaged"),
        (zipped({"letter.pdf": "%PDF"}), "no table"),
        (PLAIN[:-14].encode(), "cut short"),
        (PLAIN.replace('"', "").encode(), r"more cells.*row 2\)"),
        (b'stay_id,department,age\n1,"open,50\n2,b,60\n3,c,70\n', "row 2 opens a quotation mark"),
        (b'stay_id,age,department\n1,50,"open\n2,60,b\n3,70,c\n', "row 2 opens a quotation mark"),
        (b"stay_id,age,Age\n1,50,60\n", "two different columns"),
        (b"stay_id,patient_id\n1,1.96201E+14\n", "rounded by a spreadsheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_its_cause(content, message):
    with pytest.raises(TriageError, match=message):
        read(content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"stays.csv": content})])
def test_an_archive_is_refused_by_its_unpacked_size(pack, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 10_000)
    with pytest.raises(TriageError, match="unpacks to over the limit"):
        read(pack(b"stay_id\n" + b"1\n" * 6_000))


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(TriageError, match="over the limit of 1 GB"):
        read_extract([path], Mapping())


@pytest.mark.parametrize("width", [limits.COLUMNS + 1, 100_000])
def test_too_many_columns_are_refused(width):
    with pytest.raises(TriageError, match="columns and the limit is"):
        read(",".join(["stay_id", *(f"c{number}" for number in range(width - 1))]) + "\n1\n")


def test_too_many_levels_are_refused():
    rows = "".join(f"{number},ward {number}\n" for number in range(limits.LEVELS + 1))
    with pytest.raises(TriageError, match="limit for a category"):
        read("stay_id,department\n" + rows)


def test_a_last_stay_is_not_mistaken_for_a_total():
    assert len(read("department,stay_id,age\nRenal,1,50\nTotal joint unit,2,60\n").stays) == 2


def test_one_windows_character_late_in_a_long_file():
    rows = "".join(f"{number},Renal\n" for number in range(20_000))
    stays = read(f"stay_id,department\n{rows}x,Médecine\n".encode("cp1252")).stays
    assert stays["department"].iloc[-1] == "Médecine"
