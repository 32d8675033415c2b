"""A model as data: what the analyst asked for, and the variables, terms and priors that follow."""

from functools import cached_property
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

type View = Literal["value", "chapter", "stem", "code"]


# The prior that missing values use, so every model has it whatever its terms.
SMALL_CATEGORIES = "small categories"


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class FitOptions(_Record):
    """What an analyst may change about a fit."""

    leave_out: tuple[str, ...] = ()
    add: tuple[str, ...] = Field(
        default=(), description="Columns that are not inputs by default, such as language."
    )
    reason: str = Field(default="", description="Why those columns were added.")
    pooling_prior: float = Field(
        default=0.3, ge=0.01, le=5, description="Scale of each block's half-normal prior."
    )
    slope_prior: float = Field(
        default=0.5, ge=0.01, le=5, description="Prior SD of a number's log odds ratio per SD."
    )
    missing: Literal["own_effect", "average"] = "own_effect"
    interactions: bool = True

    @model_validator(mode="after")
    def _added_inputs_have_a_reason(self) -> Self:
        if self.add and not self.reason.strip():
            raise ValueError(f"Say why {', '.join(self.add)} should be an input. The model keeps the reason.")
        return self


class Prior(_Record):
    """`normal`: coefficients are Normal(mean, sd). `pooled`: Normal(0, s), with s ~ HalfNormal(sd)."""

    name: str
    label: str
    family: Literal["normal", "pooled"]
    mean: float = 0.0
    sd: float
    reason: str


class Number(_Record):
    """A numeric input. Its effect runs straight between knots, and flat beyond the outer ones."""

    column: str
    label: str
    knots: tuple[float, ...]
    shares: tuple[float, ...] = Field(description="The share of recorded values at each knot.")
    shapes: tuple[tuple[float, ...], ...] = Field(
        description="Functions at the knots: a trend with SD 1, then ever finer departures from it."
    )
    median: float
    least: float
    greatest: float
    missing: int

    @property
    def name(self) -> str:
        return self.column

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)


class Category(_Record):
    """A categorical input, commonest level first. Several columns (secondary diagnoses) may share levels."""

    name: str
    label: str
    columns: tuple[str, ...]
    view: View = "value"
    levels: tuple[str, ...]
    counts: tuple[int, ...]
    missing: int
    is_list: bool = Field(
        default=False, description="An empty column means nothing more to list, not unknown."
    )

    @cached_property
    def codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @property
    def other_code(self) -> int:
        """For a level with no coefficient. Each further column has the next code, and so its own draws."""
        return len(self.levels)

    @property
    def missing_code(self) -> int:
        return len(self.levels) + len(self.columns)

    @property
    def width(self) -> int:
        return self.missing_code + 1

    @property
    def is_grouping(self) -> bool:
        """Whether the levels are members of a population, none of them the usual one."""
        return self.view != "value" or self.name in ("hospital", "department")

    @cached_property
    def has_reference(self) -> bool:
        """Whether most stays share the first level, so that the others are measured against it."""
        return not self.is_grouping and 2 * self.counts[0] >= sum(self.counts)


class Term(_Record):
    """One additive part of the log odds.

    `curve` is a number's effect and `levels` a category's. `cells` crosses two categories, `slopes` lets a
    number's trend vary by a category, and `surface` crosses two numbers.
    """

    kind: Literal["intercept", "support", "curve", "levels", "cells", "slopes", "surface"]
    prior: str = Field(description="The name of the prior on its coefficients.")
    variables: tuple[str, ...] = ()
    cells: tuple[int, ...] = Field(
        default=(), description="Sorted codes of the cells or levels with a coefficient."
    )
    gaps: tuple[int, ...] = Field(
        default=(), description="Codes of the other cells in which a category is missing."
    )

    @property
    def name(self) -> str:
        return " × ".join(self.variables) or self.prior


class ModelSpec(_Record):
    """Everything about a model but its coefficients."""

    options: FitOptions
    stays: int
    readmitted: int
    numbers: tuple[Number, ...]
    categories: tuple[Category, ...]
    terms: tuple[Term, ...]
    priors: tuple[Prior, ...]
    notes: tuple[str, ...] = Field(default=(), description="What was left out or looked odd, in sentences.")

    @cached_property
    def variables(self) -> dict[str, Number | Category]:
        variables: list[Number | Category] = [*self.numbers, *self.categories]
        return {variable.name: variable for variable in variables}

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the model reads."""
        return tuple(dict.fromkeys(c for variable in self.variables.values() for c in variable.columns))

    @property
    def pooled_priors(self) -> tuple[Prior, ...]:
        """The priors that have a scale to estimate, in the order of a model's scale draws."""
        return tuple(prior for prior in self.priors if prior.family == "pooled")

    def number(self, name: str) -> Number:
        variable = self.variables[name]
        assert isinstance(variable, Number)
        return variable

    def category(self, name: str) -> Category:
        variable = self.variables[name]
        assert isinstance(variable, Category)
        return variable

    def categories_of(self, term: Term) -> list[Category]:
        return [v for name in term.variables if isinstance(v := self.variables[name], Category)]

    def columns_of(self, term: Term) -> set[str]:
        return {column for name in term.variables for column in self.variables[name].columns}

    def changed(self, **changes: object) -> "ModelSpec":
        """Unlike `model_copy`, it carries over nothing that this spec has cached."""
        fields = {name: getattr(self, name) for name in ModelSpec.model_fields}
        return ModelSpec.model_validate(fields | changes)

    def with_terms(self, terms: tuple[Term, ...], priors: tuple[Prior, ...]) -> "ModelSpec":
        """These terms and priors in place of its own, less whatever only the old terms needed."""
        used = {name for term in terms for name in term.variables}
        unused = {term.prior for term in self.terms} - {term.prior for term in terms} - {SMALL_CATEGORIES}
        return self.changed(
            terms=terms,
            numbers=tuple(number for number in self.numbers if number.name in used),
            categories=tuple(category for category in self.categories if category.name in used),
            priors=tuple(prior for prior in priors if prior.name not in unused),
        )

    def without(self, column: str) -> "ModelSpec":
        """The same model without any term that reads this column."""
        return self.with_terms(
            tuple(term for term in self.terms if column not in self.columns_of(term)), self.priors
        )
