"""Whom to offer discharge support, from a hierarchical Bayesian model of 30-day readmission."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.api import (
        Evaluation,
        Model,
        evaluate,
        fit,
        fit_partitions,
        predict,
        predict_partitions,
        read_extract,
    )

__all__ = [
    "Evaluation",
    "Model",
    "TriageError",
    "evaluate",
    "fit",
    "fit_partitions",
    "predict",
    "predict_partitions",
    "read_extract",
]


def __getattr__(name: str) -> Any:
    """The names load on first use, so that `triage --help` need not import pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'triage' has no attribute {name!r}")
    return getattr(import_module("triage.api"), name)


def __dir__() -> list[str]:
    return __all__
