"""The command that checks for drift, for a person or a scheduler."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli.options import emit_json, json_option, operator, workspace_option
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.services.monitoring import MonitoringSummary

# Apart from 1 and 2, which mean that the check itself failed.
ALERT_STATUS = 3


@click.command()
@click.option("--acknowledge", "alert_id", type=int, metavar="ALERT", help="Close this alert. Needs --note.")
@click.option("--note", help="What you found or did about the alert.")
@click.option("--recalibrate", is_flag=True, help="Add a recalibrated candidate, for approval.")
@json_option
@workspace_option
def monitor(
    alert_id: int | None, note: str | None, recalibrate: bool, as_json: bool, workspace: Path | None
) -> None:
    """Check the live model for drift, and list open alerts.

    Exits 0 with no open alert, 3 with any, and 1 if it cannot check. With --acknowledge or --recalibrate,
    it exits 0 once that is done.
    """
    from triage.services import monitoring

    if (alert_id is None) != (note is None):
        raise click.UsageError("Give --acknowledge and --note together.")
    if alert_id is not None and recalibrate:
        raise click.UsageError("Give --acknowledge or --recalibrate, one at a time.")
    caller = operator(workspace)
    if alert_id is not None and note is not None:
        monitoring.acknowledge(caller, alert_id=alert_id, note=note)
        _say({"acknowledged": alert_id}, [f"Alert {alert_id} is acknowledged."], as_json)
    elif recalibrate:
        candidate = monitoring.propose_recalibration(caller).id
        advice = f"Judge it with `triage evaluate --model {candidate}`. It is not live until it is approved."
        _say({"model": candidate}, [f"Model {candidate} is the recalibrated candidate. {advice}"], as_json)
    else:
        summary = monitoring.check(caller)
        if summary.why_not and not summary.open_alerts:
            raise TriageError(summary.why_not)
        _say(_as_json(summary), _as_lines(summary), as_json)
        if summary.open_alerts:
            raise click.exceptions.Exit(ALERT_STATUS)


def _say(result: dict[str, Any], lines: list[str], as_json: bool) -> None:
    if as_json:
        emit_json(result)
    else:
        click.echo("\n".join(lines))


def _as_json(summary: "MonitoringSummary") -> dict[str, Any]:
    found, practice = summary.monitoring, summary.practice
    shifts = found.inputs.shifts if found and found.inputs else []
    return {
        "model": summary.version and summary.version.id,
        "not_checked": summary.why_not,
        "alerts": [
            {"id": alert.id, **asdict(alert.finding), "model": alert.model, "raised_at": alert.raised_at}
            for alert in summary.open_alerts
        ],
        "shifts": [
            {
                **asdict(each.finding),
                "input": each.heading,
                "hospital": each.hospital,
                "risk_change": each.risk_change,
            }
            for each in shifts
        ],
        "calibration": found.calibration.overall.to_dict("records") if found and found.calibration else [],
        "uptake": practice.uptake and asdict(practice.uptake),
        "overrides": practice.overrides and asdict(practice.overrides),
        "effect": asdict(found.effect) if found and found.effect else None,
    }


def _as_lines(summary: "MonitoringSummary") -> list[str]:
    lines = [summary.why_not] if summary.why_not else []
    if summary.version and (found := summary.monitoring):
        version = summary.version
        lines.append(
            f"Model {version.id} ({version.state}), fitted on discharges up to {found.fitted_until}."
        )
        if found.inputs is None:
            lines.append("No stay has ended since then. Import a newer extract.")
        elif found.calibration is None:
            lines.append("No outcome is known yet for the stays since then.")
        else:
            lines.append(f"Observed over expected is now {found.calibration.latest.text()}.")
        if found.effect:
            lines.append(f"Support prevents about {found.effect.updated.text('.0%')} of readmissions.")
    lines += [
        f"Alert {alert.id}, {alert.finding.kind.lower()} since {alert.finding.since:%B %Y}. "
        f"{alert.finding.sentence}"
        for alert in summary.open_alerts
    ]
    closing = (
        "Close an alert with --acknowledge ALERT --note TEXT." if summary.open_alerts else "No open alerts."
    )
    return [*lines, closing]
