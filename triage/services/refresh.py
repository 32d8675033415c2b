"""Working out ahead of time what the pages will ask for.

A command refreshes before it ends. A page never waits: its server notices the change and refreshes meanwhile.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from filelock import FileLock

from triage.errors import TriageError
from triage.services.data_quality import quality
from triage.services.guard import Call, Caller, service
from triage.services.permissions import Permission
from triage.store import models, policies, stays

WATCH_SECONDS = 2


def refresh(caller: Caller) -> None:
    """Score current patients and fill the cache for every page."""
    # A command and a server that notices its change take turns, so the second reads what the first made.
    with FileLock(caller.workspace.root / "refresh.lock", mode=0o600):
        _fill_cache(caller)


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


@service(Permission.OPERATE, "results.refresh")
def _fill_cache(call: Call) -> None:
    for step in _steps(call):
        # What cannot be worked out yet, its own page explains.
        with suppress(TriageError):
            step(call)


def _steps(call: Call) -> list[Callable[[Call], object]]:
    # Until there is a model, loading the libraries that judge one would only slow a first import.
    if models.newest(call.db) is None:
        return [quality]

    from triage.services.caseload import caseload
    from triage.services.fairness import warm_fairness
    from triage.services.model_review import warm_review
    from triage.services.monitoring import monitoring_summary
    from triage.services.policy import warm_policy

    return [caseload, quality, warm_policy, monitoring_summary, warm_fairness, warm_review]
