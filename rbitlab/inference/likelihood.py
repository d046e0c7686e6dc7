"""The likelihood of observed trials as a function of coefficients, with its derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Theta
from rbitlab.errors import require
from rbitlab.memory.formula import Formula, Jet, orders
from rbitlab.memory.history import History
from rbitlab.memory.model import Model
from rbitlab.memory.symbols import Past, rest
from rbitlab.study.trials import Table


class Outcomes(Protocol):
    """What was observed on each trial, scored against the values of a formula's expressions."""

    def terms(self, etas: Sequence[Array]) -> tuple[Array, Sequence[Array], Sequence[Array]]:
        """The log-likelihood, and for each expression its derivative and a positive curvature."""

    def take(self, index: Any) -> "Outcomes": ...


@dataclass(frozen=True)
class Counts:
    """Recalls and failures: one trial each, or the totals of trials with the same history."""

    link: Any
    hits: Array
    misses: Array

    def terms(self, etas: Sequence[Array]) -> tuple[Array, Sequence[Array], Sequence[Array]]:
        loglik, score, weight = self.link.terms(etas[0], self.hits, self.misses)
        return loglik, [score], [weight]

    def take(self, index: Any) -> "Counts":
        return Counts(self.link, self.hits[index], self.misses[index])


class Term(NamedTuple):
    """A coefficient. It adds to parameter number `param`, times the trial's `values` if it has any."""

    name: str
    param: int
    center: float
    width: float
    values: Array | None = None
    sets_level: bool = True  # false for a covariate, which shifts the parameter


def intercepts(model: Model) -> list[Term]:
    return [Term(param.name, i, param.center, param.width) for i, param in enumerate(model.params)]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Trials along the last axis. If the outcomes have two axes, the first is a batch of runs, and the
    history either has that axis too or is shared by all runs."""

    model: Model
    formula: Formula
    history: History
    outcomes: Outcomes
    terms: Sequence[Term]
    runs: int = 1

    @classmethod
    def of(cls, model: Model, history: History, hits: Array, trials: Any = 1) -> "Likelihood":
        """`hits` out of `trials`, as [trial] or [run, trial]."""
        counts = Counts(model.link, hits, trials - hits)
        if hits.ndim == 2 and len(hits) == 1:
            counts, history = (
                counts.take(0),
                history.take(0) if len(history.shape) == 2 else history,
            )  # type: ignore[arg-type]
        return cls(
            model, model.formula, history, counts, intercepts(model), len(np.atleast_2d(hits))
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "jets"}

    @cached_property
    def jets(self) -> Any:
        return self.formula.bind(self.history)

    @cached_property
    def center(self) -> Array:
        return np.array([term.center for term in self.terms])

    @cached_property
    def width(self) -> Array:
        return np.array([term.width for term in self.terms])

    def of_runs(self, runs: Array) -> "Likelihood":
        if self.runs in (1, len(runs)):
            return self
        own_history = len(self.history.shape) == 2
        history = self.history.take(runs) if own_history else self.history
        subset = replace(self, history=history, outcomes=self.outcomes.take(runs), runs=len(runs))
        if not own_history:
            vars(subset)["jets"] = self.jets
        return subset

    def of_trials(self, index: Array | slice) -> "Likelihood":
        terms = [t if t.values is None else t._replace(values=t.values[index]) for t in self.terms]
        return replace(
            self, history=self.history.take(index), outcomes=self.outcomes.take(index), terms=terms
        )

    def with_terms(self, terms: Sequence[Term]) -> "Likelihood":
        changed = replace(self, terms=terms)
        vars(changed)["jets"] = self.jets
        return changed

    def recall(self, theta: Theta) -> Array:
        return self.model.recall_from(
            [jet[0] + np.zeros(self.history.shape) for jet in self.jets(theta, 0)]
        )

    def theta(self, x: Array) -> list[Any]:
        """Each parameter on each trial, from coefficients [..., coefficient]."""
        return self.combine([x[..., c, None] for c in range(len(self.terms))])

    def combine(self, coefficients: Sequence[Any]) -> list[Any]:
        theta: dict[int, Any] = {}
        for value, term in zip(coefficients, self.terms, strict=True):
            part = value if term.values is None else value * term.values
            theta[term.param] = theta[term.param] + part if term.param in theta else part
        return [theta[i] for i in range(len(theta))]

    def by_term(self, by_param: Sequence[Any]) -> Array:
        """Derivatives by parameter, as derivatives [..., coefficient, trial]."""
        rows = [
            by_param[t.param] if t.values is None else by_param[t.param] * t.values
            for t in self.terms
        ]
        shape = np.broadcast_shapes(self.history.shape, *map(np.shape, rows))
        stacked = np.empty((*shape[:-1], len(rows), shape[-1]))
        for c, row in enumerate(rows):
            stacked[..., c, :] = row
        return stacked

    @cached_property
    def at_defaults(self) -> tuple[list[Array], list[Array]]:
        """A hair off them where the model is not linear, as a default of 0 may switch another parameter off."""
        parts = self._split(
            self.jets(self.theta(self.center + 1e-3 * self.width * (not self.formula.linear)), 1)
        )
        require(
            all(np.isfinite(eta).all() for eta in parts[0]),
            f"At its defaults, {self.model.name} gives no probability for some of these trials. "
            "Check that its hazard and the arguments of its logs stay positive.",
        )
        return parts

    def _split(self, jets: list[Jet]) -> tuple[list[Array], list[Array]]:
        return [jet[0] for jet in jets], [self.by_term(jet[1:]) for jet in jets]

    def linearize(self, theta: Theta) -> tuple[list[Array], list[Array]]:
        """Each expression's value, and its Jacobian [..., coefficient, trial]."""
        if self.formula.linear:
            return [jet[0] for jet in self.jets(theta, 0)], self.at_defaults[1]
        return self._split(self.jets(theta, 1))

    def loglik(self, x: Array) -> Array:
        return self.outcomes.terms([jet[0] for jet in self.jets(self.theta(x), 0)])[0].sum(-1)

    def __call__(self, x: Array) -> tuple[Array, Array, Array]:
        """The log-likelihood, its gradient, and its Gauss-Newton curvature, which is exact for a linear model."""
        etas, jacobians = self.linearize(self.theta(x))
        loglik, scores, weights = self.outcomes.terms(etas)
        gradient = sum(
            np.vecdot(j, score[..., None, :]) for j, score in zip(jacobians, scores, strict=True)
        )
        curvature = sum(gram(j, weight) for j, weight in zip(jacobians, weights, strict=True))
        return loglik.sum(-1), gradient, curvature  # type: ignore[return-value]

    def second_derivatives(self, jet: Jet) -> Array:
        """From a jet of order 2: [..., coefficient, coefficient, trial]."""
        count = 1 + max(term.param for term in self.terms)
        entry = dict(zip(orders(range(count), 2), jet, strict=True))
        rows = [
            self.by_term([entry[min(t.param, j), max(t.param, j)] for j in range(count)])
            for t in self.terms
        ]
        rows = [
            row if t.values is None else row * t.values
            for row, t in zip(rows, self.terms, strict=True)
        ]
        return np.stack(np.broadcast_arrays(*rows), -3)

    def observed_information(self, x: Array) -> Array:
        """Minus the Hessian of the log-likelihood."""
        if not isinstance(self.outcomes, Counts):
            # A deadline couples the expressions, which their curvatures leave out. So measure the Hessian.
            steps = 1e-5 * self.width
            changes = (
                np.stack([self(x - move)[1] - self(x + move)[1] for move in np.diag(steps)], -1)
                / steps
            )
            return (changes + changes.mT) / 4
        information = self(x)[2]
        if not self.formula.linear:
            jets = self.jets(self.theta(x), 2)
            for jet, score in zip(
                jets, self.outcomes.terms([jet[0] for jet in jets])[1], strict=True
            ):
                information = information - np.vecdot(
                    self.second_derivatives(jet), score[..., None, None, :]
                )
        return information


