"""A model's life: approval by a second person, retirement, rollback, suspension and independent review."""

from dataclasses import dataclass
from datetime import date, timedelta

from triage.errors import Refused, TriageError
from triage.services.guard import Call, service
from triage.services.permissions import Permission
from triage.store import accounts, model_events, models
from triage.store.model_events import LONGEST_BETWEEN_REVIEWS, MADE_LIVE, REVIEWS, Kind, ModelEvent
from triage.store.models import ModelVersion, State, same_person
from triage.typed_text import kept_text


@dataclass(frozen=True)
class Register:
    """Every version, newest first, and all that has been decided about them, oldest first."""

    versions: list[ModelVersion]
    events: list[ModelEvent]
    suspension: ModelEvent | None
    review_due: date | None
    next_review_range: tuple[date, date]
    cannot_approve: dict[int, str | None]  # why this person may not, by version
    cannot_sign_off: str | None

    @property
    def live(self) -> ModelVersion | None:
        return next((version for version in self.versions if version.state is State.APPROVED), None)


@service(Permission.VIEW_MODELS, "model.list")
def register(call: Call) -> Register:
    versions, live = models.versions(call.db), models.approved(call.db)
    return Register(
        versions=versions,
        events=model_events.events(call.db),
        suspension=model_events.suspension(call.db),
        review_due=model_events.review_due(call.db),
        next_review_range=_next_review_range(call),
        cannot_approve={version.id: _bar_to_approval(call, version) for version in versions},
        cannot_sign_off=_bar_to_sign_off(call, live) if live else "No model is live.",
    )


@service(Permission.APPROVE, "model.approve", changes=True)
def approve(call: Call, *, model_id: int, reason: str) -> ModelVersion:
    """Make a candidate the live model, retiring the one that was."""
    version = named_version(call, model_id)
    if version.state is not State.CANDIDATE:
        raise TriageError(f"Model {model_id} is {version.state}. Only a candidate can be approved.")
    if bar := _bar_to_approval(call, version):
        raise Refused(bar)
    models.change(call.db, model_id, approver=call.actor.name, approved_at=call.now)
    version = _make_live(call, version, Kind.APPROVED, reason)
    call.note(self_approved=version.self_approved or None)
    return version


@service(Permission.APPROVE, "model.roll_back", changes=True)
def roll_back(call: Call, *, model_id: int, reason: str) -> ModelVersion:
    """Make a model that was approved before the live one again."""
    version = named_version(call, model_id)
    if version.state is State.APPROVED:
        raise TriageError(f"Model {model_id} is live already.")
    if version.approver is None:
        raise TriageError(f"Model {model_id} was never approved. Roll back to one that was.")
    return _make_live(call, version, Kind.ROLLED_BACK, reason)


@service(Permission.APPROVE, "model.retire", changes=True)
def retire(call: Call, *, model_id: int, reason: str) -> None:
    """Turn down a candidate, or take the live model out of use."""
    if named_version(call, model_id).state is State.RETIRED:
        raise TriageError(f"Model {model_id} is retired already.")
    _record(call, Kind.RETIRED, model_id, reason)
    models.change(call.db, model_id, state=State.RETIRED)


@service(Permission.SUSPEND, "recommendations.suspend", changes=True)
def suspend(call: Call, *, reason: str) -> None:
    """Stop showing risks and recommendations. Clinicians go on deciding by hand."""
    if model_events.suspension(call.db):
        raise TriageError("Recommendations are suspended already.")
    _record(call, Kind.SUSPENDED, _live_id(call), reason)


@service(Permission.SUSPEND, "recommendations.resume", changes=True)
def resume(call: Call, *, reason: str) -> None:
    if not model_events.suspension(call.db):
        raise TriageError("Recommendations are not suspended.")
    _record(call, Kind.RESUMED, _live_id(call), reason)


