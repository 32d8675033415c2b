from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.extracts import DATED, cohort_of, outcomes, read, values
from triage.cohort.derive import derive_cohort
from triage.cohort.findings import findings

PART = "part of an episode"

CASES = {
    "counted from discharge, rows in any order": (
        "b,1,2025-02-10,2025-02-12,,\na,1,2025-01-01,2025-01-25,,",
        {"a": 1, "b": 0},
    ),
    "day 30 counts and day 31 does not": (
        "a,1,2025-01-01,2025-01-01,,\nb,1,2025-01-31,2025-02-01,,\nc,1,2025-03-04,2025-03-05,,",
        {"a": 1, "b": 0, "c": 0},
    ),
    "days are calendar days, whatever the hour": (
        "a,1,2024-12-30 09:00,2025-01-01 08:00,,\nb,1,2025-01-31 23:00,2025-02-02 10:00,,",
        {"a": 1, "b": 0},
    ),
    "overlapping stays are one episode": (
        "a,1,2025-01-01,2025-01-05,,\nb,1,2025-01-02,2025-01-05,,\nc,1,2025-01-20,2025-01-22,,",
        {"a": PART, "b": 1, "c": 0},
    ),
    "stays inside a long one are not returns": (
        "a,1,2025-01-01,2025-03-01,,\nb,1,2025-01-05,2025-01-06,,\nc,1,2025-01-20,2025-01-21,,",
        {"a": 0, "b": PART, "c": PART},
    ),
    "back the same day from home": (
        "a,1,2025-01-01,2025-01-05,home,\nb,1,2025-01-05,2025-01-09,,",
        {"a": 1, "b": 0},
    ),
    "moved the same day": ("a,1,2025-01-01,2025-01-05,,\nb,1,2025-01-05,2025-01-09,,", {"a": PART, "b": 0}),
    "the hours show an overlap": (
        "a,1,2025-01-01 10:00,2025-01-05 15:00,home,\nb,1,2025-01-05 11:00,2025-01-09 10:00,,",
        {"a": PART, "b": 0},
    ),
    "the day after a transfer": (
        "a,1,2025-01-01,2025-01-05,transfer,\nb,1,2025-01-06,2025-01-09,,",
        {"a": PART, "b": 0},
    ),
    "an elective return": (
        "a,1,2025-01-01,2025-01-05,,\nb,1,2025-01-10,2025-01-12,,elective",
        {"a": 0, "b": 0},
    ),
    "a return that ends in death still counts": (
        "a,1,2025-01-01,2025-01-05,,\nb,1,2025-01-10,2025-01-12,died,\nc,2,2025-01-01,2025-01-02,hospice,",
        {"a": 1, "b": "died", "c": "hospice"},
    ),
    "unknown near the end, even with a return seen": (
        "a,1,2025-12-01,2025-12-02,,\nb,1,2025-12-10,,,\nc,2,2025-11-30,2025-12-01,,",
        {"a": None, "b": None, "c": 0},
    ),
    "a patient back in hospital now": ("a,1,2025-11-20,2025-11-25,,\nb,1,2025-12-20,,,", {"a": 1, "b": None}),
    "00123 and 123 are two patients, and blanks are nobody": (
        "a,00123,2025-01-01,2025-01-05,,\nb,123,2025-01-10,2025-01-12,,\n"
        "c,,2025-01-01,2025-01-05,died,\nd,,2025-01-10,2025-01-12,,\ne,NULL,2025-01-11,2025-01-13,,",
        {"a": 0, "b": 0, "c": "died", "d": None, "e": None},
    ),
    "a stay that was never closed does not swallow later ones": (
        "a,1,2025-01-01,2025-01-05,,\nb,1,2025-01-10,,,\nc,1,2025-06-01,2025-06-03,,",
        {"a": 1, "b": "no discharge date", "c": 0},
    ),
    "a disputed stay still shows that the patient came back": (
        "a,1,2025-01-01,2025-01-05,,\nb,1,2025-01-10,2025-01-12,,\nb,1,2025-01-10,2025-01-13,,",
        {"a": 1, "b": "rows disagree"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_rules(case):
    rows, expected = CASES[case]
    assert outcomes(cohort_of(rows, more=",disposition,admission_type")) == expected


def test_impossible_stays_are_set_aside_counted_and_listed_by_row():
    extract = read(f"""
        {DATED},disposition
        a,1,2025-01-01,2025-01-05,home
        b,1,2025-01-20,2025-01-15,home
        c,2,2025-01-01,2025-01-05,died
        d,2,2025-06-01,2025-06-05,home
    """)
    cohort = derive_cohort(extract)
    assert outcomes(cohort) == {
        "a": 0,
        "b": "discharge before admission",
        "c": "died",
        "d": "stay after death",
    }
    assert cohort.flow.excluded == {"died": 1, "discharge before admission": 1, "stay after death": 1}
    assert [problem.where for problem in findings(extract, cohort)] == ["1.csv row 3", "1.csv row 5"]


def test_a_date_of_death_excludes_only_the_stay_it_fell_in():
    rows = "a,1,2025-01-01,2025-01-05,2025-01-12\nb,1,2025-01-10,2025-01-12,2025-01-12\n"
    rows += "c,1,2025-02-01,2025-02-02,"
    assert outcomes(cohort_of(rows, more=",died_at")) == {"a": 1, "b": "died", "c": "stay after death"}


def test_a_mapping_can_exclude_what_cms_does():
    rows = "a,1,2025-01-01,2025-01-05,AMA\nb,2,2025-01-01,2025-01-05,transfer"
    cohort = cohort_of(rows, more=",disposition", mapping='exclude = ["against_advice", "transfer"]')
    assert outcomes(cohort) == {"a": "left against advice", "b": "transferred out"}


def test_a_given_outcome_is_used_and_a_blank_one_is_unknown():
    rows = "a,1,2025-01-01,2025-01-05,1\nb,2,2025-01-01,2025-01-05,\nc,3,2025-12-20,2025-12-22,0"
    assert outcomes(cohort_of(rows, more=",readmitted")) == {"a": 1, "b": None, "c": None}


def test_one_mistyped_year_does_not_move_the_end_of_the_extract():
    rows = "".join(f"{number},{number},2025-01-01,2025-01-05\n" for number in range(400))
    cohort = cohort_of(rows + "x,x,2025-01-01,2052-01-05", mapping="")
    assert cohort.extract_end == date(2025, 1, 5)
    assert (cohort.flow.eligible, cohort.flow.excluded) == (0, {"date far in the future": 1})


def test_current_patients_are_in_hospital_or_just_discharged():
    cohort = cohort_of("a,1,2025-12-25,\nb,2,2025-12-20,2025-12-28\nc,3,2025-12-20,2025-12-27")
    assert values(cohort.current["stay_id"]) == ["a", "b"]
    assert values(cohort.current["length_of_stay"]) == [6, 8]


def test_ethnicity_is_the_commonest_recorded_then_the_latest_and_conflicts_are_counted():
    recorded = [(1, "Black"), (1, "Black"), (1, "White"), (1, ""), (2, "Asian"), (2, "Other"), (3, "White")]
    rows = [
        f"{day},{who},2025-0{day}-01,2025-0{day}-02,{said}" for day, (who, said) in enumerate(recorded, 1)
    ]
    cohort = cohort_of("\n".join(rows), more=",ethnicity")
    assert values(cohort.stays["ethnicity"]) == ["Black", "Black", "Black", None, "Other", "Other", "White"]
    assert cohort.conflicts == {"ethnicity": 2}


def test_without_dates_history_needs_the_mapping_to_vouch_for_the_order():
    text = "stay_id,patient_id,readmitted\n10,1,1\n9,1,1\n11,1,0\n"
    assert "earlier_stays" not in derive_cohort(read(text)).stays
    stays = derive_cohort(read(text, mapping='time_order = "stay_id"')).stays
    assert values(stays["earlier_stays"]) == values(stays["earlier_readmissions"]) == [1, 0, 2]


START, END = date(2024, 1, 1), 480
DISPOSITIONS = ["home", "home", "facility", "transfer", "Own word", "", "hospice", "died"]
STAYS = st.lists(
    st.tuples(
        st.sampled_from("ab"),
        st.integers(0, 12) | st.integers(0, 70) | st.integers(360, 470),
        st.integers(-1, 6),
        st.sampled_from(DISPOSITIONS),
        st.sampled_from(["emergency", "elective", ""]),
    ),
    min_size=1,
    max_size=12,
)


def by_hand(stays):
    """The written rules, one stay at a time. Gives each stay's outcome, and each standing stay's history."""
    result, history = {}, {}
    for patient in "ab":
        own = [
            (start, start + days, number, to, kind)
            for number, (who, start, days, to, kind) in enumerate(stays)
            if who == patient
        ]
        death = min((end for start, end, _, to, _ in own if to == "died" and end >= start), default=9999)
        episodes = []
        for stay in sorted(own):
            start, end, number, _, _ = stay
            if end < start or start > death:
                result[number] = "discharge before admission" if end < start else "stay after death"
                continue
            result[number] = PART
            if episodes:
                last = episodes[-1]["last"]
                gap, left = start - last[1], last[3] in ("home", "facility", "hospice")
                if gap < 0 or (gap == 0 and not left) or (gap == 1 and last[3] == "transfer"):
                    episodes[-1]["last"] = stay if end >= last[1] else last
                    continue
            episodes.append({"first": stay, "last": stay})
        for turn, episode in enumerate(episodes):
            _, end, number, to, _ = episode["last"]
            following = [later["first"] for later in episodes[turn + 1 : turn + 2]]
            episode["back"] = any(stay[0] - end <= 30 and stay[4] != "elective" for stay in following)
            result[number] = to if to in ("died", "hospice") else None if END - end < 30 else episode["back"]
            gaps = [(episode["first"][0] - before["last"][1], before["back"]) for before in episodes[:turn]]
            recent = [(gap, back) for gap, back in gaps if gap <= 365]
            history[number] = [len(recent), sum(back for _, back in recent), min(recent, default=[365])[0]]
    return {str(number): outcome for number, outcome in result.items()}, history


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(STAYS, st.randoms(use_true_random=False))
def test_the_vectorised_rules_agree_with_a_plain_loop(stays, random):
    rows = [
        f"{number},{who},{START + timedelta(start)},{START + timedelta(start + days)},{to},{kind}"
        for number, (who, start, days, to, kind) in enumerate(stays)
    ]
    random.shuffle(rows)
    cohort = cohort_of(
        "\n".join(rows), more=",disposition,admission_type", mapping=f"extract_end = {START + timedelta(END)}"
    )
    expected, history = by_hand(stays)
    assert outcomes(cohort) == expected
    found = cohort.stays.set_index("stay_id")[["earlier_stays", "earlier_readmissions", "days_since_last"]]
    assert {number: found.loc[str(number)].tolist() for number in history} == history
    flow = cohort.flow
    assert flow.rows == len(stays) == flow.eligible + flow.outcome_unknown + sum(flow.excluded.values())


@pytest.mark.parametrize(
    "row", ["a,,2025-01-01,2025-01-05", "a,1,,", "a,1,2025-01-01,", "a,1,2025-01-09,2025-01-05"]
)
def test_an_extract_with_nothing_usable_is_still_accounted_for(row):
    flow = cohort_of(row, mapping="").flow
    assert (flow.rows, flow.eligible, flow.outcome_unknown + sum(flow.excluded.values())) == (1, 0, 1)
