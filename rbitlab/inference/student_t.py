"""The multivariate Student t, which both samplers propose from. Draws are [parameter, draw].

SciPy has this distribution, but neither for a batch of components nor in single precision, and
`scipy.stats` is slow to import.
"""

from math import lgamma, log, pi
from typing import Any

import numpy as np

from rbitlab.aliases import Array


def standard_draws(
    size: int, count: int, df: float, rng: np.random.Generator, dtype: Any = np.float64
) -> Array:
    """`count` draws of `size` parameters, about zero and with the identity as their scale."""
    z = rng.standard_normal((size, count), dtype)
    z /= np.sqrt(rng.standard_gamma(df / 2, count, dtype) / (df / 2))
    return z


def log_densities(z: Array, mean: Array, root: Array, df: float) -> Array:
    """[component, draw]: the log density of the draws `z` under each of several t's.

    `mean` is [component, parameter, 1], and `root` holds the Cholesky factors of their scales.
    """
    size = len(z)
    standard = np.linalg.inv(root) @ (z - mean)
    squared_distance = np.einsum("cpn,cpn->cn", standard, standard)
    constant = lgamma((df + size) / 2) - lgamma(df / 2) - size / 2 * log(df * pi)
    log_volume = np.log(root.diagonal(axis1=1, axis2=2)).sum(1, keepdims=True)
    return constant - log_volume - (df + size) / 2 * np.log(1 + squared_distance / df)
