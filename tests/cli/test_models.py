"""`triage fit`, `evaluate`, `score` and `model`, and the Python interface beside them."""

import getpass
import json
import re
import shutil
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import log_loss, roc_auc_score

import triage
from tests.simulated import END
from triage.cli.main import main
from triage.cohort.simulation import simulate

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def run(workspace, *arguments, fails=False, **options):
    result = CliRunner().invoke(
        main, [*map(str, arguments), "--workspace", str(workspace)], catch_exceptions=False, **options
    )
    assert bool(result.exit_code) == fails, result.output
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds `stays.csv`, a workspace with one candidate, and what `fit --json` printed."""
    folder = tmp_path_factory.mktemp("fitted")
    simulate(stays=4000, seed=5, end=END).to_csv(folder / "stays.csv", index=False)
    run(folder / "workspace", "import", folder / "stays.csv", "--mapping", "demo")
    (folder / "fit.json").write_text(run(folder / "workspace", "fit", "--seed", 7, "--json").stdout)
    return folder


@pytest.fixture
def fitted(folder, tmp_path):
    return shutil.copytree(folder / "workspace", tmp_path / "workspace")


def test_fit_reports_its_checks_and_records_how_to_repeat_it(folder, fitted):
    printed = json.loads((folder / "fit.json").read_text())
    assert list(printed) == [
        "model",
        "method",
        "seconds",
        "rhat_max",
        "ess_min",
        "divergences",
        "pareto_k",
        "earlier_attempts",
    ]
    assert (printed["model"], printed["divergences"]) == (1, 0)
    (record,) = json.loads(run(fitted, "model", "list", "--json").stdout)["models"]
    assert (record["state"], record["author"]) == ("candidate", f"os:{getpass.getuser()}")
    assert (record["request"]["seed"], record["libraries"]["numpy"]) == (7, np.__version__)


def test_evaluate_gives_figures_that_its_own_file_reproduces(fitted, tmp_path):
    figures = json.loads(run(fitted, "evaluate", "--json", "--out", tmp_path / "held.csv").stdout)
    held = pd.read_csv(tmp_path / "held.csv")
    assert list(held) == ["stay_id", "readmitted", "risk", "risk_low", "risk_high"]
    assert figures["auroc"] == pytest.approx(roc_auc_score(held["readmitted"], held["risk"]), abs=1e-4)
    assert figures["log_loss"] == pytest.approx(log_loss(held["readmitted"], held["risk"]), abs=1e-5)
    assert figures["lace"]["stays"] == figures["stays"] == len(held)
    assert {"attribute", "subgroup", "verdict"} <= set(figures["subgroups"][0])


def test_score_has_every_stay_in_the_files_order_and_agrees_with_evaluate(folder, fitted, tmp_path):
    given = pd.read_csv(folder / "stays.csv", dtype=str).sample(1500, random_state=0)
    assert (given["disposition"] == "died").any()
    given.to_csv(tmp_path / "some.csv", index=False)
    said = run(fitted, "score", tmp_path / "some.csv", "--out", tmp_path / "risks.csv").output
    assert "model 1 (the newest: candidate, not approved for use)" in said
    risks = pd.read_csv(tmp_path / "risks.csv", dtype={"stay_id": str})
    assert list(risks) == ["stay_id", "risk", "risk_low", "risk_high"]
    assert risks["stay_id"].tolist() == given["stay_id"].tolist()
    assert risks.eval("0 < risk_low < risk < risk_high < 1").all()

    run(fitted, "evaluate", "--out", tmp_path / "held.csv")
    both = risks.merge(pd.read_csv(tmp_path / "held.csv", dtype={"stay_id": str}), on="stay_id")
    assert len(both) > 200
    np.testing.assert_allclose(both["risk_x"], both["risk_y"], atol=1e-6)


def test_score_says_which_inputs_a_file_lacks(fitted, tmp_path):
    (tmp_path / "bare.csv").write_text("stay_id,age\n007,85\n8,30\n")
    said = run(fitted, "score", tmp_path / "bare.csv", "--out", tmp_path / "risks.csv").stderr
    assert re.search("not in the file.*Sodium", said)
    old, young = pd.read_csv(tmp_path / "risks.csv", dtype={"stay_id": str}).itertuples()
    assert (old.stay_id, old.risk > young.risk) == ("007", True)


def test_a_model_whose_file_fails_its_checksum_scores_nobody(folder, fitted, tmp_path):
    (model,) = (path for path in (fitted / "files").iterdir() if b"coefficients.npy" in path.read_bytes())
    model.write_bytes(model.read_bytes() + b" ")
    said = run(fitted, "score", folder / "stays.csv", "--out", tmp_path / "risks.csv", fails=True).output
    assert "fails its checksum" in said
    assert not (tmp_path / "risks.csv").exists()


def test_mistakes_get_a_plain_message(folder, fitted, tmp_path):
    empty, stays = tmp_path / "empty", folder / "stays.csv"
    for workspace, arguments, words in [
        (empty, ["fit"], "No stays have been imported"),
        (empty, ["evaluate"], "No model has been fitted"),
        (empty, ["score", stays, "--out", tmp_path / "out.csv"], "No model has been fitted"),
        (fitted, ["fit", "--holdout", "1.5"], "holdout should be less than 1"),
        (fitted, ["fit", "--holdout", "0.999"], "Too few events"),
        (fitted, ["fit", "--mapping", "demo"], "go with --partitions"),
        (fitted, ["evaluate", "--model", 10**30], "There is no model"),
        (fitted, ["score", stays, "--out", stays], "would be lost"),
        (fitted, ["model", "rollback", 1, "--reason", "Why not"], "never approved"),
    ]:
        assert words in run(workspace, *arguments, fails=True).output
    assert len(json.loads(run(fitted, "model", "list", "--json").stdout)["models"]) == 1


def test_approval_shows_the_checks_first_and_the_other_decisions_follow(fitted):
    declined = run(fitted, "model", "approve", 1, "--reason", "Sound", input="n\n", fails=True).output
    assert declined.index("Fairness") < declined.index("Approve model 1?")
    assert "its author approved it" in run(fitted, "model", "approve", 1, "--reason", "Sound", "--yes").output
    assert "someone else" in run(fitted, "model", "sign-off", 1, "--findings", "Fine", fails=True).output
    run(fitted, "model", "suspend", "--reason", "Feed broken")
    assert re.search("self-approved.*Feed broken", run(fitted, "model", "list").output, re.DOTALL)
    run(fitted, "model", "resume", "--reason", "Mended")
    run(fitted, "model", "retire", 1, "--reason", "Old")
    assert "live again" in run(fitted, "model", "rollback", 1, "--reason", "Still the best").output


def test_a_model_keeps_its_evidence_but_is_cautioned_once_its_data_are_withdrawn(fitted):
    before = json.loads(run(fitted, "evaluate", "--json").stdout)["checks"]
    run(fitted, "withdraw", 1, "--reason", "The wrong file")
    after = json.loads(run(fitted, "evaluate", "--json").stdout)["checks"]
    assert [check["name"] for check in after if check not in before] == ["Data"]


def test_the_guides_commands_run_and_their_sensitivity_joins_the_verdict(
    folder, fitted, tmp_path, monkeypatch
):
    def grade(model):
        checks = json.loads(run(fitted, "evaluate", "--model", model, "--json").stdout)["checks"]
        return next(check["grade"] for check in checks if check["name"] == "Sensitivity")

    monkeypatch.chdir(tmp_path)
    shutil.copy(folder / "stays.csv", tmp_path)
    commands = "".join(examples("guides/analyst.md", "sh")).splitlines()
    *_, refits = [run(fitted, *command.split()[1:]).stdout for command in commands]
    assert re.findall(r"\n\n(.+)", refits) == ["Priors", "Missing values", "Outliers", "Dropping terms"]
    assert grade(1) == "not known" != grade(2)


def test_the_python_page_runs_and_its_seed_repeats_the_commands_fit(folder, fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(folder / "stays.csv", tmp_path)
    run(fitted, "model", "export", "--out", "model.nc")
    names = {}
    for example in examples("python.md", "python"):
        exec(example, names)
    model, exported = names["model"], az.from_netcdf("model.nc")
    np.testing.assert_array_equal(
        exported["posterior"]["coefficient"], model.data["posterior"]["coefficient"]
    )
    assert (
        names["result"].overall.auroc.value == json.loads(run(fitted, "evaluate", "--json").stdout)["auroc"]
    )
    assert [variable.name for variable in model.pymc_model.observed_RVs] == ["readmitted"]
    with pytest.raises(triage.TriageError, match="read_extract"):
        triage.predict(model, pd.read_csv("stays.csv"))
    with pytest.warns(UserWarning, match="flatter the model"):
        triage.evaluate(model, "stays.csv")
    with pytest.raises(triage.TriageError, match=r"no option no_interactions\. Choose from: .*interactions"):
        triage.fit(names["cohort"], options={"no_interactions": True})
