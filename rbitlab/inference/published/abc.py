"""Approximate Bayesian computation by sequential Monte Carlo.

Each round simulates from around the nearest particles so far. None is thrown away: all are weighted against
the mixture of every round's proposal, so the tolerance falls by itself until only noise is left.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from rbitlab.aliases import Array
from rbitlab.memory.priors import Priors

ROUND = 1500  # simulations
_GUIDES, _KEPT = 200, 2000  # particles, while the tolerance falls and in the end
_MOST_ROUNDS, _LAST_ROUNDS = 24, 8
_TAILS, _REACH = 8, 1.2  # a proposal is Student's t, a little wider than the particles


class Particles(NamedTuple):
    """The `nearest` particles [particle, unknown], and the same `adjusted` to a tolerance of zero."""

    nearest: Array
    adjusted: Array
    weights: Array


def distances(offsets: Array, noise: Array) -> Array:
    """The length of each row of `offsets`, in standard deviations of the rows of `noise`."""
    covariance = np.atleast_2d(np.cov(noise.T)) + 1e-5 * np.eye(noise.shape[1])
    return np.linalg.norm(offsets @ np.linalg.inv(np.linalg.cholesky(covariance)).T, axis=1)


def _explained(outputs: Array, inputs: Array, weights: Array) -> Array:
    """What a weighted linear regression on `inputs` expects of `outputs`, less its intercept."""
    centered = inputs - np.average(inputs, 0, weights)
    weighted = centered.T * weights / weights.sum()
    return inputs @ np.linalg.solve(
        weighted @ centered + 1e-7 * np.eye(inputs.shape[1]), weighted @ outputs
    )


def _log_t(z: Array, center: Array, root: Array) -> Array:
    size, length = len(center), (((z - center) @ np.linalg.inv(root).T) ** 2).sum(1)
    constant = (
        gammaln((_TAILS + size) / 2) - gammaln(_TAILS / 2) - size / 2 * np.log(_TAILS * np.pi)
    )
    return (
        constant - np.log(root.diagonal()).sum() - (_TAILS + size) / 2 * np.log1p(length / _TAILS)
    )


def abc_smc(
    offsets_of: Callable[[Array], Array],
    priors: Priors,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> Particles:
    """`offsets_of` simulates a summary for each particle, and returns it less the observed one."""
    z = priors.sample(ROUND, rng).T
    offsets, kept, left = offsets_of(z), np.arange(ROUND), _LAST_ROUNDS
    proposals: list[tuple[Array, Array]] = []
    while True:
        # The yardstick is what the unknowns do not explain: in the end, the sampling noise.
        distance = distances(
            offsets, offsets[kept] - _explained(offsets[kept], z[kept], np.ones(len(kept)))
        )
        tolerance = np.sort(distance)[max(_GUIDES, _KEPT * (_LAST_ROUNDS - left) // _LAST_ROUNDS)]
        falling = (
            tolerance < 0.8 * distance[kept].max() and len(proposals) < _MOST_ROUNDS - _LAST_ROUNDS
        )
        kept = np.flatnonzero(distance <= tolerance)
        log_prior = priors.log_density(z[kept].T)
        weights = softmax(
            log_prior - np.logaddexp.reduce([log_prior, *(_log_t(z[kept], *q) for q in proposals)])
        )
        if not left:
            # Regression adjustment: take out the part of each particle that its remaining offset explains.
            return Particles(
                z[kept], z[kept] - _explained(z[kept], offsets[kept], weights), weights
            )
        if left < _LAST_ROUNDS or not falling:
            left -= 1
        # Flatter weights keep one heavy particle from collapsing the proposal.
        covariance = np.atleast_2d(np.cov(z[kept].T, aweights=weights**0.7))
        center, root = weights @ z[kept], _REACH * np.linalg.cholesky(covariance)
        proposals.append((center, root))
        steps = rng.standard_normal((ROUND, len(center))) / np.sqrt(
            rng.chisquare(_TAILS, (ROUND, 1)) / _TAILS
        )
        z = np.concatenate([z, center + steps @ root.T])
        offsets = np.concatenate([offsets, offsets_of(z[-ROUND:])])
        progress(len(proposals) / (len(proposals) + left))
