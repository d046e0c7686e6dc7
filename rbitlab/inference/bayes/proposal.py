"""A distribution that is quick to fit to weighted draws, to draw from and to evaluate.

It is a mixture of Student t's, sheared to follow curved ridges such as PPE's F against f.
Draws are [parameter, draw], in single precision.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference import student_t

_DF = 5
_SHEARS = 2


class Shear(NamedTuple):
    """Shifts one coordinate by a function of the others, which leaves volumes as they are."""

    coordinate: int
    coefficients: Array  # of `_features`


@cache
def _layout(size: int) -> tuple[Array, Array, Array]:
    """The two factors of each product in `_features`, and each coordinate's own features."""
    each = np.arange(size)
    rows, columns = np.tril_indices(size)
    factors = np.hstack([[[-1], [-1]], [each, each], [each, each], [rows, columns]])
    return rows, columns, np.array([np.flatnonzero((factors == j).any(0)) for j in each])


def _features(z: Array) -> Array:
    """A constant, the coordinates, and a quadratic in bounded ones that is tame in the tails."""
    size = len(z)
    rows, columns, _ = _layout(size)
    features = np.empty((1 + 2 * size + len(rows), z.shape[1]), z.dtype)
    features[0] = 1
    features[1 : 1 + size] = z
    bounded = np.tanh(0.9 * z, out=features[1 + size : 1 + 2 * size])
    np.multiply(bounded[rows], bounded[columns], out=features[1 + 2 * size :])
    return features


def _straighten(z: Array, weights: Array) -> tuple[list[Shear], Array]:
    """Shears for the coordinates that gain most, in the order to apply, and z without them."""
    size = len(z)
    features = _features(z)
    _, _, groups = _layout(size)
    scaled = features * np.sqrt(weights / weights.sum())
    gram = (scaled @ scaled.T).astype(float)
    ridge = np.diag(1e-4 * gram.diagonal() + 1e-9)
    shears: list[Shear] = []
    straight = z.copy()
    for _ in range(min(_SHEARS, size - 1)):
        # One inverse regresses every coordinate on all the features that do not involve it.
        precision = np.linalg.inv(gram + ridge)
        residual = np.linalg.inv(precision[groups[:, :, None], groups[:, None, :]])[:, 0]
        linear_precision = np.linalg.inv((gram + ridge)[: 1 + size, : 1 + size]).diagonal()[1:]
        # Its residual variance, as a share of what a linear regression leaves.
        unexplained = residual[:, 0] * linear_precision
        unexplained[[shear.coordinate for shear in shears]] = np.inf
        j = int(unexplained.argmin())
        coefficients = -(residual[j] @ precision[groups[j]]).astype(np.float32)
        coefficients[groups[j]] = 0
        # No later shear may depend on this coordinate, or the two could not be undone in turn.
        gram[groups[j]] = 0
        gram[:, groups[j]] = 0
        straight[j] -= coefficients @ features
        shears.insert(0, Shear(j, coefficients))
    return shears, straight


class Proposal(NamedTuple):
    share: Array  # [component]
    mean: Array  # [component, parameter, 1]
    root: Array  # [component, parameter, parameter]
    shears: list[Shear]

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Draws, their log densities, and each component's responsibility for each."""
        ends = np.cumsum(rng.multinomial(count, self.share))
        z = student_t.standard_draws(self.mean.shape[1], count, _DF, rng, np.float32)
        for mean, root, start, end in zip(self.mean, self.root, [0, *ends], ends, strict=False):
            z[:, start:end] = root @ z[:, start:end] + mean
        parts = student_t.log_densities(z, self.mean, self.root, _DF)
        parts += np.log(self.share)[:, None].astype(np.float32)
        for j, coefficients in self.shears:
            z[j] += coefficients @ _features(z)
        top = parts.max(0)
        responsibilities = np.exp(parts - top)
        total = responsibilities.sum(0)
        return z, top + np.log(total), responsibilities / total

    @classmethod
    def fitted(cls, z: Array, weights: Array, shear: bool = True) -> "Proposal":
        """One step of expectation-maximization, from `weights` [component, draw]."""
        total = weights.sum(0)
        shears, z = _straighten(z, total) if shear else ([], z)
        center = z @ (total / total.sum())
        z = z - center[:, None]
        mass = weights.sum(1, float) + 1e-12
        mean = (weights @ z.T / mass[:, None])[..., None]
        squares = (weights[:, None] * z) @ z.T / mass[:, None, None]
        share = mass / mass.sum()
        overall = (share[:, None, None] * squares).sum(0)
        # A component that rests on few draws borrows its shape from all of them.
        effective = (mass**2 / (np.vecdot(weights, weights) + 1e-24))[:, None, None]
        own = squares - mean @ mean.mT
        covariance = (effective * own + len(z) * overall) / (effective + len(z))
        root = np.linalg.cholesky(covariance + np.diag(1e-5 * overall.diagonal() + 1e-12))
        mean += center[:, None]
        return cls(
            0.9 * share + 0.1 / len(share), mean.astype(np.float32), root.astype(np.float32), shears
        )


def quadrants(z: Array, weights: Array) -> Array:
    """[component, draw]: a first split of the draws, along their two longest axes."""
    whole = Proposal.fitted(z, weights[None], shear=False)
    along = np.linalg.svd(whole.root[0])[0][:, :2].T @ (z - whole.mean[0])
    quadrant = (along[0] > 0) + 2 * (along[-1] > 0)
    return np.unique(quadrant)[:, None] == quadrant
