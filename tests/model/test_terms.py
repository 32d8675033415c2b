import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from benchmarks.known_truth import INPUTS, known_truth
from triage.cohort.inputs import Inputs
from triage.errors import TriageError
from triage.model.design import design_matrix
from triage.model.layout import lay_out
from triage.model.spec import FitOptions
from triage.model.tally import tally
from triage.model.terms import choose_inputs, main_spec
from triage.model.variables import describe_number

STAYS = known_truth(3000, seed=0).assign(language="English", stay_id="1")
NOISE = np.random.default_rng(0).normal(size=len(STAYS))


def spec_of(stays, inputs=INPUTS, **options):
    return main_spec(tally(stays, inputs), inputs, FitOptions(**options), None)


def with_input(values):
    stays = STAYS.assign(extra=values)
    is_number = pd.api.types.is_numeric_dtype(stays["extra"])
    return spec_of(stays, Inputs(("age", "extra")) if is_number else Inputs(("age",), ("extra",)))


def test_tallies_of_parts_give_the_model_of_the_whole(stays):
    inputs = Inputs(INPUTS.numeric, INPUTS.category, ("diagnosis_1", "diagnosis_2"))
    parts = tally(stays.iloc[:7], inputs) + tally(stays.iloc[7:900], inputs) + tally(stays.iloc[900:], inputs)
    assert main_spec(parts, inputs, FitOptions(), None) == spec_of(stays, inputs)


@pytest.mark.parametrize("seed", range(12))
def test_a_curve_averages_zero_and_its_trend_has_unit_variance(seed):
    rng = np.random.default_rng(seed)
    values = [
        rng.normal(-5, 2, 500),
        rng.poisson(0.3, 500),
        rng.lognormal(3, 2, 500),
        rng.integers(2, size=500),
    ][seed % 4]
    number = describe_number("x", "X", pd.Series(values).value_counts(), 500)
    heights = np.array([np.interp(values, number.knots, shape) for shape in number.shapes])
    np.testing.assert_allclose(heights.mean(axis=1), 0, atol=1e-9)
    assert 0.8 < heights[0].std() <= 1 + 1e-9
    assert np.linalg.matrix_rank(number.shapes) == len(number.knots) - 1


def test_the_design_of_a_tiny_table():
    spec = spec_of(STAYS, Inputs(("sodium",), ("disposition",)))
    low, next_up = spec.number("sodium").knots[:2]
    table = pd.DataFrame(
        {"sodium": [0.75 * low + 0.25 * next_up, np.nan, 0], "disposition": ["home", "moon", None]}
    )
    design, columns = design_matrix(spec, table).toarray(), lay_out(spec).columns
    # Home, home care, facility, other, missing. Home is the reference.
    assert design[:, columns["disposition"]].tolist() == [[0, 0, 0, 0, 0], [0, 0, 0, 1, 0], [0, 0, 0, 0, 1]]
    assert design[:, columns["sodium"]][:, [0, 1, -1]].tolist() == [[0.75, 0.25, 0], [0, 0, 1], [1, 0, 0]]


def test_a_missing_value_has_its_own_coefficient_unless_it_is_to_be_averaged():
    assert "sodium[(not recorded)]" in lay_out(spec_of(STAYS)).names
    assert "age[(not recorded)]" not in lay_out(spec_of(STAYS)).names
    assert "sodium[(not recorded)]" not in lay_out(spec_of(STAYS, missing="average")).names


def test_a_model_without_an_input_loses_every_term_that_reads_it(model):
    smaller = model.spec.without("age").without("diagnosis_1")
    assert set(model.spec.inputs) - set(smaller.inputs) == {"age", "diagnosis_1"}
    assert not any("age" in name.partition("[")[0].split(" × ") for name in lay_out(smaller).names)


@pytest.mark.parametrize("values", [7.0, "same", np.nan, np.where(np.arange(len(STAYS)) < 2, 1.0, 0.0)])
def test_a_constant_input_is_left_out_with_a_note(values):
    spec = with_input(values)
    assert spec.inputs == ("age",)
    assert spec.notes == ("Extra is the same in all or nearly all stays, so it is left out.",)


@pytest.mark.parametrize(
    "values",
    [
        STAYS["readmitted"].map({1: "yes", 0: "no"}),
        3 * STAYS["readmitted"] + NOISE,
        np.where(STAYS["readmitted"] == 1, np.abs(NOISE), np.nan),
        np.where(STAYS["readmitted"] == 1, 1.0, np.nan),
    ],
)
def test_an_input_that_gives_away_the_outcome_is_refused_by_name(values):
    with pytest.raises(TriageError, match="The input extra gives away the outcome"):
        with_input(values)


@pytest.mark.parametrize(
    "values", [NOISE, NOISE.astype(str), NOISE.round(2).astype(str), STAYS["readmitted"] + NOISE]
)
def test_an_input_that_is_merely_fine_grained_or_strong_is_kept(values):
    spec = with_input(values)
    assert "extra" in spec.inputs
    assert spec.notes == ()


@pytest.mark.parametrize("readmitted", [0, 9, 2995])
def test_too_few_events_are_refused_with_their_count(readmitted):
    with pytest.raises(TriageError, match=f"Too few events to fit a model: {readmitted:,} of 3,000"):
        spec_of(STAYS.assign(readmitted=(STAYS.index < readmitted) * 1.0))


def test_inputs_can_be_left_out_and_added():
    options = FitOptions(leave_out=("age",), add=("language",), reason="Interpreters are scarce.")
    chosen = choose_inputs(INPUTS, FitOptions.model_validate_json(options.model_dump_json()), STAYS.dtypes)
    assert chosen == Inputs(("sodium",), (*INPUTS.category, "language"))


def test_adding_an_input_needs_a_reason():
    with pytest.raises(ValidationError, match="Say why language should be an input"):
        FitOptions(add=("language",))


@pytest.mark.parametrize("change", [{"leave_out": ["aeg"]}, {"add": ["readmitted"]}, {"add": ["stay_id"]}])
def test_unknown_and_impossible_inputs_are_refused(change):
    with pytest.raises(TriageError, match=r"cannot be (left out|added)\. Choose from"):
        choose_inputs(INPUTS, FitOptions(**change, reason="To see."), STAYS.dtypes)
