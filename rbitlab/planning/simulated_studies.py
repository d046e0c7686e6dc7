"""Simulated participants as their recall rates, and the t-tests of studies drawn from them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, stdtr

from rbitlab.aliases import Array
from rbitlab.inference.likelihood import alike
from rbitlab.memory.model import Model
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import is_sequential, replay

METHODS = ("compare", "overall t-test", "Fisher", "Stouffer")
BATCH = 500  # studies, drawn from one pool of simulated participants


class RateSimulator:
    """Simulates the recall rates of participants on one schedule under one model."""

    def __init__(self, model: Model, schedule: Schedule) -> None:
        self.model = model
        self.schedule = schedule
        history = schedule.traces().history()
        self.kind, first = alike(model, history)
        self.kinds = history.take(first)
        block = schedule.block[schedule.by_item][history.rows]
        self.by_block = np.argsort(block, kind="stable")
        _, self.starts, self.sizes = np.unique(
            block[self.by_block], return_index=True, return_counts=True
        )

    def __call__(self, people: Array, uniform: Array) -> Array:
        """[person, each block and then overall], corrected for guessing.

        `people` is [person, parameter] on the fitting scale, and `uniform` is [person, test].
        """
        theta = list(people.T[..., None])
        if is_sequential(self.model, self.schedule):
            _, correct = replay(self.model, theta, self.schedule, uniform)
        else:
            correct = uniform < self.model.probability(theta, self.kinds)[:, self.kind]
        totals = np.add.reduceat(correct[:, self.by_block], self.starts, axis=1, dtype=float)
        rates = np.column_stack([totals / self.sizes, totals.sum(1) / self.sizes.sum()])
        # This changes no t-test, unless one technique is easier to guess than the other.
        return (rates - self.model.chance) / (1 - self.model.chance)


def _sums_of_random_groups(pool: Array, sizes: Array, rng: np.random.Generator) -> Iterator[Array]:
    """For each size, `BATCH` sums of that many random rows of `pool`.

    A group of 13 is put together from ready sums of 8, 4 and 1 rows. So a study of a thousand
    participants costs ten additions instead of a thousand.
    """
    ready = {1: pool}
    for size in sizes.tolist():
        while 2 * max(ready) <= size:
            half = ready[max(ready)]
            ready[2 * max(ready)] = half + rng.permutation(half)
        total = np.zeros((BATCH, *pool.shape[1:]))
        missing = size
        for rows in reversed(ready):
            if rows <= missing:
                total += ready[rows][rng.integers(len(pool), size=BATCH)]
                missing -= rows
        yield total


class _TTests(NamedTuple):
    """Arrays [study, each block and then overall]."""

    t: Array
    welch_df: Array
    possible: Array  # where everyone scores alike, there is no test


def _t_tests(mean: Array, mean_square: Array, size: int) -> _TTests:
    """From moments [study, sample, rate]. The samples are two groups, or one of differences."""
    variance = (mean_square - mean**2).clip(0) / (size - 1) + 1e-14  # of a sample's mean
    gap = mean[:, 0] - mean[:, 1] if mean.shape[1] == 2 else mean[:, 0]
    of_gap = variance.sum(1)
    return _TTests(
        t=gap / np.sqrt(of_gap),
        welch_df=(size - 1) * of_gap**2 / (variance**2).sum(1),
        possible=(of_gap > 1e-12) | (np.abs(gap) > 1e-9),
    )


def _p_values(tests: _TTests, student_df: int) -> Array:
    """[method, study], in the order of `METHODS`, and NaN where no test is possible."""
    tail = stdtr(tests.welch_df, -np.abs(tests.t)).clip(1e-300)
    # With equal groups, Student's t is Welch's. Only the degrees of freedom differ.
    student = 2 * stdtr(student_df, -np.abs(tests.t[:, -1]))
    overall = np.where(tests.possible[:, -1], [student, 2 * tail[:, -1]], np.nan)

    t, tail, possible = tests.t[:, :-1], tail[:, :-1], tests.possible[:, :-1]
    blocks = np.where(possible.any(1), possible.sum(1), np.nan)
    fisher = chdtrc(2 * blocks, -2 * np.log(2 * tail).sum(1, where=possible))
    z = (np.sign(t) * ndtri(tail)).sum(1, where=possible) / np.sqrt(blocks)
    return np.array([*overall, fisher, 2 * ndtr(-np.abs(z))])


def study_p_values(
    first: Array, second: Array, within: bool, sizes: Array, rng: np.random.Generator
) -> Array:
    """[size, method, study], for studies drawn from two techniques' rates [person, rate].

    With `within`, a row of both is the same person.
    """
    samples = np.stack([first - second] if within else [first, second], axis=1)
    moments = np.stack([samples, samples**2], axis=1)
    found = []
    for size, sums in zip(sizes, _sums_of_random_groups(moments, sizes, rng), strict=True):
        tests = _t_tests(sums[:, 0] / size, sums[:, 1] / size, size)
        found.append(_p_values(tests, student_df=samples.shape[1] * (size - 1)))
    return np.array(found)
