"""Henderson's mixed-model equations for two crossed factors.

With fixed columns X, random columns Z, weights W, and G the covariance of the random effects:

    [ X'WX + prior    X'WZ       ] [x]   [X'Wy]
    [ Z'WX            Z'WZ + G⁻¹ ] [u] = [Z'Wy]

Most effects lie in the small blocks of a `Partition`, and are eliminated block by block. Only its
border and X are solved as a dense system.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.inference.mixed.columns import Columns
from rbitlab.inference.mixed.effects import Factor
from rbitlab.inference.mixed.partition import BORDER, Chunk, cheapest_partition

MAX_DENSE_EFFECTS = 5_000


class Posterior(NamedTuple):
    """One factor's effects given the data. Each array starts with an axis of levels."""

    effects: Array
    covariance: Array  # of a level's effects
    conditional: Array  # the same, were everything but that level known
    with_fixed: Array  # their covariance with the fixed coefficients
    precision: Array  # G⁻¹ for one block, the same for all levels


class Solution(NamedTuple):
    x: Array
    covariance: Array
    factors: list[Posterior]
    explained: float  # the solution times the right-hand side
    pivots: tuple[Array, Array]  # of Z'WZ + G⁻¹: the blocks, and the border once those are gone

    def log_determinant(self) -> float:
        """Of G (Z'WZ + G⁻¹)."""
        total = sum(np.linalg.slogdet(pivot)[1].sum() for pivot in self.pivots)
        for factor in self.factors:
            total -= len(factor.effects) * np.linalg.slogdet(factor.precision)[1]
        return float(total)


class _Eliminated(NamedTuple):
    """The levels of one factor that have effects in a chunk's blocks."""

    factor: int
    levels: Array
    rows: Array  # [level, effect]: its row in the chunk, or -1 if it is in the border


