"""Did recall differ as the study was run? This needs no memory model.

Each item's recall rate, for each participant, enters a linear mixed model with participants and
items as crossed random effects. Where items do not matter, that is Student's test of the
participants' rates, or the paired test.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.comparison.design import Design
from rbitlab.inference.covariates import Shift
from rbitlab.inference.mixed.columns import Columns
from rbitlab.inference.mixed.effects import people_and_items
from rbitlab.inference.mixed.equations import Layout
from rbitlab.inference.mixed.linear import Estimate, LinearFit, Residual, fit_linear

_FLAT = 1e-8  # a prior precision that only keeps redundant adjustments from breaking the solver


def _renumbered(codes: Array) -> Array:
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


@dataclass(frozen=True, eq=False)
class AsRun:
    """`cells` holds the places of each cell's tests: two conditions, stratum after stratum."""

    design: Design
    cells: Sequence[Array]

    @cached_property
    def _tests(self) -> Array:
        return np.concatenate(self.cells)

    @cached_property
    def _cell(self) -> Array:
        return np.repeat(np.arange(len(self.cells)), [len(cell) for cell in self.cells])

    @cached_property
    def _starts(self) -> Array:
        """An observation is a trace's tests in one cell. These are the first tests of each."""
        table = self.design.table
        trace = table.traces.trace[table.tests[self._tests]]
        return np.flatnonzero(np.diff(trace, prepend=-1) | np.diff(self._cell, prepend=-1))

    @cached_property
    def _counts(self) -> Array:
        return np.diff(self._starts, append=len(self._tests)).astype(float)

    def _means(self, values: Array) -> Array:
        return np.add.reduceat(values[self._tests].astype(float), self._starts) / self._counts

    def _columns(self, adjustments: Sequence[Shift]) -> Array:
        cells = self._cell[self._starts] == np.arange(len(self.cells))[:, None]
        return np.vstack([cells, *(self._means(each.values) / each.unit for each in adjustments)])

    def is_confounded_with(self, adjustments: Sequence[Shift]) -> bool:
        """Whether these adjustments can mimic the gap between the conditions exactly."""
        if not adjustments:
            return False
        columns = self._columns(adjustments)
        gram = columns @ columns.T
        gap = np.zeros(len(gram))
        gap[:2] = 1, -1
        return not np.allclose(
            gram @ np.linalg.pinv(gram, 1e-10, hermitian=True) @ gap, gap, 0, 1e-5
        )

    @cached_property
    def _fit(self) -> LinearFit:
        table, firsts = self.design.table, self._tests[self._starts]
        person, item = (
            _renumbered(table.codes(name)[0][firsts]) for name in ("participant", "item")
        )
        cell = self._cell[self._starts]
        factors = people_and_items(person, item, [0], [0], groups=[cell % 2, cell // 2, cell])
        x = self._columns(self.design.adjustments)
        rate, count = self._means(table.correct), self._counts
        equations = Layout(factors).equations(
            Columns(x), np.ones((1, len(rate))), count, count * rate
        )
        residual = Residual(
            sum_of_squares=count @ rate**2,
            df=max(len(rate) - np.linalg.matrix_rank(x @ x.T, hermitian=True), 1),
            # Where all answers agree, the next one still might not.
            least_variance=1 / count.sum(),
        )
        start = [factor.starting_covariance(0.1) for factor in factors]
        return fit_linear(equations, start, np.full(len(x), _FLAT), residual=residual)

    def estimate(self, weights: Sequence[float]) -> Estimate:
        """A contrast of the cells' recall, such as (1, -1) for the gap between two."""
        contrast = np.zeros(len(self._fit.solution.x))
        contrast[: len(weights)] = weights
        return self._fit.estimate(contrast)

    def raw_gap(self) -> float:
        """Between the first two cells' shares of correct answers."""
        if not all(len(cell) for cell in self.cells):
            return np.nan
        first, second = (self.design.table.correct[cell].mean() for cell in self.cells[:2])
        return float(first - second)
