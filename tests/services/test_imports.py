import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pandas as pd
import pytest

from tests.extracts import DATED, as_file, outcomes, read, values
from triage.cohort.derive import derive_cohort
from triage.cohort.simulation import simulate
from triage.errors import Refused, TriageError
from triage.extract.mapping import load_mapping, parse_mapping
from triage.extract.reading import read_extract
from triage.services.imports import corrections, import_files, list_imports, withdraw
from triage.services.scores import score_files
from triage.store.stays import cohort_with, current_cohort, data_version

on_sqlite = pytest.mark.parametrize("database", ["sqlite"])

HEADER = f"{DATED},patient_name,department\n"
JANUARY = HEADER + "a,1,2025-01-01,2025-01-05,Ann,ICU\nb,2,2025-01-03,,Bo,ICU\n"
FEBRUARY = HEADER + "b,2,2025-01-03,2025-01-09,Bob,icu\nc,1,2025-01-20,2025-02-10,Ann,Renal\n"


@pytest.fixture
def analyst(workspace, signed_in):
    return signed_in(workspace, "analyst")


@pytest.fixture
def send(analyst, tmp_path):
    def send(text, mapping=None):
        (tmp_path / "nightly.csv").write_bytes(as_file(text))
        return import_files(
            analyst, [tmp_path / "nightly.csv"], None if mapping is None else parse_mapping(mapping)
        )

    return send


def held(workspace):
    with workspace.transaction() as db:
        return current_cohort(db, workspace)


def version(workspace):
    with workspace.transaction() as db:
        return data_version(db)


def test_a_later_file_adds_corrects_and_matures(send, workspace, analyst):
    send(JANUARY)
    assert outcomes(held(workspace)) == {"a": None, "b": None}
    result = send(FEBRUARY)
    assert (result.added, result.corrected) == (1, 1)
    assert outcomes(held(workspace)) == {"a": 1, "b": 0, "c": None}
    assert set(held(workspace).stays["department"]) == {"ICU", "Renal"}
    assert [values(row) for _, row in corrections(analyst, number=2).iterrows()] == [
        ["b", "discharged_at", None, "2025-01-09"],
        ["b", "patient_name", None, None],
    ]
    assert [(entry.who, entry.extract_end) for entry in list_imports(analyst)] == [
        ("analyst", date(2025, 1, 5)),
        ("analyst", date(2025, 2, 10)),
    ]


@on_sqlite
def test_a_file_seen_before_changes_nothing(send, workspace):
    send(JANUARY)
    send(FEBRUARY)
    before = version(workspace)
    assert [send(text).number for text in (FEBRUARY, JANUARY, FEBRUARY.replace("\n", "\r\n"))] == [None] * 3
    assert version(workspace) == before


@on_sqlite
def test_an_older_file_cannot_put_a_patient_back_in_hospital(send, workspace):
    send(FEBRUARY)
    assert (send(JANUARY).added, outcomes(held(workspace))) == (1, {"a": 1, "b": 0, "c": None})


def test_any_import_can_be_withdrawn(send, workspace, analyst):
    send(JANUARY)
    send(FEBRUARY + "x,9,2025-02-01,2025-02-02,Xi,Wrong\n")
    send(HEADER + "c,1,2025-01-20,2025-02-10,Ann,Renal\nd,3,2025-02-11,,Di,ICU\n")
    withdraw(analyst, number=2, reason="The test system's file")
    stays = held(workspace).stays.set_index("stay_id").sort_index()
    assert list(stays.index) == ["a", "b", "c", "d"]
    assert pd.isna(stays.loc["b", "discharged_at"])
    assert list(stays["department"].cat.categories) == ["ICU", "Renal"]
    with pytest.raises(TriageError, match="already withdrawn"):
        withdraw(analyst, number=2, reason="Again")
    for number in (1, 3):
        withdraw(analyst, number=number, reason="Starting over")
    assert held(workspace) is None
    assert send(JANUARY).added == 2


@on_sqlite
def test_the_last_mapping_is_used_again_with_what_it_learned_but_not_its_end(send, workspace):
    header = "CSN,patient_id,admitted_at,discharged_at,lab\n"
    mapping = 'extract_end = 2025-01-31\ncolumns.stay_id = "CSN"\npredictors.numeric = ["lab"]'
    send(header + "a,1,20/01/2025,25/01/2025,4\n", mapping)
    send(header + "b,1,01/02/2025,03/02/2025,5\n")
    assert held(workspace).extract_end == date(2025, 2, 3)
    assert "'lab'" in str(send(f"{DATED}\nb,1,01/02/2025,04/02/2025\n").problems[0])
    assert values(held(workspace).stays["lab"]) == [4, 5]


