"""A memory model in which participants and items differ.

The random effects are integrated out by a Gaussian variational approximation (Ormerod and Wand,
2012): each trial's log-likelihood is averaged over the uncertainty of its predictor. Each iteration
takes a Newton step in the coefficients and the effects together, and a scoring step in the
variances. A weak prior keeps every coefficient finite.

An effect moves the predictor along the population's slope by its parameter. That is exact for EF,
Weibull and Practice, and for any threshold or time scale. For other parameters, such as ACT-R's d,
it is right to first order. Following the curve further would let a model that the schedule hardly
identifies fit noise with its bends.

Effects are kept on the scale of the predictor. Otherwise a noise parameter, such as ACT-R's s,
would rescale all of them whenever it moved, and the two steps would undo each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.likelihood import Likelihood, Term
from rbitlab.inference.mixed import variances
from rbitlab.inference.mixed.columns import FEWEST_SPARSE, Columns, Partial
from rbitlab.inference.mixed.effects import Factor
from rbitlab.inference.mixed.equations import Equations, Layout, Solution
from rbitlab.inference.newton import maximize
from rbitlab.inference.pooled import anchored, on_runs, starting_point
from rbitlab.memory.formula import Jet

_ITERATIONS = 40
_SETTLED = 0.25  # a search that ends within half a standard error of its goal has converged
_MOST_DAMPING, _MOST_STALLS = 1e5, 2
# On the predictor's scale, of an effect and of one trial's predictor. Both already span all of
# recall from 0 to 1. Beyond them two nodes no longer stand for a normal, and the search runs away.
_MOST_VARIANCE, _MOST_UNCERTAINTY = 25.0, 9.0
_MOST_SKEWNESS = 1.0  # beyond it, a correction to second order cannot be trusted
_HELD = 1e14  # the prior precision of a held coefficient, as a multiple of the weak prior's


class Point(NamedTuple):
    """Coefficients and effects, with the model linearized there.

    Where a model has several predictors, they are stacked along the axis of trials.
    """

    x: Array
    effects: list[Array]  # by factor, [level, effect]
    population: Array  # the predictor without the effects
    fixed: Columns  # its slopes by each coefficient, X
    random: Array  # [random column, trial]: its slopes, each scaled to a mean square of 1, Z
    sensitivity: Array  # by random column: what that scaling divided it by
    random_part: Array  # Zu

    @property
    def eta(self) -> Array:
        return self.population + self.random_part


class Terms(NamedTuple):
    """By trial, each averaged over the predictor's uncertainty."""

    loglik: Array
    score: Array
    weight: Array
    skew: Array  # the log-likelihood's third derivative


class _Linearizer:
    """`columns` are the numbers of the coefficients on which random effects act."""

    def __init__(self, likelihood: Likelihood, columns: list[int], layout: Layout) -> None:
        self.likelihood, self.columns, self.layout = likelihood, columns, layout
        self.trials = likelihood.history.shape[0]
        # By coefficient: the trials of each step, such as a condition's, if there are many steps.
        self.steps = {
            number: np.flatnonzero(term.values)
            for number, term in enumerate(likelihood.terms)
            if term.values is not None and term.values.dtype == bool and number not in columns
        }
        if len(self.steps) < FEWEST_SPARSE:
            self.steps = {}
        self.others = [n for n in range(len(likelihood.terms)) if n not in self.steps]
        self.without_steps = likelihood.with_terms([likelihood.terms[n] for n in self.others])

    def _theta(self, x: Array) -> list[Array]:
        theta = self.without_steps.theta(x[self.others])
        for param in {self.likelihood.terms[number].param for number in self.steps}:
            theta[param] = theta[param] + np.zeros(self.trials)
        for number, where in self.steps.items():
            theta[self.likelihood.terms[number].param][where] += x[number]
        return theta

    def _slopes(self, jets: list[Jet]) -> list[Array | Partial]:
        """Of the stacked predictors, by each coefficient."""
        by_param = [self._stacked(slopes) for slopes in list(zip(*jets, strict=True))[1:]]
        starts = self.trials * np.arange(len(jets))[:, None]
        slopes: list[Array | Partial] = []
        for number, term in enumerate(self.likelihood.terms):
            slope = by_param[term.param]
            if number in self.steps:
                where = (starts + self.steps[number]).ravel()
                slopes.append(Partial(slope[where], where))
            elif term.values is not None:
                slopes.append((slope.reshape(len(jets), -1) * term.values).ravel())
            else:
                slopes.append(slope)
        return slopes

    def _stacked(self, values: Sequence[Array]) -> Array:
        stacked = np.empty((len(values), self.trials))
        for row, each in zip(stacked, values, strict=True):
            row[:] = each
        return stacked.ravel()

    def __call__(self, x: Array, effects: list[Array], last: Point | None = None) -> Point:
        """The slopes of a linear model are taken over from the `last` point."""
        if last and self.likelihood.formula.linear:
            population = last.population + last.fixed.times(x - last.x)
            fixed, random, sensitivity = last.fixed, last.random, last.sensitivity
        else:
            jets = self.likelihood.jets(self._theta(x), 1)
            population = self._stacked([jet[0] for jet in jets])
            slopes = self._slopes(jets)
            fixed = Columns.of(slopes, len(population))
            random = np.array([slopes[column] for column in self.columns])
            # A parameter whose slope vanishes must not get endless effects.
            least = 0.1 / self.likelihood.width[self.columns]
            sensitivity = np.sqrt(np.vecdot(random, random) / self.trials + least**2)
            random /= sensitivity[:, None]
        random_part = (random * self.layout.shifts(effects, len(random))).sum(0)
        return Point(x, effects, population, fixed, random, sensitivity, random_part)

    def terms(self, eta: Array, variance: Array) -> Terms:
        """Two Gauss-Hermite nodes, one SD to each side, average any cubic exactly."""
        sd = np.sqrt(variance)
        nodes = eta + np.outer([-1, 1], sd)
        by_predictor = list(nodes.reshape(2, -1, self.trials).swapaxes(0, 1))
        loglik, scores, weights = self.likelihood.outcomes.terms(by_predictor)
        return Terms(
            (loglik[0] + loglik[1]) / 2,
            np.concatenate([score[0] + score[1] for score in scores]) / 2,
            np.concatenate([weight[0] + weight[1] for weight in weights]) / 2,
            np.concatenate([weight[0] - weight[1] for weight in weights]) / (2 * sd + 1e-12),
        )


