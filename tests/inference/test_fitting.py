import _thread
import signal

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr

from benchmarks.known_truth import INPUTS, known_truth
from triage.errors import TriageError
from triage.inference import fitting
from triage.inference.fitting import fit_model
from triage.inference.pymc_models import exact_model
from triage.inference.sampler import Effort
from triage.inference.sums import all_rows
from triage.model.fitted import FittedModel

STAYS = known_truth(1500, seed=4)
TOO_LITTLE = Effort(draws=50, tune=30, target_accept=0.8, maxdepth=3)


@pytest.fixture(scope="module")
def reports():
    return []


@pytest.fixture(scope="module")
def fit(reports):
    return fit_model(STAYS, INPUTS, seed=5, progress=lambda *report: reports.append(report))


def test_a_fit_meets_every_limit_and_saves_its_diagnostics(fit):
    found = FittedModel.from_bytes(fit.model.to_bytes()).diagnostics
    assert found == fit.model.diagnostics
    assert (found.method, found.divergences) == ("fast", 0)
    assert found.rhat_max <= 1.01
    assert found.ess_min >= 400
    assert found.pareto_k < 0.7


def test_progress_runs_forward_to_the_end(fit, reports):
    fractions = [fraction for fraction, _ in reports]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


def test_the_same_seed_repeats_a_fit_and_another_does_not(fit):
    np.testing.assert_array_equal(fit_model(STAYS, INPUTS, seed=5).model.coefficients, fit.model.coefficients)
    assert not np.array_equal(fit_model(STAYS, INPUTS, seed=6).model.scales, fit.model.scales)


def test_the_exported_chains_give_arviz_the_reported_rhat(fit, tmp_path):
    fit.data.to_netcdf(tmp_path / "fit.nc")
    with xr.open_datatree(tmp_path / "fit.nc") as data:
        rhat = az.rhat(data)
        assert max(rhat["scale"].max(), rhat["coefficient"].max()) == pytest.approx(
            fit.model.diagnostics.rhat_max, abs=5e-4
        )
        assert data["sample_stats"]["weight"].sum() == pytest.approx(1)


def test_numpy_scoring_agrees_with_pymc(fit):
    model = fit.pymc_model
    probability = model["readmitted"].owner.inputs[-1]
    predict = model.compile_fn(
        probability, inputs=[model["coefficient"]], mode="FAST_COMPILE", point_fn=False
    )
    theirs = [
        predict(draw.astype(float))
        for draw in fit.data["resampled_posterior"]["coefficient"][0, :20].to_numpy()
    ]
    np.testing.assert_allclose(fit.model.for_groups().risk_draws(STAYS, 20).T, theirs, rtol=1e-4)


def test_the_sampled_model_is_the_plain_one_in_other_variables(fit):
    """The two log densities differ by the log Jacobian, here found by finite differences, and a constant."""
    layout, centring = fit.model.layout, fit.routes.centring
    sampled = exact_model(layout, centring, all_rows(fit.routes.rows))
    kept = sampled.replace_rvs_by_values([sampled["signed_scale"], sampled["coordinates"]])
    evaluate = pm.compile(sampled.value_vars, [sampled.logp(), *kept], mode="FAST_COMPILE")
    plain = fit.pymc_model.compile_logp(jacobian=False, mode="FAST_COMPILE")
    rng, gaps = np.random.default_rng(0), []
    for _ in range(3):
        stretched, standardised = rng.normal(size=len(layout.scale_prior)), rng.normal(size=len(layout.names))
        density, signed, coordinates = evaluate(stretched, standardised)
        by_stretched = (evaluate(stretched + 1e-6, standardised)[1] - signed) / 1e-6
        jacobian = [
            evaluate(stretched, standardised + step)[2] - coordinates for step in np.eye(len(coordinates))
        ]
        point = {
            "scale_log__": np.log(np.abs(signed)),
            "coefficient": layout.prior_mean + centring.rotation @ coordinates,
        }
        gaps.append(density - plain(point) - np.linalg.slogdet(jacobian)[1] - np.log(by_stretched).sum())
    assert np.ptp(gaps) < 1e-3


def test_too_few_draws_lead_to_more(monkeypatch):
    monkeypatch.setattr(fitting, "EFFORTS", (TOO_LITTLE, *fitting.EFFORTS))
    found = fit_model(STAYS, INPUTS).model.diagnostics
    assert (found.method, found.failures) == ("fast", [])
    assert found.earlier_attempts[0].startswith("The fast route with 200 draws: ")


def test_a_fit_that_never_passes_gives_no_model(monkeypatch):
    monkeypatch.setattr(fitting, "EFFORTS", (TOO_LITTLE,))
    with pytest.raises(
        TriageError, match=r"no model was made\. Exact NUTS with 200 draws: .*effective sample"
    ):
        fit_model(STAYS, INPUTS)


def test_an_interruption_while_sampling_gives_no_model(request):
    # A process started in the background ignores Ctrl-C until told otherwise.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    sampling = []

    def interrupt_once_chains_run(fraction, text):
        sampling.append(text == "Sampling")
        if sum(sampling) == 2:
            _thread.interrupt_main()

    with pytest.raises(KeyboardInterrupt):
        fit_model(STAYS, INPUTS, progress=interrupt_once_chains_run)


@pytest.mark.parametrize(("asked", "message"), [({"method": "vi"}, "no method 'vi'"), ({"seed": -1}, "seed")])
def test_impossible_requests_are_refused(asked, message):
    with pytest.raises(TriageError, match=message):
        fit_model(STAYS, INPUTS, **asked)


def test_exact_nuts_is_refused_at_once_on_too_many_stays():
    with pytest.raises(TriageError, match="would take hours"):
        fit_model(STAYS.sample(fitting.MOST_STAYS_FOR_EXACT_NUTS + 1, replace=True), INPUTS, method="nuts")
