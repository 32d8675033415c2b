"""A morning's work on the simulated patients, so that the demo's pages are not empty."""

import math

from triage.decision.choices import Choice, Outcome, Progress
from triage.decision.policy import Policy
from triage.services.appeals import appeal_evidence, decide_appeal, lodge_appeal
from triage.services.decisions import Decision, decide, record_progress
from triage.services.guard import Caller
from triage.services.patients import view_patient
from triage.services.policy import adopt_policy, policy_basis
from triage.services.worklist import View, worklist

SHARE_WITH_A_PLACE = 0.3
LEAST_PLACES = 14
_WHAT_FOLLOWED = ((Progress.ACCEPTED, Progress.COMPLETED), (Progress.ACCEPTED,), (Progress.DECLINED,), (), ())


def seed_activity(*, clinician: Caller, lead: Caller) -> None:
    """Adopt a policy with limited places, then decide, override, defer and appeal through the services.

    The patients at the top of the list are left for the visitor.
    """
    basis = policy_basis(lead)
    places: dict[str, int | None] = {
        name: max(math.ceil(SHARE_WITH_A_PLACE * weekly), LEAST_PLACES)
        for name, weekly in basis.discharges.items()
    }
    reason = "Demo: illustrative costs, with places for about three discharges in ten."
    adopt_policy(lead, policy=Policy(places=places), reason=reason, replaces=basis.versions[-1].id)

    for steps in _WHAT_FOLLOWED:
        if offer := _decide_next(clinician, Choice.OFFER):
            for step in steps:
                record_progress(clinician, decision_id=offer.id, progress=step)
    _decide_next(clinician, Choice.DEFER, note="Discharge date not settled. Review tomorrow.")
    _decide_next(clinician, Choice.OFFER, View.ALL, "social_need", "Sole carer for a partner with dementia.")
    if refused := _decide_next(clinician, Choice.NO_OFFER, reason="out_of_area"):
        grounds = "The patient will stay with a relative near the hospital for the first month."
        appeal = lodge_appeal(clinician, stay_id=refused.stay_id, grounds=grounds)
        explanation = "The temporary address is inside the area served."
        seen = appeal_evidence(lead, appeal_id=appeal.id).seen
        decide_appeal(lead, appeal_id=appeal.id, outcome=Outcome.UPHELD, explanation=explanation, seen=seen)
    if refused := _decide_next(clinician, Choice.NO_OFFER, reason="already_supported"):
        lodge_appeal(
            clinician,
            stay_id=refused.stay_id,
            grounds="The family say that the home visits ended last month.",
        )


def _decide_next(
    clinician: Caller, choice: Choice, view: View = View.TO_REVIEW, reason: str | None = None, note: str = ""
) -> Decision | None:
    """Decide about the last undecided patient on the first page to review, or on the last page of all."""
    pages = worklist(clinician, view=view).pages if view == View.ALL else 1
    listed = worklist(clinician, view=view, page=pages)
    for row in listed.rows.iloc[::-1].itertuples():
        if not row.choice and listed.places[row.hospital].left:
            seen = view_patient(clinician, stay_id=row.stay_id).seen
            return decide(clinician, stay_id=row.stay_id, choice=choice, seen=seen, reason=reason, note=note)
    return None
