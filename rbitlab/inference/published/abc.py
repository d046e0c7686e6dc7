"""Approximate Bayesian computation by sequential Monte Carlo.

Each round simulates from around the nearest particles so far. None is thrown away: all are
weighted against the mixture of every round's proposal, so the tolerance falls by itself until
only noise is left.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from rbitlab.aliases import Array
from rbitlab.inference import student_t
from rbitlab.memory.priors import Priors

_MOST_FALLING_ROUNDS = 16
_DF = 8  # a proposal is Student's t,
_WIDER = 1.2  # and a little wider than the particles


class Effort(NamedTuple):
    simulations: int  # in a round
    guides: int  # particles kept while the tolerance falls
    kept: int  # and in the end
    last_rounds: int  # in which the kept particles grow from the one number to the other


FULL = Effort(1500, 200, 2000, 8)
QUICK = Effort(500, 70, 200, 2)


class Particles(NamedTuple):
    """The `nearest` particles [particle, unknown], and the same `adjusted` to no tolerance."""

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


class _Proposal(NamedTuple):
    mean: Array  # [unknown, 1]
    root: Array

    @classmethod
    def around(cls, z: Array, weights: Array) -> "_Proposal":
        # Flatter weights keep one heavy particle from collapsing the proposal.
        covariance = np.atleast_2d(np.cov(z.T, aweights=weights**0.7))
        return cls((weights @ z)[:, None], _WIDER * np.linalg.cholesky(covariance))

    def sample(self, size: int, rng: np.random.Generator) -> Array:
        return (self.mean + self.root @ student_t.standard_draws(len(self.mean), size, _DF, rng)).T


def _importance_weights(z: Array, priors: Priors, proposals: list[_Proposal]) -> Array:
    """The prior over the mixture of all rounds, the first of which drew from the prior."""
    log_prior = priors.log_density(z.T)
    log_mixture = log_prior
    if proposals:
        means = np.array([proposal.mean for proposal in proposals])
        roots = np.array([proposal.root for proposal in proposals])
        later = student_t.log_densities(z.T, means, roots, _DF)
        log_mixture = np.logaddexp.reduce([log_prior, *later])
    return softmax(log_prior - log_mixture)


def abc_smc(
    offsets_of: Callable[[Array], Array],
    priors: Priors,
    rng: np.random.Generator,
    progress: Callable[[float], None],
    effort: Effort = FULL,
) -> Particles:
    """`offsets_of` simulates a summary for each particle, and returns it less the observed one."""
    z = priors.sample(effort.simulations, rng).T
    offsets = offsets_of(z)
    kept = np.arange(len(z))
    proposals: list[_Proposal] = []
    last_rounds = 0  # done so far
    while True:
        # The yardstick is what the unknowns do not explain: in the end, the sampling noise.
        noise = offsets[kept] - _explained(offsets[kept], z[kept], np.ones(len(kept)))
        distance = distances(offsets, noise)
        wanted = max(effort.guides, effort.kept * last_rounds // effort.last_rounds)
        tolerance = np.sort(distance)[wanted]
        falling = tolerance < 0.8 * distance[kept].max()
        kept = np.flatnonzero(distance <= tolerance)
        weights = _importance_weights(z[kept], priors, proposals)
        if last_rounds == effort.last_rounds:
            # Regression adjustment: take from each particle what its remaining offset explains.
            adjusted = z[kept] - _explained(z[kept], offsets[kept], weights)
            return Particles(z[kept], adjusted, weights)
        if last_rounds or not falling or len(proposals) >= _MOST_FALLING_ROUNDS:
            last_rounds += 1
        proposals.append(_Proposal.around(z[kept], weights))
        fresh = proposals[-1].sample(effort.simulations, rng)
        z = np.concatenate([z, fresh])
        offsets = np.concatenate([offsets, offsets_of(fresh)])
        progress(len(proposals) / (len(proposals) + effort.last_rounds - last_rounds))
