"""Data that break a careless fit. Each must give a sound one."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.known_truth import INPUTS, known_truth
from triage.cohort.inputs import Inputs
from triage.inference.fitting import fit_model
from triage.model.effects import effects
from triage.model.explain import drivers

STAYS = known_truth(1500, seed=7)


def sound_fit(stays, inputs=INPUTS):
    model = fit_model(stays, inputs).model
    scores = model.predict(stays)
    assert (
        (scores["risk_low"] > 0) & (scores["risk_low"] < scores["risk_high"]) & (scores["risk_high"] < 1)
    ).all()
    assert scores["risk"].sum() == pytest.approx(stays["readmitted"].sum(), rel=0.05, abs=3)
    assert list(drivers(model, stays.head(1)).by_input) == list(model.spec.inputs)
    assert np.isfinite(effects(model).scales["value"]).all()
    return model


def test_one_hospital():
    model = sound_fit(STAYS.assign(hospital="The only one"))
    assert "hospital" not in model.spec.inputs
    assert len(effects(model).departments) == 5


def test_no_inputs_at_all():
    assert sound_fit(STAYS, Inputs()).predict(STAYS)["risk"].nunique() == 1


def test_barely_enough_events():
    sound_fit(pd.concat([STAYS.query("readmitted == 1").head(10), STAYS.query("readmitted == 0").head(150)]))


def test_an_input_given_twice():
    stays = STAYS.assign(years=STAYS["age"], ward=STAYS["department"])
    sound_fit(stays, Inputs((*INPUTS.numeric, "years"), (*INPUTS.category, "ward")))


def test_perfect_separation_of_some_stays():
    always = (STAYS["readmitted"] == 1) & (STAYS.index % 6 == 0)
    never = (STAYS["readmitted"] == 0) & (STAYS.index % 10 == 0)
    stays = STAYS.assign(flag=np.select([always, never], ["always", "never"], "neither"))
    model = sound_fit(stays, Inputs(INPUTS.numeric, (*INPUTS.category, "flag")))
    risk = model.predict(stays)["risk"]
    assert risk[always].mean() > 0.6
    assert risk[never].mean() < 0.06
    assert "Every stay with one value of Flag was readmitted" in model.spec.notes[0]


def test_thousands_of_small_hospitals_stay_on_the_fast_route():
    stays = known_truth(40_000, seed=0, hospitals=2000, hospital_sd=0.5)
    model = sound_fit(stays, Inputs(INPUTS.numeric, ("hospital", "disposition")))
    assert model.diagnostics.method == "fast"
    assert effects(model).scales.set_index("name").loc["hospital", "value"] == pytest.approx(0.5, abs=0.06)
