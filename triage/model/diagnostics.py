"""How a fit went, and the limits that it must meet to be published."""

from dataclasses import dataclass
from typing import Literal

RHAT_LIMIT = 1.01
ESS_LIMIT = 400
PARETO_K_LIMIT = 0.7


@dataclass(frozen=True)
class Diagnostics:
    """`ess_min` allows for the importance weights. Exact NUTS has none, and so no `pareto_k`."""

    method: Literal["fast", "nuts"]
    seconds: float
    rhat_max: float
    ess_min: float
    divergences: int
    pareto_k: float | None
    draws: int
    earlier_attempts: tuple[str, ...] = ()

    @property
    def weights_are_reliable(self) -> bool:
        return self.pareto_k is None or self.pareto_k < PARETO_K_LIMIT

    @property
    def failures(self) -> list[str]:
        """Each check that was not met, in words. A figure that is not a number fails."""
        checks = {
            f"R-hat was {self.rhat_max:.3f}, over {RHAT_LIMIT}": self.rhat_max <= RHAT_LIMIT,
            f"the least effective sample was {self.ess_min:.0f}, under {ESS_LIMIT}": self.ess_min
            >= ESS_LIMIT,
            f"{self.divergences} draws diverged": self.divergences == 0,
            f"Pareto k was {self.pareto_k or 0:.2f}, not under {PARETO_K_LIMIT}": self.weights_are_reliable,
        }
        return [failure for failure, passed in checks.items() if not passed]