@on_sqlite
def test_a_new_mapping_can_change_what_a_column_is(send, workspace):
    text = "stay_id,readmitted,band\n1,0,1\n2,1,2\n"
    send(text, 'predictors.numeric = ["band"]')
    send(text, 'predictors.category = ["band"]')
    assert (held(workspace).inputs.category, values(held(workspace).stays["band"])) == (("band",), ["1", "2"])


@on_sqlite
def test_an_outcome_sent_before_it_could_be_known_gives_way_to_the_dates(send, workspace):
    send(f"{DATED},readmitted\na,1,2025-01-01,2025-01-05,0\n")
    send(f"{DATED},readmitted\nb,1,2025-01-10,2025-03-01,0\n")
    assert outcomes(held(workspace))["a"] == 1


@on_sqlite
def test_missed_nights_are_pointed_out(send):
    send(JANUARY)
    assert "between 2025-01-05 and 2025-03-01" in str(send(HEADER + "z,9,2025-03-01,,Zed,ICU\n").problems[0])


@on_sqlite
@pytest.mark.parametrize("text", [FEBRUARY[:-12], "stay_id,readmitted\nq,1\n"])
def test_a_refused_file_leaves_nothing_behind(send, workspace, text):
    send(JANUARY)
    before = version(workspace), workspace.files.paths()
    with pytest.raises(TriageError):
        send(text)
    assert (version(workspace), workspace.files.paths()) == before


@on_sqlite
@pytest.mark.parametrize("recent_only", [False, True])
def test_a_feed_ends_where_one_import_of_everything_would(analyst, workspace, tmp_path, recent_only):
    stays = simulate(stays=1_500, seed=4, end=date(2025, 6, 30), years=1)
    admitted, discharged = (pd.to_datetime(stays[name]) for name in ("admitted_at", "discharged_at"))
    last, path = pd.Timestamp("2000-01-01"), tmp_path / "nightly.csv"
    for night in pd.to_datetime(["2025-04-01", "2025-05-15", "2025-05-16", "2025-06-30"]):
        known = stays.copy()
        known.loc[discharged > night, ["discharged_at", "disposition", "length_of_stay"]] = None
        known[(admitted <= night) & ~((discharged <= last) & recent_only)].to_csv(path, index=False)
        import_files(analyst, [path], load_mapping("demo"))
        last = night
    stays.to_csv(path, index=False)
    at_once = derive_cohort(read_extract([path], load_mapping("demo")))
    fed = held(workspace).stays.sort_values("stay_id", ignore_index=True)
    pd.testing.assert_frame_equal(
        fed, at_once.stays.sort_values("stay_id", ignore_index=True), check_like=True
    )


def test_imports_at_the_same_moment_all_land(analyst, workspace, tmp_path):
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for path in paths:
        path.write_text(f"stay_id,readmitted\n{path.stem},0\n")
    with ThreadPoolExecutor(3) as pool:
        numbers = pool.map(lambda path: import_files(analyst, [path]).number, paths)
    assert sorted(numbers) == [1, 2, 3]
    assert outcomes(held(workspace)) == {"0": 0, "1": 0, "2": 0}


KILLED_AFTER = """
import os, pathlib, signal, sys
from triage.services.guard import operator_at
from triage.services.imports import import_files
from triage.store import chain, files, stays

owner, name = {
    "a file": (files.Files, "put"),
    "the row": (stays, "add_import"),
    "the commit": (chain.Chain, "advance"),
}[sys.argv[3]]
step = getattr(owner, name)
caller = operator_at(pathlib.Path(sys.argv[1]))
def then_die(*args):
    step(*args)
    with caller.workspace.transaction() as db:
        if name != "advance" or len(stays.imports(db)) == 2:
            os.kill(os.getpid(), signal.SIGKILL)
setattr(owner, name, then_die)
import_files(caller, [pathlib.Path(sys.argv[2])])
"""


@pytest.mark.parametrize(("moment", "stays"), [("a file", "ab"), ("the row", "ab"), ("the commit", "abc")])
def test_an_import_killed_part_way_is_all_or_nothing(send, workspace, tmp_path, moment, stays):
    send(JANUARY)
    (tmp_path / "next.csv").write_text(FEBRUARY)
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AFTER, workspace.root, tmp_path / "next.csv", moment]
    )
    assert killed.returncode == -9
    assert sorted(outcomes(held(workspace))) == list(stays)
    send(FEBRUARY)
    assert outcomes(held(workspace)) == {"a": 1, "b": 0, "c": None}


