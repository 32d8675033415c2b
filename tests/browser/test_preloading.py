import pytest

from tests.driving import enter_as, sign_in_as
from triage.web.preloading import AFTER_MILLISECONDS


@pytest.mark.parametrize(("roles", "preloaded"), [(["clinician"], False), (["clinician", "lead"], True)])
def test_the_worklist_loads_the_chart_scripts_only_for_someone_with_charts_to_see(
    page, server, served_demo, roles, preloaded
):
    scripts = []
    page.on("response", lambda response: response.ok and scripts.append(response.url))
    enter_as(page, server, sign_in_as(served_demo, *roles))
    assert page.title() == "Worklist · Triage"
    page.wait_for_timeout(4 * AFTER_MILLISECONDS)
    for name in ("PlotlyChart", "DataFrame"):
        assert any(f"/{name}." in url for url in scripts) == preloaded, name
