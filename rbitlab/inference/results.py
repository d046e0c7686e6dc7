"""What a fit returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Theta
from rbitlab.errors import InputError, require
from rbitlab.inference.likelihood import Likelihood
from rbitlab.inference.pooled import Pooled, profile_limits
from rbitlab.inference.times import TimeChecks
from rbitlab.memory.model import Model
from rbitlab.memory.param import Scale
from rbitlab.study.trials import Table
from rbitlab.text import Printable, number

if TYPE_CHECKING:
    from rbitlab.inference.comparison.adequacy import Adequacy


class Problem(str):
    """A finding about a fit, as a sentence that also has a `kind` and perhaps a `parameter`."""

    kind: str
    parameter: str | None

    def __new__(cls, message: str, kind: str = "", parameter: str | None = None) -> "Problem":
        problem = super().__new__(cls, message)
        problem.kind, problem.parameter = kind, parameter
        return problem


def critical_value(level: float, df: Array | float = np.inf) -> Any:
    """How many standard errors a two-sided interval reaches."""
    require(0 < level < 1, f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    if np.isinf(df).all():
        return NormalDist().inv_cdf((1 + level) / 2)
    from scipy.special import stdtrit

    return stdtrit(df, (1 + level) / 2)


def share_interval(count: Array, total: Array | int) -> tuple[Array, Array]:
    """Wilson's 95% interval for the share `count / total`."""
    z = critical_value(0.95)
    middle, reach = count + z**2 / 2, z * np.sqrt(count * (total - count) / total + z**2 / 4)
    return (middle - reach) / (total + z**2), (middle + reach) / (total + z**2)


