"""What a fit returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, Literal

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

_QUICK_TO_CHECK = 200_000  # scored trials


class Problem(str):
    """A finding about a fit, as a sentence that also has a `kind` and perhaps a `parameter`."""

    kind: str
    parameter: str | None

    def __new__(cls, message: str, kind: str = "", parameter: str | None = None) -> "Problem":
        problem = super().__new__(cls, message)
        problem.kind, problem.parameter = kind, parameter
        return problem


def _check_level(level: float) -> None:
    require(
        isinstance(level, float) and 0 < level < 1,
        f"level must lie between 0 and 1, such as 0.95, not {level!r}.",
    )


def critical_value(level: float, df: Array | float = np.inf) -> Any:
    """How many standard errors a two-sided interval reaches."""
    _check_level(level)
    if np.isinf(df).all():
        return NormalDist().inv_cdf((1 + level) / 2)
    from scipy.special import stdtrit  # the first lessons open without SciPy

    return stdtrit(df, (1 + level) / 2)


def share_interval(count: Array, total: Array | int) -> tuple[Array, Array]:
    """Wilson's 95% interval for the share `count / total`."""
    z = critical_value(0.95)
    middle = count + z**2 / 2
    reach = z * np.sqrt(count * (total - count) / total + z**2 / 4)
    return (middle - reach) / (total + z**2), (middle + reach) / (total + z**2)


def ellipse(center: Array, covariance: Array, level: float = 0.95, df: float = np.inf) -> Array:
    """The outline of a joint confidence region for two estimates.

    Parameters
    ----------
    center : array of 2
    covariance : array of 2 by 2
    level : float
    df : float
        The covariance's degrees of freedom. If they are finite, the region is Hotelling's.

    Returns
    -------
    array
        [x or y, point]

    Examples
    --------
    >>> ellipse(np.zeros(2), np.eye(2)).max().round(2).item()
    2.45
    """
    _check_level(level)
    if np.isinf(df):
        squared_radius = -2 * np.log1p(-level)
    else:
        spare = max(df - 1, 1)
        squared_radius = (spare + 1) * ((1 - level) ** (-2 / spare) - 1)
    variances, axes = np.linalg.eigh(covariance)
    angle = np.linspace(0, 2 * np.pi, 121)
    circle = np.array([np.cos(angle), np.sin(angle)])
    return center[:, None] + axes * np.sqrt(squared_radius * variances.clip(0)) @ circle


