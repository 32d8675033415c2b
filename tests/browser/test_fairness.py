import re

from playwright.sync_api import expect

from tests.driving import enter_demo, settle
from tests.held_out import with_held_out, with_odd_payers


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)
    return page.get_by_role("tabpanel", name=name)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()
    settle(page)


def test_an_auditor_reads_every_view_and_takes_the_review_pack(page, server, shot, tmp_path):
    enter_demo(page, server, "auditor")
    expect(page.get_by_text("Subgroups audited")).to_be_visible()
    expect(page.get_by_text("Above the dotted line")).to_be_visible()
    shot(page, "fairness")
    for tab, said in {
        "Every subgroup": "subgroups flagged",
        "Offers": "Offer rate: from",
        "Clinicians’ decisions": re.compile("No decisions to audit yet|Offers, overrides and appeals"),
        "Trade-offs": "Equal sensitivity would move",
        "Unlisted groups": "Mixture models find kinds of stay",
        "Other scores": "Findings for LACE",
    }.items():
        expect(open_tab(page, tab)).to_contain_text(said)

    open_tab(page, "Every subgroup").evaluate("panel => panel.scrollIntoView()")
    shot(page, "fairness-subgroups")
    choose(page, "Attribute", "Age")
    choose(page, "Crossed with", "Sex")
    expect(page.get_by_text("80 and over × Female")).to_be_attached()

    with page.expect_download() as started:
        page.get_by_role("link", name="Review pack").click()
    started.value.save_as(tmp_path / "pack.html")
    page.goto("about:blank")
    page.set_content((tmp_path / "pack.html").read_text())
    shot(page, "review-pack", app=False)
    expect(page.get_by_role("img", name="Calibration curve: Everyone")).to_be_visible()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 673, "height": 900})  # A4 less its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 673


def test_markup_in_a_subgroups_name_stays_text(page, server, served_demo):
    """The `page` fixture also fails on any request to another host."""

    def understated(stays):
        odd = with_odd_payers(stays)
        return odd.assign(risk=odd["risk"].mask(odd.index % 3 == 0, odd["risk"] / 3))

    model = with_held_out(served_demo, understated)
    enter_demo(page, server, "auditor")
    choose(page, "Model", f"Model {model}")
    choose(page, "Attribute", "Payer")
    expect(page.get_by_test_id("stAlert").first).to_contain_text("=1+1 <img src=")
    for tab in ("Calibration", "Every subgroup", "Trade-offs"):
        expect(open_tab(page, tab)).to_contain_text("=1+1 <img src=")
    expect(page.get_by_test_id("stMain").locator("img")).to_have_count(0)
