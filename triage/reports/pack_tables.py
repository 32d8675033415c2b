"""The review pack's tables of counts, with small cells and whatever would reveal them hidden."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from triage.charts.fairness import worth_drawing
from triage.cohort.flow import Flow
from triage.decision.choices import Outcome
from triage.evaluation.attributes import STANDARD, attribute_name, attributes, members, subgroup_name
from triage.evaluation.estimate import Estimate, describe
from triage.evaluation.fairness.audit import Audit
from triage.evaluation.fairness.disclosure import Disclosed
from triage.evaluation.monitoring.programme import Practice
from triage.evaluation.small_cells import HIDDEN, is_small, shown, shown_parts, shown_with_total
from triage.extract.mapping import Mapping
from triage.model.spec import Category, ModelSpec
from triage.reports.audit_tables import Row, offer_cells, performance_cells

MOST_LISTED = 30


@dataclass(frozen=True)
class AttributeRows:
    heading: str
    rows: list[Disclosed]
    unlisted: int  # subgroups left out, being too many, or so small that their names could identify someone

    @property
    def calibration(self) -> list[Row]:
        groups = (row.group for row in self.rows if row.group.performance)
        return [{"Subgroup": group.name, **performance_cells(group.performance)} for group in groups]

    @property
    def offers(self) -> list[Row]:
        groups = (row.group for row in self.rows if row.group.performance)
        return [{"Subgroup": group.name, **offer_cells(group.offers, absent=HIDDEN)} for group in groups]


def flow_counts(flow: Flow) -> Row:
    lost = {f"Excluded: {reason}": count for reason, count in flow.excluded.items()}
    parts = shown_with_total(lost | {"Outcome not yet known": flow.outcome_unknown}, "Left out")
    # The eligible stays are known from the fit, so the rows read would give away those left out.
    read = HIDDEN if parts.pop("Left out") == HIDDEN or is_small(flow.eligible) else shown(flow.rows)
    return {"Rows read": read, **parts, "Eligible": shown(flow.eligible)}


def split_rows(fitting: pd.DataFrame, held_out: pd.DataFrame, *, dated: bool) -> list[Row]:
    parts = {"Fitting": fitting, "Held out": held_out}
    sizes = shown_parts({name: len(stays) for name, stays in parts.items()})
    rows = []
    for name, stays in parts.items():
        visible = sizes[name] != HIDDEN
        row = {
            "Stays": name,
            "Number": sizes[name],
            "Readmitted": shown(int(stays["readmitted"].sum()), of=len(stays)) if visible else HIDDEN,
        }
        if dated and "discharged_at" in stays and stays["discharged_at"].notna().any():
            first, last = stays["discharged_at"].agg(["min", "max"])
            row["Discharged"] = f"{first:%b %Y} to {last:%b %Y}" if visible else HIDDEN
        rows.append(row)
    return rows


def population(fitting: pd.DataFrame, mapping: Mapping, spec: ModelSpec) -> list[Row]:
    """Each attribute: whether it is an input, and its subgroups' sizes among the fitting stays."""
    table, rows = attributes(fitting, mapping), []
    for attribute in dict.fromkeys([*STANDARD, *table]):
        row = {
            "Attribute": attribute_name(attribute, mapping),
            "An input?": "Yes" if attribute in spec.inputs else "No",
        }
        if attribute not in table:
            rows.append(row | {"Fitting stays": "Not in the extract"})
            continue
        sizes = {level: len(stays) for level, stays in members(table[attribute])}
        texts = {level: text for level, text in shown_parts(sizes).items() if text != HIDDEN}
        largest = dict(Counter({level: sizes[level] for level in texts}).most_common(MOST_LISTED))
        listed = [
            f"{subgroup_name(attribute, level)} ({text})" for level, text in texts.items() if level in largest
        ]
        rest = ["others not shown"] if len(listed) < len(sizes) else []
        rows.append(row | {"Fitting stays": ", ".join(listed + rest)})
    return rows


def input_rows(spec: ModelSpec, mapping: Mapping) -> list[Row]:
    """Attributes' gaps are left to `population`, where they may be hidden to cover a small cell."""
    rows = []
    for variable in spec.variables.values():
        category = isinstance(variable, Category)
        if variable.name in (*STANDARD, *mapping.audit.attributes):
            missing = "see below"
        elif isinstance(variable, Category) and variable.is_list:
            missing = "not applicable"
        elif shown(variable.missing, of=spec.stays) == HIDDEN:
            missing = HIDDEN
        else:
            missing = f"{variable.missing / spec.stays:.1%}"
        form = "Category, partially pooled" if category else "Number, smooth effect"
        rows.append({"Input": variable.label, "Form": form, "Not recorded": missing})
    return rows


def attribute_rows(audit: Audit) -> list[AttributeRows]:
    tables = []
    for attribute, heading in audit.headings.items():
        rows = {row.group.subgroup: row for row in audit.disclosed[1:] if row.group.attribute == attribute}
        named = [row.group for row in rows.values() if row.stays is not None or row.group.flagged]
        listed = [rows[group.subgroup] for group in worth_drawing(named, MOST_LISTED)]
        tables.append(AttributeRows(heading, listed, len(rows) - len(listed)))
    return tables


def _split(rate: Estimate | None) -> tuple[int, int]:
    """How many did, and how many did not."""
    did = round(rate.value * rate.count) if rate else 0
    return did, (rate.count if rate else 0) - did


def practice_tables(practice: Practice) -> tuple[Row, Row, Row]:
    """Counts of decisions, rates, and the reasons for overrides. The last two would undo a hidden count."""
    (withheld, followed), (added, agreed) = _split(practice.withheld), _split(practice.added)
    counts = shown_with_total(
        {
            "Recommended, and offered": followed,
            "Recommended, and overridden": withheld,
            "Advised against, and not offered": agreed,
            "Advised against, and overridden": added,
            "Left to the clinician’s judgement": practice.decisions - withheld - followed - added - agreed,
        },
        "Decisions",
    )
    open_ = HIDDEN not in counts.values()
    uptake = not any(map(is_small, (*_split(practice.uptake), practice.unanswered, practice.decisions)))
    rates = {
        "Override rate": describe(practice.overrides, ".1%") if open_ else HIDDEN,
        "Offers accepted, of those answered": describe(practice.uptake, ".1%") if uptake else HIDDEN,
    }
    reasons = dict(zip(practice.reasons["reason"], practice.reasons["overrides"], strict=True))
    return counts, rates, shown_parts(reasons) if open_ else {}


def appeal_counts(outcomes: pd.Series) -> Row:
    """Empty if none was lodged. Otherwise every state has a row, so that its presence says nothing."""
    counts = {"Open": int(outcomes.isna().sum())}
    counts |= {outcome.capitalize(): int((outcomes == outcome).sum()) for outcome in Outcome}
    return shown_with_total(counts, "Appeals lodged") if len(outcomes) else {}
