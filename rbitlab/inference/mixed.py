"""The mixed model: each unit (a participant, say) has its own parameters, normal around the population's.

A unit's parameters are the coefficients' plus `root @ z`, with z standard normal. Adaptive Gauss-Hermite
quadrature integrates z out. The weak prior keeps every estimate finite.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from rbitlab.inference.likelihood import Likelihood
from rbitlab.inference.newton import maximize, solve
from rbitlab.inference.pooled import anchored, on_runs, starting_point
from rbitlab.inference.results import Population
from rbitlab.memory.links import Array

_BATCH = 8_000  # trials handled together: at nine nodes each, their arrays stay in the processor's cache


class Units(NamedTuple):
    """Arrays by unit. `score` and `information` cover the coefficients and then the root's entries."""

    loglik: Array
    score: Array
    information: Array
    pull: Array  # the score of the varying parameters
    precision: Array  # the information about them
    mode: Array  # of z
    mean: Array  # of z
    uncertainty: Array  # the covariance of z


class _Batch:
    """Some whole units' trials."""

    def __init__(self, likelihood: Likelihood, unit: Array, vary: Sequence[int], nodes: int) -> None:
        self.likelihood, self.vary, self.sizes = likelihood, list(vary), np.bincount(unit - unit[0])
        self.starts = np.cumsum(self.sizes) - self.sizes
        points, weights = hermegauss(nodes)
        grid = np.array(list(product(range(nodes), repeat=len(vary))), int)
        self.nodes = points[grid]
        self.log_weights = (np.log(weights / weights.sum()) + points**2 / 2)[grid].sum(1)

    def total(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, -1)

    def spread_out(self, values: Array) -> Array:
        return np.repeat(values, self.sizes, -1)

    def gram(self, columns: Array, weight: Array) -> Array:
        """[unit, column, column]"""
        sums = np.empty((len(self.sizes), len(columns), len(columns)))
        for c, column in enumerate(columns):
            sums[:, c, c:] = sums[:, c:, c] = self.total(columns[c:] * (column * weight)).T
        return sums

    def _at(self, theta: list[Array], shifts: Array) -> tuple[Array, list[tuple[Array, Array, list[Array]]]]:
        """At shifts [..., unit, varying]: the log-likelihood, and each expression's score, weight and slopes."""
        theta = list(theta)
        for j, param in enumerate(self.vary):
            theta[param] = theta[param] + self.spread_out(shifts[..., j])
        jets = self.likelihood.jets(theta, 1)
        values = [np.broadcast_to(jet[0], (*shifts.shape[:-2], self.sizes.sum())) for jet in jets]
        loglik, scores, weights = self.likelihood.outcomes.terms(values)
        return self.total(loglik), list(zip(scores, weights, (jet[1:] for jet in jets), strict=True))

    def _modes(self, theta: list[Array], root: Array, start: Array) -> tuple[Array, Array]:
        z, identity = start.copy(), np.eye(len(root))
        if not len(root):
            return z, np.zeros((len(z), 0, 0))

        def objective(moved: Array, units: Array) -> tuple[Array, Array, Array]:
            z[units] = moved
            loglik, parts = self._at(theta, z @ root.T)
            pull, bend = 0, 0
            for score, weight, slopes in parts:
                columns = np.array([np.broadcast_to(slopes[param], score.shape) for param in self.vary])
                pull, bend = pull + self.total(columns * score).T, bend + self.gram(columns, weight)
            value = loglik - np.vecdot(z, z) / 2
            return value[units], (pull @ root - z)[units], (root.T @ bend @ root + identity)[units]

        peak = maximize(objective, start, np.full(len(root), 4.0), tolerance=2e-3, iterations=50)
        return peak.x, peak.curvature

    def __call__(self, x: Array, root: Array, start: Array) -> Units:
        theta, count = self.likelihood.theta(x), len(x)
        mode, curvature = self._modes(theta, root, start)
        bends, axes = np.linalg.eigh(np.nan_to_num(curvature, posinf=0, neginf=0))
        reach = axes / np.sqrt(bends.clip(1))[:, None, :]
        z = mode + np.moveaxis(reach @ self.nodes.T, -1, 0)
        loglik, parts = self._at(theta, z @ root.T)
        joint = np.nan_to_num(loglik, nan=-np.inf) - np.vecdot(z, z) / 2 + self.log_weights[:, None]
        share = np.exp(joint - joint.max(0))
        marginal = joint.max(0) + np.log(share.sum(0)) - np.log(bends.clip(1)).sum(1) / 2
        share /= share.sum(0)

        # Fisher's identity: the marginal score is the posterior mean of the score at each node.
        middle, by_trial = len(z) // 2, self.spread_out(share)
        score, pulls, joined = 0, np.zeros_like(z), 0
        for residual, weight, slopes in parts:
            weighted = residual * by_trial
            by_node = [weighted * slope for slope in slopes]
            score = score + self.total(self.likelihood.by_term([s.sum(0) for s in by_node])).T
            for j, param in enumerate(self.vary):
                pulls[..., j] += self.total(by_node[param])
            central = [np.broadcast_to(slope, residual.shape)[middle] for slope in slopes]
            columns = np.vstack([self.likelihood.by_term(central), *(central[param] for param in self.vary)])
            joined = joined + self.gram(columns, np.broadcast_to(weight, residual.shape)[middle])
        # Information is that of the normal approximation at the mode, less what the unit's own z absorbs.
        absorbed = joined[:, :, count:] @ root @ reach  # type: ignore[index]
        left = joined - absorbed @ absorbed.mT
        lower, pull, precision = np.tril_indices(len(root)), pulls.sum(0), left[:, count:, count:]
        root_score = np.einsum("nuj,nuk->ujk", pulls, z)[:, *lower]
        information = np.zeros((len(mode), *2 * [count + len(lower[0])]))
        information[:, :count, :count] = left[:, :count, :count]
        information[:, count:, count:] = _average_information(root, pull, precision)
        mean = np.einsum("nu,nuj->uj", share, z)
        return Units(
            marginal,
            np.hstack([score, root_score]),
            information,
            pull,
            precision,
            mode,
            mean,
            reach @ reach.mT,
        )


