"""Damped Newton ascent on many problems at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array

# From points [run, coefficient] and their runs' numbers: values, gradients, positive curvatures.
Objective = Callable[[Array, Array], tuple[Array, Array, Array]]
_LEAST_DAMPING = 1e-9


class Peak(NamedTuple):
    """Where each run's climb ended."""

    x: Array
    value: Array
    curvature: Array
    converged: Array


def solve(matrix: Array, vector: Array) -> Array:
    """As `np.linalg.solve`, for a batch of vectors."""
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
    """Climb from `start` [run, coefficient] until a step promises less than `tolerance`.

    This is Levenberg and Marquardt's method. `width` is each coefficient's natural size: no step
    is longer, and damping is measured against it. Only the `free` coefficients move.
    """
    x = np.array(start, float)
    runs = np.arange(len(start))
    # In units of width, a held coefficient has no gradient and no curvature, so it stays.
    unit = np.broadcast_to(width if free is None else width * free, x.shape)
    unit_squared = unit[:, :, None] * unit[:, None, :]
    identity = np.eye(x.shape[1])
    damping = np.zeros(len(x))
    with np.errstate(all="ignore"):
        value, gradient, curvature = objective(x, runs)
        usable = np.isfinite(value + gradient.sum(1) + curvature.sum((1, 2)))
        gradient[~usable], curvature[~usable] = 0, 0

        def ascent(runs: Array, damping: Array) -> tuple[Array, Array]:
            """The Newton step in units of width, and twice the gain that it promises."""
            slope = gradient[runs] * unit[runs]
            matrix = curvature[runs] * unit_squared[runs]
            ridge = damping + _LEAST_DAMPING + 1e-14 * matrix.max((1, 2))
            step = solve(matrix + ridge[:, None, None] * identity, slope)
            return step, np.vecdot(step, slope)

        for _ in range(iterations):
            step, promise = ascent(runs, damping[runs])
            going = promise > tolerance
            if not going.all():
                runs, step, promise = runs[going], step[going], promise[going]
                if not len(runs):
                    break
            length = np.sqrt(np.vecdot(step, step))
            proposed = x[runs] + step * unit[runs] / np.maximum(length, 1)[:, None]
            new_value, new_gradient, new_curvature = objective(proposed, runs)
            gain = new_value - value[runs]
            finite = np.isfinite(new_gradient.sum(1) + new_curvature.sum((1, 2)))
            better = (gain > -tolerance) & finite
            # Adding the curvature along a poor step about halves the next one.
            poor = ~better | ((gain < 0.1 * promise) & (length < 1))
            raised = np.maximum(4 * damping[runs], promise / length / np.minimum(length, 1))
            damping[runs] = np.where(poor, raised, damping[runs] / 4)
            moved = runs[better]
            x[moved] = proposed[better]
            value[moved] = new_value[better]
            gradient[moved] = new_gradient[better]
            curvature[moved] = new_curvature[better]
        _, remaining = ascent(np.arange(len(x)), np.zeros(len(x)))
    return Peak(x, value, curvature, usable & (remaining < max(1e-3, 100 * tolerance)))
