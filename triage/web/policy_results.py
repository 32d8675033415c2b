"""What the explored policy would have done, and adopting it."""

import math
from collections.abc import Callable

import pandas as pd
import streamlit as st

from triage.charts.decision_curve import decision_curve_chart
from triage.charts.policy import HEIGHT, cost_chart, shifts_chart, weeks_chart
from triage.decision.policy import Policy
from triage.decision.words import chance_words, money, offers_change
from triage.evaluation.estimate import Estimate
from triage.evaluation.policy.consequences import Consequences
from triage.services.permissions import Permission
from triage.services.policy import Basis, Exploration, decision_curves, explore_policy, who_gains
from triage.web.components import chart, tabs
from triage.web.markup import markup
from triage.web.policy_sliders import RESULTS, explored_policy, start_again
from triage.web.policy_versions import adopt, show_versions
from triage.web.session import caller, may
from triage.web.text import plain

_BY_HOSPITAL = {
    "hospital": "Hospital",
    "places": "Places a week",
    "discharges": "Discharges",
    "offers": "Offers",
    "overflow": "Left without a place",
    "ran_out_at": "Top risk left out (%)",
    "one_more_place": "Extra place saves ($)",
}


@st.fragment(key=RESULTS)
def show_results(basis: Basis) -> None:
    policy = explored_policy(basis)
    found = explore_policy(caller(), policy=policy)
    _show_standing(basis, policy, found)
    _show_figures(found.explored)
    views = {
        "Expected cost": lambda: _show_costs(found, policy),
        "Decision curve": lambda: _show_decision_curve(policy),
        "Who gains or loses": lambda: _show_shifts(basis, policy),
        "Week by week": lambda: _show_weeks(found.weeks),
        "By hospital": lambda: _show_hospitals(found.explored),
        "Versions": lambda: show_versions(basis),
    }
    tabs(views, key="policy view")


def _show_standing(basis: Basis, policy: Policy, found: Exploration) -> None:
    live = basis.versions[-1]
    changed = policy != live.policy
    if changed:
        change = offers_change(found.live.offers.value, found.explored.offers.value)
        words = f"**Exploring, not adopted:** {change} the live policy."
    elif live.id:
        words = f"**This is the live policy,** version {live.id}. Move a slider to try another."
    else:
        words = "**The live policy is only an illustration.** Set your own costs, effect and places."
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(words, width="stretch")
        if st.button("Reset", disabled=not changed):
            start_again()
            st.rerun()
        if may(Permission.ADOPT_POLICY) and st.button(
            "Adopt this policy", type="primary", disabled=not changed
        ):
            adopt(basis, policy)


def _show_figures(found: Consequences) -> None:
    needed, place, threshold = found.needed_to_support, found.one_more_place, found.threshold
    figures = [
        ("Offer above a risk of", *_range(threshold, lambda risk: f"{risk:.1%}")),
        (
            "Offers a week",
            f"{found.offers.value:,.0f}",
            f"{found.offers.low:,.0f} to {found.offers.high:,.0f} in most weeks",
        ),
        ("Readmissions prevented a week", *_range(found.prevented, lambda count: f"{count:z,.1f}")),
        ("Offers to prevent one", *(_range(needed, _whole) if needed else ("–", "none is prevented"))),
        ("Net saving a week", *_range(found.net_saving, money)),
        ("Chance that it pays", chance_words(found.chance_pays), "saves more than it costs"),
        ("Left without a place", f"{found.overflow:,.0f}", "above the threshold, a week"),
        ("One more place is worth", *(_range(place, money) if place else ("$0", "it would go unused"))),
    ]
    st.html(markup("policy_figures.html", figures=figures))


def _range(estimate: Estimate, words: Callable[[float], str]) -> tuple[str, str]:
    return words(estimate.value), f"likely {words(estimate.low)} to {words(estimate.high)}"


def _whole(number: float) -> str:
    return f"{number:,.0f}" if math.isfinite(number) else "no limit"


def _show_costs(found: Exploration, policy: Policy) -> None:
    saving = found.explored.net_saving.value
    figure = cost_chart(found.costs, threshold=policy.threshold, saving=saving, limited=policy.limited)
    costs = found.costs.iloc[::4]
    numbers = {
        "Threshold": costs["threshold"].map("{:.0%}".format),
        "Offers a week": costs["offers"].map("{:,.0f}".format),
        "Cost a week": costs["cost"].map(money),
        "Lowest likely": costs["low"].map(money),
        "Highest likely": costs["high"].map(money),
    }
    chart(figure, pd.DataFrame(numbers), key="costs", live=True)


def _show_decision_curve(policy: Policy) -> None:
    curves = decision_curves(caller())
    distance = (curves["threshold"] - policy.threshold).abs()
    nearest = curves[distance == distance.min()]
    best = nearest.loc[nearest["net_benefit"].idxmax()]
    winner = best["strategy"] if best["net_benefit"] > 0 else "Offer to nobody"
    title = f"Greatest net benefit at a threshold of {best['threshold']:.0%}: {winner}"
    figure = decision_curve_chart(curves, title=title, threshold=policy.threshold).update_layout(
        height=HEIGHT
    )
    chart(
        figure, curves.round(4).rename(columns=lambda name: name.replace("_", " ").capitalize()), key="curves"
    )
    if "LACE" not in set(curves["strategy"]):
        st.caption("The data lack too many parts of LACE to compare with it.")


def _show_shifts(basis: Basis, policy: Policy) -> None:
    if not basis.attributes:
        st.info("The data record no age, sex or other attribute to compare by.")
        return
    attribute = st.segmented_control(
        "Subgroups by",
        basis.attributes,
        default=next(iter(basis.attributes)),
        required=True,
        format_func=lambda name: plain(basis.attributes[name]),
        label_visibility="collapsed",
    )
    shifts = who_gains(caller(), policy=policy, attribute=attribute)
    names = [
        "Subgroup",
        "Stays",
        "Share offered, live",
        "Share offered, this policy",
        "Gained a week",
        "Lost a week",
    ]
    chart(shifts_chart(shifts), shifts.round(3).set_axis(names, axis=1), key="shifts")


def _show_weeks(weeks: pd.DataFrame) -> None:
    chart(weeks_chart(weeks), weeks.rename(columns=str.title), key="weeks")
    st.caption(
        "Each hospital's places are released day by day, so they can run out in a week with some unused."
    )


def _show_hospitals(found: Consequences) -> None:
    table = found.by_hospital[list(_BY_HOSPITAL)].replace(math.inf, math.nan)
    table = table.assign(ran_out_at=100 * table["ran_out_at"], one_more_place=table["one_more_place"].round())
    st.dataframe(
        table.rename(columns=_BY_HOSPITAL),
        hide_index=True,
        column_config={
            _BY_HOSPITAL[name]: st.column_config.NumberColumn(format="%.1f")
            for name in ("discharges", "offers", "overflow", "ran_out_at")
        },
        placeholder="–",
        alt="Each hospital's week",
    )
    best = f" One more place does most at {plain(found.best_hospital)}." if found.best_hospital else ""
    st.caption(
        "Figures are for an average week, and a dash for places is no limit. “Top risk left out” is the "
        "highest risk without a place, on a typical day when places ran out. “Extra place saves” is the net "
        f"saving from one more place a week.{best}"
    )
