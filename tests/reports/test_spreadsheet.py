import csv
import io

import pandas as pd

from triage.reports.spreadsheet import to_csv


def test_formulas_stay_text_and_everything_else_is_unchanged():
    cells = ["=1+1", " @SUM(A1)", "-2+3", "\tx", "+cmd", "00123", "-4.5", 'a, "b"\nc', None]
    table = pd.DataFrame({"=head": cells, "level": pd.Categorical(cells), "number": -1.5})
    header, *rows = csv.reader(io.StringIO(to_csv(table).decode()))
    expected = [f"'{cell}" for cell in cells[:5]] + cells[5:8] + [""]
    assert header == ["'=head", "level", "number"]
    assert rows == [[cell, cell, "-1.5"] for cell in expected]


def test_an_empty_table_keeps_its_header():
    assert to_csv(pd.DataFrame(columns=["a", "b"])) == b"a,b\n"
