"""The worklist's rows.

Streamlit's own table reports a click as a row position, which is another patient once the list reorders,
and it cannot be worked by keyboard. Here each row carries its stay, and that is what a click sends.
"""

import math

import pandas as pd
import streamlit as st

from triage.decision.allocation import Recommendation
from triage.decision.capacity import UNNAMED_HOSPITAL
from triage.decision.choices import Choice, Progress
from triage.decision.words import RECOMMENDATION_WORDS, decision_words, in_100
from triage.web.markup import markup
from triage.web.patient_opening import PATIENT_PAGE, open_patient
from triage.web.patient_words import discharge, joined, name_of, who

_KEY = "worklist table"
_SCRIPT = """
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector("div")
  const buttons = () => [...root.querySelectorAll("button")]
  const stayOf = element => element?.closest("tr")?.dataset.stay
  if (root.drawn !== data) {
    const focused = stayOf(parentElement.activeElement)
    root.innerHTML = root.drawn = data
    buttons().find(button => stayOf(button) === focused)?.focus()
  }
  root.onclick = ({ target }) => stayOf(target) && setTriggerValue("opened", stayOf(target))
  root.onkeydown = event => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key]
    if (!step) return
    event.preventDefault()
    buttons()[buttons().indexOf(event.target) + step]?.focus()
  }
}
"""


def patient_table(rows: pd.DataFrame, threshold: float | None) -> None:
    """Without a threshold there are no risks to draw."""
    top = max(0.5, math.ceil(rows["risk_high"].fillna(0).max() * 10) / 10)
    html = markup(
        "worklist.html",
        rows=[_cells(row) for _, row in rows.iterrows()],
        threshold=threshold,
        top=top,
        scale=None if threshold is None else lambda risk: round(100 * min(risk / top, 1), 1),
    )
    table = st.components.v2.component("worklist", html="<div></div>", js=_SCRIPT)
    table(key=_KEY, data=html, on_opened_change=lambda: _open(rows["stay_id"].tolist()))


def _open(shown: list[str]) -> None:
    """Runs before the list is worked out again, so the patient opens even if they have just left it."""
    if stay_id := st.session_state[_KEY].opened:
        open_patient(stay_id, shown)
        st.switch_page(PATIENT_PAGE)


def status_colour(recommendation: str, choice: str = "", progress: str | None = None) -> str:
    if choice == Choice.OFFER and progress != Progress.DECLINED:
        return "green"
    if choice == Choice.DEFER or (not choice and recommendation == Recommendation.JUDGEMENT):
        return "orange"
    return "blue" if not choice and recommendation == Recommendation.OFFER else "gray"


def _cells(row: pd.Series) -> dict[str, object]:
    hospital = "" if row["hospital"] == UNNAMED_HOSPITAL else row["hospital"]
    decided = row["choice"] and decision_words(row["choice"], row["progress"])
    appeal = "open" if row["appealed"] else row["appeal_outcome"]
    cells = {
        "stay": row["stay_id"],
        "name": name_of(row),
        "who": who(row),
        "department": row["department"],
        "place": joined(hospital, discharge(row, "%d %b")),
        "status": decided or RECOMMENDATION_WORDS[row["recommendation"]],
        "colour": status_colour(row["recommendation"], row["choice"], row["progress"]),
        "remark": joined(appeal and f"Appeal {appeal}", row["excluded"].capitalize(), row["who"]),
    }
    if pd.notna(row["risk"]):
        for name, risk in {"risk": row["risk"], "low": row["risk_low"], "high": row["risk_high"]}.items():
            cells |= {name: in_100(risk), f"{name}_at": risk}
        cells |= {"reason": row["reason"], "raised": row["raised"]}
    return cells