@dataclass(frozen=True, eq=False)
class Mixed:
    """A fitted model. `factors` are the participants and the items, and `covariances` theirs."""

    likelihood: Likelihood
    columns: list[int]
    layout: Layout
    point: Point
    covariances: list[Array]
    variance: Array  # of each trial's predictor, given x
    terms: Terms
    equations: Equations
    solution: Solution
    prior_precision: Array
    converged: bool

    @property
    def factors(self) -> Sequence[Factor]:
        return self.layout.factors

    @property
    def x(self) -> Array:
        return self.point.x

    @cached_property
    def covariance(self) -> Array:
        """Of the coefficients."""
        extra = variances.covariance_from_variances(self.factors, self.solution)
        return self.solution.covariance + extra

    @cached_property
    def _satterthwaite(self) -> variances.Satterthwaite:
        return variances.Satterthwaite(self.factors, self.solution)

    def degrees_of_freedom(self, contrast: Array) -> float:
        """Satterthwaite's, raised as far as the variance is the trials' own, which is known."""
        df = self._satterthwaite(contrast)
        alike = self.equations.fixed[:, :-1] + np.diag(self.prior_precision)
        from_trials = contrast @ np.linalg.solve(alike, contrast)
        return df / max(1 - from_trials / (contrast @ self.solution.covariance @ contrast), 1e-6)

    @cached_property
    def _settled_effects(self) -> list[Array]:
        """The effects that suit the final x and variances exactly. The point's lag by a step."""
        excess = np.linalg.solve(self.solution.covariance, self.solution.x)
        return [each.effects - each.with_fixed @ excess for each in self.solution.factors]

    def penalties(self, factor: int) -> Array:
        """By level: minus the log prior density of its effects, but for a constant."""
        effects = self._settled_effects[factor]
        return np.vecdot(effects @ self.solution.factors[factor].precision, effects) / 2

    @cached_property
    def trial_logliks(self) -> Array:
        """At those effects, and without the cost of their uncertainty, which is counted apart."""
        shifts = self.layout.shifts(self._settled_effects, len(self.columns))
        change = (self.point.random * shifts).sum(0) - self.point.random_part
        score, weight = self.terms.score, self.terms.weight
        gain = (score - weight * change / 2) * change + weight * self.variance / 2
        return self.terms.loglik + gain.reshape(-1, len(self.terms.loglik)).sum(0)

    @cached_property
    def loglik(self) -> float:
        """The marginal log-likelihood, as its variational lower bound."""
        penalty = self.penalties(0).sum() + self.penalties(1).sum()
        return float(self.trial_logliks.sum() - penalty - self.solution.log_determinant() / 2)

    @property
    def column_terms(self) -> list[Term]:
        return [self.likelihood.terms[column] for column in self.columns]

    @property
    def boundless(self) -> list[Term]:
        """The terms whose random effects press on the largest variance that is allowed."""
        columns = {
            column
            for factor, covariance in zip(self.factors, self.covariances, strict=True)
            for column, variance in zip(factor.columns(), covariance.diagonal(), strict=True)
            if variance > 0.99 * _MOST_VARIANCE
        }
        return [self.column_terms[column] for column in sorted(columns)]

    @property
    def predictors(self) -> list[Array]:
        """Each of the model's expressions on each trial, with the effects."""
        return list(self.point.eta.reshape(-1, len(self.terms.loglik)))

    def in_parameter_units(self, factor: int) -> tuple[Array, Array]:
        """A factor's effects [level, effect] and their covariance, on the fitting scale."""
        sensitivity = self.point.sensitivity[self.factors[factor].columns()]
        covariance = self.covariances[factor] / np.outer(sensitivity, sensitivity)
        return self.point.effects[factor] / sensitivity, covariance


