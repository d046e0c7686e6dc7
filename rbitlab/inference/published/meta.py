"""Random-effects pooling of one parameter over studies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Progress, Rng
from rbitlab.errors import InputError, require
from rbitlab.inference.fitting import fit
from rbitlab.inference.published.from_rates import RatesPosterior, fit_rates
from rbitlab.inference.results import Fit, critical_value
from rbitlab.memory.checks import generator, require_level, require_progress
from rbitlab.memory.model import Model, checked_model
from rbitlab.memory.param import Param
from rbitlab.study.trials import Table
from rbitlab.text import Printable, number


@dataclass(frozen=True, eq=False, repr=False)
class MetaAnalysis(Printable):
    """What `meta_analyze` returns. Numbers are on `param`'s fitting scale, except in the summary.

    `tau` is the SD between the studies' true values. A study that cannot tell has an infinite `se`.
    """

    param: Param
    studies: pd.DataFrame  # estimate, se, df, source
    tau: float
    problems: tuple[str, ...]

    @property
    def weights(self) -> Array:
        """Each study's inverse variance, `tau` included."""
        return 1 / (self.studies["se"].to_numpy() ** 2 + self.tau**2)

    @property
    def count(self) -> int:
        """The number of studies that have any weight."""
        return int(np.count_nonzero(self.weights))

    @property
    def estimate(self) -> float:
        """The weighted mean of the studies."""
        return float(np.average(self.studies["estimate"], weights=self.weights))

    @property
    def se(self) -> float:
        """The standard error of `estimate`."""
        return float(self.weights.sum() ** -0.5)

    @property
    def i2(self) -> float:
        """The share of the studies' variation that is beyond sampling error."""
        return 1 - (self.count - 1) / max(_cochran_q(self.studies, 0), self.count - 1)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The studies, their mean and, given three or more, where a new study's truth would lie.

        With Paule and Mandel's `tau`, a t interval is that of Knapp and Hartung (2003), in its form
        that never shrinks the standard error.

        Parameters
        ----------
        level : float
            The coverage of the intervals.

        Returns
        -------
        DataFrame
            On the display scale: log10 for alpha.

        Examples
        --------
        >>> import rbitlab as rb
        >>> pooled = rb.meta_analyze([(-2.1, 0.1), (-2.5, 0.1), (-2.3, 0.1)], rb.EF)
        >>> pooled.summary().index.tolist()
        ['Study 1', 'Study 2', 'Study 3', 'Pooled', 'A new study']
        """
        require_level(level)
        rows = [(*row, w) for row, w in zip(self.studies.itertuples(), self.weights, strict=True)]
        rows.append(("Pooled", self.estimate, self.se, self.count - 1, "", np.nan))
        if self.count > 2:
            predictive_sd = np.hypot(self.se, self.tau)
            rows.append(("A new study", self.estimate, predictive_sd, self.count - 2, "", np.nan))
        table = []
        for name, x, se, df, source, weight in rows:
            reach = critical_value(level, df) * se
            center, *limits = self.param.rescale(np.array([x, x - reach, x + reach]), "display")[0]
            table.append((name, center, *sorted(limits), weight / self.weights.sum(), source))
        return pd.DataFrame(
            table, columns=["study", "estimate", "low", "high", "weight", "source"]
        ).set_index("study")

    def headline(self) -> str:
        center, low, high = map(number, self.summary().iloc[len(self.studies), :3])
        return (
            f"Over {self.count} studies, {self.param.label} is {center} "
            f"(95% interval {low} to {high})."
        )

    def notes(self) -> list[str]:
        return [
            f"SD between studies, on the fitting scale: {number(self.tau)}; I² = {self.i2:.0%}.",
            *self.problems,
        ]


def _cochran_q(studies: pd.DataFrame, tau: float) -> float:
    x = studies["estimate"].to_numpy()
    weights = 1 / (studies["se"].to_numpy() ** 2 + tau**2)
    return float(weights @ (x - np.average(x, weights=weights)) ** 2)


class _Row(NamedTuple):
    estimate: float
    se: float
    df: float
    source: str


def _of_one_condition(table: Table) -> Table:
    require(len(table.codes("condition")[1]) == 1, "It has several conditions. Select one.")
    return table


def _fitted(study: pd.DataFrame | Mapping, model: Model | None, rng: Rng) -> Fit | RatesPosterior:
    if model is None:
        raise InputError("Say which model to fit, such as model=rb.EF.")
    if isinstance(study, pd.DataFrame):
        return fit(model, _of_one_condition(Table.of(study)))
    require(
        {"rates", "schedule", "participants"} <= set(study),
        "Give rates, schedule and participants.",
    )
    allowed = [name for name in signature(fit_rates).parameters if name not in ("model", "rng")]
    require(set(study) <= set(allowed), f"A study may give only {', '.join(allowed)}.")
    return fit_rates(model, **study, rng=rng)


def _from_fit(study: Fit | RatesPosterior, model: Model | None, param: Param) -> _Row:
    require(
        model and study.model.same_as(model),
        f"It was fitted with {study.model.name}. Fit every study with one model.",
    )
    i = study.model.index(param.name)
    silent = any(
        p.parameter == param.name and p.kind in ("not identified", "one-sided")
        for p in study.problems
    )
    se = np.inf if silent else np.sqrt(study.x_covariance[i, i])
    if isinstance(study, RatesPosterior):
        return _Row(study.x[i], se, np.inf, "rates")
    _of_one_condition(study.table)
    return _Row(study.x[i], se, np.broadcast_to(study.df, study.x.shape)[i], "trials")


def _from_pair(study: Any, param: Param) -> _Row:
    try:
        value, se = map(float, study)
    except (TypeError, ValueError):
        raise InputError(
            "Give a trial table, a fit, fit_rates' arguments or (estimate, standard error)."
        ) from None
    require(
        np.isfinite(value) and 0 < se < np.inf,
        "Give a finite estimate and a positive standard error.",
    )
    require(
        not (param.decades and param.slider[0] <= value <= param.slider[1] < 1),
        f"Give {param.label} and its standard error, not its value {value:g} on the natural scale.",
    )
    x = value if param.decades else param.to_fitting(param.checked(value))
    return _Row(x, se / abs(param.rescale(x, "display")[1]), np.inf, "estimate")


def _between_studies_sd(studies: pd.DataFrame, count: int) -> float:
    """Paule and Mandel (1982): at the true SD, Q is expected to equal its degrees of freedom."""
    from scipy.optimize import brentq

    def excess(tau: float) -> float:
        return _cochran_q(studies, tau) - (count - 1)

    if excess(0) <= 0:
        return 0.0
    span = np.ptp(studies["estimate"])
    return brentq(excess, 0, span, xtol=1e-12 * span)


def meta_analyze(
    studies: Mapping[str, Any] | Sequence[Any],
    model: Model | None = None,
    parameter: str | None = None,
    rng: Rng = None,
    progress: Progress = None,
) -> MetaAnalysis:
    """Pool one parameter over studies, allowing its true value to differ between them.

    Parameters
    ----------
    studies : list or dict
        Each is a trial table, a dict of `fit_rates`' arguments, a result of `fit` or `fit_rates`,
        or (estimate, standard error) on the display scale: log10 for alpha. A dict names them.
    model : Model, optional
        The model to fit. Results and pairs need none.
    parameter : str, optional
        By default, the model's first.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.
    progress : callable, optional
        Called with the share of the work that is done. It cancels the work by raising.

    Returns
    -------
    MetaAnalysis
        With `estimate`, `se`, `tau`, `i2` and `summary()`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> pooled = rb.meta_analyze([(-2.1, 0.1), (-2.5, 0.1), (-2.3, 0.1)], rb.EF)
    >>> round(pooled.estimate, 2)
    -2.3
    """
    require_progress(progress)
    if model is not None:
        checked_model(model)
    require(
        isinstance(studies, Mapping | list | tuple),
        "Give the studies first, as a list or a dict by name.",
    )
    named = (
        studies
        if isinstance(studies, Mapping)
        else {f"Study {n}": s for n, s in enumerate(studies, 1)}
    )
    model = model or next(
        (s.model for s in named.values() if isinstance(s, Fit | RatesPosterior)), None
    )
    param = model[parameter or model.names[0]] if model else Param(parameter or "effect", 0)
    rng = generator(rng)
    rows = {}
    problems = []
    for name, given in named.items():
        try:
            study = (
                _fitted(given, model, rng) if isinstance(given, pd.DataFrame | Mapping) else given
            )
            if isinstance(study, Fit | RatesPosterior):
                rows[name] = _from_fit(study, model, param)
                problems += [f"{name}: {problem}" for problem in study.problems]
            else:
                rows[name] = _from_pair(study, param)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if np.isinf(rows[name].se):
            problems.append(f"{name}: It gets no weight, as it does not determine {param.name}.")
        if progress:
            progress(len(rows) / len(named))
    table = pd.DataFrame(list(rows.values()), list(rows), list(_Row._fields))
    count = int(np.count_nonzero(table["se"] < np.inf))
    require(
        count > 1,
        " ".join([f"Pooling takes two or more studies that determine {param.name}.", *problems]),
    )
    return MetaAnalysis(param, table, _between_studies_sd(table, count), tuple(problems))
