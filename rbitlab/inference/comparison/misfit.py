"""No model is exactly right. Its misfit is a smooth function of the schedule, of unknown size.

That is a Gaussian process (Kennedy and O'Hagan, 2001), the same in all conditions. A model that
fits loses nothing by it. One that does not can no longer blame a technique for what the schedule
did.
"""

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.mixed.equations import Solution
from rbitlab.study.trials import Table

_MOST_CURVES = 30
# The process's length scales, in the logs of the delay, the repetitions and the earlier spacing.
_LENGTHS = np.array([1.5, 0.7, 1.5])
# Its possible SDs, on the scale of the predictor.
SIZES = np.geomspace(0.005, 5, 31)


def curves(table: Table) -> Array:
    """[curve, test]: a trend in each of the three logs, and the bends around those trends."""
    traces, tests = table.traces, table.tests
    exposures, delay = traces.depth[tests], traces.delay[tests]
    practiced = traces.time[tests] - traces.time[traces.first[tests]] - delay
    spacing = np.where(exposures > 1, (practiced / np.maximum(exposures - 1, 1)).clip(1), delay)
    logs = np.log([delay, exposures, spacing])
    return np.vstack([logs - logs.mean(1, keepdims=True), _bends(logs / _LENGTHS[:, None])])


def _bends(points: Array) -> Array:
    """The leading factors of a Gaussian kernel, by pivoted Cholesky."""
    count = points.shape[1]
    factors = np.zeros((_MOST_CURVES, count))
    unexplained = np.ones(count)
    for n in range(_MOST_CURVES):
        if unexplained.mean() < 1e-4:
            return factors[:n]
        pivot = _typical_gap(unexplained)
        kernel = np.exp(-np.square(points - points[:, [pivot]]).sum(0) / 2)
        factors[n] = (kernel - factors[:n, pivot] @ factors[:n]) / np.sqrt(unexplained[pivot])
        unexplained -= factors[n] ** 2
    return factors


def _typical_gap(unexplained: Array) -> int:
    """A poorly covered test, but not the most outlying one.

    Those that are covered worse hold half of all that is unexplained. So a final test gets its
    curves however few of the tests it is, and a stray trial does not.
    """
    worst_first = np.sort(unexplained)[::-1]
    sums = np.cumsum(worst_first)
    return int(np.argmax(unexplained == worst_first[np.searchsorted(sums, sums[-1] / 2)]))


def likeliest_size(solution: Solution, places: slice, size: float) -> float:
    """From a solution in which the curves, at these `places` of x, had a prior SD of `size`."""
    precision = np.linalg.inv(solution.covariance[places, places])
    information, axes = np.linalg.eigh(precision - np.eye(len(precision)) / size**2)
    scores = axes.T @ precision @ solution.x[places]
    inflation = 1 + np.outer(SIZES**2, information.clip(0))
    loglik = np.sum(np.outer(SIZES, scores) ** 2 / inflation - np.log(inflation), axis=1)
    return float(SIZES[np.argmax(loglik)])