def _average_information(root: Array, pull: Array, precision: Array) -> Array:
    """About the root's entries: the mean of observed and expected information (Gilmour et al., 1995)."""
    rows, columns = np.tril_indices(len(root))
    changes = np.eye(len(root))[rows, :, None] * root.T[columns, None, :]
    moved = np.einsum("eij,uj->uei", changes + changes.mT, pull)
    return moved @ precision @ moved.mT / 2


def _root_curvature(units: Units) -> Array:
    """What squaring the root adds to its curvature. It is all there is where a spread is nearly zero."""
    excess, axes = np.linalg.eigh(
        np.nan_to_num(units.precision.sum(0) - units.pull.T @ units.pull, posinf=0, neginf=0)
    )
    rows, columns = np.tril_indices(len(excess))
    return (axes * excess.clip(0) @ axes.T)[np.ix_(rows, rows)] * (columns[:, None] == columns)


@dataclass(frozen=True, eq=False)
class Mixed:
    likelihood: Likelihood
    unit: Array
    vary: list[int]
    x: Array
    root: Array
    units: Units
    curvature: Array  # of the log-likelihood plus the log prior, by coefficients and root
    converged: bool

    def covariance(self, free: Array) -> Array:
        """Of the coefficients, given those that are not `free`."""
        both = np.outer(free, free)
        return (
            np.linalg.inv(np.where(both, self.curvature[: len(free), : len(free)], np.eye(len(free)))) * both
        )

    @property
    def between_unit_terms(self) -> int:
        """The most covariates that one parameter has which never change within a unit."""
        within = np.diff(self.unit) == 0
        terms = [
            t for t in self.likelihood.terms if t.values is not None and not np.diff(t.values)[within].any()
        ]
        return int(np.bincount([term.param for term in terms], minlength=1).max())

    def population(self, labels: Array, units: Array | slice = slice(None)) -> Population:
        """The varying parameters of some `units`, each averaged over its trials."""
        theta, sizes = self.theta_at(self.units.mean), np.bincount(self.unit)
        estimates = (
            np.array([np.bincount(self.unit, theta[param]) / sizes for param in self.vary])
            .reshape(-1, len(sizes))
            .T
        )
        names = [self.likelihood.model.names[param] for param in self.vary]
        uncertainty = self.root @ self.units.uncertainty[units] @ self.root.T
        return Population(names, self.root @ self.root.T, labels, estimates[units], uncertainty)

    def theta_at(self, z: Array) -> list[Array]:
        """Each trial's parameters, given each unit's z."""
        theta = self.likelihood.theta(self.x)
        for param, shift in zip(self.vary, self.root @ z.T, strict=True):
            theta[param] = theta[param] + shift[self.unit]
        return theta

    @cached_property
    def predicted(self) -> Array:
        """Each trial's recall probability, from its unit's shrunken estimate."""
        return self.likelihood.recall(self.theta_at(self.units.mean))

    def held_out(self, cluster: Array) -> Array:
        """Each cluster of units' log-likelihood under a fit to the others, one Newton step from this fit."""
        loglik, score, own = (by_cluster(part, cluster) for part in self.units[:3])
        shift = solve(self.curvature - own, score)
        return loglik - np.vecdot(shift, score + np.vecdot(own, shift[:, None, :]) / 2)


