"""Steps of a clinician's day that several tests take."""

import pandas as pd

from triage.decision.policy import Policy
from triage.services.decisions import decide
from triage.services.patients import view_patient
from triage.services.worklist import View, worklist
from triage.store import audit, policies


def everyone(caller, view=View.ALL, **filters):
    """Every page of a view."""
    pages = worklist(caller, view=view, **filters).pages
    return pd.concat(worklist(caller, view=view, page=n + 1, **filters).rows for n in range(pages))


def first(caller, recommendation="offer", **filters):
    """The first undecided patient with this recommendation."""
    rows = everyone(caller, **filters)
    return rows[(rows["recommendation"] == recommendation) & (rows["choice"] == "")].iloc[0]


def look_and_decide(caller, stay_id, choice, **details):
    seen = view_patient(caller, stay_id=stay_id).seen
    return decide(caller, stay_id=stay_id, choice=choice, seen=seen, **details)


def set_policy(workspace, **settings):
    """One place a week is released on Monday, so it is there whichever day a test runs."""
    with workspace.transaction(changes=True) as db:
        now = pd.Timestamp.now("UTC").to_pydatetime()
        return policies.add_policy(db, Policy(**settings), who="lead", at=now, reason="For a test")


def logged(workspace, action):
    with workspace.transaction() as db:
        return audit.entries(db, audit.Search(actions=(action,)), limit=10_000)
