"""Damped Newton ascent on many problems at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array

# From points [run, coefficient] and their runs' numbers: values, gradients, and positive curvatures.
Objective = Callable[[Array, Array], tuple[Array, Array, Array]]
_LEAST_DAMPING = 1e-9


class Peak(NamedTuple):
    x: Array
    value: Array
    curvature: Array
    converged: Array


def solve(matrix: Array, vector: Array) -> Array:
    return np.linalg.solve(matrix, vector[..., None])[..., 0]


def positive_part(matrix: Array) -> Array:
    """The nearest symmetric matrix without negative eigenvalues."""
    values, axes = np.linalg.eigh(np.nan_to_num(matrix, posinf=0, neginf=0))
    return axes * values.clip(0) @ axes.T


def maximize(
    objective: Objective,
    start: Array,
    width: Array,
    free: Array | None = None,
    tolerance: float = 1e-9,
    iterations: int = 200,
) -> Peak:
    """Climb from `start` until a step promises less than `tolerance`, moving only the `free` coefficients.

    `width` is each coefficient's natural size: no step is longer, and damping is measured against it.
    """
    x, runs = np.array(start, float), np.arange(len(start))
    # In units of width, a held coefficient has no gradient and no curvature, so it stays.
    unit = np.broadcast_to(width if free is None else width * free, x.shape)
    units, identity = unit[:, :, None] * unit[:, None, :], np.eye(x.shape[1])
    damping = np.zeros(len(x))
    with np.errstate(all="ignore"):
        value, gradient, curvature = objective(x, runs)
        usable = np.isfinite(value + gradient.sum(1) + curvature.sum((1, 2)))
        gradient[~usable], curvature[~usable] = 0, 0

        def ascent(runs: Array, damping: Array) -> tuple[Array, Array]:
            slope, bend = gradient[runs] * unit[runs], curvature[runs] * units[runs]
            ridge = damping + _LEAST_DAMPING + 1e-14 * bend.max((1, 2))
            step = solve(bend + ridge[:, None, None] * identity, slope)
            return step, np.vecdot(step, slope)

        for _ in range(iterations):
            step, promise = ascent(runs, damping[runs])
            going = promise > tolerance
            if not going.all():
                runs, step, promise = runs[going], step[going], promise[going]
                if not len(runs):
                    break
            length = np.sqrt(np.vecdot(step, step))
            trial = x[runs] + step * unit[runs] / np.maximum(length, 1)[:, None]
            new_value, new_gradient, new_curvature = objective(trial, runs)
            gain = new_value - value[runs]
            better = (gain > -tolerance) & np.isfinite(
                new_gradient.sum(1) + new_curvature.sum((1, 2))
            )
            # Adding the curvature along a poor step about halves the next one.
            poor = ~better | ((gain < 0.1 * promise) & (length < 1))
            raised = np.maximum(4 * damping[runs], promise / length / np.minimum(length, 1))
            damping[runs] = np.where(poor, raised, damping[runs] / 4)
            moved = runs[better]
            x[moved], value[moved] = trial[better], new_value[better]
            gradient[moved], curvature[moved] = new_gradient[better], new_curvature[better]
        left = ascent(np.arange(len(x)), np.zeros(len(x)))[1]
    return Peak(x, value, curvature, usable & (left < max(1e-3, 100 * tolerance)))
