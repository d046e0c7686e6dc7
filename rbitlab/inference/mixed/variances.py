"""The variances of the random effects, by Fisher scoring on the restricted likelihood (REML).

Variances here are on the scale of the predictor, where 1 is large.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.mixed.effects import Factor
from rbitlab.inference.mixed.equations import Posterior, Solution

# An exponential prior this wide keeps a variance finite where everyone is always right or wrong.
_PRIOR_MEAN = 20.0
# The least variance, as a share of the error variance of a level's own estimate.
_FLOOR = 1e-5


class Update(NamedTuple):
    covariances: list[Array]  # of one block, by factor
    gain: float  # twice the rise in log-likelihood that the step promises


def _projection(posterior: Posterior, covariance: Array) -> Array:
    """Each level's information about its effects, less what their own variance absorbs."""
    return posterior.precision - posterior.precision @ covariance @ posterior.precision


def _information(factor: Factor, posterior: Posterior) -> Array:
    """About the variance components: half the sum over levels of tr(P Eₐ Q Eᵦ).

    P allows for all other unknowns and Q for none, which is exact in a balanced design: n
    participants in two groups give n - 2 degrees of freedom.
    """
    component, row, column = np.nonzero(factor.basis)
    full = _projection(posterior, posterior.covariance)[:, row[:, None], column]
    alone = _projection(posterior, posterior.conditional)[:, column[:, None], row]
    membership = component == np.arange(len(factor.basis))[:, None]
    information = membership @ np.sum(full * alone, axis=0) @ membership.T
    return (information + information.T) / 4 + np.eye(len(information)) / _PRIOR_MEAN**2


def _nearest_valid(covariance: Array, information: Array, main: int) -> Array:
    """Raise negative variances to the floor, measuring distance by a level's `information`."""
    information = information + np.eye(len(information)) / _PRIOR_MEAN
    valid = np.diag(np.maximum(covariance.diagonal(), _FLOOR / information.diagonal().mean()))
    if main > 1:
        root = np.linalg.cholesky(information[:main, :main])
        values, axes = np.linalg.eigh(root.T @ covariance[:main, :main] @ root)
        axes = np.linalg.solve(root.T, axes)
        valid[:main, :main] = axes * np.maximum(values, _FLOOR) @ axes.T
    return valid


def update(
    factors: Sequence[Factor],
    covariances: Sequence[Array],
    solution: Solution,
    scale: float = 1.0,
    most: float = np.inf,
    missed: Sequence[Array] = (),
) -> Update:
    """One scoring step. The covariances are in units of `scale`, the residual variance.

    No variance grows beyond `most`. `missed` is, by factor, what the solution's covariances lack
    in all.
    """
    updated, gain = [], 0.0
    for n, factor in enumerate(factors):
        covariance, posterior = covariances[n], solution.factors[n]
        if not factor.size:
            updated.append(covariance)
            continue
        scores = posterior.effects @ posterior.precision
        expected = _projection(posterior, posterior.covariance).sum(0)
        # Where the levels' scores scatter more than expected, the variance must grow.
        excess = (scores.T @ scores / scale - expected) / 2 - np.eye(factor.size) / _PRIOR_MEAN
        if missed:
            excess += posterior.precision @ missed[n] @ posterior.precision / 2
        flat_basis = factor.basis.reshape(len(factor.basis), -1)
        information = _information(factor, posterior)
        step = np.linalg.solve(information, flat_basis @ excess.ravel())
        change = (step @ flat_basis).reshape(covariance.shape)
        # The step assumes a linear model, which cannot be trusted far.
        longest = 0.5 + covariance.diagonal().max()
        change *= longest / max(change.diagonal().max(), longest)
        valid = _nearest_valid(covariance + change, expected / factor.levels, len(factor.main))
        shrink = np.sqrt(np.minimum(most / valid.diagonal(), 1))
        valid *= np.outer(shrink, shrink)
        taken = flat_basis @ (valid - covariance).ravel() / flat_basis.sum(1)
        updated.append(valid)
        gain += taken @ information @ taken
    return Update(updated, float(gain))


class Satterthwaite:
    """The degrees of freedom of any `contrast @ x`: how well its own variance is known.

    `residual_df` is finite where the residual variance was estimated too.
    """

    def __init__(
        self, factors: Sequence[Factor], solution: Solution, residual_df: float = np.inf
    ) -> None:
        self.covariance = solution.covariance
        self.parts = []
        # About the log residual variance, less what the other variances can mimic of it.
        self.scale_information = residual_df / 2
        for factor, posterior in zip(factors, solution.factors, strict=True):
            if factor.size:
                basis = factor.basis.reshape(len(factor.basis), -1)
                inverse = np.linalg.inv(_information(factor, posterior))
                overlap = basis @ _projection(posterior, posterior.covariance).sum(0).ravel() / 2
                self.scale_information -= overlap @ inverse @ overlap
                self.parts.append((posterior, basis, inverse, overlap))

    def __call__(self, contrast: Array) -> float:
        variance = contrast @ self.covariance @ contrast
        uncertainty, scale_gradient = 1e-300, variance
        for posterior, basis, inverse, overlap in self.parts:
            influence = posterior.with_fixed @ contrast @ posterior.precision
            gradient = basis @ (influence.T @ influence).ravel()
            uncertainty += gradient @ inverse @ gradient
            scale_gradient = scale_gradient - overlap @ inverse @ gradient
        uncertainty += scale_gradient**2 / max(self.scale_information, 0.5)
        return float(np.clip(2 * variance**2 / uncertainty, 1, 1e9))


def covariance_from_variances(factors: Sequence[Factor], solution: Solution) -> Array:
    """What not knowing the variances adds to the covariance of x (Kackar and Harville, 1984).

    It matters where the schedule follows the answers, as hard items are then tested more often.
    """
    extra = np.zeros_like(solution.covariance)
    for factor, posterior in zip(factors, solution.factors, strict=True):
        if factor.size:
            scores = posterior.effects @ posterior.precision
            influence = posterior.precision @ posterior.with_fixed
            slopes = np.tensordot(factor.basis, np.tensordot(scores, influence, (0, 0)))
            extra += slopes.T @ np.linalg.solve(_information(factor, posterior), slopes)
    return extra
