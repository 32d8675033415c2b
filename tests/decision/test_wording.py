import pytest

from triage.decision.assessment import fact
from triage.decision.words import offers_change
from triage.extract.mapping import Mapping


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (122.4, 109.6, "12 fewer offers a week than"),
        (10.4, 10.6, "1 more offer a week than"),
        (9.6, 10.4, "as many offers a week as"),
    ],
)
def test_a_change_in_offers_agrees_with_the_rounded_figures(before, after, words):
    assert offers_change(before, after) == words


@pytest.mark.parametrize(
    ("time_order", "words"), [("dates", "Stays in the year before: 0"), ("stay_id", "Earlier stays: 0")]
)
def test_a_count_of_earlier_stays_gives_its_window_where_it_has_one(time_order, words):
    assert str(fact("earlier_stays", 0, Mapping(time_order=time_order))) == words
