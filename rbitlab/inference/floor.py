"""Does recall level off above zero, as when answers can be guessed?"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbitlab.inference.crossed import ROUGH, Crossed

_STEP = 0.1
_HIGHEST = 0.75  # the search must pass 0.5, the floor of two choices, to find a peak there
_CLEAR = 1.92  # in log-likelihood: two standard errors
_VAGUE = 0.15  # a floor with a larger standard error could be any floor
_COSTLY = 3.0  # the growth in a standard error


class Floor(NamedTuple):
    chance: float
    se: float


def _height(fit: Crossed) -> float:
    """The log-likelihood with the coefficients integrated out, as REML has it."""
    mixed = fit.mixed
    offset = (mixed.x - mixed.likelihood.center) / mixed.likelihood.width
    return mixed.loglik + (np.linalg.slogdet(mixed.solution.covariance)[1] - offset @ offset) / 2


def _peak(chances: list[float], heights: list[float]) -> Floor | None:
    """The top of the parabola through three points of the profile likelihood."""
    curvature, slope, _ = np.polyfit(chances, heights, 2)
    if not curvature < 0:
        return None
    top = np.clip(-slope / (2 * curvature), chances[0], chances[-1])
    return Floor(float(top), float(np.sqrt(-0.5 / curvature)))


def _is_cheap(fit: Crossed, floored: Crossed) -> bool:
    """A small study often only hints at a real floor, and to ignore that biases the estimates.

    So a hint is taken, unless the design can hardly tell a floor from the curve. There it would
    cost most of the precision, and mostly for nothing.
    """
    growth = floored.covariance.diagonal()[fit.free] / fit.covariance.diagonal()[fit.free]
    return bool(growth.max() < _COSTLY**2)


def with_estimated_floor(
    fit: Crossed, is_hopeless: Callable[[Crossed], bool] | None = None
) -> Crossed | None:
    """The model with the chance of a right guess estimated, if it then fits better.

    `is_hopeless` may end the search early, from the best of a few rough fits.
    """
    fits = [fit, fit.with_floor(_STEP, tolerance=ROUGH)]
    if not (fit.mixed.converged and _height(fits[1]) > _height(fits[0])):
        return None
    while _height(fits[-1]) > _height(fits[-2]):
        if _STEP * len(fits) > _HIGHEST:
            return None  # nobody guesses that well
        fits.append(fits[-1].with_floor(_STEP * len(fits), tolerance=ROUGH))
    best = fits[-2]
    chances = [_STEP * n for n in range(len(fits))]
    coarse = _peak(chances[-3:], [_height(each) for each in fits[-3:]])
    if not coarse or (coarse.se > 2 * _VAGUE and _height(best) < _height(fit) + _CLEAR / 2):
        return None

    if is_hopeless and is_hopeless(best):
        return None

    # The profile is lopsided, so measure it again near its top.
    reach = min(1.5 * coarse.se, coarse.chance, 0.95 - coarse.chance)
    chances = [coarse.chance - reach, coarse.chance, coarse.chance + reach]
    floor = _peak(chances, [_height(best.with_floor(chance)) for chance in chances]) or coarse
    best = best.with_floor(*floor, tolerance=1e-4)
    evidence = _height(best) - _height(fit)
    if not (best.mixed.converged and evidence > 0):
        return None
    return best if evidence > _CLEAR or (floor.se < _VAGUE and _is_cheap(fit, best)) else None
