"""A fitted model: posterior draws that score stays with NumPy and SciPy alone."""

import io
import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from scipy import sparse

from triage.model.design import Encoded, encode, encoded_design
from triage.model.diagnostics import Diagnostics
from triage.model.layout import Layout, lay_out
from triage.model.spec import ModelSpec
from triage.model.unknowns import add_unknowns
from triage.model.unusual import unusual_reasons

DRAWS = 600
_STAYS_A_TASK = 8192
# Few enough that their draws stay in the processor's cache from the product to the sort.
_STAYS_A_PRODUCT = 256


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Equally weighted draws: `coefficients` is (draws, layout.names), `scales` (draws, spec.pooled_priors).

    `calibration` is (draws, 2): an intercept and a slope applied to the log odds. `diagnostics` is None for
    the Gaussian approximation, which is never published.
    """

    spec: ModelSpec
    coefficients: np.ndarray
    scales: np.ndarray
    diagnostics: Diagnostics | None = None
    calibration: np.ndarray | None = None
    with_unknowns: bool = True

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.spec)

    @cached_property
    def column_effects(self) -> np.ndarray:
        """(design columns, draws): what each column adds to the log odds of readmission without support."""
        effects = self.layout.basis @ self.coefficients.T
        if self.with_unknowns:
            add_unknowns(effects, self.spec, self.layout, self.scales)
        if "supported" in self.layout.columns:
            effects[self.layout.columns["supported"]] = 0
        if self.calibration is not None:
            effects *= self.calibration[:, 1]
            effects[self.layout.columns["intercept"]] += self.calibration[:, 0]
        return np.ascontiguousarray(effects, dtype=np.float32)

    def predict(self, stays: pd.DataFrame) -> pd.DataFrame:
        """`risk` (the posterior mean), its 95% interval, and why the stay is `unusual`, if it is."""
        encoded = encode(self.spec, stays)
        summary = self._score(encoded, np.empty((len(stays), 3)), self.column_effects, _mean_and_interval)
        scores = pd.DataFrame(summary, index=stays.index, columns=["risk", "risk_low", "risk_high"])
        return scores.assign(unusual=pd.array(unusual_reasons(self.spec, encoded, len(stays)), dtype="str"))

    def risk_draws(self, stays: pd.DataFrame, draws: int | None = None) -> np.ndarray:
        """(stays, draws) float32: the first `draws` of the model's draws, which are in no order."""
        effects = np.ascontiguousarray(self.column_effects[:, :draws])
        risks = np.empty((len(stays), effects.shape[1]), np.float32)
        return self._score(encode(self.spec, stays), risks, effects, lambda block: block)

    def for_groups(self) -> "FittedModel":
        """The model without each patient's own doubt about missing values and unseen levels.

        That doubt averages out over many patients, but its draws are shared: use this for a group's total.
        """
        return replace(self, with_unknowns=False)

    def recalibrated(self, intercept_draws: np.ndarray, slope_draws: np.ndarray) -> "FittedModel":
        """Log odds become `intercept + slope * log odds`. The draws are paired, and of any number."""
        picks = np.linspace(0, len(slope_draws) - 1, len(self.scales)).round().astype(int)
        intercept, slope = np.asarray(intercept_draws)[picks], np.asarray(slope_draws)[picks]
        if self.calibration is not None:
            intercept, slope = intercept + slope * self.calibration[:, 0], slope * self.calibration[:, 1]
        return replace(self, calibration=np.column_stack([intercept, slope]))

    def to_bytes(self) -> bytes:
        """A NumPy archive of the draws and of JSON."""
        diagnostics = asdict(self.diagnostics) if self.diagnostics else None
        about = json.dumps({"spec": self.spec.model_dump(), "diagnostics": diagnostics})
        arrays = {"coefficients": self.coefficients, "scales": self.scales}
        if self.calibration is not None:
            arrays["calibration"] = self.calibration
        archive = io.BytesIO()
        np.savez(archive, allow_pickle=False, about=np.frombuffer(about.encode(), np.uint8), **arrays)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, saved: bytes) -> "FittedModel":
        with np.load(io.BytesIO(saved), allow_pickle=False) as archive:
            about = json.loads(archive["about"].tobytes())
            return cls(
                spec=ModelSpec.model_validate(about["spec"]),
                coefficients=archive["coefficients"],
                scales=archive["scales"],
                diagnostics=TypeAdapter(Diagnostics | None).validate_python(about["diagnostics"]),
                calibration=archive.get("calibration"),
            )

    def _score(
        self,
        encoded: Encoded,
        out: np.ndarray,
        effects: np.ndarray,
        summarise: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        def score_from(start: int) -> None:
            rows = slice(start, start + _STAYS_A_TASK)
            own = out[rows]
            design = encoded_design(self.spec, {key: v[rows] for key, v in encoded.items()}, len(own))
            for first in range(0, len(own), _STAYS_A_PRODUCT):
                block = slice(first, first + _STAYS_A_PRODUCT)
                own[block] = summarise(_risks(design[block], effects))

        with ThreadPoolExecutor(os.cpu_count()) as threads:
            list(threads.map(score_from, range(0, len(out), _STAYS_A_TASK)))
        return out


def _risks(design: sparse.csr_array, effects: np.ndarray) -> np.ndarray:
    # In place and through np.exp, which is vectorised: several times quicker than scipy's expit.
    odds = design @ effects
    np.exp(np.clip(odds, -30, 15, out=odds), out=odds)
    return np.divide(odds, 1 + odds, out=odds)


def _mean_and_interval(risks: np.ndarray) -> np.ndarray:
    """Between the k-th smallest and k-th largest of n draws lies 1 - 2k / (n + 1) of the posterior."""
    mean = risks.mean(axis=1)
    risks.sort(axis=1)
    k = max(round(0.025 * (risks.shape[1] + 1)), 1)
    return np.column_stack([mean, risks[:, k - 1], risks[:, -k]])
