"""The mixed model: each unit (a participant, say) has its own parameters, normal around the population's.

`root` is a square root of their covariance. The weak prior keeps every estimate finite.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.likelihood import Likelihood
from rbitlab.inference.newton import maximize, solve
from rbitlab.inference.pooled import anchored, on_runs, starting_point
from rbitlab.inference.quadrature import Batch, Units, root_curvature
from rbitlab.inference.results import Population

_NODES = 3  # for each varying parameter
_BATCH = 8_000  # trials handled together, so that their arrays stay in the processor's cache


class _Marginal:
    """The log marginal likelihood plus the weak prior, at a point: the coefficients, then the root's entries."""

    def __init__(self, likelihood: Likelihood, unit: Array, vary: Sequence[int]) -> None:
        self.count, self.size, self.lower = (
            len(likelihood.terms),
            len(vary),
            np.tril_indices(len(vary)),
        )
        firsts = np.flatnonzero(np.diff(unit, prepend=-1))
        cuts = [*firsts[np.flatnonzero(np.diff(firsts // _BATCH, prepend=-1))], len(unit)]
        self.batches = [
            Batch(likelihood.of_trials(slice(a, b)), unit[a:b], vary, _NODES)
            for a, b in pairwise(cuts)
        ]
        self.splits = unit[cuts[1:-1]]
        self.widths = np.array([likelihood.model.params[param].width for param in vary])
        self.center = np.append(likelihood.center, np.zeros(len(self.lower[0])))
        self.prior = np.append(likelihood.width, self.widths[self.lower[0]] / 2) ** -2.0

    def __call__(self, point: Array, modes: Array, tolerance: float = 2e-3) -> "_Visit":
        """The search for each unit's mode starts at `modes` and stops at `tolerance`."""
        root, offset = np.zeros((self.size, self.size)), point - self.center
        root[self.lower] = point[self.count :]
        starts = zip(self.batches, np.split(modes, self.splits), strict=True)
        parts = [batch(point[: self.count], root, start, tolerance) for batch, start in starts]
        units = Units(*map(np.concatenate, zip(*parts, strict=True)))
        curvature = units.information.sum(0) + np.diag(self.prior)
        curvature[self.count :, self.count :] += root_curvature(units)
        value = units.loglik.sum() - offset**2 @ self.prior / 2
        return _Visit(
            point, value, units.score.sum(0) - offset * self.prior, curvature, root, units
        )


class _Visit(NamedTuple):
    point: Array
    value: float
    gradient: Array
    curvature: Array  # as if the coefficients and the root told nothing about each other
    root: Array
    units: Units


def _with_secants(curvature: Array, path: Sequence[_Visit]) -> Array:
    """Correct a curvature by how the gradient really changed along the last steps (BFGS)."""
    for before, after in pairwise(path[-len(curvature) :]):
        step, change = after.point - before.point, before.gradient - after.gradient
        expected = curvature @ step
        if step @ change > 0.01 * step @ expected > 0:
            curvature = (
                curvature
                + np.outer(change, change) / (step @ change)
                - np.outer(expected, expected) / (step @ expected)
            )
    return curvature


@dataclass(frozen=True, eq=False)
class Mixed:
    likelihood: Likelihood
    unit: Array
    vary: list[int]
    converged: bool
    _marginal: _Marginal
    _peak: _Visit

    @property
    def x(self) -> Array:
        return self._peak.point[: self._marginal.count]

    @property
    def root(self) -> Array:
        return self._peak.root

    @property
    def units(self) -> Units:
        return self._peak.units

    def covariance(self, free: Array) -> Array:
        """Of the coefficients, given those that are not `free`."""
        moving = np.flatnonzero(np.append(free, np.ones(len(self._peak.point) - len(free))))
        axes = np.zeros((len(self._peak.point), len(moving)))
        axes[moving] = np.linalg.inv(
            np.linalg.cholesky(self._peak.curvature[np.ix_(moving, moving)])
        ).T
        if not self.likelihood.formula.linear:
            # Here a coefficient can rescale the spreads, which the rough curvature misses. So measure the
            # Hessian, by differences of the gradient along axes that are each about one standard error long.
            base = self._marginal(self._peak.point, self.units.mode, 1e-10)
            moved = [
                self._marginal(base.point + 1e-3 * axis, base.units.mode, 1e-12).gradient
                for axis in axes.T
            ]
            measured = np.nan_to_num((base.gradient - moved) @ axes / 1e-3)
            bends, turn = np.linalg.eigh(measured + measured.T)
            axes = axes @ turn / np.sqrt(np.abs(bends / 2).clip(1e-3))
        return (axes @ axes.T)[: len(free), : len(free)]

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
        shift = solve(self._peak.curvature - own, score)
        return loglik - np.vecdot(shift, score + np.vecdot(own, shift[:, None, :]) / 2)


def by_cluster(values: Array, cluster: Array) -> Array:
    sums = np.zeros((cluster.max() + 1, *values.shape[1:]))
    np.add.at(sums, cluster, values)
    return sums


def fit_mixed(
    likelihood: Likelihood, unit: Array, vary: Sequence[int], free: Array, tolerance: float = 1e-4
) -> Mixed:
    """`unit` numbers the trials' units in order. `vary` are the parameters that differ between them."""
    marginal, start = _Marginal(likelihood, unit, vary), starting_point(likelihood, free[None])
    start = maximize(on_runs(anchored, likelihood), start, likelihood.width, free, 1e-2, 40).x[0]
    # Start from spreads that each move the predictor by about a third.
    jets = likelihood.jets(likelihood.theta(start), 1)
    sizes = np.sqrt([sum(np.mean(np.square(jet[1 + param])) for jet in jets) for param in vary])
    spread = 0.35 / np.maximum(sizes, 2 / marginal.widths)
    path: list[_Visit] = []

    def objective(points: Array, _runs: Array) -> tuple[Array, Array, Array]:
        modes = path[-1].units.mode if path else np.zeros((unit[-1] + 1, len(vary)))
        visit = marginal(points[0].copy(), modes)
        if not path or (
            visit.value > path[-1].value - tolerance and np.isfinite(visit.gradient).all()
        ):
            path.append(visit)
            del path[: -len(visit.point)]
        curvature = (
            visit.curvature if likelihood.formula.linear else _with_secants(visit.curvature, path)
        )
        return np.array([visit.value]), visit.gradient[None].copy(), curvature[None].copy()

    point = np.append(start, np.diag(spread)[marginal.lower])
    steps = np.append(likelihood.width / 2, 3 * spread[marginal.lower[0]])
    moving = np.append(free, np.ones(len(point) - len(free), bool))
    peak = maximize(objective, point[None], steps, moving, tolerance, 60)
    return Mixed(likelihood, unit, list(vary), bool(peak.converged[0]), marginal, path[-1])