class Layout:
    """Where each trial's products go in Z'WZ. That depends on the design alone.

    A model with several predictors for a trial stacks that many `copies` of the trials. Knowing
    each trial's `condition` changes no result, but saves time where there are many.
    """

    def __init__(
        self, factors: Sequence[Factor], copies: int = 1, condition: Array | None = None
    ) -> None:
        self.factors = factors
        counts = [factor.levels * factor.size for factor in factors]
        require(
            min(counts) <= MAX_DENSE_EFFECTS,
            f"There are {factors[0].levels:,} participants and {factors[1].levels:,} items, with "
            f"{counts[0]:,} and {counts[1]:,} random effects. The limit for the smaller number is "
            f"{MAX_DENSE_EFFECTS:,}. Analyze fewer participants at once.",
        )
        self.effect_slices = [slice(0, counts[0]), slice(counts[0], sum(counts))]
        entries = [(f, *entry) for f, factor in enumerate(factors) for entry in factor.entries]
        self.entry_columns = [column for _, column, _ in entries]

        # [trial, entry]: the number of each effect that acts on the trial.
        index = np.empty((len(factors[0].level), len(entries)), np.int32)
        for n, (f, _, place) in enumerate(entries):
            index[:, n] = self.effect_slices[f].start + factors[f].level * factors[f].size + place
        # Successive trials mostly share all their effects, so their products are summed first.
        is_first = np.ones(len(index), bool)
        is_first[1:] = (index[1:] != index[:-1]).any(1)
        condition = None if condition is None else condition[is_first]
        self.partition = cheapest_partition(factors, index[is_first], condition)
        self.run = np.tile(np.cumsum(is_first) - 1, copies)
        self.index = np.tile(index, (copies, 1))
        self._locate_products(entries, np.flatnonzero(is_first))
        self._locate_levels()

        starts = len(entries) * np.arange(len(self.index) + 1, dtype=np.int32)
        shape = (sum(counts), len(self.index))
        self._z_transposed = csc_array(
            (np.ones(self.index.size), self.index.ravel(), starts), shape
        )

    def _locate_products(self, entries: list[tuple[int, int, Array]], firsts: Array) -> None:
        """Z'WZ is summed in one vector: each level's own products, then the partition's storage."""
        ends = np.cumsum([factor.levels * factor.size**2 for factor in self.factors])
        self.level_slices = [slice(0, ends[0]), slice(ends[0], ends[1])]
        acting = self.index[firsts].T.astype(np.intp)
        pairs = list(combinations_with_replacement(range(len(entries)), 2))
        columns = [(entries[first][1], entries[second][1]) for first, second in pairs]
        self.products = sorted(set(columns))
        self.pair_product = [self.products.index(each) for each in columns]
        self.pair_place = np.empty((len(pairs), len(firsts)), np.intp)
        # How often a pair stands among its level's own: twice off the diagonal, never if crossed.
        self.pair_count = np.zeros(len(pairs))
        for n, (first, second) in enumerate(pairs):
            f = entries[first][0]
            if f == entries[second][0]:
                row = (acting[first] - self.effect_slices[f].start) * self.factors[f].size
                self.pair_place[n] = self.level_slices[f].start + row + entries[second][2][firsts]
                self.pair_count[n] = 1 if first == second else 2
            else:
                self.pair_place[n] = ends[1] + self.partition.locate(acting[first], acting[second])

    def _locate_levels(self) -> None:
        """Where the partition stores each level's own products, and which chunk eliminates it."""
        partition = self.partition
        self.level_places = []
        self.eliminated: list[list[_Eliminated]] = [[] for _ in partition.chunks]
        for f, effects in enumerate(self.by_level(np.arange(len(partition.block)))):
            self.level_places.append(partition.locate(effects[:, :, None], effects[:, None, :]))
            chunk = partition.chunk[effects].max(1, initial=BORDER)
            rows = np.where(partition.block[effects] == BORDER, -1, partition.row[effects])
            for n in range(chunk.max() + 1):
                levels = np.flatnonzero(chunk == n)
                self.eliminated[n].append(_Eliminated(f, levels, rows[levels]))

    def by_level(self, by_effect: Array) -> list[Array]:
        """For each factor, its part of an array over all the effects, as [level, effect, ...]."""
        return [
            by_effect[own].reshape(factor.levels, factor.size, *by_effect.shape[1:])
            for factor, own in zip(self.factors, self.effect_slices, strict=True)
        ]

    def shifts(self, effects: Sequence[Array], columns: int) -> Array:
        """[column, trial]: the sum of the effects that multiply each column of Z."""
        flat = np.concatenate([each.ravel() for each in effects])
        shifts = np.zeros((columns, len(self.index)))
        for entry, column in enumerate(self.entry_columns):
            shifts[column] += flat[self.index[:, entry]]
        return shifts

    def predictor_variance(self, z: Array, blocks: Sequence[Array]) -> Array:
        """Each trial's variance of Zu, if each level's effects have these covariance `blocks`."""
        flat = np.concatenate([each.ravel() for each in blocks])
        by_run = np.zeros((len(self.products), self.pair_place.shape[1]))
        for pair in np.flatnonzero(self.pair_count):
            by_run[self.pair_product[pair]] += self.pair_count[pair] * flat[self.pair_place[pair]]
        variance = np.zeros(len(self.run))
        for (a, b), total in zip(self.products, by_run, strict=True):
            variance += z[a] * z[b] * total[self.run]
        return np.maximum(variance, 0)

    def equations(self, x: Columns, z: Array, weight: Array, weighted_y: Array) -> "Equations":
        """`z` is [column, trial]. The response comes weighted, as weights may be zero."""
        values = self._z_transposed.data.reshape(self.index.shape)
        for entry, column in enumerate(self.entry_columns):
            values[:, entry] = z[column]
        fixed, random_by_fixed = x.products(weight, weighted_y, self._z_transposed)

        by_run = np.array([np.bincount(self.run, weight * z[a] * z[b]) for a, b in self.products])
        start = self.level_slices[1].stop
        sums: Array = np.zeros(start + self.partition.storage_size)
        if self.products:
            sums = np.bincount(
                self.pair_place.ravel(), by_run[self.pair_product].ravel(), len(sums)
            )
        own = []
        for factor, where in zip(self.factors, self.level_slices, strict=True):
            upper = sums[where].reshape(factor.levels, factor.size, factor.size)
            own.append((upper + upper.mT) / (1 + np.eye(factor.size)))
        crossed = sums[start:]
        for square in (self.partition.blocks_in(crossed), self.partition.border_in(crossed)):
            square += square.mT.copy()
        return Equations(self, fixed, random_by_fixed, own, crossed)


