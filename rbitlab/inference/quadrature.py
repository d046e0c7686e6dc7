"""Each unit's marginal likelihood and its derivatives, by adaptive Gauss-Hermite quadrature.

A unit's parameters are the coefficients' plus `root @ z`, with z standard normal and integrated out.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from rbitlab.aliases import Array
from rbitlab.inference.likelihood import Likelihood
from rbitlab.inference.newton import maximize, positive_part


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


class Batch:
    """Some whole units' trials."""

    def __init__(
        self, likelihood: Likelihood, unit: Array, vary: Sequence[int], nodes: int
    ) -> None:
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

    def _at(
        self, theta: list[Array], shifts: Array
    ) -> tuple[Array, list[tuple[Array, Array, list[Array]]]]:
        """At shifts [..., unit, varying]: the log-likelihood, and each expression's score, weight and slopes."""
        theta = list(theta)
        for j, param in enumerate(self.vary):
            theta[param] = theta[param] + self.spread_out(shifts[..., j])
        jets = self.likelihood.jets(theta, 1)
        values = [np.broadcast_to(jet[0], (*shifts.shape[:-2], self.sizes.sum())) for jet in jets]
        loglik, scores, weights = self.likelihood.outcomes.terms(values)
        return self.total(loglik), list(
            zip(scores, weights, (jet[1:] for jet in jets), strict=True)
        )

    def _modes(
        self, theta: list[Array], root: Array, start: Array, tolerance: float
    ) -> tuple[Array, Array]:
        z, identity = start.copy(), np.eye(len(root))
        if not len(root):
            return z, np.zeros((len(z), 0, 0))

        def objective(moved: Array, units: Array) -> tuple[Array, Array, Array]:
            z[units] = moved
            loglik, parts = self._at(theta, z @ root.T)
            pull, bend = np.zeros_like(z), np.zeros((len(z), *root.shape))
            for score, weight, slopes in parts:
                columns = np.array(
                    [np.broadcast_to(slopes[param], score.shape) for param in self.vary]
                )
                pull, bend = pull + self.total(columns * score).T, bend + self.gram(columns, weight)
            value = loglik - np.vecdot(z, z) / 2
            return value[units], (pull @ root - z)[units], (root.T @ bend @ root + identity)[units]

        peak = maximize(
            objective, start, np.full(len(root), 4.0), tolerance=tolerance, iterations=50
        )
        return peak.x, peak.curvature

    def __call__(self, x: Array, root: Array, start: Array, tolerance: float) -> Units:
        theta, count = self.likelihood.theta(x), len(x)
        mode, curvature = self._modes(theta, root, start, tolerance)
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
        score, pulls = np.zeros((len(mode), count)), np.zeros_like(z)
        joined = np.zeros((len(mode), *2 * [count + len(root)]))
        for residual, weight, slopes in parts:
            weighted = residual * by_trial
            by_node = [weighted * slope for slope in slopes]
            score = score + self.total(self.likelihood.by_term([s.sum(0) for s in by_node])).T
            for j, param in enumerate(self.vary):
                pulls[..., j] += self.total(by_node[param])
            central = [np.broadcast_to(slope, residual.shape)[middle] for slope in slopes]
            columns = np.vstack(
                [self.likelihood.by_term(central), *(central[param] for param in self.vary)]
            )
            joined = joined + self.gram(columns, np.broadcast_to(weight, residual.shape)[middle])
        # Information is that of the normal approximation at the mode, less what the unit's own z absorbs.
        absorbed = joined[:, :, count:] @ root @ reach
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


def root_curvature(units: Units) -> Array:
    """What squaring the root adds to its curvature. It is all there is where a spread is nearly zero."""
    excess = positive_part(units.precision.sum(0) - units.pull.T @ units.pull)
    rows, columns = np.tril_indices(len(excess))
    return excess[np.ix_(rows, rows)] * (columns[:, None] == columns)
