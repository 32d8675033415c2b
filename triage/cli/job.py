"""The process behind a fit or a sensitivity check that was started from a page: `WORKSPACE JOB_ID`."""

import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from triage.errors import TriageError


def run_job(root: Path, job_id: str) -> None:
    """Refreshing here spares the server's own process that work."""
    from triage.services.fits import carry_out_fit
    from triage.services.guard import operator_at
    from triage.services.jobs import JobKind, recent_jobs
    from triage.services.refresh import refresh
    from triage.services.sensitivity import carry_out_sensitivity, run_sensitivity

    caller = operator_at(root)
    job = next(status.job for status in recent_jobs(caller) if status.job.id == job_id)
    if job.kind is JobKind.FIT:
        model_id = carry_out_fit(caller, job_id).id
        refresh(caller)
        run_sensitivity(caller, model_id=model_id)
    else:
        carry_out_sensitivity(caller, job_id)
    refresh(caller)


if __name__ == "__main__":
    # Before any library starts a thread, since threads inherit it. On Windows the parent sets the priority.
    if sys.platform != "win32":
        os.nice(10)  # a tenth of a page's share: at the lowest priority a busy server would starve it
    try:
        with suppress(TriageError):  # the job's record has it
            run_job(Path(sys.argv[1]), sys.argv[2])
    except (Exception, KeyboardInterrupt) as error:
        # Where it happened, without the message, which might quote a patient's values.
        sys.exit("".join([*traceback.format_tb(error.__traceback__), type(error).__name__]))
