"""The fairness audit of a model, and of the decisions made with it. Every result is cached."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from triage.cohort.inputs import available_inputs
from triage.errors import TriageError
from triage.evaluation import attributes
from triage.evaluation.fairness import criteria, decision_audit, outside_scores, unlisted
from triage.evaluation.fairness.audit import Audit, audit
from triage.extract.mapping import Mapping
from triage.reports.spreadsheet import to_csv
from triage.services.guard import Call, service
from triage.services.permissions import Permission
from triage.store import appeals, decisions, models
from triage.store.models import ModelVersion
from triage.store.policies import PolicyVersion, live_policy
from triage.store.stays import current_cohort, data_version

# Attributes as the page chooses them: one, or two to cross.
type Split = tuple[str] | tuple[str, str]


@dataclass(frozen=True)
class Overview:
    version: ModelVersion
    versions: list[ModelVersion]  # those that can be audited
    policy: PolicyVersion
    audit: Audit
    scores: dict[str, str]  # the outside scores: column and name


def _cached[T](
    call: Call, name: str, version: ModelVersion, key: Hashable, compute: Callable[[pd.DataFrame], T]
) -> T:
    """A result from the model's held-out stays and the live policy."""
    if not version.held_out_count:
        raise TriageError(
            f"Model {version.id} has no held-out stays, so it cannot be audited. Fit one with some held out."
        )
    key = version.held_out_file, version.mapping.to_toml(), live_policy(call.db).id, key
    return call.workspace.cache.get(
        name, key, lambda: compute(models.held_out(call.workspace, version)), keep=8
    )


def model_audit(call: Call, version: ModelVersion) -> Audit:
    policy = live_policy(call.db).policy
    return _cached(call, "audit", version, None, lambda stays: audit(stays, version.mapping, policy=policy))


def _scores(call: Call, version: ModelVersion) -> dict[str, str]:
    mapping = version.mapping
    return _cached(
        call, "audit-scores", version, None, lambda stays: outside_scores.outside_scores(stays, mapping)
    )


def _comparison(call: Call, version: ModelVersion, score: str) -> outside_scores.Comparison:
    if score not in _scores(call, version):
        raise TriageError(
            f"The held-out stays have no score {score!r}. Name it under [audit] in the mapping."
        )
    ours, policy = model_audit(call, version), live_policy(call.db).policy

    def compare(stays: pd.DataFrame) -> outside_scores.Comparison:
        return outside_scores.compare(stays, version.mapping, score, ours=ours, policy=policy)

    return _cached(call, "audit-outside", version, score, compare)


def comparisons(call: Call, version: ModelVersion) -> list[outside_scores.Comparison]:
    return [_comparison(call, version, score) for score in _scores(call, version)]


def unlisted_groups(call: Call, version: ModelVersion) -> unlisted.Search:
    mapping, effect = version.mapping, live_policy(call.db).policy.effect

    def search(stays: pd.DataFrame) -> unlisted.Search:
        return unlisted.search(stays, available_inputs(stays, mapping), mapping, effect=effect)

    return _cached(call, "audit-unlisted", version, None, search)


def trade_offs(call: Call, version: ModelVersion) -> dict[str, list[criteria.Rule]]:
    """For exports: the rules of every attribute that has some, unless everyone's offers must be hidden."""
    policy, hidden = live_policy(call.db).policy, model_audit(call, version).disclosed[0].offers_hidden

    def every_attribute(stays: pd.DataFrame) -> dict[str, list[criteria.Rule]]:
        table = attributes.attributes(stays, version.mapping)
        return {name: rules for name in table if (rules := criteria.conflicts(stays, table[name], policy))}

    return {} if hidden else _cached(call, "audit-trade-offs", version, None, every_attribute)


def _decided(call: Call, split: Split) -> list[decision_audit.Decided]:
    policy, lodged = live_policy(call.db), appeals.appeals(call.db)
    changes = decisions.revision(call.db), len(lodged), int(lodged["outcome"].count())
    key = data_version(call.db), changes

    def acted_on() -> tuple[pd.DataFrame, Mapping] | None:
        made = decisions.decisions(call.db)
        cohort = current_cohort(call.db, call.workspace) if len(made) or len(lodged) else None
        if cohort is None or (acted := decision_audit.acted_on(cohort.stays, made, lodged)).empty:
            return None
        return decisions.with_support(call.db, acted), cohort.mapping

    def compute() -> list[decision_audit.Decided]:
        if (found := call.workspace.cache.get("acted-on", key, acted_on, keep=1, disk=False)) is None:
            return []
        acted, mapping = found
        # The stays now held may lack an attribute that an older model's stays had.
        if not set(split) <= set(attributes.attributes(acted, mapping)):
            return []
        return decision_audit.audit_decisions(acted, _attribute(acted, mapping, split), policy.policy)

    return call.workspace.cache.get("audit-decisions", (key, policy.id, split), compute, keep=8, disk=False)


