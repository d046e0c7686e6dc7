"""Maximum likelihood for one learner, batched over runs, with Firth's penalty where no maximum exists."""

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
    """Arrays by run. `runaway` is the way (+1 or -1) that each coefficient ran where no maximum exists."""

    x: Array
    covariance: Array
    loglik: Array
    converged: Array
    runaway: Array
    free: Array

    @property
    def penalized(self) -> Array:
        return np.count_nonzero(self.runaway, axis=-1) > 0


def plain(likelihood: Likelihood, x: Array) -> tuple[Array, Array, Array]:
    return likelihood(x)


def weak_prior(likelihood: Likelihood, x: Array) -> tuple[Array, Array, Array]:
    """A normal around each default whose SD is the whole plausible range."""
    precision, offset = likelihood.width**-2.0, x - likelihood.center
    return -0.5 * offset**2 @ precision, -offset * precision, np.diag(precision)


def anchored(likelihood: Likelihood, x: Array) -> tuple[Array, Array, Array]:
    data, prior = likelihood(x), weak_prior(likelihood, x)
    return data[0] + prior[0], data[1] + prior[1], data[2] + prior[2]


def firth(likelihood: Likelihood, x: Array, free: Array) -> tuple[Array, Array, Array]:
    """The log-likelihood plus half the log-determinant of the expected information (Firth, 1993).

    For a model that is not linear, that determinant can grow without end (as the noise `s` shrinks), so its
    Jacobian is taken at the defaults, and the weak prior stops it from running off along a ridge.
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
    current = {likelihood.runs: likelihood}

    def objective(x: Array, runs: Array) -> tuple[Array, Array, Array]:
        # Runs only ever drop out, so their number identifies them.
        if len(runs) not in current:
            current.clear()
            current[len(runs)] = likelihood.of_runs(runs)
        return surface(current[len(runs)], x)

    return objective


def identified(likelihood: Likelihood) -> Array:
    """[run, coefficient]: false for one whose effect on these trials the others can mimic exactly."""
    jacobians = [j if np.isfinite(j).all() else np.nan_to_num(j) for j in likelihood.at_defaults[1]]
    overlap = np.sum([np.vecdot(j[..., None, :], j[..., None, :, :]) for j in jacobians], 0)
    overlap = overlap.reshape(-1, *2 * likelihood.center.shape)
    size, free = np.diagonal(overlap, axis1=1, axis2=2).copy(), np.zeros(overlap.shape[:2], bool)
    varying = [likelihood.model.index(name) for name in likelihood.model.varying]
    # Sweep out one coefficient after another, those that people differ in first.
    for c in sorted(
        range(free.shape[1]), key=lambda c: (likelihood.terms[c].param not in varying, c)
    ):
        free[:, c] = overlap[:, c, c] > 1e-11 * size[:, c]
        column = (
            overlap[:, c]
            * (free[:, c] / np.sqrt(np.where(free[:, c], overlap[:, c, c], 1)))[:, None]
        )
        overlap = overlap - column[:, :, None] * column[:, None, :]
    return np.broadcast_to(free, (likelihood.runs, free.shape[1]))


def starting_point(likelihood: Likelihood, free: Array) -> Array:
    """The defaults, moved so that predictions are as near to the overall recall rate as they can be.

    However long the delays, the climb then starts where the likelihood is neither flat nor a cliff.
    """
    start, counts = np.tile(likelihood.center, (likelihood.runs, 1)), likelihood.outcomes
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


def fit_pooled(
    likelihood: Likelihood, start: Array | None = None, tolerance: float = 1e-10
) -> Pooled:
    """Estimates on the fitting scale, and the inverse of the observed information, for each run."""
    width, free, linear = likelihood.width, identified(likelihood), likelihood.formula.linear
    if start is None:
        start = starting_point(likelihood, free)
        if not linear:
            start = maximize(on_runs(anchored, likelihood), start, width, free, 1e-2).x
    start = np.where(free, start, likelihood.center)
    x, loglik, information, converged = maximize(
        on_runs(plain, likelihood), start, width, free, tolerance
    )
    if not linear:
        with np.errstate(all="ignore"):
            information = np.nan_to_num(likelihood.observed_information(x), posinf=0, neginf=0)

    both = free[:, :, None] & free[:, None, :]
    scaled = np.where(both, information * np.outer(width, width), np.eye(len(width)))
    lost = np.flatnonzero((np.linalg.eigvalsh(scaled)[:, 0] < _FLAT) | ~converged)
    runaway = np.zeros_like(x)
    if len(lost):
        rest = likelihood.of_runs(lost)
        begin = maximize(
            on_runs(anchored, rest), starting_point(rest, free[lost]), width, free[lost], 1e-2
        ).x
        peak = maximize(penalized(rest, free[lost]), begin, width, free[lost], max(tolerance, 1e-8))
        drift = (x[lost] - peak.x) / width
        runaway[lost] = np.sign(drift) * (
            np.abs(drift) >= 0.2 * np.abs(drift).max(1, keepdims=True)
        )
        x[lost], information[lost], converged[lost] = peak.x, peak.curvature, peak.converged
        loglik[lost] = rest.loglik(peak.x)
    covariance = np.linalg.inv(_ridged(information * both, width)) * both
    return Pooled(x, covariance, loglik, converged, runaway, free)


def penalized(likelihood: Likelihood, free: Array) -> Objective:
    def objective(x: Array, runs: Array) -> tuple[Array, Array, Array]:
        return firth(likelihood.of_runs(runs), x, free[runs])

    return objective


def profile_limits(likelihood: Likelihood, fit: Pooled, drop: float) -> Array:
    """[coefficient, side]: where one run's profile has fallen by `drop`; infinite if it never does."""
    count, best = len(likelihood.terms), fit.x[0]
    which, side = np.repeat(np.arange(count), 2), np.tile([-1.0, 1.0], count)
    free, every = np.tile(fit.free, (2 * count, 1)), np.arange(2 * count)
    objective = penalized(likelihood, free) if fit.penalized[0] else on_runs(plain, likelihood)
    top = objective(fit.x, every[:1])[0]
    others = free & (np.arange(count) != which[:, None])
    inner, outer = np.zeros(2 * count), np.full(2 * count, np.inf)
    reach = np.minimum(np.sqrt(2 * drop * fit.covariance[0, which, which]), likelihood.width[which])
    inside = np.tile(best, (2 * count, 1))
    for _ in range(40):
        start = inside.copy()
        start[every, which] = best[which] + side * reach
        peak = maximize(objective, start, likelihood.width, others, 1e-8)
        # The root of the fall is nearly linear in the distance, so this guess is good; else bisect.
        ratio = np.sqrt(np.clip(np.nan_to_num(top - peak.value, nan=np.inf) / drop, 0.25, 4))
        within = ratio < 1
        inside[within] = peak.x[within]
        inner, outer = np.where(within, reach, inner), np.where(within, outer, reach)
        endless = (inner > 30 * likelihood.width[which]) | ~free[every, which]
        done = endless | (np.abs(ratio - 1) < 1e-5)
        if done.all():
            break
        guess = reach / ratio
        reach = np.where(
            done, reach, np.where((inner < guess) & (guess < outer), guess, (inner + outer) / 2)
        )
    return (best[which] + side * np.where(endless, np.inf, reach)).reshape(count, 2)
