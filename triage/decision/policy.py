"""What an offer costs, what it prevents, and how many can be made."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from scipy.special import ndtr, ndtri

MOST_PLACES = 100_000
MOST_COST = 10_000_000

WeeklyPlaces = Annotated[int, Field(ge=0, le=MOST_PLACES)]


class Policy(BaseModel):
    """The costs, effect and capacity that turn a risk into a recommendation.

    The defaults are illustrative, for a hospital to replace. The effect is the share of readmissions that
    support prevents: normal, with 95% of its weight within `effect_margin` of `effect`. The default is a
    relative risk of 0.82 (0.73 to 0.91), from Leppin et al., JAMA Intern Med 2014.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    readmission_cost: float = Field(default=16_300, ge=0, le=MOST_COST)
    offer_cost: float = Field(default=300, ge=0, le=MOST_COST)
    effect: float = Field(default=0.18, ge=0, le=1)
    effect_margin: float = Field(default=0.09, ge=0, le=1)
    places: dict[str, WeeklyPlaces | None] = Field(default_factory=dict, description="A week, by hospital.")
    default_places: WeeklyPlaces | None = Field(
        default=None, description="At any other hospital; None is no limit."
    )

    @property
    def effect_low(self) -> float:
        return self.effect - self.effect_margin

    @property
    def effect_high(self) -> float:
        return min(self.effect + self.effect_margin, 1.0)

    @property
    def effect_sd(self) -> float:
        return self.effect_margin / float(ndtri(0.975))

    @property
    def threshold(self) -> float:
        """The risk above which an offer saves more than it costs; 1 when no risk is high enough."""
        return self.threshold_at(self.effect)

    @property
    def limited(self) -> bool:
        return any(places is not None for places in (self.default_places, *self.places.values()))

    def threshold_at(self, effect: float) -> float:
        saving = effect * self.readmission_cost
        return self.offer_cost / saving if saving > self.offer_cost else 1.0

    def weekly_places(self, hospital: str) -> float:
        """Infinite where there is no limit."""
        places = self.places.get(hospital, self.default_places)
        return np.inf if places is None else places

    def benefit[Risk: (float, np.ndarray)](self, risk: Risk) -> Risk:
        """The expected net saving of one offer."""
        return risk * (self.effect * self.readmission_cost) - self.offer_cost

    def chance_worthwhile(self, risk_draws: np.ndarray) -> float:
        """The chance that an offer saves more than it costs, given doubt about the risk and the effect."""
        risk = np.asarray(risk_draws, dtype=float)
        spread = risk * self.readmission_cost * self.effect_sd
        if not spread.all():
            return float(np.mean(self.benefit(risk) > 0))
        return float(ndtr(self.benefit(risk) / spread).mean())
