"""All that is asked of one fit. With the same stays, the same request gives the same model."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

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
        raise TriageError(f"The fit was not started. {' '.join(map(_in_words, error.errors()))}") from None


def _in_words(fault: ErrorDetails) -> str:
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    name = fault["loc"][-1]
    if fault["type"] == "extra_forbidden":
        return f"There is no option {name}. Choose from: {', '.join(FitOptions.model_fields)}."
    return f"{name} {fault['msg'].removeprefix('Input ').lower().replace('tuple', 'list')}."