@dataclass(frozen=True, eq=False)
class Population:
    """How participants, or items, differ on the fitting scale of the parameters in `names`."""

    names: list[str]
    covariance: Array
    unit: str  # "participant" or "item"
    labels: Array
    estimates: Array  # [label, parameter], shrunken towards the population

    @property
    def spread(self) -> dict[str, float]:
        return dict(zip(self.names, np.sqrt(np.diag(self.covariance)).tolist(), strict=True))

    def table(self, model: Model) -> pd.DataFrame:
        """The estimates on the natural scale."""
        columns = {
            name: model[name].to_natural(x)
            for name, x in zip(self.names, self.estimates.T, strict=True)
        }
        return pd.DataFrame(columns, pd.Index(self.labels, name=self.unit))


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Printable):
    """A model's estimated parameters.

    `x` and `x_covariance` are on the fitting scale: the model's parameters, then any covariates'
    coefficients. Those that are `held` could not be estimated.
    """

    model: Model
    names: list[str]
    x: Array
    x_covariance: Array
    held: tuple[str, ...] = ()
    population: Population | None = None
    df: Array | float = np.inf  # for all coefficients, or for each
    item_population: Population | None = None

    @property
    def params(self) -> dict[str, float]:
        """On the natural scale. They are the median participant's, for the median item."""
        natural = self.model.to_natural(list(self.x[: len(self.model.params)]))
        return {name: float(value) for name, value in natural.items()}

    @property
    def spread(self) -> dict[str, float]:
        """The standard deviation between participants, on each parameter's fitting scale."""
        return self.population.spread if self.population else {}

    @property
    def item_spread(self) -> dict[str, float]:
        """The same between items."""
        return self.item_population.spread if self.item_population else {}

    def _rescaled(self, x: Array, scale: Scale) -> tuple[Array, Array]:
        values, slopes = np.array(x), np.ones_like(x)
        for i, param in enumerate(self.model.params):
            values[i], slopes[i] = param.rescale(x[i], scale)
        return values, slopes

    def covariance(self, scale: Scale = "display") -> pd.DataFrame:
        """The estimates' covariance, by the delta method.

        Parameters
        ----------
        scale : "display", "natural" or "fitting"

        Returns
        -------
        DataFrame
        """
        _, slopes = self._rescaled(self.x, scale)
        return pd.DataFrame(self.x_covariance * np.outer(slopes, slopes), self.names, self.names)

    def summary(
        self,
        level: float = 0.95,
        method: Literal["wald", "profile"] = "wald",
        scale: Scale = "natural",
    ) -> pd.DataFrame:
        """Estimates with intervals, which are found on the fitting scale and so respect the bounds.

        Parameters
        ----------
        level : float
        method : "wald" or "profile"
            Profile intervals need a pooled fit.
        scale : "natural", "display" or "fitting"

        Returns
        -------
        DataFrame
            For each coefficient: `estimate`, `low`, `high` and `se`.
        """
        error = np.sqrt(np.diag(self.x_covariance))
        error[np.isin(self.names, self.held)] = np.inf
        reach = critical_value(level, self.df)
        if method == "wald":
            limits = self.x[:, None] + np.outer(error * reach, [-1, 1])
        else:
            limits = self._profile(method, reach)
        estimate, slopes = self._rescaled(self.x, scale)
        low, high = np.sort(self._rescaled(limits, scale)[0]).T
        columns = {"estimate": estimate, "low": low, "high": high, "se": error * np.abs(slopes)}
        return pd.DataFrame(columns, pd.Index(self.names, name="parameter"))

    def _profile(self, method: str, reach: float) -> Array:
        raise InputError('Use method="wald", or method="profile" on a fit with pooled=True.')

    def ellipse(
        self, names: Sequence[str] | None = None, level: float = 0.95, scale: Scale = "display"
    ) -> Array:
        """The joint confidence region of two parameters.

        Parameters
        ----------
        names : two names, optional
            By default, the model's first two parameters.
        level : float
        scale : "display", "natural" or "fitting"
            The region is an ellipse on the fitting scale, and bends a little on the others.

        Returns
        -------
        array
            Its outline, as [x or y, point].
        """
        pair = [self.model.index(name) for name in names or self.model.names[:2]]
        require(len(pair) == 2, "An ellipse needs two parameters. Use summary() for one.")
        df = np.broadcast_to(self.df, self.x.shape)[pair].min()
        outline = ellipse(self.x[pair], self.x_covariance[np.ix_(pair, pair)], level, df)
        params = [self.model.params[index] for index in pair]
        return np.array([p.rescale(x, scale)[0] for p, x in zip(params, outline, strict=True)])

    def headline(self) -> str:
        return f"Estimates under {self.model.name}."

    def notes(self) -> list[str]:
        notes = []
        for units, spread in (("participants", self.spread), ("items", self.item_spread)):
            if spread:
                sizes = ", ".join(f"{name} {number(sd)}" for name, sd in spread.items())
                notes.append(f"SD between {units}, on the fitting scale: {sizes}.")
        return notes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Estimates):
    """A model fitted to the scored trials of `table`.

    `chance` is the probability of a right guess that it used: given, estimated, or else 0.
    """

    table: Table
    loglik: float
    chance: float | Array
    problems: tuple[Problem, ...]
    _theta: Theta
    _values: list[Array] | None = None  # of the model's expressions, with any random effects
    _predict: Callable[[pd.DataFrame], pd.Series]
    _check: Callable[[], Any]
    _pooled: tuple[Likelihood, Pooled] | None = None

    @property
    def n(self) -> int:
        """The number of scored trials."""
        return len(self.table.correct)

    def _each(self, unit: str, population: Population | None) -> pd.DataFrame:
        if population:
            return population.table(self.model)
        return pd.DataFrame(self.params, pd.Index(self.table.codes(unit)[1], name=unit))

    @property
    def participants(self) -> pd.DataFrame:
        """Each participant's parameters on the natural scale, shrunken towards the population's."""
        return self._each("participant", self.population)

    @property
    def items(self) -> pd.DataFrame:
        """The same for each item."""
        return self._each("item", self.item_population)

    def predict(self, trials: pd.DataFrame | None = None) -> pd.Series:
        """The probability of a correct answer on each trial.

        A participant or item that the fit knows gets its own estimate. For a new one, the
        probability is the average over the population.

        Parameters
        ----------
        trials : DataFrame, optional
            A trial table, by default the fitted one. It needs no outcomes, but then every test
            counts as an exposure. Include each item's earlier trials, which are its history.

        Returns
        -------
        Series
            With the index of `trials`. It is NaN at an item's first exposure.

        Examples
        --------
        >>> import rbitlab as rb
        >>> plan = rb.Schedule.evenly_spaced(5, gap=100, items=20)
        >>> trials = rb.simulate(rb.EF, {"alpha": 0.01, "beta": 0.4}, plan, 24, rng=1)
        >>> new = pd.DataFrame({"participant": "new", "item": "new", "time_s": [0, 100]})
        >>> rb.fit(rb.EF, trials).predict(new).round(1).tolist()
        [nan, 0.4]
        """
        return self._predict(self.table.frame if trials is None else trials)

    @cached_property
    def adequacy(self) -> Any:
        """The model check: this fit's calibration, and its rank among rivals and a constant."""
        return self._check()

    @cached_property
    def times(self) -> TimeChecks | None:
        """How well the response times are described, if the model has any."""
        if not self.model.has_times:
            return None
        values = self._values or self.model.values(self._theta, self.table.history)
        return TimeChecks.of(self.model, self.table, self._theta, values)

    def _profile(self, method: str, reach: float) -> Array:
        if method == "profile" and self._pooled:
            return profile_limits(*self._pooled, reach**2 / 2)
        return super()._profile(method, reach)

    def headline(self) -> str:
        populations = [each for each in (self.population, self.item_population) if each]
        counts = " and ".join(f"{len(each.labels):,} {each.unit}s" for each in populations)
        who = f", letting {counts} differ" if counts else " as one learner"
        return (
            f"{self.model.name} fitted to {self.n:,} scored trials{who}; "
            f"log-likelihood {self.loglik:,.2f}."
        )

    def _standing(self) -> list[str]:
        if self.n > _QUICK_TO_CHECK and "adequacy" not in vars(self):
            return ["To see whether the data rule this model out, ask for `adequacy`."]
        return [problem for problem in self.adequacy.problems if problem.kind == "ruled out"]

    def notes(self) -> list[str]:
        notes = [*super().notes(), *self._standing(), *self.problems]
        if self.times:
            notes += [self.times.headline(), *self.times.notes()]
        return notes
