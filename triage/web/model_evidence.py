"""The Model review page's evidence from the fit itself: effects, places, predictive checks and priors."""

import numpy as np
import pandas as pd
import streamlit as st

from triage.charts.forest import forest
from triage.charts.model_graph import model_graph
from triage.charts.model_review import effect_curve, pooling_chart, predictive_chart, prior_chart
from triage.evaluation.attributes import CROSS
from triage.extract.columns import label
from triage.model.diagnostics import ESS_LIMIT, PARETO_K_LIMIT, RHAT_LIMIT, Diagnostics
from triage.model.effects import Effects
from triage.services.model_review import FitEvidence, Review, fit_evidence, structure
from triage.services.models import ModelVersion
from triage.web import session
from triage.web.components import chart
from triage.web.text import plain

MOST_ROWS = 16
CURVES_AT_FIRST = 3
_STRONGEST = "The strongest of all"
_INTERVAL = {"value": "Estimate", "low": "Low", "high": "High"}


def show_effects(version: ModelVersion) -> None:
    effects = structure(session.caller(), model_id=version.id).effects
    st.caption(
        "Each is the whole model's answer for a typical patient with one thing changed, with a 95% interval. "
        "An odds ratio over 1 means more readmissions. They are associations, not what a treatment would do."
    )
    curves, ratios = effects.curves, _with_places(effects)
    if not curves.empty:
        reach = curves.groupby("label")["value"].agg(lambda value: value.max() / value.min())
        names = reach.sort_values(ascending=False).index.tolist()
        chosen = st.multiselect(
            "Numbers, strongest first", names, names[:CURVES_AT_FIRST], max_selections=9, select_all=False
        )
        columns = st.columns(CURVES_AT_FIRST)
        for place, name in enumerate(chosen):
            curve = curves[curves["label"] == name]
            with columns[place % CURVES_AT_FIRST]:
                chart(effect_curve(curve, name), _shown(curve, x="At"), key=f"curve {place}")
        if (observed := label("days_observed")) in chosen:
            st.caption(
                f"“{observed}” is the time since the extract began, up to a year. It allows for earlier "
                "stays that the extract cannot show, and also takes up any change over that first year."
            )
    if not ratios.empty:
        name = st.selectbox("Categories", [_STRONGEST, *ratios["label"].unique()], width=360)
        rows = (
            ratios[ratios["low"] < ratios["high"]] if name == _STRONGEST else ratios[ratios["label"] == name]
        )
        top = _furthest(rows, 1)
        title = (
            f"Highest odds: {top['level'].iloc[0]}, {top['value'].iloc[0]:.2f} times the typical patient's"
        )
        labelled = top.assign(heading=top["label"], label=top["level"]).sort_values("heading", kind="stable")
        figure = forest(labelled, title=title, x="Odds ratio", reference=1, log=True)
        chart(figure, _shown(rows, label="Input", level="Level", stays="Stays"), key="odds ratios")


def show_places(review: Review) -> None:
    rates = _evidence(review).rates
    if not rates:
        st.info("This model reads neither hospital nor department, or its stays are all from one place.")
        return
    noun = st.segmented_control(
        "Places",
        rates,
        default=next(iter(rates)),
        format_func=lambda name: f"{name.title()}s",
        required=True,
        label_visibility="collapsed",
    )
    table = rates[noun]
    overall = table["readmitted"].sum() / table["stays"].sum()
    left, right = st.columns(2, gap="large")
    with left:
        chart(pooling_chart(table, noun), key="pooling")
        st.caption(
            f"A small {noun}'s raw rate is mostly chance. Pooling moves it toward what its patients predict, "
            "the more so the fewer stays it has."
        )
    with right:
        apart = ((table["low"] > overall) | (table["high"] < overall)).sum()
        title = f"For like patients, {apart:,} of {len(table):,} clearly differ from {overall:.1%}"
        rows = _furthest(table, overall).rename(columns={"name": "label"})
        figure = forest(rows, title=title, x="Risk-standardised rate", reference=overall, style=".1%")
        numbers = _shown(
            table, name=noun.title(), stays="Stays", readmitted="Readmitted", raw="Raw", pooled="Pooled"
        )
        chart(figure, numbers, key="standardised")
        st.caption(
            "The overall rate, times readmissions predicted here over those expected for the same patients "
            "at an average place. A gap may still be due to what the data do not record."
            + (f" The {MOST_ROWS} clearest are drawn." if len(table) > MOST_ROWS else "")
        )


