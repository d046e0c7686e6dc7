"""The paths that an item can take through its tests, each a sequence of successes and failures."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array


class Paths(NamedTuple):
    """The distinct paths that lead up to one test.

    They come from the *branches* of the test before: each of its paths with a success, and then
    each with a failure. Before the first test there is one branch, which is empty.
    """

    outcomes: Array  # [path, earlier test]
    joins: Array  # for each branch, the path that it joins
    order: Array  # the branches, sorted by that path
    starts: Array  # where in `order` each path begins

    def merge(self, branches: Array) -> Array:
        """Counts or probabilities [..., branch], added up as [..., path]."""
        return np.add.reduceat(branches[..., self.order], self.starts, axis=-1)

    @property
    def matrix(self) -> Array:
        """[path, branch]: `merge` as a matrix, which is the quicker way along any other axis."""
        return np.eye(len(self.starts)).take(self.joins, axis=1)


def each_apart(outcomes: Array) -> Array:
    """Merge no paths."""
    return np.arange(len(outcomes))


def by_successes(outcomes: Array) -> Array:
    """Merge the paths that have equally many successes."""
    return outcomes.sum(1)


def outcome_paths(tests: int, label: Callable[[Array], Array]) -> Iterator[Paths]:
    """The paths up to each of that many tests.

    `label` takes outcomes [branch, earlier test], and numbers the paths that they join, from 0
    and without gaps. Merging the branches that lead to the same predictions keeps the paths from
    doubling at every test.
    """
    branches = np.ones((1, 0), bool)
    for _ in range(tests):
        joins = label(branches)
        order = joins.argsort(kind="stable")
        starts = joins[order].searchsorted(np.arange(joins.max() + 1))
        outcomes = branches[order[starts]]
        yield Paths(outcomes, joins, order, starts)
        latest = np.repeat([True, False], len(outcomes))
        branches = np.column_stack([np.concatenate([outcomes, outcomes]), latest])


@cache
def every_path(tests: int) -> Array:
    """[path, earlier test]: all the ways to arrive at the last of that many tests."""
    *_, last = outcome_paths(tests, each_apart)
    return last.outcomes
