"""All that monitoring asks of one model: have its inputs moved, is it still calibrated, does support work?"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from triage.cohort.inputs import HISTORY
from triage.cohort.patients import patient_hashes
from triage.cohort.support import was_supported
from triage.decision.policy import Policy
from triage.errors import TriageError
from triage.evaluation.monitoring.calibration import (
    LEAST_STAYS,
    CalibrationDrift,
    calibration_drift,
    recalibration,
)
from triage.evaluation.monitoring.findings import LEAST_DAYS_OF_A_MONTH, Finding
from triage.evaluation.monitoring.inputs import InputDrift, input_drift
from triage.evaluation.monitoring.programme import SupportEffect, informative, support_effect
from triage.extract.levels import stack
from triage.extract.mapping import Mapping
from triage.model.explain import contributions
from triage.model.fitted import DRAWS, FittedModel

# A whole year, so that the reference holds every season.
REFERENCE = pd.Timedelta(days=365)
# A recalibration is judged on the latest stays of one patient in this many, who take no part in making it.
JUDGING_ONE_IN = 3
JUDGED_ON = pd.Timedelta(days=92)


@dataclass(frozen=True)
class Monitoring:
    """A part is None while it has no stays to go on."""

    fitted_until: date
    calibrated_until: date  # later than `fitted_until` for a recalibrated model
    inputs: InputDrift | None
    calibration: CalibrationDrift | None
    effect: SupportEffect | None

    @property
    def findings(self) -> list[Finding]:
        """Calibration first, then the shifts in order of their effect on risk."""
        shifts = [shift.finding for shift in self.inputs.shifts] if self.inputs else []
        return [*(self.calibration.findings if self.calibration else []), *shifts]


def monitor(
    model: FittedModel,
    fitted: pd.DataFrame,
    stays: pd.DataFrame,
    *,
    policy: Policy,
    mapping: Mapping | None = None,
    recalibrated_until: pd.Timestamp | None = None,
) -> Monitoring:
    """Compare a cohort's `stays` that ended after the `fitted` ones with the last year of those."""
    fitted_until = last_discharge(fitted)
    calibrated_until = recalibrated_until or fitted_until
    reference = fitted[fitted["discharged_at"] > fitted_until - REFERENCE]
    stays = stays[stays["excluded"].isna() & stays["discharged_at"].notna()]
    later = stays[stays["discharged_at"] > fitted_until]

    inputs = calibration = effect = None
    if len(later):
        both = _scored(model, stack([reference, later]).reset_index(drop=True))
        in_reference = np.arange(len(both)) < len(reference)
        # History lengthens as an extract grows, which is no change in the patients.
        watched = dict.fromkeys([*model.spec.inputs, *fitted.columns.intersection(["ethnicity", "language"])])
        columns = [column for column in watched if column not in HISTORY]
        parts = contributions(model, both)
        inputs = input_drift(both, in_reference, columns=columns, parts=parts, mapping=mapping)
        judged = in_reference | _in_months_begun(
            both["discharged_at"].where(_matured(both, calibrated_until))
        )
        if judged.sum() > len(reference):
            calibration = calibration_drift(
                both[judged], in_reference[judged], policy=policy, mapping=mapping
            )
    known = stays[stays["readmitted"].notna()]
    if was_supported(known).any():
        effect = support_effect(_scored(model, informative(known)))
    return Monitoring(fitted_until.date(), calibrated_until.date(), inputs, calibration, effect)


def recalibrate(
    model: FittedModel, stays: pd.DataFrame, *, after: pd.Timestamp, policy: Policy
) -> tuple[FittedModel, pd.DataFrame]:
    """The model at its latest calibration, and scored stays that it did not see, on which to judge it."""
    stays = _scored(model, stays[_matured(stays, after)])
    judging = patient_hashes(stays) % JUDGING_ONE_IN == 0
    held_out = stays[judging & (stays["discharged_at"] > stays["discharged_at"].max() - JUDGED_ON)]
    if min(len(held_out), (~judging).sum()) < LEAST_STAYS / JUDGING_ONE_IN:
        raise TriageError(
            f"A recalibration needs about {LEAST_STAYS} recent stays whose outcomes the model has not seen. "
            "Import a newer extract first."
        )
    recalibrated = model.recalibrated(*recalibration(stays[~judging], policy=policy, draws=DRAWS))
    return recalibrated, held_out.assign(**recalibrated.predict(held_out))


def last_discharge(stays: pd.DataFrame) -> pd.Timestamp:
    if "discharged_at" not in stays or stays["discharged_at"].isna().all():
        raise TriageError(
            "The model was fitted on stays with no discharge dates, so change over time cannot be followed. "
            "Import stays with `discharged_at`, and fit again."
        )
    return stays["discharged_at"].max()


def _matured(stays: pd.DataFrame, after: pd.Timestamp) -> pd.Series:
    return stays["readmitted"].notna() & (stays["discharged_at"] > after)


def _in_months_begun(dates: pd.Series) -> np.ndarray:
    """Which dates there are, less those of a last month too young to be a point on a chart."""
    last = dates.max()
    if pd.notna(last) and last.day < LEAST_DAYS_OF_A_MONTH:
        return (dates < last.normalize().replace(day=1)).to_numpy()
    return dates.notna().to_numpy()


def _scored(model: FittedModel, stays: pd.DataFrame) -> pd.DataFrame:
    return stays.assign(risk=model.predict(stays)["risk"])
