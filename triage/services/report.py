"""Gathering the review pack."""

from triage.evaluation.estimate import Estimate
from triage.model.effects import effects
from triage.reports import pack_tables
from triage.reports.review_pack import render_pack
from triage.services import fairness
from triage.services.guard import Call, Caller, service
from triage.services.model_review import review_of
from triage.services.models import notices
from triage.services.monitoring import monitoring_summary
from triage.services.permissions import Permission
from triage.store import model_events, models
from triage.store.appeals import appeals
from triage.store.models import ModelVersion
from triage.store.policies import live_policy, policies
from triage.store.stays import current_cohort, data_version, imports


def review_pack(caller: Caller, *, model_id: int | None = None) -> bytes:
    """The HTML file for this model: by default the approved one, else the newest."""
    return _pack(caller, model_id, notices(caller))


@service(Permission.REPORT, "report.export", every_time=True)
def _pack(call: Call, model_id: int | None, warnings: list[str]) -> bytes:
    version = models.in_use(call.db, model_id)
    call.note(model=version.id, policy=live_policy(call.db).id)
    return render_pack(
        {
            "version": version,
            "made_by": call.actor.name,
            "now": call.now,
            "is_demo": call.workspace.is_demo,
            "notices": warnings,
            "audit_log": call.workspace.chain.verify(call.workspace.engine),
            **_data_and_model(call, version),
            **_audit(call, version),
            **_governance(call, version),
        }
    )


def _data_and_model(call: Call, version: ModelVersion) -> dict[str, object]:
    model, cohort = models.load_model(call.workspace, version), current_cohort(call.db, call.workspace)
    fitted = models.lineage(call.db, version)[-1]
    fitting, held_out = (
        models.fitting_stays(call.workspace, version),
        models.held_out(call.workspace, version),
    )
    return {
        "partitioned": fitted if fitted.data_version.endswith(models.OF_PARTITIONS) else None,
        "imports": imports(call.db),
        "data_changed": data_version(call.db) != version.data_version,
        "flow": cohort and pack_tables.flow_counts(cohort.flow),
        "split": pack_tables.split_rows(fitting, held_out, dated=version.mapping.time_order == "dates"),
        "spec": model.spec,
        "inputs": pack_tables.input_rows(model.spec, version.mapping),
        "population": pack_tables.population(fitting, version.mapping, model.spec),
        "scales": {
            scale.name: Estimate(scale.value, scale.low, scale.high, model.spec.stays)
            for scale in effects(model).scales.itertuples()
        },
        "checks": model.diagnostics,
    }


def _audit(call: Call, version: ModelVersion) -> dict[str, object]:
    if not version.held_out_count:
        return {"audit": None, "subgroups": [], "trade_offs": []}
    audit = fairness.model_audit(call, version)
    return {
        "audit": audit,
        "subgroups": pack_tables.attribute_rows(audit),
        # The checks' own sentences can hold small counts.
        "grades": {check.name: check.grade.capitalize() for check in review_of(call, version).checks},
        "search": fairness.unlisted_groups(call, version),
        "comparisons": fairness.comparisons(call, version),
        "trade_offs": [
            {
                "Attribute": audit.headings[attribute],
                **{rule.name: rule.change.text("+.1f") for rule in rules[1:]},
            }
            for attribute, rules in fairness.trade_offs(call, version).items()
        ],
    }


def _governance(call: Call, version: ModelVersion) -> dict[str, object]:
    summary, events = monitoring_summary(call), model_events.events(call.db)
    return {
        "policies": policies(call.db),
        "monitoring": summary,
        "practice": pack_tables.practice_tables(summary.practice),
        "appeals": pack_tables.appeal_counts(appeals(call.db)["outcome"]),
        "events": events,
        "reviews": [
            event for event in events if event.model == version.id and event.kind in model_events.REVIEWS
        ],
        "review_due": model_events.review_due(call.db),
    }
