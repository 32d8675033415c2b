"""The Model review page's evidence from held-out stays: results, comparisons and sensitivity."""

import pandas as pd
import streamlit as st

from triage.charts.calibration import calibration_chart, calibration_panels, curve_table
from triage.charts.decision_curve import decision_curve_chart
from triage.charts.model_review import changes_chart
from triage.evaluation.estimate import describe
from triage.evaluation.review.contest import Contest
from triage.inference.variants import MOST_FITTED, Topic
from triage.services.model_review import Review, side_by_side
from triage.services.models import ModelVersion, Register
from triage.services.permissions import Permission
from triage.services.sensitivity import start_sensitivity
from triage.web import session
from triage.web.components import chart, explained
from triage.web.model_decisions import version_name
from triage.web.model_fitting import setting_in_words
from triage.web.text import plain

MOST_TERMS_SHOWN = 14


def show_held_out(review: Review) -> None:
    own, beside = review.held_out, review.beside_live
    if own is None:
        st.info("No stays were held out from this fit. Fit again with some held out to judge it.")
        return
    # The live model joins in only where it was fitted to none of these stays.
    joined = beside and beside.first.performance == own.first.performance
    _show_contest(beside if beside and joined else own)
    if beside and not joined:
        st.caption(
            "The live model cannot be judged fairly on these stays. Compare sets the two side by side."
        )


def show_comparison(version: ModelVersion, models: Register) -> None:
    others = {other.id: other for other in models.versions if other.id != version.id}
    if not others:
        st.info("There is only one version. Fit another to set the two side by side.")
        return
    start = list(others).index(models.live.id) if models.live and models.live.id in others else 0
    other = others[st.selectbox("Beside", others, start, lambda key: version_name(others[key]), width=220)]
    with st.spinner("Scoring the same stays with both"):
        pair = side_by_side(session.caller(), model_id=version.id, other_id=other.id)
    st.table(_differences(version, other), border="horizontal")
    if pair is None:
        st.info("Every held-out stay of each was fitted by the other, so they cannot be compared fairly.")
    else:
        _show_contest(pair)


def show_sensitivity(review: Review, *, busy: bool) -> None:
    found, fitted = review.sensitivity, review.fitted
    if found is None:
        st.info(
            "No results yet. This refits the model with other priors, other handling of missing values, "
            "without outliers and without each input, and counts the offers of support that would change."
        )
        if session.may(Permission.FIT) and st.button("Run the refits", type="primary", disabled=busy):
            with explained():
                start_sensitivity(session.caller(), model_id=fitted.id)
                st.rerun()
        return
    sampled = f" to a sample of {MOST_FITTED:,} stays" if fitted.fitting_count > MOST_FITTED else ""
    st.caption(
        f"A quick refit of model {fitted.id}{sampled} offers support to {found.offers:,} of {found.stays:,} "
        "held-out stays under the live policy. Each row repeats it with one choice changed. On the left, "
        "short bars mean that the data, not the choices, decide who is offered. Priors are power-scaled."
    )
    is_term = found.changes["topic"] == Topic.TERMS
    choices, terms = found.changes[~is_term], found.changes[is_term]
    left, right = st.columns(2, gap="large")
    with left:
        most = (choices["gained"] + choices["lost"]).max()
        title = f"Priors, missing values and outliers change at most {most:,} offers"
        chart(changes_chart(choices, title=title), _numbers(choices), key="choices")
    if not terms.empty:
        with right:
            title = f"Dropping a term changes at most {(terms['gained'] + terms['lost']).max():,} offers"
            chart(changes_chart(terms.head(MOST_TERMS_SHOWN), title=title), _numbers(terms), key="terms")


def _numbers(changes: pd.DataFrame) -> pd.DataFrame:
    names = ["Topic", "Change", "Gain an offer", "Lose one", "Mean change in risk"]
    return changes.round(5).set_axis(names, axis=1)


def _differences(*versions: ModelVersion) -> pd.DataFrame:
    """How two versions were made, leaving out the options that they share."""
    table = pd.DataFrame(
        {
            version_name(v): {
                "made": f"{v.created_at:%d %b %Y, %H:%M} by {v.author}",
                "recalibrates": v.parent or "none",
                "data version": v.data_version[:12],
                "stays fitted": f"{v.fitting_count:,}",
                **{
                    name: setting_in_words(name, value)
                    for name, value in (v.request | v.request["options"]).items()
                    if name != "options"
                },
            }
            for v in versions
        }
    ).map(plain)
    differs = table.iloc[:, 0] != table.iloc[:, 1]
    return table[differs | (table.index == "made")].rename(
        index=lambda name: name.replace("_", " ").capitalize()
    )


def _show_contest(contest: Contest) -> None:
    first, *others = contest.entrants
    stays = first.performance
    st.caption(
        f"{stays.stays:,} stays that no model here was fitted to, with 95% intervals. AUROC is the chance "
        "that a readmitted patient is ranked above one who was not. Observed over expected and the slope "
        "should be near 1, the intercept near 0. A lower Brier score or log loss is better."
    )
    left, right = st.columns(2, gap="large")
    with left:
        curves = {e.name: e.calibration for e in contest.entrants if e.calibration and e is not contest.lace}
        title = f"Predicted {stays.mean_risk:.1%} on average; {stays.rate.value:.1%} were readmitted"
        if len(curves) > 1:
            panels = calibration_panels(curves, title=f"{first.name}: {title.lower()}").update_layout(
                height=380
            )
            chart(panels, curve_table(curves), key="calibration")
        elif first.calibration:
            chart(calibration_chart(first.calibration, title=title), curve_table(curves), key="calibration")
        else:
            st.info("Too few held-out stays were readmitted to draw a calibration curve.")
        st.caption("On the dotted line, the risks can be taken at face value.")
    with right:
        table, near = contest.decision_curves, contest.near_threshold
        benefits = ", ".join(f"{row.strategy} {100 * row.net_benefit:.1f}" for row in near.itertuples())
        title = f"Net benefit at {near['threshold'].iloc[0]:.0%}: {benefits}"
        figure = decision_curve_chart(table, title=title, threshold=contest.threshold)
        chart(figure, table.round(4), key="decision curve")
        st.caption(
            "Net benefit is readmissions found, less wasted offers at the threshold's odds. Higher is better."
        )
    figures = {entrant.name: entrant.performance.in_words() for entrant in contest.entrants}
    for other in others:
        change = other.offer_change
        moved = f"{change.gained:,} added, {change.lost:,} dropped"
        figures[other.name] |= {
            f"{first.name}'s lead in AUROC": describe(other.auroc_behind, "+.3f"),
            f"{first.name}'s lead in Brier score": describe(other.brier_behind, "+.4f"),
            f"Offers, against {first.name.lower()}'s {change.offers:,}": moved,
        }
    st.table(pd.DataFrame(figures).fillna(""), border="horizontal")
    lacks = ", ".join(contest.lace_lacks)
    if contest.lace is None:
        st.caption(f"LACE cannot be worked out, because these stays lack: {lacks}.")
    else:
        st.caption(
            "LACE's points are turned into risks on these same stays, which flatters its calibration."
            + (f" These stays lack {lacks}, which scores nothing." if lacks else "")
        )
