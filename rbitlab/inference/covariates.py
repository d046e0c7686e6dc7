"""Columns of the trial table that shift a model's parameters."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.memory.param import Param
from rbitlab.study.trials import Table

MAX_LEVELS = 20
# By parameter: the name of a column, or of several.
Covariates: TypeAlias = Mapping[str, str | Sequence[str]]


class Shift(NamedTuple):
    """A coefficient, times `values` on each test, is added to `param`.

    A model that lacks `param` is shifted in its level parameter. `unit` is a typical change in
    `values`, so that the weak prior does not depend on what they are measured in.
    """

    name: str
    values: Array
    param: Param | None = None
    unit: float = 1.0


def names_in(argument: str, given: object) -> list[str]:
    """One name or several, as a list."""
    names = [given] if isinstance(given, str) else given
    require(
        isinstance(names, list | tuple | set | pd.Index)
        and all(isinstance(name, str) for name in names),
        f"{argument} takes a name or a list of names, not {given!r}.",
    )
    return list(names)  # type: ignore[call-overload]


def _checked(table: Table, column: str) -> pd.Series:
    values = table.column(column)
    require(
        values.notna().all() and not values.isin([np.inf, -np.inf]).any(),
        f"The column {column!r} is missing on some scored trials. Fill it in, or drop them.",
    )
    return values


def levels_of(table: Table, column: str) -> tuple[Array, list[str]]:
    """Each test's level of a categorical column, and the levels in sorted order."""
    codes, levels = pd.factorize(_checked(table, column).astype(str), sort=True)
    require(len(levels) > 1, f"The column {column!r} never changes. Leave it out.")
    require(
        len(levels) <= MAX_LEVELS,
        f"{column!r} has over {MAX_LEVELS} levels. Group them, or use numbers as a covariate.",
    )
    return codes, list(levels)


class Covariate(NamedTuple):
    """A numeric column about its `mean`, or each level of any other against the first."""

    column: str
    param: Param | None
    mean: float = 0.0
    sd: float = 1.0
    levels: Sequence[str] = ()

    @classmethod
    def of(cls, table: Table, column: str, param: Param | None = None) -> "Covariate":
        values = _checked(table, column)
        if not pd.api.types.is_numeric_dtype(values):
            return cls(column, param, levels=levels_of(table, column)[1])
        require(values.nunique() > 1, f"The column {column!r} never changes. Leave it out.")
        numbers = values.to_numpy(float)
        return cls(column, param, numbers.mean(), numbers.std())

    def is_usable(self, table: Table) -> Array:
        """By test: whether its value is a number, or a level that the fit knows."""
        values = table.column(self.column)
        return (values.astype(str).isin(self.levels) if self.levels else values.notna()).to_numpy()

    def shifts(self, table: Table) -> list[Shift]:
        """On the tests of this table, or of another."""
        values = _checked(table, self.column)
        if not self.levels:
            require(
                pd.api.types.is_numeric_dtype(values),
                f"The column {self.column!r} must hold numbers, as it did in the fit.",
            )
            return [Shift(self.column, values.to_numpy(float) - self.mean, self.param, self.sd)]
        codes = pd.Index(self.levels).get_indexer(values.astype(str))
        require(
            codes.min() >= 0,
            f"The column {self.column!r} has levels that the fit never saw. "
            f"Use only {list(self.levels)}.",
        )
        return steps(self.column, codes, self.levels, self.param)


def steps(
    name: str, codes: Array, levels: Sequence[str], param: Param | None = None
) -> list[Shift]:
    """A shift for each level after the first."""
    return [
        Shift(f"{name}={level}", codes == code, param)
        for code, level in enumerate(levels)
        if code > 0
    ]