def audit_json(call: Call, version: ModelVersion, *, search: bool = False) -> dict[str, Any]:
    """What `triage evaluate` reports. The search for unlisted groups is asked for, being the slow part."""
    found = model_audit(call, version)
    partly_hidden = {row.group.attribute for row in found.disclosed if row.offers_hidden}
    return {
        "findings": found.findings + (unlisted_groups(call, version).findings if search else []),
        "limits": found.limits,
        "subgroups": found.to_json(),
        "outside_scores": [comparison.to_json() for comparison in comparisons(call, version)],
        "trade_offs": [
            {"attribute": attribute, **rule.to_json(with_spans=attribute not in partly_hidden)}
            for attribute, rules in trade_offs(call, version).items()
            for rule in rules
        ],
        "decisions": [
            record
            for attribute in found.headings
            if (groups := _decided(call, (attribute,))[1:])
            for record in decision_audit.decisions_json(attribute, groups)
        ],
    }


def warm_fairness(call: Call) -> None:
    version = models.in_use(call.db)
    model_audit(call, version)
    comparisons(call, version)
    unlisted_groups(call, version)


def _noted(call: Call, model_id: int | None) -> ModelVersion:
    version = models.in_use(call.db, model_id)
    call.note(model=version.id, policy=live_policy(call.db).id)
    return version


def _attribute(stays: pd.DataFrame, mapping: Mapping, split: Split) -> pd.Series:
    table = attributes.attributes(stays, mapping)
    if len(split) == 2:
        return attributes.crossed(table, *split).iloc[:, 0]
    if split[0] not in table:
        raise TriageError(f"These stays have no attribute {split[0]!r}. Choose from: {', '.join(table)}.")
    return table[split[0]]


@service(Permission.VIEW_FAIRNESS, "fairness.view")
def fairness_overview(call: Call, *, model_id: int | None = None) -> Overview | None:
    """None until a model has been fitted."""
    if not (versions := models.versions(call.db)):
        return None
    version, versions = _noted(call, model_id), [each for each in versions if each.held_out_count]
    return Overview(
        version, versions, live_policy(call.db), model_audit(call, version), _scores(call, version)
    )


@service(Permission.VIEW_FAIRNESS, "fairness.view")
def crossed_audit(call: Call, *, model_id: int, cross: tuple[str, str]) -> Audit:
    version, policy = _noted(call, model_id), live_policy(call.db).policy
    return _cached(
        call,
        "audit-crossed",
        version,
        cross,
        lambda stays: audit(stays, version.mapping, policy=policy, cross=cross),
    )


@service(Permission.VIEW_FAIRNESS, "fairness.view")
def criteria_conflicts(call: Call, *, model_id: int, split: Split) -> list[criteria.Rule]:
    version, policy = _noted(call, model_id), live_policy(call.db).policy

    def conflicts(stays: pd.DataFrame) -> list[criteria.Rule]:
        return criteria.conflicts(stays, _attribute(stays, version.mapping, split), policy)

    return _cached(call, "audit-conflicts", version, split, conflicts)


@service(Permission.VIEW_FAIRNESS, "fairness.view")
def search_unlisted(call: Call, *, model_id: int) -> unlisted.Search:
    return unlisted_groups(call, _noted(call, model_id))


@service(Permission.VIEW_FAIRNESS, "fairness.view")
def compare_score(call: Call, *, model_id: int, score: str) -> outside_scores.Comparison:
    return _comparison(call, _noted(call, model_id), score)


@service(Permission.VIEW_FAIRNESS, "fairness.decisions")
def decisions_by_subgroup(call: Call, *, split: Split) -> list[decision_audit.Decided]:
    """Everyone, then each subgroup, whichever model advised. Empty until there are decisions."""
    call.note(policy=live_policy(call.db).id)
    return _decided(call, split)


@service(Permission.VIEW_FAIRNESS, "fairness.export", every_time=True)
def export_subgroups(call: Call, *, model_id: int) -> bytes:
    """The subgroups as CSV, with small cells hidden."""
    table = pd.DataFrame(model_audit(call, _noted(call, model_id)).to_json())
    return to_csv(table.convert_dtypes())