def gram(jacobian: Array, weight: Array) -> Array:
    """The sum over trials of weight times the outer product of the Jacobian's columns."""
    return np.vecdot((jacobian * weight[..., None, :])[..., None, :], jacobian[..., None, :, :])


def _scramble(values: Array, salt: Array | int = 0) -> Array:
    mixed = pd.util.hash_array(np.round(values, 6).astype(float).view(np.uint64))
    return pd.util.hash_array(mixed + np.asarray(salt).astype(np.uint64))


def alike(model: Model, history: History, *keys: Array) -> tuple[Array, Array]:
    """Group the trials that the model cannot tell apart, and that agree on `keys`.

    Returns each trial's group, numbered in order of appearance, and the first trial of each group.
    """
    features = [
        history.feature(name)
        for name in ("k", "dt", *(("successes", "failures") if model.uses_outcomes else ()))
    ]
    traces, key = history.traces, np.zeros(history.shape, np.uint64)
    if model.recall.has(Past):
        key = traces.earlier(_scramble(traces.delay, traces.depth) * traces.exposure)[history.rows]
    if model.recall.has(rest):
        key = traces.first[history.rows]
    for values in (*features, *keys):
        key = _scramble(values, key)
    group = pd.factorize(key)[0]
    return group, np.flatnonzero(np.diff(np.maximum.accumulate(group), prepend=-1))


def recall_likelihood(
    model: Model, table: Table, terms: Sequence[Term], units: Array | None = None
) -> tuple[Likelihood, Array]:
    """The likelihood of a table's outcomes, and each scored trial's place in it.

    Alike trials of one unit are merged, which makes a regular design many times cheaper to fit.
    """
    whole = replace(Likelihood.of(model, table.history, table.correct), terms=terms)
    if units is None and len(table.correct) < 2000:
        return whole, np.arange(len(table.correct))
    keys = [values for values in (units, *(term.values for term in terms)) if values is not None]
    group, first = alike(model, table.history, *keys)
    counts = Counts(
        model.link, np.bincount(group, table.correct), np.bincount(group, 1 - table.correct)
    )
    return replace(whole.of_trials(first), outcomes=counts), group