def by_cluster(values: Array, cluster: Array) -> Array:
    sums = np.zeros((cluster.max() + 1, *values.shape[1:]))
    np.add.at(sums, cluster, values)
    return sums


def fit_mixed(
    likelihood: Likelihood, unit: Array, vary: Sequence[int], free: Array, tolerance: float = 1e-4
) -> Mixed:
    """`unit` numbers the trials' units in order. `vary` are the parameters that differ between them."""
    count, lower = len(likelihood.terms), np.tril_indices(len(vary))
    start = starting_point(likelihood, free[None])
    start = maximize(on_runs(anchored, likelihood), start, likelihood.width, free, 1e-2, 40).x[0]
    # Start from spreads that each move the predictor by about a third.
    jets = likelihood.jets(likelihood.theta(start), 1)
    widths = np.array([likelihood.model.params[param].width for param in vary])
    sizes = np.array(
        [np.sqrt(sum(np.mean(np.square(jet[1 + param])) for jet in jets)) for param in vary], float
    )
    spread = 0.35 / np.maximum(sizes, 2 / widths)

    firsts = np.flatnonzero(np.diff(unit, prepend=-1))
    cuts = [*firsts[np.flatnonzero(np.diff(firsts // _BATCH, prepend=-1))], len(unit)]
    batches = [_Batch(likelihood.of_trials(slice(a, b)), unit[a:b], vary, 3) for a, b in pairwise(cuts)]
    center = np.append(likelihood.center, np.zeros(len(lower[0])))
    prior = np.append(likelihood.width, widths[lower[0]] / 2) ** -2.0
    best = (-np.inf, np.zeros((len(firsts), len(vary))))
    visited = {}

    def objective(point: Array, _runs: Array) -> tuple[Array, Array, Array]:
        nonlocal best
        root, offset = np.zeros((len(vary), len(vary))), point[0] - center
        root[lower] = point[0, count:]
        modes = np.split(best[1], unit[cuts[1:-1]])
        parts = [batch(point[0, :count], root, z) for batch, z in zip(batches, modes, strict=True)]
        units = Units(*map(np.concatenate, zip(*parts, strict=True)))
        value = units.loglik.sum() - offset**2 @ prior / 2
        if value > best[0] - tolerance or not visited:
            visited[point.tobytes()] = root, units
            best = max(best, (value, units.mode), key=lambda pair: pair[0])
        curvature = units.information.sum(0) + np.diag(prior)
        curvature[count:, count:] += _root_curvature(units)
        return np.array([value]), (units.score.sum(0) - offset * prior)[None], curvature[None]

    point = np.append(start, np.diag(spread)[lower])[None]
    steps = np.append(likelihood.width / 2, 3 * spread[lower[0]])
    peak = maximize(objective, point, steps, np.append(free, np.ones(len(lower[0]), bool)), tolerance, 60)
    key = peak.x.tobytes() if peak.x.tobytes() in visited else list(visited)[-1]
    root, units = visited[key]
    return Mixed(
        likelihood,
        unit,
        list(vary),
        np.frombuffer(key)[:count],
        root,
        units,
        peak.curvature[0],
        bool(peak.converged[0]),
    )
