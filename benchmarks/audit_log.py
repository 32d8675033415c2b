"""Searching and verifying a long audit log: `python -m benchmarks.audit_log [--entries N]`."""

import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from triage.services.audit_log import Search, log_choices, search_log, verify_log
from triage.services.guard import operator_at
from triage.store.audit import Event

DAYS = 1000
START = datetime(2024, 1, 1, tzinfo=UTC)


@click.command(help=__doc__)
@click.option("--entries", default=1_000_000)
def main(entries: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        caller = operator_at(Path(folder))
        workspace, a_day = caller.workspace, entries // DAYS
        for day in range(DAYS):
            events = [
                Event(f"nurse{n % 50}", f"action.{n % 7}", patient=str(n * 7919 % 90_001), model=1, policy=1)
                for n in range(day * a_day, (day + 1) * a_day)
            ]
            with workspace.transaction(changes=True) as db:
                head = workspace.chain.append(db, events, START + timedelta(days=day))
        workspace.chain.advance(head)

        first, last = START.date(), START.date() + timedelta(days=DAYS)
        searches = {
            "no filter": Search(),
            "one patient": Search(patient="4242"),
            "one person": Search(actor="nurse7"),
            "the oldest day": Search(first_day=first, last_day=first),
            "every day": Search(first_day=first, last_day=last),
            "person, actions and days": Search(None, "nurse7", ("action.1", "action.2"), None, first, last),
            "no match": Search(actor="nurse7", outcome="refused"),
        }
        runs = {
            name: lambda search=search: search_log(caller, search=search) for name, search in searches.items()
        }
        runs["filter choices"] = lambda: log_choices(caller)
        runs["verify"] = lambda: verify_log(caller).intact or exit("The log did not verify.")
        for name, run in runs.items():
            began = time.perf_counter()
            run()
            seconds, target = time.perf_counter() - began, 20 if name == "verify" else 1
            print(f"{name:28}{seconds:8.3f} s {seconds / target:6.2f} of the target")


if __name__ == "__main__":
    main()
