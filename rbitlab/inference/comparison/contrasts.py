"""Differences between conditions under one model, with the participant as the unit of evidence."""

import numpy as np
from scipy.special import fdtrc, stdtr

from rbitlab.aliases import Array
from rbitlab.inference.comparison.candidate import Candidate
from rbitlab.inference.rates import participant_rates
from rbitlab.inference.sandwich import Estimate, Evidence
from rbitlab.study.trials import Table

# The 5% is shared out: most to recall overall, the rest to curves that differ in shape, and so may cross.
LEVEL_SHARE = 0.8
_FEW_OUTCOMES = 20


def difference_p(level_t: Array | float, shape_t2: Array, size: int, df: Array | float) -> Array:
    """One p-value from a t for overall recall and Hotelling's T² for the `size` varying parameters."""
    spare = np.maximum(df - size + 1, 1e-6)
    level, shape = 2 * stdtr(df, -np.abs(level_t)), fdtrc(size, spare, shape_t2 * spare / df / size)
    return (
        np.minimum(1, np.minimum(level / LEVEL_SHARE, shape / (1 - LEVEL_SHARE)))
        if size > 1
        else level
    )


def contrast(
    candidate: Candidate,
    evidence: Evidence,
    pair: tuple[int, int],
    items: tuple[Array, int] | None = None,
) -> tuple[Estimate, float]:
    """The first condition's advantage in common recall, and the p-value for any difference.

    `items` is the further covariance that comes from the choice of items, and their number.
    """
    count, slots = len(candidate.mixed.x), candidate.slots[list(pair)][:, candidate.varying]
    x, covariance = evidence.x[:count], evidence.covariance[:count, :count]
    gap, gradient = (part[pair[0]] - part[pair[1]] for part in candidate.common_recall)
    level = evidence.estimate(
        gap + gradient @ (x - candidate.mixed.x), np.pad(gradient, (0, len(evidence.x) - count))
    )
    if items:
        covariance, own, extra = covariance + items[0], level.se**2, gradient @ items[0] @ gradient
        df = (own + extra) ** 2 / (own**2 / level.df + extra**2 / max(items[1] - 2, 1))
        level = Estimate(level.value, float(np.sqrt(own + extra)), float(min(df, level.df)))
    between = np.eye(count)[slots[0]] - np.eye(count)[slots[1]]
    shape = between @ x @ np.linalg.pinv(between @ covariance @ between.T) @ between @ x
    return level, float(
        difference_p(level.value / max(level.se, 1e-12), shape, len(between), level.df)
    )


def at_an_extreme(table: Table) -> Array:
    """For each condition, whether it has hardly any failures, or hardly any successes."""
    condition = table.codes("condition")[0]
    return (
        np.minimum(*(np.bincount(condition, count) for count in (table.correct, 1 - table.correct)))
        < _FEW_OUTCOMES
    )


def extreme_p(table: Table, pair: tuple[int, int]) -> float:
    """A least p-value where a condition is at an extreme, and 0 elsewhere.

    People who are all perfect agree exactly, which the sandwich takes for precision. Student's test on their
    recall rates pools the variance of both conditions, so it is not fooled.
    """
    if not at_an_extreme(table)[list(pair)].any():
        return 0.0
    rates = participant_rates(table, by_block=False)
    first, second = (rates[label].to_numpy() for label in table.codes("condition")[1][list(pair)])
    df = len(first) + len(second) - 2
    variance = (
        (len(first) * first.var() + len(second) * second.var())
        / df
        * (1 / len(first) + 1 / len(second))
    )
    return float(2 * stdtr(df, -abs(first.mean() - second.mean()) / np.sqrt(variance + 1e-30)))
