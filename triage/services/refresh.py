"""Working out ahead of time what the pages will ask for."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from triage.errors import TriageError
from triage.services.guard import Call, Caller, service
from triage.services.permissions import Permission
from triage.store import models, policies, stays

WATCH_SECONDS = 5


def _steps(call: Call) -> list[Callable[[Call], object]]:
    """Each fills the cache. Imported here because the services that change things import this module."""
    from triage.services.data_quality import quality

    # Until there is a model, loading the libraries that judge one would double a first import's time.
    if models.newest(call.db) is None:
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


def keep_warm(caller: Caller, stop: threading.Event) -> None:
    """For a server's own thread: refresh at the start, and whenever the data, models or policy change."""
    warmed = None
    while not stop.is_set():
        try:
            with caller.workspace.transaction() as db:
                in_use = stays.data_version(db), models.versions(db), policies.live_policy(db).id
            if in_use != warmed:
                warmed = in_use
                refresh(caller)
        except TriageError:
            logging.getLogger(__name__).exception("Pages could not be prepared ahead of time")
        stop.wait(WATCH_SECONDS)
