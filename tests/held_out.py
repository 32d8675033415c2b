"""Candidates whose held-out stays a test chooses, without the cost of a fit."""

from dataclasses import replace

from triage.store import models

MARKUP = '=1+1 <img src="http://example.invalid/a.png"> ![x](http://example.invalid/b.png)'


def with_held_out(workspace, change, **fields):
    """A copy of the approved model whose held-out stays are `change(stays)`. Gives its id."""
    with workspace.transaction(changes=True) as db:
        live = models.approved(db)
        stays = change(models.held_out(workspace, live).copy())
        copy = replace(
            live,
            state=models.State.CANDIDATE,
            approver=None,
            approved_at=None,
            held_out_file=models.put_stays(workspace, stays),
            held_out_count=len(stays),
        )
        return models.add(db, replace(copy, **fields)).id


def with_odd_payers(stays):
    """Three patients' payer is rare, and a third of the rest have one whose name is markup."""
    payer = stays["payer"].astype("str").mask(stays.index % 3 == 0, MARKUP)
    return stays.assign(payer=payer.mask(stays.index < 3, "Rare Mutual").astype("category"))