@on_sqlite
def test_stays_to_score_take_history_and_spelling_from_those_held(send, workspace):
    send(JANUARY)
    with workspace.transaction() as db:
        stays = cohort_with(db, workspace, read(HEADER + "n,1,2025-01-15,,Ann,icu\n")).stays
    assert values(stays.loc[0, ["stay_id", "department", "earlier_stays", "days_since_last"]]) == [
        "n",
        "ICU",
        1,
        10,
    ]
    assert len(stays) == 1


@on_sqlite
def test_a_new_ward_or_code_is_scored_with_wider_uncertainty_and_marked(demo, signed_in, tmp_path):
    stays = simulate(stays=400, seed=9, end=date.today()).dropna(subset="discharged_at").tail(40)

    def scored(stays):
        stays.to_csv(tmp_path / "new.csv", index=False)
        result = score_files(signed_in(demo, "analyst"), files=[tmp_path / "new.csv"])
        return (result.risks["risk_high"] / result.risks["risk_low"]).median(), " ".join(result.cautions)

    width, _ = scored(stays.assign(department="General medicine", diagnosis_1="I50.9"))
    new_width, cautions = scored(stays.assign(department="Ward 99", diagnosis_1="Q21.0"))
    assert new_width > width
    assert "unlike those fitted: 40" in cautions
    assert "- 40 stays: Department is one that the model has not seen." in cautions


@on_sqlite
def test_the_demo_refuses_other_data_and_only_analysts_import(demo, signed_in, tmp_path):
    (path := tmp_path / "real.csv").write_text(JANUARY)
    with pytest.raises(Refused, match="simulated patients only"):
        import_files(signed_in(demo, "analyst"), [path])
    with pytest.raises(Refused, match="may not import"):
        import_files(signed_in(demo, "clinician"), [path])


@on_sqlite
def test_columns_that_are_blank_in_one_file_and_filled_in_the_next(send, workspace):
    header = f"{DATED},patient_name,department,age,diagnosis_1,ethnicity,died_at\n"
    send(header + "a,1,2025-01-01,,,,,,,\n")
    send(header + "a,1,2025-01-01,2025-01-02,Ann,ICU,70,I50.9,Other,\n")
    send(header + "b,,2025-01-03,,,,,,,\n")
    assert values(held(workspace).stays["diagnosis_1"]) == ["10:I50.9", None]


def numbered(pairs):
    return DATED + "".join(f"\n{stay},{patient},2025-01-01,2025-01-02" for stay, patient in pairs) + "\n"


PADDED = [(f"{number:05}", f"{number:07}") for number in range(1, 31)]


@on_sqlite
@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (PADDED, [("00007", "7")], "patient_id: 1 record number without the leading zeros"),
        (PADDED, [("00099", "99")], "patient_id: 1 record number without the leading zeros"),
        (PADDED, [("7", "0000007")], "stay_id: 1 stay number without the leading zeros"),
        ([("a", "72")], [("b", "0000072")], "already imported without the leading zeros"),
    ],
)
def test_numbers_that_lost_their_zeros_are_refused(send, workspace, first, second, message):
    send(numbered(first))
    with pytest.raises(TriageError, match=message):
        send(numbered(second))
    assert len(held(workspace).stays) == len(first)


@on_sqlite
def test_a_source_with_both_styles_keeps_its_zeros_apart(send, workspace):
    send(numbered([("a", "00123"), ("b", "123"), ("c", "00124")]))
    send(numbered([("d", "124")]))
    assert held(workspace).stays["patient_id"].nunique() == 4


@on_sqlite
def test_a_change_of_units_is_pointed_out(send):
    def night(name, scale):
        rows = "".join(f"{name}{number},0,{(100 + number) / scale}\n" for number in range(41))
        return send("stay_id,readmitted,hb\n" + rows, 'predictors.numeric = ["hb"]').problems

    assert night("a", 1) == night("b", 1) == []
    assert "hb: Far from the values already imported: the median is 12, against 120" in str(night("c", 10)[0])


@on_sqlite
def test_a_mistyped_year_is_blamed_once_on_its_own_column(send):
    send(numbered((number, number) for number in range(400)))
    problems = send(f"{DATED}\nx,x,2072-01-02,\ny,y,2025-01-02,2072-01-03\n").problems
    assert [(problem.column, problem.rows) for problem in problems] == [
        ("admitted_at", (("nightly.csv", 2),)),
        ("discharged_at", (("nightly.csv", 3),)),
    ]


@on_sqlite
def test_the_wrong_mapping_is_said_first_without_wild_guesses(send):
    with pytest.raises(TriageError) as refusal:
        send("Spell,Adm Dt\n1,2025-01-01\n", load_mapping("mimic-iv").to_toml())
    assert "wrong file or the wrong mapping" in str(refusal.value).splitlines()[1]
    assert "did you mean" not in str(refusal.value)
