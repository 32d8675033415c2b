"""The states of the worklist, patient and policy pages that need no browser."""

import pytest
from streamlit.testing.v1 import AppTest

from tests.clinic import first, look_and_decide, set_policy
from triage.decision.words import in_100
from triage.services.appeals import lodge_appeal
from triage.services.guard import who_is
from triage.services.models import notices, suspend
from triage.services.patients import view_patient
from triage.store.policies import live_policy
from triage.web import policy_sliders

pytestmark = pytest.mark.parametrize("database", ["sqlite"])


def one_page(shown):
    import streamlit as st

    from triage.paths import APP_DIR

    names = ("worklist", "patient", "policy", "governance")
    st.navigation([st.Page(APP_DIR / "pages" / f"{name}.py", default=name == shown) for name in names]).run()


def opened(name, caller, **state):
    app = AppTest.from_function(one_page, args=(name,), default_timeout=60)
    for key, value in {"caller": caller, "actor": who_is(caller), **state}.items():
        app.session_state[key] = value
    return run(app)


def run(app_or_widget):
    app = app_or_widget.run()
    assert not app.exception
    return app


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label.startswith(label))


def text(elements):
    return " ".join(element.value for element in elements).replace("\\", "")


@pytest.fixture
def nurse(demo, signed_in):
    return signed_in(demo, "clinician", name="nurse")


def test_while_suspended_the_pages_say_why_and_still_take_a_decision(demo, nurse, signed_in):
    stay_id = first(nurse)["stay_id"]
    suspend(signed_in(demo, "lead"), reason="Coding has changed")
    assert "Coding has changed" in notices(nurse)[0]
    assert not opened("worklist", nurse).warning

    page = opened("patient", nurse, open_stay=stay_id)
    assert "Coding has changed" in text(page.markdown)
    assert not page.header
    assert "Offered by nurse" in text(run(labelled(page.button, "Offer support").click()).markdown)


def test_an_empty_view_says_what_to_do(nurse):
    assert "Start under To review" in text(opened("worklist", nurse, **{"worklist view": "Mine"}).info)


def test_with_no_patient_open_one_can_be_found(nurse):
    patient, page = first(nurse), opened("patient", nurse)
    page = run(page.text_input[0].set_value(patient["patient_id"]))
    assert text(run(page.button[0].click()).title) == patient["patient_name"]


def test_a_lead_decides_an_appeal_in_governance_without_seeing_a_name(demo, nurse, signed_in):
    patient = first(nurse)
    look_and_decide(nurse, patient["stay_id"], "no_offer", reason="out_of_area")
    lodge_appeal(nurse, stay_id=patient["stay_id"], grounds="Has moved")
    page = opened("governance", signed_in(demo, "lead"), governance="Appeals")
    assert patient["patient_id"] in text(page.caption)
    assert patient["patient_name"] not in text(page.caption) + text(page.markdown)

    assert "Reason: lives outside the area served" in text(page.markdown)
    assert "Offer recommended" in text(page.markdown)
    assert f"About {in_100(patient['risk'])} in 100" in text(page.markdown)

    labelled(page.text_input, "Your explanation").set_value("Now in area")
    page.session_state["governance"] = "Appeals"
    run(labelled(page.button, "Uphold").click())

    assert view_patient(nurse, stay_id=patient["stay_id"]).decision.reason == "appeal_upheld"


@pytest.mark.parametrize(
    "settings", [{"effect": 0, "effect_margin": 0}, {"default_places": 0, "offer_cost": 0}]
)
def test_a_policy_that_offers_nothing_is_drawn(demo, signed_in, settings):
    set_policy(demo, **settings)
    page = opened("policy", signed_in(demo, "analyst"))
    for view in ("Decision curve", "Who gains or loses", "Week by week", "By hospital", "Versions"):
        page.session_state["policy view"] = view
        assert labelled(run(page).tabs, view).children
    assert "This is the live policy" in text(page.markdown)
    assert "none is prevented" in page.get("html")[0].proto.body
    assert "Adopt this policy" not in [button.label for button in page.button]


def test_with_many_hospitals_there_is_one_slider_and_its_exceptions(demo, nurse, signed_in, monkeypatch):
    monkeypatch.setattr(policy_sliders, "MOST_SLIDERS", 3)
    hospital = first(nurse)["hospital"]
    set_policy(demo, default_places=5, places={hospital: None})
    page = opened("policy", signed_in(demo, "lead"))
    assert [(slider.label, slider.value) for slider in page.select_slider] == [
        ("At each hospital", 5),
        (hospital, "No limit"),
    ]
    assert page.select_slider[0].options == page.select_slider[1].options
    assert "This is the live policy" in text(page.markdown)

    page = run(page.multiselect[0].set_value([]))

    assert "Exploring" in text(page.markdown)
    with demo.transaction() as db:
        assert live_policy(db).policy.places == {hospital: None}
