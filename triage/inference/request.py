"""All that is asked of one fit. With the same stays, the same request gives the same model."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from triage.errors import TriageError
from triage.model.spec import FitOptions


class FitRequest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    method: Literal["auto", "nuts"] = "auto"
    holdout: float = Field(default=0.2, ge=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**53)  # the largest that JSON and a browser keep exactly
    options: FitOptions = FitOptions.model_validate({})


def fit_request(**asked: object) -> FitRequest:
    """A request, or an error that names everything wrong with it. `options` may be a dict."""
    try:
        return FitRequest.model_validate(asked)
    except ValidationError as error:
        faults = [
            str(fault["ctx"]["error"])
            if fault["type"] == "value_error"
            else f"{fault['loc'][-1]} {fault['msg'].removeprefix('Input ').lower()}."
            for fault in error.errors()
        ]
        raise TriageError(f"The fit was not started. {' '.join(faults)}") from None