def ellipse(center: Array, covariance: Array, level: float = 0.95, df: float = np.inf) -> Array:
    """[x or y, point]: the outline of a joint confidence region (Hotelling's, where `df` is finite)."""
    require(0 < level < 1, f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    spare = max(df - 1, 1)
    radius2 = (
        -2 * np.log1p(-level) if np.isinf(df) else (spare + 1) * ((1 - level) ** (-2 / spare) - 1)
    )
    variances, axes = np.linalg.eigh(covariance)
    angle = np.linspace(0, 2 * np.pi, 121)
    return center[:, None] + axes * np.sqrt(radius2 * variances.clip(0)) @ [
        np.cos(angle),
        np.sin(angle),
    ]


@dataclass(frozen=True, eq=False)
class Population:
    """How participants differ, on the fitting scale of the parameters in `names`."""

    names: list[str]
    covariance: Array
    participants: Array
    estimates: Array  # [participant, parameter], shrunken towards the population
    uncertainty: Array  # [participant, parameter, parameter]

    def table(self, model: Model) -> pd.DataFrame:
        columns = {
            name: model[name].to_natural(x)
            for name, x in zip(self.names, self.estimates.T, strict=True)
        }
        return pd.DataFrame(columns, pd.Index(self.participants, name="participant"))


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """`x` and `x_covariance` are on the fitting scale: the model's parameters, then any covariates' coefficients.
    Those that are `held` could not be estimated."""

    model: Model
    names: list[str]
    x: Array
    x_covariance: Array
    held: tuple[str, ...] = ()
    population: Population | None = None
    df: Array | float = np.inf  # for all coefficients, or for each

    @property
    def params(self) -> dict[str, float]:
        """On the natural scale. Where participants differ, these are the median participant's."""
        return {
            name: float(x)
            for name, x in self.model.to_natural(list(self.x[: len(self.model.params)])).items()
        }

    @property
    def spread(self) -> dict[str, float]:
        """The standard deviation between participants, on each varying parameter's fitting scale."""
        people = self.population
        return (
            dict(zip(people.names, np.sqrt(np.diag(people.covariance)).tolist(), strict=True))
            if people
            else {}
        )

    def _rescaled(self, x: Array, scale: Scale) -> tuple[Array, Array]:
        values, slopes = np.array(x), np.ones_like(x)
        for i, param in enumerate(self.model.params):
            values[i], slopes[i] = param.rescale(x[i], scale)
        return values, slopes

    def covariance(self, scale: Scale = "display") -> pd.DataFrame:
        """The estimates' covariance on any scale, by the delta method."""
        slopes = self._rescaled(self.x, scale)[1]
        return pd.DataFrame(self.x_covariance * np.outer(slopes, slopes), self.names, self.names)

    def summary(
        self,
        level: float = 0.95,
        method: Literal["wald", "profile"] = "wald",
        scale: Scale = "natural",
    ) -> pd.DataFrame:
        """Estimates with intervals. Intervals are found on the fitting scale, so they respect the bounds."""
        error = np.sqrt(np.diag(self.x_covariance))
        error[[name in self.held for name in self.names]] = np.inf
        reach = critical_value(level, self.df)
        limits = (
            self.x[:, None] + np.outer(error * reach, [-1, 1])
            if method == "wald"
            else self._profile(method, reach)
        )
        estimate, slopes = self._rescaled(self.x, scale)
        rows = np.column_stack(
            [estimate, np.sort(self._rescaled(limits, scale)[0]), error * np.abs(slopes)]
        )
        return pd.DataFrame(
            rows, pd.Index(self.names, name="parameter"), ["estimate", "low", "high", "se"]
        )

    def _profile(self, method: str, reach: float) -> Array:
        raise InputError('Use method="wald", or method="profile" on a fit with pooled=True.')

    def ellipse(
        self, names: Sequence[str] | None = None, level: float = 0.95, scale: Scale = "display"
    ) -> Array:
        """[x or y, point]: the joint confidence region of two parameters, by default the first two.

        It is an ellipse on the fitting scale, and bends a little on the others.
        """
        pair = [self.model.index(name) for name in names or self.model.names[:2]]
        require(len(pair) == 2, "An ellipse needs two parameters. Use summary() for one.")
        df = np.broadcast_to(self.df, self.x.shape)[pair].min()
        outline = ellipse(self.x[pair], self.x_covariance[np.ix_(pair, pair)], level, df)
        return np.array(
            [self.model.params[i].rescale(x, scale)[0] for i, x in zip(pair, outline, strict=True)]
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Estimates, Printable):
    """A model fitted to the scored trials of `table`."""

    table: Table
    loglik: float
    problems: tuple[Problem, ...]
    _theta: Theta
    _pooled: tuple[Likelihood, Pooled] | None = None

    @property
    def n(self) -> int:
        return len(self.table.correct)

    @property
    def participants(self) -> pd.DataFrame:
        """Each participant's parameters on the natural scale, shrunken towards the population's."""
        if self.population:
            return self.population.table(self.model)
        return pd.DataFrame(
            self.params, pd.Index(self.table.codes("participant")[1], name="participant")
        )

    @cached_property
    def adequacy(self) -> "Adequacy":
        """Calibration, and this model beside a constant and its rivals on held-out participants."""
        from rbitlab.inference.comparison.adequacy import check_adequacy

        return check_adequacy(self.table, self.model.base)

    @cached_property
    def times(self) -> TimeChecks | None:
        """How well the response times are described, if the model has any."""
        timed = self.model
        return TimeChecks.of(timed, self.table, self._theta) if timed.has_times else None

    def _profile(self, method: str, reach: float) -> Array:
        if method == "profile" and self._pooled:
            return profile_limits(*self._pooled, reach**2 / 2)
        return super()._profile(method, reach)

    def headline(self) -> str:
        who = (
            f"{len(self.population.participants):,} participants who differ"
            if self.population
            else "one learner"
        )
        return f"{self.model.name} fitted to {self.n:,} scored trials as {who}; log-likelihood {self.loglik:,.2f}."

    def notes(self) -> list[str]:
        spread = ", ".join(f"{name} {number(sd)}" for name, sd in self.spread.items())
        return [
            *([f"SD between participants, on the fitting scale: {spread}."] if spread else []),
            *self.problems,
            *([self.times.headline(), *self.times.notes()] if self.times else []),
        ]