@service(Permission.SIGN_OFF, "model.sign_off", changes=True)
def sign_off(
    call: Call, *, model_id: int, passed: bool, findings: str, next_review: date | None = None
) -> date:
    """Record an independent review of the live model. Gives the date of the next."""
    version = named_version(call, model_id)
    if version.state is not State.APPROVED:
        raise TriageError(f"Model {model_id} is not live. An independent review is of the model in use.")
    if bar := _bar_to_sign_off(call, version):
        raise Refused(bar)
    earliest, latest = _next_review_range(call)
    next_review = next_review or (latest if passed else call.now.date() + model_events.FIRST_REVIEW)
    if not earliest <= next_review <= latest:
        raise TriageError(f"Set the next review between {earliest} and {latest}.")
    call.note(passed=passed, next_review=str(next_review))
    _record(call, Kind.REVIEW_PASSED if passed else Kind.REVIEW_FAILED, model_id, findings, next_review)
    return next_review


@service(Permission.SIGNED_IN, "notices.view")
def notices(call: Call) -> list[str]:
    """What everyone should know about the live model, as plain text for the top of every page."""
    found = suspension_notices(call)
    if live := models.approved(call.db):
        due = model_events.review_due(call.db)
        if due and due < call.now.date():
            found.append(
                f"Independent review of the live model is overdue: it was due on {due:%d %b %Y}. "
                "An auditor records it on the Model review page."
            )
        reviews = [event for event in model_events.events(call.db, *REVIEWS) if event.model == live.id]
        if reviews and reviews[-1].kind is Kind.REVIEW_FAILED:
            found.append(
                f"The independent review of {reviews[-1].at:%d %b %Y} says the live model needs changes."
            )
    return found


def suspension_notices(call: Call) -> list[str]:
    """One sentence while recommendations are suspended, and otherwise none."""
    held = model_events.suspension(call.db)
    if held is None:
        return []
    return [
        f"{held.by} suspended recommendations on {held.at:%d %b %Y}, so clinicians decide by hand. "
        f"Reason: {held.reason}"
    ]


def named_version(call: Call, model_id: int | None) -> ModelVersion:
    """With no id, the newest. It is named in the audit entry."""
    version = models.version(call.db, model_id)
    call.note(model=version.id)
    return version


def _live_id(call: Call) -> int | None:
    live = models.approved(call.db)
    return live.id if live else None


def _next_review_range(call: Call) -> tuple[date, date]:
    return call.now.date() + timedelta(days=1), call.now.date() + LONGEST_BETWEEN_REVIEWS


def _bar_to_approval(call: Call, version: ModelVersion) -> str | None:
    if not version.held_out_count:
        return (
            f"Model {version.id} was fitted with no stays held out, so nothing shows that it works on new "
            "patients. Fit again with some held out."
        )
    if same_person(call.actor.name, version.author) and sum(a.active for a in accounts.accounts(call.db)) > 1:
        return (
            f"You made model {version.id}, so someone else must approve it. Ask another analyst or a "
            "programme lead to open the Model review page."
        )
    return None


def _bar_to_sign_off(call: Call, version: ModelVersion) -> str | None:
    involved = [made.author for made in models.lineage(call.db, version)]
    involved += [event.by for event in model_events.events(call.db, *MADE_LIVE) if event.model == version.id]
    if any(same_person(call.actor.name, name) for name in involved):
        return f"You built or approved model {version.id}, so its independent review needs someone else."
    return None


def _make_live(call: Call, version: ModelVersion, kind: Kind, reason: str) -> ModelVersion:
    models.read_model(call.workspace, version)  # a damaged file must not displace a sound one
    if live := models.approved(call.db):
        replaced = f"Replaced by model {version.id}."
        model_events.record(call.db, ModelEvent(Kind.RETIRED, live.id, call.actor.name, call.now, replaced))
        models.change(call.db, live.id, state=State.RETIRED)
        call.note(replaces=live.id)
    _record(call, kind, version.id, reason)
    models.change(call.db, version.id, state=State.APPROVED)
    return models.version(call.db, version.id)


def _record(
    call: Call, kind: Kind, model_id: int | None, reason: str, next_review: date | None = None
) -> None:
    reason = kept_text(reason, "findings" if kind in REVIEWS else "reason")
    model_events.record(call.db, ModelEvent(kind, model_id, call.actor.name, call.now, reason, next_review))
    call.note(model=model_id, reason=reason)