class _Step(NamedTuple):
    x: Array
    effects: list[Array]
    population: Array  # the change in the population's predictor, were it linear
    random_part: Array  # the change in Zu
    size: float  # in squared standard errors
    gain: float  # the rise in log-likelihood that it promises


class _Search:
    """Newton steps, held back as far as the likelihood departs from its quadratic."""

    def __init__(self, linearize: _Linearizer) -> None:
        self.linearize = linearize
        self.damping = 0.0
        self.stalls = 0

    def propose(
        self, point: Point, terms: Terms, solution: Solution, damping: float, fraction: float = 1
    ) -> _Step:
        """Levenberg and Marquardt's step in x. The effects follow x where it is held back."""
        width = self.linearize.likelihood.width
        information = np.linalg.inv(solution.covariance)
        step = np.linalg.solve(information + np.diag(damping / width**2), information @ solution.x)
        step /= max(2 * np.linalg.norm(step / width), 1)
        shortfall = information @ (step - solution.x)
        moves = [
            fraction * (posterior.effects + posterior.with_fixed @ shortfall - effects)
            for posterior, effects in zip(solution.factors, point.effects, strict=True)
        ]
        step *= fraction
        population = point.fixed.times(step)
        random_part = (point.random * self.linearize.layout.shifts(moves, len(point.random))).sum(0)
        size = max(terms.weight @ (population + random_part) ** 2, step @ information @ step)
        # A step that is held back stays on the steep part, and so promises more for its size.
        gain = size * (1 / fraction - 1 / 2) - step @ shortfall
        return _Step(step, moves, population, random_part, float(size), float(gain))

    def advance(
        self, point: Point, terms: Terms, solution: Solution, variance: Array
    ) -> Point | None:
        """The next point, or None if no step helps, or if only the most damped ones have."""
        self.stalls = self.stalls + 1 if self.damping == _MOST_DAMPING else 0
        if self.stalls == _MOST_STALLS:
            return None
        for attempt in range(12):
            step = self.propose(point, terms, solution, self.damping, 0.5 ** max(attempt - 1, 0))
            effects = [u + move for u, move in zip(point.effects, step.effects, strict=True)]
            trial = self.linearize(point.x + step.x, effects, point)
            lost = self._lost(point, step, trial, terms, variance)
            if 0.5 < lost < np.inf and not self.linearize.likelihood.formula.linear:
                for _ in range(2):
                    trial = self._back_onto_ridge(trial, point.population + step.population, terms)
                lost = self._lost(point, step, trial, terms, variance)
            self.damping = (
                self.damping / 4 if lost < 0.5 else min(4 * self.damping + 1, _MOST_DAMPING)
            )
            if lost < 1:
                return trial
        return None

    def _lost(
        self, point: Point, step: _Step, trial: Point, terms: Terms, variance: Array
    ) -> float:
        """The share of a step's promised gain that did not come.

        The priors are exactly quadratic, so only the likelihood needs checking.
        """
        eta = trial.population + point.random_part + step.random_part
        rise = self.linearize.terms(eta, variance).loglik.sum() - terms.loglik.sum()
        change = step.population + step.random_part
        expected = (terms.score - terms.weight * change / 2) @ change
        lost = (expected - rise) / (step.gain + 1e-9)
        return lost if np.isfinite(lost + trial.fixed.dense.sum()) else np.inf

    def _back_onto_ridge(self, trial: Point, intended: Array, terms: Terms) -> Point:
        """Move x until the population's predictor is as intended.

        With few distinct delays the likelihood is a narrow, curved ridge, which a straight step
        leaves. Following it this way takes a few steps where damping alone takes a hundred.
        """
        (sums,) = trial.fixed.products(terms.weight, terms.weight * (intended - trial.population))
        stiffness = np.diag((10 + self.damping) / self.linearize.likelihood.width**2)
        move = np.linalg.solve(sums[:, :-1] + stiffness, sums[:, -1])
        return self.linearize(trial.x + move, trial.effects)


class _Relaxation:
    """The share of each step to take. It shrinks for as long as the steps swing back and forth."""

    def __init__(self) -> None:
        self.share = 1.0
        self.last: Array | None = None

    def __call__(self, step: Array) -> float:
        swings = self.last is not None and step @ self.last < -0.3 * self.last @ self.last
        self.share = self.share / 2 if swings else min(1.3 * self.share, 1)
        self.last = step
        return self.share


