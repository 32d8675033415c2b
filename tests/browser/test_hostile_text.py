"""Markdown, HTML and formulas in imported and typed fields stay text on every page and in every export."""

import csv
import io

from tests.clinic import first, look_and_decide
from tests.driving import Server, enter_as, tour
from tests.simulated import END
from triage.cohort.simulation import simulate
from triage.decision.policy import Policy
from triage.extract.mapping import load_mapping
from triage.roles import Role
from triage.services.appeals import lodge_appeal
from triage.services.audit_log import Search, export_log
from triage.services.fits import run_fit
from triage.services.imports import import_files
from triage.services.models import approve, resume, suspend
from triage.services.policy import adopt_policy

HOSTILE = "=![x](/evil) <a href='/evil'>y</a><img src=/evil> www.evil.test :red[z] $a$"
LIVE = "img[src*=evil], a[href*=evil], a[*|href*=evil], .katex"
COLUMNS = ("patient_id", "patient_name", "hospital", "department", "language", "ethnicity", "payer")


def test_every_page_and_tab(workspace, signed_in, tmp_path, page):
    stays = simulate(stays=4000, seed=5, end=END)
    for column in COLUMNS:
        stays[column] = HOSTILE + stays[column].astype("str")
    file = tmp_path / "![x](evil) www.evil.test.parquet"
    stays.to_parquet(file)
    mapping = load_mapping("demo")
    labels = {column: f"{HOSTILE} {column}" for column in mapping.predictors.numeric}
    person = signed_in(workspace, *Role, name="sso:![x](/evil) www.evil.test")
    import_files(person, [file], mapping.model_copy(update={"labels": labels}))
    approve(person, model_id=run_fit(person).id, reason=HOSTILE)
    adopt_policy(person, policy=Policy(offer_cost=250), reason=HOSTILE, replaces=0)
    suspend(person, reason=HOSTILE)
    resume(person, reason=HOSTILE)
    stay = first(person)["stay_id"]
    look_and_decide(person, stay, "no_offer", reason="other", note=HOSTILE)
    lodge_appeal(person, stay_id=stay, grounds=HOSTILE)

    asked, shown_as_text, exports = [], set(), [export_log(person, search=Search())]
    page.on("request", lambda request: asked.append(request.url))
    with Server(workspace.root) as server:
        enter_as(page, server, person)
        for place in tour(page):
            assert page.locator(LIVE).evaluate_all("all => all.map(each => each.outerHTML)") == [], place
            assert page.get_by_text("Something went wrong").count() == 0, f"{place}\n{server.output}"
            if page.get_by_text("<a href='/evil'>").count():
                shown_as_text.add(place.split(",")[0])
            for link in page.locator("a[href^='/download/']").all():
                exports.append(page.request.get(server.url + link.get_attribute("href")).body())
        assert "evil" not in server.output

    assert [url for url in asked if "evil" in url] == []
    assert shown_as_text >= {"Worklist", "Patient", "Model review", "Fairness"}
    documents = [export.decode() for export in exports if export.lower().startswith(b"<!doctype")]
    tables = [export.decode() for export in exports if export[:1].isalpha()]
    assert len(documents) >= 2
    assert len(tables) >= 2
    for document in documents:
        page.set_content(document)
        assert page.locator(LIVE).count() == 0
    cells = [cell for table in tables for row in csv.reader(io.StringIO(table)) for cell in row]
    assert any("evil" in cell for cell in cells)
    assert [cell for cell in cells if cell.startswith("=")] == []
