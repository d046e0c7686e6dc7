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
from rbitlab.inference.comparison.cell import Cell
from rbitlab.inference.mixed.columns import Columns
from rbitlab.inference.mixed.effects import people_and_items
from rbitlab.inference.mixed.equations import Layout
from rbitlab.inference.mixed.linear import Estimate, LinearFit, Residual, fit_linear

_FLAT = 1e-8  # a prior precision that only keeps redundant adjustments from breaking the solver
_ALL = slice(None)


def _renumbered(codes: Array) -> Array:
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


@dataclass(frozen=True, eq=False)
class AsRun:
    """`cells` are those of two conditions, stratum after stratum."""

    cells: Sequence[Cell]

    @cached_property
    def _cell(self) -> Array:
        """Of each observation."""
        return np.repeat(np.arange(len(self.cells)), [len(cell.counts) for cell in self.cells])

    def _columns(self, adjustments: slice = _ALL) -> Array:
        cells = self._cell == np.arange(len(self.cells))[:, None]
        return np.vstack([cells, np.hstack([cell.adjustments[adjustments] for cell in self.cells])])

    def is_confounded(self, adjustments: slice = _ALL) -> bool:
        """Whether these of the design's adjustments can mimic the conditions' gap exactly."""
        columns = self._columns(adjustments)
        if len(columns) == len(self.cells):
            return False
        gram = columns @ columns.T
        gap = np.zeros(len(gram))
        gap[:2] = 1, -1
        return not np.allclose(
            gram @ np.linalg.pinv(gram, 1e-10, hermitian=True) @ gap, gap, 0, 1e-5
        )

    @cached_property
    def _fit(self) -> LinearFit:
        person, item = (
            _renumbered(np.concatenate([cell.codes(name) for cell in self.cells]))
            for name in ("participant", "item")
        )
        cell = self._cell
        factors = people_and_items(person, item, [0], [0], groups=[cell % 2, cell // 2, cell])
        x = self._columns()
        rate = np.concatenate([each.recall for each in self.cells])
        count = np.concatenate([each.counts for each in self.cells])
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
        if not all(len(cell.tests) for cell in self.cells):
            return np.nan
        first, second = (cell.recall @ cell.counts / len(cell.tests) for cell in self.cells[:2])
        return float(first - second)
