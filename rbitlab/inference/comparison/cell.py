"""One side of a pair: some of one condition's tests."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.comparison.design import Design, Pair

_FEWEST_SAMPLED, _MOST_SAMPLED = 500, 12_000


def sample_of(tests: Array, pairs: int = 1) -> Array:
    """Enough to average over. All of them would make many pairs cost more than their fits."""
    size = max(_MOST_SAMPLED // pairs, _FEWEST_SAMPLED)
    if len(tests) <= size:
        return tests
    return np.sort(tests[np.random.default_rng(0).choice(len(tests), size, replace=False)])


@dataclass(frozen=True, eq=False)
class Cell:
    """`tests` are their places. A cell serves in many pairs, so its summaries are made once.

    An observation is one participant's tests of one item.
    """

    design: Design
    tests: Array

    @cached_property
    def sample(self) -> Array:
        return sample_of(self.tests, len(self.design.pairs))

    @cached_property
    def _starts(self) -> Array:
        table = self.design.table
        return np.flatnonzero(np.diff(table.traces.trace[table.tests[self.tests]], prepend=-1))

    @cached_property
    def counts(self) -> Array:
        """Of each observation's tests."""
        return np.diff(self._starts, append=len(self.tests)).astype(float)

    def codes(self, column: str) -> Array:
        """Of each observation's participant or item."""
        return self.design.table.codes(column)[0][self.tests[self._starts]]

    def _means(self, values: Array) -> Array:
        return np.add.reduceat(values[self.tests].astype(float), self._starts) / self.counts

    @cached_property
    def recall(self) -> Array:
        """Of each observation."""
        return self._means(self.design.table.correct)

    @cached_property
    def adjustments(self) -> Array:
        """[adjustment, observation]: the means of the design's adjustments."""
        means = [self._means(each.values) / each.unit for each in self.design.adjustments]
        return np.reshape(means, (len(means), len(self.counts)))


Sides: TypeAlias = tuple[Cell, Cell]


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of all pairs, where `stratum` splits the tests. Each is made once."""

    design: Design
    stratum: Array
    _made: dict[tuple[int, int, bytes], Cell] = field(default_factory=dict)

    def sides(self, pair: Pair, stratum: int = 0) -> Sides:
        """Each condition's tests in one stratum, on the occasions that the two share."""
        shared = self.design.shared_occasions(pair)
        first, second = (self._cell(condition, stratum, shared) for condition in pair)
        return first, second

    def _cell(self, condition: int, stratum: int, occasions: Array) -> Cell:
        key = condition, stratum, occasions.tobytes()
        if key not in self._made:
            tests = self.design.tests_on(occasions, condition)
            self._made[key] = Cell(self.design, tests[self.stratum[tests] == stratum])
        return self._made[key]
