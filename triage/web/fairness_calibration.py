"""The Fairness page's tabs on whether the risks are right."""

import pandas as pd
import streamlit as st

from triage.charts.calibration import calibration_panels, curve_table
from triage.charts.fairness import MOST_PANELS, MOST_ROWS, subgroup_forest, subgroup_panels
from triage.evaluation.calibration import LEAST_EVENTS
from triage.evaluation.fairness.audit import Audit
from triage.evaluation.fairness.verdicts import CERTAIN, TOLERANCE, Subgroup
from triage.reports.audit_tables import calibration_cells, offer_cells
from triage.services.fairness import Overview, compare_score, export_subgroups, search_unlisted
from triage.web.components import chart
from triage.web.downloads import download
from triage.web.session import caller
from triage.web.text import plain

ALL_TOO_SMALL = (
    "Every subgroup here is too small to judge. Choose a broader attribute, or hold out more stays."
)


def show_findings(sentences: list[str], *, grave: bool) -> None:
    text = (
        "\n".join(f"- {plain(sentence)}" for sentence in sentences) if sentences[1:] else plain(sentences[0])
    )
    (st.warning if grave else st.info)(text)


def _table(groups: list[Subgroup]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Subgroup": group.title,
            "Verdict": group.verdict.capitalize(),
            "Stays": group.counts.stays,
            "Readmitted": group.counts.readmitted,
            **calibration_cells(group),
        }
        for group in groups
    )


def show_curves(groups: list[Subgroup], key: str = "curves") -> None:
    if panels := subgroup_panels(groups):
        chart(panels, curve_table({group.name: group.curve for group in groups if group.curve}), key=key)
        if (drawn := min(sum(bool(group.curve) for group in groups), MOST_PANELS)) < len(groups):
            st.caption(f"{drawn} are drawn, the flagged and the largest. The table has all {len(groups)}.")
    else:
        st.info(f"No subgroup here has the {LEAST_EVENTS} readmissions that a curve needs.")
    st.dataframe(_table(groups).assign(Subgroup=[group.name for group in groups]), hide_index=True)


def show_every_subgroup(audit: Audit, model_id: int) -> None:
    pooled = st.toggle(
        "Show pooled estimates",
        help="Pooling draws small subgroups towards everyone, so that chance raises few flags.",
    )
    st.caption(
        "A subgroup is calibrated (a solid dot) only when its own interval, not the pooled one, is inside "
        f"{1 / TOLERANCE:.2f} to {TOLERANCE:.2f}. It is flagged (a triangle) when its own and its pooled "
        f"ratio are both outside that range and the pooled direction is {CERTAIN:.1%} certain. "
        f"At most {MOST_ROWS} are drawn, and none that is too small to judge."
    )
    if forest := subgroup_forest(audit.subgroups, pooled=pooled):
        chart(forest, _table(audit.subgroups), key="forest")
    else:
        st.info(ALL_TOO_SMALL)
    download("Subgroups as CSV", lambda asker: export_subgroups(asker, model_id=model_id), "subgroups.csv")
    st.caption(
        "The file has single attributes only. Counts of 1 to 10, and whatever would reveal them, are hidden."
    )


def show_unlisted(model_id: int) -> None:
    with st.spinner("Searching for groups that nobody listed"):
        search = search_unlisted(caller(), model_id=model_id)
    show_findings(search.findings, grave=any(group.confirmed for group in search.candidates))
    st.caption(
        "Mixture models find kinds of stay among the inputs of half the patients. The most miscalibrated "
        "descriptions are then tested on the other half. Ratios are readmissions over those predicted."
    )
    for group in search.candidates:
        with st.container(border=True):
            outcome = group.verdict.capitalize() if group.confirmed else "Not confirmed"
            st.markdown(f"**{outcome}:** {plain(group.description)}")
            st.caption(
                f"Where it was found: {group.found.text()} in {group.found.count:,} stays. "
                f"In the other half: {group.tested.text()} in {group.tested.count:,} stays."
            )


def show_other_scores(overview: Overview, attribute: str) -> None:
    if not overview.scores:
        st.info(
            "The extract has no other score, and too few of the parts of LACE. To audit a vendor’s score, "
            "name its column under `[audit] scores` in the mapping, then import and fit again."
        )
        return
    score, *more = overview.scores
    if more:
        score = st.selectbox("Score", [score, *more], format_func=overview.scores.__getitem__, width=260)
    with st.spinner("Auditing the score"):
        compared = compare_score(caller(), model_id=overview.version.id, score=score)
    show_findings([compared.sentence], grave=False)
    st.caption(plain(" ".join(compared.notes)))
    sides = [("Triage", compared.ours), (compared.name, compared.theirs)]
    figures = [calibration_cells(audit.overall) | offer_cells(audit.overall.offers) for _, audit in sides]
    table = pd.DataFrame(
        {"Figure": list(figures[0]), "Triage": figures[0].values(), f"{compared.name} ": figures[1].values()}
    )
    numbers, picture = st.columns(2)
    numbers.dataframe(table[table["Figure"] != "Pooled ratio"], hide_index=True)
    if curves := {name: audit.overall.curve for name, audit in sides if audit.overall.curve}:
        with picture:
            chart(
                calibration_panels(curves, title="Calibration of each score, over everyone"),
                curve_table(curves),
            )

    st.subheader(plain(f"Findings for {compared.name}"), anchor=False)
    show_findings(compared.theirs.findings_in_full, grave=bool(compared.theirs.flagged))
    show_curves(compared.theirs.of(attribute), key="their curves")
    for index, (column, (name, audit)) in enumerate(zip(st.columns(2), sides, strict=True)):
        if forest := subgroup_forest(audit.subgroups, pooled=False, score=name):
            with column:
                chart(forest, _table(audit.subgroups), key=f"forest {index}")
    offers = (
        {"Subgroup": group.name, "Score": name, **offer_cells(group.offers)}
        for name, audit in sides
        for group in audit.of(attribute)
    )
    st.caption("Offers under the live policy, with each score in turn.")
    st.dataframe(pd.DataFrame(offers), hide_index=True)
