"""The likelihood of observed trials as a function of coefficients, with its derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Theta
from rbitlab.errors import require
from rbitlab.inference.outcomes import Counts, Outcomes, outcomes_of
from rbitlab.memory.formula import Formula, Jet, orders
from rbitlab.memory.guessing import Guessing
from rbitlab.memory.history import History
from rbitlab.memory.model import Model
from rbitlab.memory.symbols import Past, rest
from rbitlab.study.trials import Table

_WORTH_MERGING = 2000  # trials; with fewer, finding the alike ones costs more than it saves


class Term(NamedTuple):
    """A coefficient. It adds to parameter number `param`, times any `values` on the trials."""

    name: str
    param: int
    center: float
    width: float
    values: Array | None = None
    sets_level: bool = True  # false for a covariate, which shifts the parameter

    @property
    def in_words(self) -> str:
        """A shift's name is such as "alpha: age"."""
        param, _, shift = self.name.partition(": ")
        return f"the effect of {shift} on {param}" if shift else param


def intercepts(model: Model) -> list[Term]:
    """One coefficient for each parameter."""
    return [Term(param.name, i, param.center, param.width) for i, param in enumerate(model.params)]


@dataclass(frozen=True, eq=False, repr=False)
class Likelihood:
    """The likelihood of some trials, as a function of coefficients on the fitting scale.

    Make one with `of` or `of_table`. Calling it gives the log-likelihood with its derivatives.

    Attributes
    ----------
    model : Model
    formula : Formula
        The model's expressions.
    history : History
        The trials, along the last axis. It may also have the outcomes' axis of runs.
    outcomes : Counts or Responses
        If they have two axes, the first is a batch of independent runs.
    terms : list of Term
        The coefficients.
    runs : int

    Examples
    --------
    >>> import rbitlab as rb
    >>> history = rb.Schedule.from_times([0, 100]).traces().history()
    >>> likelihood = Likelihood.of(rb.EF, history, hits=np.array([1.0]))
    >>> float(likelihood.loglik(likelihood.center).round(6))
    -1.0
    """

    model: Model
    formula: Formula
    history: History
    outcomes: Outcomes
    terms: Sequence[Term]
    runs: int = 1

    @classmethod
    def of(cls, model: Model, history: History, hits: Array, trials: Any = 1) -> "Likelihood":
        """The likelihood of counts of correct answers.

        Parameters
        ----------
        model : Model
        history : History
        hits : array
            The correct answers, as [trial] or [run, trial].
        trials : number or array
            Out of how many.

        Returns
        -------
        Likelihood
        """
        counts = Counts(model.link, hits, trials - hits)
        runs = len(np.atleast_2d(hits))
        if hits.ndim == 2 and runs == 1:
            counts = counts.take(0)
            if len(history.shape) == 2:
                history = History(history.traces, history.rows[0])
        return cls(model, model.formula, history, counts, intercepts(model), runs)

    @classmethod
    def of_table(
        cls,
        model: Model,
        table: Table,
        terms: Sequence[Term] | None = None,
        chance: float | Array = 0.0,
    ) -> "Likelihood":
        """The likelihood of a table's scored trials, in their order, with any response times.

        Parameters
        ----------
        model : Model
        table : Table
        terms : list of Term, optional
            The coefficients: by default, one for each parameter.
        chance : float or array
            The probability of a right guess, on all scored trials or on each. It goes into
            `outcomes.link`, and `model` stays as it was given.

        Returns
        -------
        Likelihood
        """
        outcomes = outcomes_of(model, table, chance)
        return cls(model, model.joint, table.history, outcomes, terms or intercepts(model))

    def merged(self, *keys: Array) -> tuple["Likelihood", Array]:
        """The same likelihood with alike trials added up, and each trial's place in it.

        That makes a regular design many times cheaper to fit. Trials that differ in one of the
        `keys`, such as their participant, stay apart. So do all trials with response times.
        """
        counts = self.outcomes
        size = self.history.shape[-1]
        if not isinstance(counts, Counts) or (not keys and size < _WORTH_MERGING):
            return self, np.arange(size)
        apart = [*keys, *(term.values for term in self.terms if term.values is not None)]
        if isinstance(counts.link, Guessing):
            apart.append(np.broadcast_to(counts.link.chance, size))
        group, first = alike(self.model, self.history, *apart)
        totals = Counts(
            counts.link.take(first, (size,)),
            np.bincount(group, counts.hits),
            np.bincount(group, counts.misses),
        )
        return replace(self.of_trials(first), outcomes=totals), group

    def __repr__(self) -> str:
        names = ", ".join(term.name for term in self.terms)
        return f"Likelihood of {self.history.shape[-1]:,} trials under {self.model.name} in {names}"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "jets"}

    @cached_property
    def jets(self) -> Any:
        """A function from parameters and an order to one jet for each expression."""
        return self.formula.bind(self.history)

    @cached_property
    def center(self) -> Array:
        """Each coefficient's default."""
        return np.array([term.center for term in self.terms])

    @cached_property
    def width(self) -> Array:
        """Each coefficient's plausible range, which is the yardstick for steps."""
        return np.array([term.width for term in self.terms])

    def of_runs(self, runs: Array) -> "Likelihood":
        """The likelihood of these `runs` of the batch."""
        if self.runs in (1, len(runs)):
            return self
        own_history = len(self.history.shape) == 2
        history = self.history.take(runs) if own_history else self.history
        subset = replace(self, history=history, outcomes=self.outcomes.take(runs), runs=len(runs))
        if not own_history:
            vars(subset)["jets"] = self.jets  # binding the same history again would be slow
        return subset

    def of_trials(self, index: Array | slice) -> "Likelihood":
        """The likelihood of the trials at `index`, for a single run."""
        terms = [t if t.values is None else t._replace(values=t.values[index]) for t in self.terms]
        return replace(
            self, history=self.history.take(index), outcomes=self.outcomes.take(index), terms=terms
        )

    def with_terms(self, terms: Sequence[Term]) -> "Likelihood":
        """The same trials under other coefficients."""
        changed = replace(self, terms=terms)
        vars(changed)["jets"] = self.jets
        return changed

    def recall(self, theta: Theta) -> Array:
        """Each trial's probability of a correct answer, at the parameters `theta`."""
        return self.outcomes.recall(
            [jet[0] + np.zeros(self.history.shape) for jet in self.jets(theta, 0)]
        )

    def theta(self, x: Array) -> list[Any]:
        """Each parameter on each trial, from coefficients [..., coefficient]."""
        return self.combine([x[..., c, None] for c in range(len(self.terms))])

    def combine(self, coefficients: Sequence[Any]) -> list[Any]:
        """Each parameter on each trial, from one value or array for each coefficient."""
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
        """`linearize` at the defaults.

        For a model that is not linear it is a hair off them, as a default of 0 may switch another
        parameter off.
        """
        x = self.center if self.formula.linear else self.center + 1e-3 * self.width
        parts = self._split(self.jets(self.theta(x), 1))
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
        """The log-likelihood at the coefficients `x`."""
        return self.outcomes.loglik([jet[0] for jet in self.jets(self.theta(x), 0)]).sum(-1)

    def __call__(self, x: Array) -> tuple[Array, Array, Array]:
        """The log-likelihood, its gradient, and its Gauss-Newton curvature.

        That curvature is minus the Hessian for a linear model, or with guessing its expectation.
        """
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
            # A deadline couples the expressions, which their curvatures leave out. So take
            # central differences of the gradient.
            steps = 1e-5 * self.width
            changes = [self(x - move)[1] - self(x + move)[1] for move in np.diag(steps)]
            information = np.stack(changes, -1) / (2 * steps)
            return (information + information.mT) / 2
        information = self(x)[2]
        if not self.formula.linear:
            jets = self.jets(self.theta(x), 2)
            _, scores, _ = self.outcomes.terms([jet[0] for jet in jets])
            for jet, score in zip(jets, scores, strict=True):
                second = self.second_derivatives(jet)
                information = information - np.vecdot(second, score[..., None, None, :])
        return information


