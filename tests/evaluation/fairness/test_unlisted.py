import subprocess
import sys

import numpy as np

from benchmarks.audit_errors import INPUTS, stays_with_inputs
from triage.cohort.inputs import Inputs
from triage.evaluation.fairness.unlisted import search


def test_a_group_that_no_attribute_names_is_found_confirmed_and_described():
    found = search(stays_with_inputs(np.random.default_rng(0), ratio=1.8), INPUTS, effect=0)
    group = found.candidates[0]
    assert group.verdict == "underestimated"
    assert "Lives alone is Yes" in group.description
    assert "Medicines is" in group.description
    assert group.description in found.findings[0]
    assert 1.4 < group.tested.value < 2.1


def test_what_chance_suggests_on_one_half_is_not_confirmed_on_the_other():
    rng = np.random.default_rng(1)
    searches = [search(stays_with_inputs(rng, stays=5000), INPUTS, effect=0) for _ in range(8)]
    suggested = [group for found in searches for group in found.candidates]
    assert len(suggested) > 8
    assert not any(group.confirmed for group in suggested)
    assert searches[0].findings[0].startswith("No unlisted group was confirmed")


def test_too_few_stays_or_inputs_give_a_clear_state():
    stays = stays_with_inputs(np.random.default_rng(0), stays=2000)
    for found in (search(stays.head(100), INPUTS, effect=0), search(stays, Inputs(), effect=0)):
        assert "too few stays or inputs" in found.findings[0]


def test_scikit_learn_is_imported_only_by_the_search():
    code = "import sys, triage.services.fairness; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
