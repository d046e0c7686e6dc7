"""Maximum likelihood for one learner, in batches, with Firth's penalty where no maximum exists."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.likelihood import Counts, Likelihood, gram
from rbitlab.inference.newton import Objective, maximize, solve
from rbitlab.memory.guessing import Guessing

Surface = Callable[[Likelihood, Array], tuple[Array, Array, Array]]
_FLAT = 1e-3  # curvature, across a coefficient's whole plausible range, that counts as none


class Pooled(NamedTuple):
    """What `fit_pooled` returns: arrays by run, on the fitting scale.

    `runaway` is the way (+1 or -1) that each coefficient ran where no maximum exists, and `free`
    says which coefficients the trials identify.
    """

    x: Array
    covariance: Array
    loglik: Array
    converged: Array
    runaway: Array
    free: Array

    @property
    def penalized(self) -> Array:
        """Which runs had no finite maximum."""
        return np.count_nonzero(self.runaway, axis=-1) > 0

    @property
    def standard_errors(self) -> Array:
        """[run, coefficient], infinite for a coefficient that is not identified."""
        variances = np.diagonal(self.covariance, axis1=1, axis2=2)
        return np.where(self.free, np.sqrt(variances), np.inf)


def plain(likelihood: Likelihood, x: Array) -> tuple[Array, Array, Array]:
    """The log-likelihood itself, as a surface to climb."""
    return likelihood(x)


def weak_prior(likelihood: Likelihood, x: Array) -> tuple[Array, Array, Array]:
    """A normal around each default whose SD is the whole plausible range."""
    precision = likelihood.width**-2.0
    offset = x - likelihood.center
    return -0.5 * offset**2 @ precision, -offset * precision, np.diag(precision)


def anchored(likelihood: Likelihood, x: Array) -> tuple[Array, Array, Array]:
    """The log-likelihood plus the weak prior, which always has a peak."""
    data = likelihood(x)
    prior = weak_prior(likelihood, x)
    return data[0] + prior[0], data[1] + prior[1], data[2] + prior[2]


def firth(likelihood: Likelihood, x: Array, free: Array) -> tuple[Array, Array, Array]:
    """The log-likelihood plus half the log-determinant of the expected information (Firth, 1993).

    For a model that is not linear, that determinant can grow without end (as the noise `s`
    shrinks). So its Jacobian is taken at the defaults, and the weak prior keeps the estimate from
    running off along a ridge.
    """
    counts = likelihood.outcomes
    value, gradient, curvature = (
        likelihood(x) if likelihood.formula.linear else anchored(likelihood, x)
    )
    if not isinstance(counts, Counts):
        return value, gradient, curvature
    (eta,), (jacobian,) = likelihood.linearize(likelihood.theta(x))
    design = likelihood.at_defaults[1][0] * free[..., None]
    weight, log_slope = counts.link.weight(eta)
    weight = weight * (counts.hits + counts.misses)
    information = _ridged(gram(design, weight), likelihood.width)
    leverage = weight * (np.linalg.inv(information) @ design * design).sum(-2)
    gradient = gradient + np.vecdot(jacobian, (leverage * log_slope / 2)[..., None, :])
    # The penalty acts like half a success and half a failure, shared out by leverage.
    _, _, of_penalty = counts.link.terms(eta, leverage / 2, leverage / 2)
    if isinstance(counts.link, Guessing):
        # Near the floor the expected curvature vanishes, and steps would overshoot. The observed
        # one does not: where the data balance the penalty, it is about this.
        of_penalty = of_penalty + leverage * (log_slope / 2) ** 2
    curvature = curvature + gram(jacobian, of_penalty)
    return value + np.linalg.slogdet(information)[1] / 2, gradient, curvature


def _ridged(matrix: Array, width: Array) -> Array:
    """Invertible whatever the data: the ridge is far below anything that an answer shows."""
    return matrix + (1e-12 * np.nan_to_num(matrix) + 1e-12 / width**2) * np.eye(len(width))


def on_runs(surface: Surface, likelihood: Likelihood) -> Objective:
    """A surface as an objective for `maximize`, which keeps the subset of runs between steps."""
    current = {likelihood.runs: likelihood}

    def objective(x: Array, runs: Array) -> tuple[Array, Array, Array]:
        # Runs only ever drop out, so their number identifies them.
        if len(runs) not in current:
            current.clear()
            current[len(runs)] = likelihood.of_runs(runs)
        return surface(current[len(runs)], x)

    return objective


def identified(likelihood: Likelihood) -> Array:
    """[run, coefficient]: false for one whose effect on these trials others can mimic exactly.

    It is Cholesky's factorization of the Jacobian's Gram matrix, which skips a column when
    nothing is left of it.
    """
    count = len(likelihood.terms)
    _, jacobians = likelihood.at_defaults
    jacobians = [j if np.isfinite(j).all() else np.nan_to_num(j) for j in jacobians]
    overlap = np.sum([j @ j.mT for j in jacobians], 0)
    overlap = overlap.reshape(-1, count, count)
    size = np.diagonal(overlap, axis1=1, axis2=2).copy()
    free = np.zeros(size.shape, bool)
    varying = [likelihood.model.index(name) for name in likelihood.model.varying]
    # Where two mimic each other, keep the one that people differ in.
    for c in sorted(range(count), key=lambda c: likelihood.terms[c].param not in varying):
        pivot = overlap[:, c, c]
        free[:, c] = pivot > 1e-11 * size[:, c]
        column = overlap[:, c] / np.sqrt(np.where(free[:, c], pivot, np.inf))[:, None]
        overlap = overlap - column[:, :, None] * column[:, None, :]
    return np.broadcast_to(free, (likelihood.runs, count))


def starting_point(likelihood: Likelihood, free: Array) -> Array:
    """The defaults, moved so that predictions come as near to the overall rate as they can.

    However long the delays, the climb then starts where the likelihood is neither flat nor a cliff.
    """
    start = np.tile(likelihood.center, (likelihood.runs, 1))
    counts = likelihood.outcomes
    if not isinstance(counts, Counts):
        return start
    trials = counts.hits + counts.misses
    rate = (counts.hits.sum(-1, keepdims=True) + 0.5) / (trials.sum(-1, keepdims=True) + 1)
    (eta,), (jacobian,) = likelihood.at_defaults
    if not likelihood.formula.linear:  # flattening every prediction would switch such a model off
        varying = [likelihood.model.index(name) for name in likelihood.model.varying]
        free = free & np.isin([term.param for term in likelihood.terms], varying[-1:])
    jacobian = jacobian * free[..., None]
    miss = trials * (counts.link.inverse(rate) - eta)
    return start + solve(
        gram(jacobian, trials) + np.diag(likelihood.width**-2.0),
        np.vecdot(jacobian, miss[..., None, :]),
    )


def _anchored_start(likelihood: Likelihood, free: Array) -> Array:
    """Roughly the peak under the weak prior, which keeps the first steps off any ridge."""
    start = starting_point(likelihood, free)
    return maximize(on_runs(anchored, likelihood), start, likelihood.width, free, 1e-2).x


def fit_pooled(
    likelihood: Likelihood, start: Array | None = None, tolerance: float = 1e-10
) -> Pooled:
    """Maximize a likelihood, for each of its runs.

    Parameters
    ----------
    likelihood : Likelihood
    start : array, optional
        [run, coefficient], on the fitting scale. By default it is found from the data.
    tolerance : float
        The search ends when a step promises less than this.

    Returns
    -------
    Pooled
        The estimates `x`, their `covariance` (the inverse of the observed information), `loglik`
        and `converged`. A run without a finite maximum is `penalized`, by Firth's method.

    Examples
    --------
    >>> import rbitlab as rb
    >>> history = rb.Schedule.from_times([0, 100, 200]).traces().history()
    >>> found = fit_pooled(Likelihood.of(rb.EF, history, np.array([37.0, 61.0]), trials=100))
    >>> float(found.x[0, 0].round(2))  # log10 of alpha
    -2.0
    """
    width = likelihood.width
    free = identified(likelihood)
    linear = likelihood.formula.linear
    if start is None:
        start = starting_point(likelihood, free) if linear else _anchored_start(likelihood, free)
    start = np.where(free, start, likelihood.center)
    x, loglik, information, converged = maximize(
        on_runs(plain, likelihood), start, width, free, tolerance
    )
    if not linear:
        with np.errstate(all="ignore"):
            information = np.nan_to_num(likelihood.observed_information(x), posinf=0, neginf=0)

    both_free = free[:, :, None] & free[:, None, :]
    scaled = np.where(both_free, information * np.outer(width, width), np.eye(len(width)))
    no_peak = np.flatnonzero((np.linalg.eigvalsh(scaled)[:, 0] < _FLAT) | ~converged)
    runaway = np.zeros_like(x)
    if len(no_peak):
        again = likelihood.of_runs(no_peak)
        own = free[no_peak]
        start = _anchored_start(again, own)
        peak = maximize(penalized(again, own), start, width, own, max(tolerance, 1e-8))
        # The coefficients that ran away are those that the penalty brought back furthest.
        drift = (x[no_peak] - peak.x) / width
        far = np.abs(drift) >= 0.2 * np.abs(drift).max(1, keepdims=True)
        runaway[no_peak] = np.where(far, np.sign(drift), 0)
        x[no_peak] = peak.x
        information[no_peak] = peak.curvature
        converged[no_peak] = peak.converged
        loglik[no_peak] = again.loglik(peak.x)
    covariance = np.linalg.inv(_ridged(information * both_free, width)) * both_free
    return Pooled(x, covariance, loglik, converged, runaway, free)


def penalized(likelihood: Likelihood, free: Array) -> Objective:
    """Firth's penalized likelihood, as an objective for `maximize`."""

    def objective(x: Array, runs: Array) -> tuple[Array, Array, Array]:
        return firth(likelihood.of_runs(runs), x, free[runs])

    return objective


