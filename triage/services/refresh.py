"""Working out ahead of time what the pages will ask for."""

from collections.abc import Callable
from contextlib import suppress

from triage.errors import TriageError
from triage.services.guard import Call, Caller, service
from triage.services.permissions import Permission


def _steps(call: Call) -> list[Callable[[Call], object]]:
    """Each fills the cache. Imported here because the services that change things import this module."""
    from triage.services.data_quality import quality
    from triage.store.models import newest

    # Until there is a model, loading the libraries that judge one would double a first import's time.
    if newest(call.db) is None:
        return [quality]

    from triage.services.caseload import caseload
    from triage.services.fairness import warm_fairness
    from triage.services.model_review import warm_review
    from triage.services.monitoring import monitoring_summary
    from triage.services.policy import warm_policy

    return [caseload, quality, warm_policy, warm_review, warm_fairness, monitoring_summary]


@service(Permission.SIGNED_IN, "results.refresh")
def _warm(call: Call) -> None:
    for step in _steps(call):
        # The change that led here is committed. What cannot be worked out yet, its own page explains.
        with suppress(TriageError):
            step(call)


def refresh(caller: Caller) -> None:
    """Score current patients and warm every page, after an import, an approval or a new policy."""
    _warm(caller)