@dataclass(frozen=True, eq=False)
class Equations:
    """The sums over trials. The first two end in a column for the right-hand side."""

    layout: Layout
    fixed: Array  # X'W[X y]
    random_by_fixed: Array  # Z'W[X y]
    own: list[Array]  # by factor: each level's own part of Z'WZ
    crossed: Array  # the rest of Z'WZ, as the partition stores it

    def solve(
        self, covariances: Sequence[Array], prior_precision: Array, prior_mean: Array | float = 0
    ) -> Solution:
        """Given a level's covariance for each factor, and independent normal priors on x."""
        layout, partition, count = self.layout, self.layout.partition, len(self.fixed)
        precisions = [np.linalg.inv(covariance) for covariance in covariances]
        totals = [own + each for own, each in zip(self.own, precisions, strict=True)]
        storage = self.crossed.copy()
        for places, total in zip(layout.level_places, totals, strict=True):
            storage[places] = total
        blocks = partition.blocks_in(storage).copy()
        block, padding = np.nonzero(partition.members == len(partition.block))
        blocks[block, padding, padding] = 1
        inverse_blocks = np.linalg.inv(blocks)

        # Eliminate the blocks. What is left of the system is their Schur complement.
        system = self._dense_system(storage, prior_precision, prior_mean)
        regressions, explained = [], 0.0
        for chunk in partition.chunks:
            places, coupling = self._coupling(storage, chunk)
            regression = _by_panel(inverse_blocks[chunk.blocks] @ coupling, len(places))
            absorbed = _by_panel(coupling, len(places)).mT @ regression
            _subtract(system, places, absorbed[:, :-1])
            explained += absorbed[:, -1, -1].sum()
            regressions.append((places, regression))
        inverse = np.linalg.inv(system[:, :-1])
        dense = inverse @ system[:, -1]

        partition.blocks_in(storage)[:] = inverse_blocks
        effects, posteriors, with_fixed = self._substitute_back(
            storage, regressions, inverse, dense
        )
        conditionals = [np.linalg.inv(total) for total in totals]
        parts = zip(effects, posteriors, conditionals, with_fixed, precisions, strict=True)
        return Solution(
            dense[:count],
            inverse[:count, :count].copy(),
            [Posterior(*each) for each in parts],
            float(explained + dense @ system[:, -1]),
            (blocks, system[count:, count:-1]),
        )

    def _dense_system(self, storage: Array, precision: Array, mean: Array | float) -> Array:
        """The equations of x and the border, with the right-hand side as a last column."""
        partition, count = self.layout.partition, len(self.fixed)
        by_fixed = self.random_by_fixed[partition.border]
        system = np.empty((count + len(by_fixed), count + len(by_fixed) + 1))
        system[:count, :count] = self.fixed[:, :-1] + np.diag(precision)
        system[count:, :count] = by_fixed[:, :-1]
        system[:count, count:-1] = by_fixed[:, :-1].T
        system[count:, count:-1] = partition.border_in(storage)
        system[:count, -1] = self.fixed[:, -1] + precision * mean
        system[count:, -1] = by_fixed[:, -1]
        return system

    def _coupling(self, storage: Array, chunk: Chunk) -> tuple[Array, Array]:
        """Each panel's dense unknowns, and each block's rows of the equations there."""
        count, members = len(self.fixed), self.layout.partition.members[chunk.blocks]
        by_fixed = self.random_by_fixed.take(members, axis=0, mode="clip")
        by_fixed[members == len(self.random_by_fixed)] = 0
        by_border = storage[chunk.storage].reshape(*members.shape, chunk.met.shape[1])
        places = np.hstack([np.tile(np.arange(count), (len(chunk.met), 1)), count + chunk.met])
        return places, np.concatenate([by_fixed[..., :-1], by_border, by_fixed[..., -1:]], axis=-1)

    def _substitute_back(
        self, storage: Array, regressions: list[tuple[Array, Array]], inverse: Array, dense: Array
    ) -> tuple[list[Array], list[Array], list[Array]]:
        """By factor: the effects, each level's covariance, and their covariance with x.

        `storage` comes with the blocks' inverses, and gets the covariances that involve the border.
        """
        layout, partition, count = self.layout, self.layout.partition, len(self.fixed)
        effects = np.empty(len(partition.block) + 1)  # the last takes the padding
        with_fixed = np.empty((len(effects), count))
        effects[partition.border] = dense[count:]
        with_fixed[partition.border] = inverse[count:, :count]
        partition.border_in(storage)[:] = inverse[count:, count:]
        # What effects in blocks share through the dense unknowns. The rest is in `storage`.
        shared = [np.zeros_like(own) for own in self.own]
        for chunk, eliminated, (places, regression) in zip(
            partition.chunks, layout.eliminated, regressions, strict=True
        ):
            slopes, members = regression[..., :-1], partition.members[chunk.blocks].ravel()
            followed = np.vecdot(slopes, dense[places][:, None])
            effects[members] = (regression[..., -1] - followed).ravel()
            spread, slopes = _rows(slopes @ _squares(inverse, places)), _rows(slopes)
            with_fixed[members] = -spread[:, :count]
            storage[chunk.storage] = -spread[:, count:].ravel()
            for f, levels, rows in eliminated:
                in_block = rows >= 0
                in_blocks = in_block[:, :, None] & in_block[:, None, :]
                shared[f][levels] = spread[rows] @ slopes[rows].mT * in_blocks
        storage[-1] = 0
        covariances = [
            storage[places] + each for places, each in zip(layout.level_places, shared, strict=True)
        ]
        return layout.by_level(effects), covariances, layout.by_level(with_fixed)


def _rows(blocks: Array) -> Array:
    return blocks.reshape(blocks.shape[0] * blocks.shape[1], blocks.shape[2])


def _by_panel(blocks: Array, panels: int) -> Array:
    return _rows(blocks).reshape(panels, len(blocks) // panels * blocks.shape[1], blocks.shape[2])


def _cells(matrix: Array, rows: Array, columns: Array) -> Array:
    """[panel, row, column]: places in the flattened matrix."""
    return rows[:, :, None] * matrix.shape[1] + columns[:, None, :]


def _squares(matrix: Array, places: Array) -> Array:
    """Each panel's rows and columns."""
    is_whole = places.shape == (1, len(matrix))
    return matrix if is_whole else matrix.take(_cells(matrix, places, places))


def _subtract(system: Array, places: Array, parts: Array) -> None:
    """Each panel's part from its rows and columns, and from the right-hand side."""
    if places.shape == (1, len(system)):
        system -= parts[0]
    else:
        columns = np.column_stack([places, np.full(len(places), len(system))])
        np.subtract.at(system.ravel(), _cells(system, places, columns).ravel(), parts.ravel())
