"""A distribution that is quick to fit to weighted draws, to draw from and to evaluate.

It is a mixture of Student t's, bent to follow curved ridges such as that of PPE's F against f.
Draws are [parameter, draw], in single precision.
"""

from functools import cache
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array

_DF = 5
_BENDS = 2

# A coordinate, and the coefficients of `_features` of the others that shift it. Volumes stay as they are.
Bend = tuple[int, Array]


@cache
def _layout(size: int) -> tuple[Array, Array, Array]:
    """The two factors of each product in `_features`, and the features that involve each coordinate."""
    each, (rows, columns) = np.arange(size), np.tril_indices(size)
    factors = np.hstack([[[-1], [-1]], [each, each], [each, each], [rows, columns]])
    return rows, columns, np.array([np.flatnonzero((factors == j).any(0)) for j in each])


def _features(z: Array) -> Array:
    """A constant, the coordinates, and a quadratic in bounded versions of them: tame in the tails."""
    size, (rows, columns, _) = len(z), _layout(len(z))
    features = np.empty((1 + 2 * size + len(rows), z.shape[1]), z.dtype)
    features[0], features[1 : 1 + size] = 1, z
    bounded = np.tanh(0.9 * z, out=features[1 + size : 1 + 2 * size])
    np.multiply(bounded[rows], bounded[columns], out=features[1 + 2 * size :])
    return features


def _straighten(z: Array, weights: Array) -> tuple[list[Bend], Array]:
    """Bends for the coordinates that gain most from one, in the order to apply them, and z without them."""
    features, size, groups = _features(z), len(z), _layout(len(z))[2]
    scaled = features * np.sqrt(weights / weights.sum())
    gram = (scaled @ scaled.T).astype(float)
    ridge = np.diag(1e-4 * gram.diagonal() + 1e-9)
    bends: list[Bend] = []
    straight = z.copy()
    for _ in range(min(_BENDS, size - 1)):
        # One inverse regresses every coordinate on all the features that do not involve it.
        precision = np.linalg.inv(gram + ridge)
        residual = np.linalg.inv(precision[groups[:, :, None], groups[:, None, :]])[:, 0]
        left = residual[:, 0] * np.linalg.inv((gram + ridge)[: 1 + size, : 1 + size]).diagonal()[1:]
        left[[j for j, _ in bends]] = np.inf
        j = int(left.argmin())
        coefficients = -(residual[j] @ precision[groups[j]]).astype(np.float32)
        coefficients[groups[j]] = gram[groups[j]] = gram[:, groups[j]] = 0
        straight[j] -= coefficients @ features
        bends.insert(0, (j, coefficients))
    return bends, straight


class Proposal(NamedTuple):
    share: Array  # [component]
    mean: Array  # [component, parameter, 1]
    root: Array  # [component, parameter, parameter]
    bends: list[Bend]

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Draws, their log densities, and each component's share in each of them."""
        size, ends = self.mean.shape[1], np.cumsum(rng.multinomial(count, self.share))
        z = rng.standard_normal((size, count), np.float32)
        z /= np.sqrt(rng.standard_gamma(_DF / 2, count, np.float32) / (_DF / 2))
        for mean, root, start, end in zip(self.mean, self.root, [0, *ends], ends, strict=False):
            z[:, start:end] = root @ z[:, start:end] + mean
        standard = np.linalg.inv(self.root) @ (z - self.mean)
        scale = np.log(self.share) - np.log(self.root.diagonal(0, 1, 2)).sum(1)
        scale += lgamma((_DF + size) / 2) - lgamma(_DF / 2) - size / 2 * log(_DF * pi)
        distance = np.einsum("cpn,cpn->cn", standard, standard)
        parts = scale.astype(np.float32)[:, None] - (_DF + size) / 2 * np.log(1 + distance / _DF)
        for j, coefficients in self.bends:
            z[j] += coefficients @ _features(z)
        top = parts.max(0)
        owners = np.exp(parts - top)
        total = owners.sum(0)
        return z, top + np.log(total), owners / total

    @classmethod
    def fitted(cls, z: Array, weights: Array, bend: bool = True) -> "Proposal":
        """To draws that each component weights in its own way: one step of expectation-maximization."""
        total = weights.sum(0)
        bends, z = _straighten(z, total) if bend else ([], z)
        center = z @ (total / total.sum())
        z = z - center[:, None]
        mass = weights.sum(1, float) + 1e-12
        mean = (weights @ z.T / mass[:, None])[..., None]
        squares = (weights[:, None] * z) @ z.T / mass[:, None, None]
        share = mass / mass.sum()
        overall = (share[:, None, None] * squares).sum(0)
        # A component that rests on few draws borrows its shape from all of them.
        own = (mass**2 / (np.vecdot(weights, weights) + 1e-24))[:, None, None]
        covariance = (own * (squares - mean @ mean.mT) + len(z) * overall) / (own + len(z))
        root = np.linalg.cholesky(covariance + np.diag(1e-5 * overall.diagonal() + 1e-12))
        mean += center[:, None]
        return cls(
            0.9 * share + 0.1 / len(share), mean.astype(np.float32), root.astype(np.float32), bends
        )


def quadrants(z: Array, weights: Array) -> Array:
    """[component, draw]: a first split of the draws, along their two longest axes."""
    whole = Proposal.fitted(z, weights[None], bend=False)
    along = np.linalg.svd(whole.root[0])[0][:, :2].T @ (z - whole.mean[0])
    return np.unique(quadrant := (along[0] > 0) + 2 * (along[-1] > 0))[:, None] == quadrant
