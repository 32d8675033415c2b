from datetime import timedelta

import pandas as pd
import pytest

from tests.clinic import logged
from triage.decision.policy import Policy
from triage.errors import Refused, TriageError
from triage.services.policy import adopt_policy, decision_curves, explore_policy, policy_basis, who_gains
from triage.services.worklist import worklist
from triage.store import models

sqlite_only = pytest.mark.parametrize("database", ["sqlite"])


@pytest.fixture
def lead(demo, signed_in):
    return signed_in(demo, "lead")


@pytest.fixture
def held_out(demo):
    with demo.transaction() as db:
        return models.held_out(demo, models.approved(db))


@sqlite_only
def test_exploring_counts_the_held_out_stays_and_changes_nothing(lead, held_out):
    policy = Policy(offer_cost=600)
    found, basis = explore_policy(lead, policy=policy), policy_basis(lead)
    offered = held_out[held_out["risk"] > policy.threshold]
    weeks = ((basis.dates[1] - basis.dates[0]).days + 1) / 7

    assert found.explored.offers.value == pytest.approx(len(offered) / weeks)
    assert found.explored.prevented.value == pytest.approx(0.18 * offered["readmitted"].sum() / weeks)
    assert found.live.offers.value > found.explored.offers.value
    assert [version.id for version in basis.versions] == [0]
    assert set(decision_curves(lead)["strategy"]) == {"Triage", "LACE", "Offer to everyone"}


@sqlite_only
def test_week_by_week_has_every_whole_week_and_no_other(lead):
    first, last = policy_basis(lead).dates
    mondays = pd.date_range(first, last - timedelta(days=6), freq="W-MON")
    assert explore_policy(lead, policy=Policy()).weeks["week"].tolist() == list(mondays.date)


@sqlite_only
def test_subgroups_account_for_every_offer_gained_or_lost(lead, held_out):
    policy = Policy(offer_cost=600)
    found, shifts = explore_policy(lead, policy=policy), who_gains(lead, policy=policy, attribute="sex")
    women = held_out[held_out["sex"] == "female"]

    assert shifts["gained"].sum() == 0
    assert shifts["lost"].sum() == pytest.approx(found.live.offers.value - found.explored.offers.value)
    assert shifts.set_index("subgroup")["after"]["Female"] == pytest.approx(
        (women["risk"] > policy.threshold).mean()
    )


def test_adopting_needs_the_role_and_a_reason_and_makes_a_version(demo, lead, signed_in):
    policy = Policy(offer_cost=450, places={"North": 3, "South": None}, default_places=20)
    with pytest.raises(Refused):
        adopt_policy(signed_in(demo, "analyst"), policy=policy, reason="Mine", replaces=0)
    with pytest.raises(TriageError, match="Write the reason"):
        adopt_policy(lead, policy=policy, reason="  ", replaces=0)
    with pytest.raises(TriageError, match="already the live policy"):
        adopt_policy(lead, policy=Policy(), reason="No change", replaces=0)

    adopted = adopt_policy(lead, policy=policy, reason="Finance's figures", replaces=0)

    assert policy_basis(lead).versions[1:] == [adopted]
    assert (adopted.id, adopted.who, adopted.policy) == (1, "lead", policy)
    assert worklist(signed_in(demo, "clinician")).threshold == policy.threshold
    assert logged(demo, "policy.adopt")[0]["policy"] == 1
    with pytest.raises(TriageError, match="adopted version 1 while you were exploring"):
        adopt_policy(lead, policy=Policy(offer_cost=100), reason="From a stale page", replaces=0)


@sqlite_only
def test_a_lead_for_one_hospital_sees_and_changes_only_its_places(demo, held_out, signed_in):
    own, other = held_out["hospital"].unique()[:2]
    local = signed_in(demo, "lead", hospitals=[own])
    basis = policy_basis(local)
    assert (list(basis.discharges), basis.stays) == ([own], (held_out["hospital"] == own).sum())
    for policy in (Policy(offer_cost=100), Policy(places={other: 5}), Policy(default_places=5)):
        with pytest.raises(Refused, match="only their places"):
            adopt_policy(local, policy=policy, reason="Ours", replaces=0)
    assert adopt_policy(local, policy=Policy(places={own: 5}), reason="Ours", replaces=0).id == 1


@sqlite_only
def test_without_a_model_the_page_says_what_to_do(workspace, signed_in):
    with pytest.raises(TriageError, match="triage fit"):
        policy_basis(signed_in(workspace, "lead"))