def gram(jacobian: Array, weight: Array) -> Array:
    """The sum over trials of weight times the outer product of the Jacobian's columns."""
    return np.vecdot((jacobian * weight[..., None, :])[..., None, :], jacobian[..., None, :, :])


def _hashed(values: Array, so_far: Array) -> Array:
    """A 64-bit hash of each value together with the hash, or the whole number, `so_far`."""
    bits = np.asarray(values + 0.0, float).view(np.uint64)  # adding 0.0 turns -0.0 into 0.0
    return pd.util.hash_array(pd.util.hash_array(bits) + so_far.astype(np.uint64))


def alike(model: Model, history: History, *keys: Array) -> tuple[Array, Array]:
    """Group the trials that a model cannot tell apart.

    Parameters
    ----------
    model : Model
    history : History
        The trials. Their delays count as equal if they agree to a microsecond.
    *keys : array
        More values for each trial, on which a group must agree exactly.

    Returns
    -------
    group : array
        Each trial's group, numbered in order of appearance.
    first : array
        The first trial of each group.

    Examples
    --------
    >>> import rbitlab as rb
    >>> alike(rb.EF, rb.Schedule.from_times([0, 60, 120], items=2).traces().history())
    (array([0, 1, 0, 1]), array([0, 1]))
    """
    traces = history.traces
    # Pasts differ in length, so trials are compared by a hash of all that the model reads.
    if model.recall.has(rest):
        key = traces.first[history.rows]  # breaks between sessions depend on the other items
    elif model.recall.has(Past):
        each_exposure = _hashed(traces.delay.round(6), traces.depth) * traces.exposure
        key = traces.earlier(each_exposure)[history.rows]
    else:
        key = np.zeros(history.shape, np.uint64)
    features = [history.feature("k"), history.feature("dt").round(6)]
    if model.uses_outcomes:
        features += [history.feature("successes"), history.feature("failures")]
    for values in (*features, *keys):
        key = _hashed(values, key)
    group = pd.factorize(key)[0]
    is_new = np.diff(np.maximum.accumulate(group), prepend=-1) > 0
    return group, np.flatnonzero(is_new)
