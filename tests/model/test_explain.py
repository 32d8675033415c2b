from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from triage.model.effects import effects
from triage.model.explain import contributions, drivers, possible_values


def test_drivers_add_up_to_every_draw_of_the_risk(model, stays):
    model = model.recalibrated(np.array([0.2, 0.3]), np.array([0.9, 1.1]))
    odd = stays.head(2).assign(hospital="New", diagnosis_1="10:Z99.9").drop(columns="disposition")
    for stay in [stays.iloc[[row]] for row in range(20)] + [odd.iloc[[0]], odd.iloc[[1]]]:
        found = drivers(model, stay)
        np.testing.assert_allclose(
            found.typical + found.by_input.sum(axis=1), logit(model.risk_draws(stay)[0]), atol=1e-4
        )


def test_contributions_are_the_drivers_means(model, stays):
    table = contributions(model, stays.iloc[100:110])
    for row in table.index:
        np.testing.assert_allclose(
            table.loc[row], drivers(model, stays.loc[[row]]).by_input.mean(), atol=1e-5
        )


def test_contributions_are_shapley_values_by_their_definition(model, stays):
    spec = model.spec
    typical = {"age": spec.number("age").median, "disposition": "home", "lives_alone": "no"}
    actual = {"age": 90.0, "disposition": "facility", "lives_alone": "yes"}
    # No interaction of these three with another input then differs from the typical patient's.
    others = {"length_of_stay": spec.number("length_of_stay").median, "sodium": spec.number("sodium").median}
    kept = tuple(t for t in spec.terms if len(t.variables) < 2 or set(t.variables) <= {*actual, *others})
    coefficients = np.hstack([model.coefficients[:, model.layout.coefficients[term.name]] for term in kept])
    smaller = spec.with_terms(kept, spec.priors)
    model = type(model)(smaller, coefficients, np.full((len(coefficients), len(smaller.pooled_priors)), 0.1))
    stay = stays.head(1).assign(**others)

    def log_odds(known):
        return logit(model.risk_draws(stay.assign(**typical | {name: actual[name] for name in known}))).mean()

    gains = [
        {name: log_odds(order[: place + 1]) - log_odds(order[:place]) for place, name in enumerate(order)}
        for order in permutations(actual)
    ]
    found = contributions(model, stay.assign(**actual)).iloc[0]
    np.testing.assert_allclose(found[list(actual)], pd.DataFrame(gains).mean()[list(actual)], atol=1e-4)
    assert found["sodium"] == 0


def test_possible_values_are_those_of_the_fitted_stays(model, stays):
    levels, probabilities = possible_values(model, "disposition")
    shares = stays["disposition"].value_counts(normalize=True)
    np.testing.assert_allclose(probabilities, shares[levels])
    values, probabilities = possible_values(model, "sodium")
    assert values @ probabilities == pytest.approx(stays["sodium"].mean(), abs=0.01)
    assert set(possible_values(model, "diagnosis_1")[0]) == {"10:I50", "10:J18", "10:E11", "9:428"}


def test_effects_recover_the_simulated_ones(model):
    found = effects(model)
    home_care = found.odds_ratios.query("variable == 'disposition' and level == 'Home with care'")
    assert home_care["low"].item() < np.exp(0.3) < home_care["high"].item()
    sodium = found.curves.query("variable == 'sodium'").set_index("x")
    bend = 0.12 * np.sqrt((sodium.index - 140) ** 2 + 4)
    truth = np.exp(bend - 0.12 * np.sqrt(8))
    assert ((sodium["low"] <= truth) & (truth <= sodium["high"] + 1e-9)).mean() > 0.8
    assert sodium["value"].iloc[0] > 2
    assert found.hospitals["stays"].sum() == model.spec.stays
    assert len(found.departments) == 40
    assert list(found.scales["name"]) == [prior.name for prior in model.spec.pooled_priors]