def show_fit(review: Review) -> None:
    checks = _evidence(review).posterior
    left, right = st.columns(2, gap="large")
    with left:
        _show_sampling(Diagnostics(**review.version.diagnostics))
    with right:
        heading = st.selectbox(
            "Posterior predictive check of", ["Every group", *checks["heading"].unique()[1:]]
        )
        rows = checks if heading == "Every group" else checks[checks["heading"] == heading]
        names = {
            "heading": "Kind",
            "name": "Group",
            "stays": "Stays",
            "observed": "Readmitted",
            "expected": "Simulated",
        }
        chart(predictive_chart(rows), _shown(rows, **names), key="predictive")
        st.caption(
            "The model simulates readmissions for the stays that it was fitted to. Up to 1 group in 20 "
            "falls outside its range by chance. Groups that are not inputs are the sternest test."
        )
    if lines := [
        f"\n- {plain(row.heading)}, {plain(row.name)}: {row.observed:,} readmitted, where the model "
        f"simulates {row.low:,} to {row.high:,}."
        for row in checks[checks["misfit"]].head(MOST_ROWS).itertuples()
    ]:
        left.warning("**Gaps beyond chance**\n" + "".join(lines))


def show_priors(review: Review) -> None:
    found = structure(session.caller(), model_id=review.version.id)
    chart(model_graph(found.model), key="graph")
    st.caption(
        "Read from the left. A scale is how much a term's coefficients may differ. It is learned from the "
        "data, so a term with little to say shrinks toward nothing."
    )
    prior = _evidence(review).prior
    chart(prior_chart(prior), prior.shares.round(4).rename(columns=str.capitalize), key="prior")
    st.caption("Risks drawn before any outcome was seen. They should cover all that is plausible, and more.")
    learned = found.effects.scales.set_index("name")
    rows = [
        {
            "Prior on": plain(p.label),
            "Prior": f"Normal({p.mean:g}, {p.sd:g})"
            if p.family == "normal"
            else f"Scale: half-normal({p.sd:g})",
            "Scale learned": "{value:.2f} ({low:.2f} to {high:.2f})".format(**learned.loc[p.name])
            if p.family == "pooled"
            else "",
            "Why": plain(p.reason),
        }
        for p in sorted(found.model.spec.priors, key=lambda prior: prior.family)
    ]
    st.subheader("Every prior, in log odds")
    st.table(pd.DataFrame(rows).set_index("Prior on"), border="horizontal")


def _evidence(review: Review) -> FitEvidence:
    if review.fitted.id != review.version.id:
        st.caption(f"This is the evidence for model {review.fitted.id}, which this version recalibrates.")
    with st.spinner("Simulating the fitted stays"):
        return fit_evidence(session.caller(), model_id=review.version.id)


def _show_sampling(found: Diagnostics) -> None:
    route = "the fast route" if found.method == "fast" else "exact NUTS"
    st.markdown(f"**{found.draws:,} draws by {route}, in {found.seconds:.0f} s**")
    rows = [
        ("R-hat", f"{found.rhat_max:.3f}", f"At most {RHAT_LIMIT}: separate chains agree."),
        ("Effective draws", f"{found.ess_min:,.0f}", f"At least {ESS_LIMIT}: intervals are steady."),
        ("Divergences", str(found.divergences), "None: the sampler missed no region."),
    ]
    if found.pareto_k is not None:
        meaning = f"Under {PARETO_K_LIMIT}: weighting corrects the fast route to the exact posterior."
        rows.append(("Pareto k", f"{found.pareto_k:.2f}", meaning))
    st.table(
        pd.DataFrame(rows, columns=["Check", "Worst found", "What passes"]).set_index("Check"),
        border="horizontal",
    )
    for attempt in found.earlier_attempts:
        st.caption(f"Set aside first: {plain(attempt)}")


def _with_places(effects: Effects) -> pd.DataFrame:
    departments = effects.departments
    within = (departments["hospital"].astype("str") + CROSS).fillna("") + departments["department"].astype(
        "str"
    )
    tables = (
        effects.odds_ratios,
        effects.hospitals.assign(label="Hospital", level=effects.hospitals["hospital"]),
        departments.assign(label="Department", level=within),
    )
    return pd.concat(tables, ignore_index=True).astype(dict.fromkeys(_INTERVAL, float))


def _furthest(rows: pd.DataFrame, reference: float) -> pd.DataFrame:
    """Those whose intervals lie furthest from `reference`, highest first."""
    clear = np.maximum(rows["low"] / reference, reference / rows["high"])
    return rows.loc[clear.nlargest(MOST_ROWS).index].sort_values("value", ascending=False)


def _shown(table: pd.DataFrame, **names: str) -> pd.DataFrame:
    return table.filter([*names, *_INTERVAL]).round(3).rename(columns=names | _INTERVAL)