def _uncertainty(equations: Equations, covariances: list[Array], point: Point) -> Array:
    """The variance of each trial's predictor."""
    blocks = [
        np.linalg.inv(block + np.linalg.inv(covariance))
        for block, covariance in zip(equations.own, covariances, strict=True)
    ]
    return np.minimum(equations.layout.predictor_variance(point.random, blocks), _MOST_UNCERTAINTY)


def _missed_covariance(
    factor: Factor, information: Array, conditional: Array, point: Point, terms: Terms
) -> Array:
    """What the Gaussian approximation leaves out of a factor's covariances, summed over levels.

    A level with few trials has a skewed posterior. With skewness γ, its variance is larger than
    that of the nearest normal by γ² / 2. Left out, that makes thousands of cards seem more alike
    than they are, which biases β.

    The skewness is measured along what the trials say of a level's first effect. Along the effect
    itself, it would leak into directions that no trial tells apart, as with PPE's b and τ, and
    their variances would never settle.
    """
    if not factor.size:
        return np.zeros((0, 0))
    direction = np.vecdot(conditional, information[:, :1])
    direction /= np.sqrt(np.vecdot(direction, information[:, 0]) + 1e-300)[:, None]
    slopes = point.random.reshape(len(point.random), -1, len(factor.level))
    loading = np.zeros_like(slopes[0])
    for column, at in factor.entries:
        loading += direction[factor.level, at] * slopes[column]
    cubed = terms.skew.reshape(loading.shape) * loading * loading * loading
    skewness = np.bincount(factor.level, cubed.sum(0))
    inflation = np.minimum(skewness**2, _MOST_SKEWNESS**2) / 2
    return direction.T * inflation @ direction


def _pooled_start(linearize: _Linearizer, free: Array) -> Array:
    """Any steps start at zero."""
    likelihood, free = linearize.without_steps, free[linearize.others]
    start = starting_point(likelihood, free[None])
    peak = maximize(on_runs(anchored, likelihood), start, likelihood.width, free, 1.0, 20)
    x = linearize.likelihood.center.copy()
    x[linearize.others] = peak.x[0]
    return x


def fit_mixed(
    likelihood: Likelihood,
    columns: list[int],
    layout: Layout,
    free: Array,
    tolerance: float = 1e-4,
    start: Mixed | None = None,
) -> Mixed:
    """Fit the `free` coefficients, and the random effects of the `layout` on the `columns`.

    `start` is a fit of the same design to begin from. The search ends when the two steps
    together are shorter than `tolerance`, in squared standard errors.
    """
    factors = layout.factors
    linearize = _Linearizer(likelihood, columns, layout)
    search = _Search(linearize)
    prior = np.where(free, 1, _HELD) / likelihood.width**2

    with np.errstate(all="ignore"):
        if start:
            point = linearize(start.x, start.point.effects)
            covariances, variance = start.covariances, start.variance
        else:
            none = [np.zeros((factor.levels, factor.size)) for factor in factors]
            point = linearize(_pooled_start(linearize, free), none)
            covariances = [factor.starting_covariance(0.3) for factor in factors]
            variance = np.zeros(len(point.eta))

        relax_covariances, relax_uncertainty = _Relaxation(), _Relaxation()
        for iteration in range(_ITERATIONS):
            terms = linearize.terms(point.eta, variance)
            response = terms.score + terms.weight * point.random_part
            equations = layout.equations(point.fixed, point.random, terms.weight, response)
            solution = equations.solve(covariances, prior, likelihood.center - point.x)
            missed = [
                _missed_covariance(factor, own, each.conditional, point, terms)
                for factor, own, each in zip(factors, equations.own, solution.factors, strict=True)
            ]
            update = variances.update(
                factors, covariances, solution, most=_MOST_VARIANCE, missed=missed
            )
            remaining = search.propose(point, terms, solution, 0).size + update.gain
            if (iteration and remaining < tolerance) or iteration == _ITERATIONS - 1:
                break
            if not (advanced := search.advance(point, terms, solution, variance)):
                break
            point = advanced
            moves = [new - old for old, new in zip(covariances, update.covariances, strict=True)]
            share = relax_covariances(np.concatenate([np.diag(move) for move in moves]))
            covariances = [old + share * move for old, move in zip(covariances, moves, strict=True)]
            change = _uncertainty(equations, covariances, point) - variance
            variance = variance + min(share, relax_uncertainty(change)) * change
    return Mixed(
        likelihood,
        columns,
        layout,
        point,
        covariances,
        variance,
        terms,
        equations,
        solution,
        prior,
        bool(remaining < max(tolerance, _SETTLED)),
    )
