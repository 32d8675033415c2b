import numpy as np
import pytest
from dcurves import dca

from benchmarks.audit_errors import simulated_stays
from triage.evaluation.decision_curve import EVERYONE, decision_curve


def test_net_benefit_agrees_with_dcurves():
    stays = simulated_stays(np.random.default_rng(0), stays=3000, levels=())
    thresholds = np.array([0.02, 0.1, 0.15, 0.3])
    theirs = dca(stays[["readmitted", "risk"]], "readmitted", ["risk"], thresholds=list(thresholds))
    ours = decision_curve(stays, thresholds=thresholds)
    for strategy, model in [("Triage", "risk"), (EVERYONE, "all")]:
        expected = theirs.loc[theirs["model"] == model, "net_benefit"].to_numpy(float)
        assert ours.loc[ours["strategy"] == strategy, "net_benefit"].to_numpy() == pytest.approx(expected)
    assert ours.eval("low < net_benefit < high").all()
