import pytest

from triage.services.fairness import fairness_overview, search_unlisted
from triage.services.guard import operator_at
from triage.services.model_review import fit_evidence, review
from triage.services.refresh import refresh
from triage.store import models


@pytest.mark.parametrize("database", ["sqlite"])
def test_after_a_refresh_another_process_reviews_the_model_without_reading_its_stays(demo, monkeypatch):
    refresh(operator_at(demo.root))
    for reader in ("held_out", "fitting_stays"):
        monkeypatch.setattr(models, reader, lambda *_: pytest.fail("The stays were read again."))

    later = operator_at(demo.root)  # nothing in memory
    version = review(later).version
    assert fairness_overview(later).audit.overall.counts.stays == version.held_out_count
    assert search_unlisted(later, model_id=version.id).findings
    assert set(fit_evidence(later, model_id=version.id).rates) == {"hospital", "department"}