def profile_limits(likelihood: Likelihood, fit: Pooled, drop: float) -> Array:
    """[coefficient, side]: where one run's profile has fallen by `drop`; infinite if it never does.

    Each side of each coefficient is one search, and all searches go through `maximize` as a batch.
    """
    count = len(likelihood.terms)
    best = fit.x[0]
    searches = np.arange(2 * count)
    which = searches // 2
    side = np.tile([-1.0, 1.0], count)
    width = likelihood.width[which]
    free = np.tile(fit.free, (2 * count, 1))
    others = free & (np.arange(count) != which[:, None])
    objective = penalized(likelihood, free) if fit.penalized[0] else on_runs(plain, likelihood)
    top, _, _ = objective(fit.x, searches[:1])

    # Distances from the peak: the limit lies between `inner` and `outer`, and `reach` is tried.
    inner = np.zeros(2 * count)
    outer = np.full(2 * count, np.inf)
    reach = np.minimum(np.sqrt(2 * drop * fit.covariance[0, which, which]), width)
    last_inside = np.tile(best, (2 * count, 1))
    for _ in range(40):
        start = last_inside.copy()
        start[searches, which] = best[which] + side * reach
        peak = maximize(objective, start, likelihood.width, others, 1e-8)
        fall = np.nan_to_num(top - peak.value, nan=np.inf)
        ratio = np.sqrt(np.clip(fall / drop, 0.25, 4))
        inside = ratio < 1
        last_inside[inside] = peak.x[inside]
        inner = np.where(inside, reach, inner)
        outer = np.where(inside, outer, reach)
        endless = (inner > 30 * width) | ~free[searches, which]
        done = endless | (np.abs(ratio - 1) < 1e-5)
        if done.all():
            break
        # The root of the fall is nearly linear in the distance, so this guess is good; else bisect.
        guess = reach / ratio
        guess = np.where((inner < guess) & (guess < outer), guess, (inner + outer) / 2)
        reach = np.where(done, reach, guess)
    return (best[which] + side * np.where(endless, np.inf, reach)).reshape(count, 2)
