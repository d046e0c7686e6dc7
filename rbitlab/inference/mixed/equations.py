"""Henderson's mixed-model equations for two crossed factors.

With fixed columns X, random columns Z, weights W, and G the covariance of the random effects:

    [ X'WX + prior    X'WZ       ] [x]   [X'Wy]
    [ Z'WX            Z'WZ + G⁻¹ ] [u] = [Z'Wy]

Within one factor Z'WZ is block diagonal, with a small block for each level. So the larger factor
is eliminated block by block, and only the smaller one and X are solved as a dense system.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.inference.mixed.effects import Factor

MAX_DENSE_EFFECTS = 5_000
_CHUNK_EFFECTS = 512


class _Chunk(NamedTuple):
    """Some levels of the larger factor, and the effects of the smaller one that they meet.

    Where each participant has items of their own, a chunk meets few, and the cost stays linear.
    """

    levels: slice
    met: Array
    storage: slice  # where Z'WZ keeps their cross products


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
    reduced: Array  # the smaller factor's Z'WZ + G⁻¹, once the larger is eliminated
    larger: int

    def log_determinant(self) -> float:
        """Of G (Z'WZ + G⁻¹)."""
        total = np.linalg.slogdet(self.reduced)[1]
        total -= np.linalg.slogdet(self.factors[self.larger].conditional)[1].sum()
        for factor in self.factors:
            total -= len(factor.effects) * np.linalg.slogdet(factor.precision)[1]
        return float(total)


class Layout:
    """Where each trial's products go in Z'WZ. That depends on the design alone.

    A model with several predictors for a trial stacks that many `copies` of the trials.
    """

    def __init__(self, factors: Sequence[Factor], copies: int = 1) -> None:
        self.factors = factors
        counts = [factor.levels * factor.size for factor in factors]
        self.large = int(np.argmax(counts))
        self.small = 1 - self.large
        require(
            counts[self.small] <= MAX_DENSE_EFFECTS,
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
        self.run = np.tile(np.cumsum(is_first) - 1, copies)
        self.index = np.tile(index, (copies, 1))
        self._locate_products(entries, np.flatnonzero(is_first))

        starts = len(entries) * np.arange(len(self.index) + 1, dtype=np.int32)
        shape = (sum(counts), len(self.index))
        self._z_transposed = csc_array(
            (np.ones(self.index.size), self.index.ravel(), starts), shape
        )

    def _locate_products(self, entries: list[tuple[int, int, Array]], firsts: Array) -> None:
        """Z'WZ is kept in one vector: each factor's blocks, then the chunks' cross products."""
        level = [factor.level[firsts] for factor in self.factors]
        size = [factor.size for factor in self.factors]
        ends = np.cumsum([factor.levels * factor.size**2 for factor in self.factors])
        self.block_slices = [slice(0, ends[0]), slice(ends[0], ends[1])]
        row_start, row_width, met_level = self._make_chunks(level, int(ends[1]))

        pairs = list(combinations_with_replacement(entries, 2))
        self.products = sorted({(first[1], second[1]) for first, second in pairs})
        self.pair_product = [self.products.index((first[1], second[1])) for first, second in pairs]
        self.pair_place = np.empty((len(pairs), len(firsts)), np.intp)
        # How often a pair stands in its factor's block: twice off the diagonal, never if crossed.
        self.pair_count = np.zeros(len(pairs))
        for n, (first, second) in enumerate(pairs):
            f = first[0]
            if f == second[0]:
                row = level[f] * size[f] + first[2][firsts]
                self.pair_place[n] = self.block_slices[f].start + row * size[f] + second[2][firsts]
                self.pair_count[n] = 1 if first is second else 2
            else:
                large, small = (first, second) if f == self.large else (second, first)
                column = met_level * size[self.small] + small[2][firsts]
                self.pair_place[n] = row_start + large[2][firsts] * row_width + column

    def _make_chunks(self, level: list[Array], offset: int) -> tuple[Array, Array, Array]:
        """For each run: where its level's cross products start, their width, and which it meets."""
        large, small = self.factors[self.large], self.factors[self.small]
        levels_a_chunk = max(_CHUNK_EFFECTS // max(large.size, 1), 1)
        chunk, within = np.divmod(level[self.large], levels_a_chunk)
        meetings, meeting = np.unique(chunk * small.levels + level[self.small], return_inverse=True)
        chunk_count = -(-large.levels // levels_a_chunk)
        bounds = np.searchsorted(meetings, small.levels * np.arange(chunk_count + 1))
        self.chunks = []
        for n in range(chunk_count):
            levels = slice(n * levels_a_chunk, min((n + 1) * levels_a_chunk, large.levels))
            met_levels = meetings[bounds[n] : bounds[n + 1]] % small.levels
            met = (met_levels[:, None] * small.size + np.arange(small.size)).ravel()
            end = offset + (levels.stop - levels.start) * large.size * len(met)
            self.chunks.append(_Chunk(levels, met, slice(offset, end)))
            offset = end
        self.storage_size = offset
        width = (np.diff(bounds) * small.size)[chunk]
        start = np.array([each.storage.start for each in self.chunks])[chunk]
        return start + within * large.size * width, width, meeting - bounds[chunk]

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

    def equations(self, x: Array, z: Array, weight: Array, weighted_y: Array) -> "Equations":
        """`x` and `z` are [column, trial]. The response comes weighted, as weights may be zero."""
        weighted = np.empty((len(weight), len(x) + 1))
        np.multiply(x.T, weight[:, None], out=weighted[:, :-1])
        weighted[:, -1] = weighted_y
        values = self._z_transposed.data.reshape(self.index.shape)
        for entry, column in enumerate(self.entry_columns):
            values[:, entry] = z[column]
        random_by_fixed = self._z_transposed @ weighted

        by_run = np.array([np.bincount(self.run, weight * z[a] * z[b]) for a, b in self.products])
        storage: Array = np.zeros(self.storage_size)
        if self.products:
            products = by_run[self.pair_product].ravel()
            storage = np.bincount(self.pair_place.ravel(), products, self.storage_size)
        blocks, borders = [], []
        for f, factor in enumerate(self.factors):
            shape = (factor.levels, factor.size)
            upper = storage[self.block_slices[f]].reshape(*shape, factor.size)
            blocks.append((upper + upper.mT) / (1 + np.eye(factor.size)))
            borders.append(random_by_fixed[self.effect_slices[f]].reshape(*shape, len(x) + 1))
        return Equations(self, x @ weighted, blocks, borders, storage)


@dataclass(frozen=True, eq=False)
class Equations:
    """The sums over trials. `fixed` and `borders` end in a column for the right-hand side."""

    layout: Layout
    fixed: Array  # X'W[X y]
    blocks: list[Array]  # by factor: each level's block of Z'WZ
    borders: list[Array]  # by factor: each level's Z'W[X y]
    storage: Array

    def solve(
        self, covariances: Sequence[Array], prior_precision: Array, prior_mean: Array | float = 0
    ) -> Solution:
        """Given a block's covariance for each factor, and independent normal priors on x."""
        large, small, count = self.layout.large, self.layout.small, len(self.fixed)
        precisions = [np.linalg.inv(covariance) for covariance in covariances]
        totals = [block + each for block, each in zip(self.blocks, precisions, strict=True)]
        conditional = [np.linalg.inv(total) for total in totals]
        system = self._dense_system(totals[small], prior_precision, prior_mean)

        # Eliminate the larger factor. What is left of the system is its Schur complement.
        regressions = []
        explained = 0.0
        for chunk in self.layout.chunks:
            places, coupling = self._coupling(chunk)
            regression = conditional[large][chunk.levels] @ coupling
            absorbed = _rows(coupling).T @ _rows(regression)
            system[_square(places, len(system))] -= absorbed[:-1]
            explained += absorbed[-1, -1]
            regressions.append((places, regression))
        matrix, right_side = system[:, :-1], system[:, -1]
        inverse = np.linalg.inv(matrix)
        dense = inverse @ right_side

        # Substitute back.
        parts = []
        for places, regression in regressions:
            slopes = regression[..., :-1]
            own_inverse = inverse[_square(places, len(system))][:, : len(places)]
            spread = (_rows(slopes) @ own_inverse).reshape(slopes.shape)
            effects = regression[..., -1] - slopes @ dense[places]
            parts.append((effects, spread @ slopes.mT, -spread[..., :count]))
        effects, extra, with_fixed = map(np.concatenate, zip(*parts, strict=True))
        eliminated = Posterior(
            effects, conditional[large] + extra, conditional[large], with_fixed, precisions[large]
        )
        own = self._dense_places()
        kept = Posterior(
            dense[own],
            inverse[own[:, :, None], own[:, None, :]],
            conditional[small],
            inverse[own, :count],
            precisions[small],
        )
        return Solution(
            dense[:count],
            inverse[:count, :count],
            [eliminated, kept] if large == 0 else [kept, eliminated],
            float(explained + dense @ right_side),
            matrix[count:, count:],
            large,
        )

    def _dense_places(self) -> Array:
        """[level, effect]: where the smaller factor stands in the dense system."""
        levels, size, _ = self.blocks[self.layout.small].shape
        return len(self.fixed) + np.arange(levels * size).reshape(levels, size)

    def _dense_system(self, blocks: Array, precision: Array, mean: Array | float) -> Array:
        """The equations of x and the smaller factor, with the right-hand side as a last column."""
        count, border = len(self.fixed), _rows(self.borders[self.layout.small])
        own = self._dense_places()
        system = np.zeros((count + own.size, count + own.size + 1))
        system[:count, :count] = self.fixed[:, :-1] + np.diag(precision)
        system[count:, :count] = border[:, :-1]
        system[:count, count:-1] = border[:, :-1].T
        system[own[:, :, None], own[:, None, :]] = blocks
        system[:count, -1] = self.fixed[:, -1] + precision * mean
        system[count:, -1] = border[:, -1]
        return system

    def _coupling(self, chunk: _Chunk) -> tuple[Array, Array]:
        """The dense unknowns that a chunk is coupled to, and its rows of the equations there."""
        count, border = len(self.fixed), self.borders[self.layout.large][chunk.levels]
        cross = self.storage[chunk.storage].reshape(*border.shape[:2], len(chunk.met))
        places = np.concatenate([np.arange(count), count + chunk.met])
        return places, np.concatenate([border[..., :-1], cross, border[..., -1:]], axis=-1)


def _rows(blocks: Array) -> Array:
    return blocks.reshape(blocks.shape[0] * blocks.shape[1], blocks.shape[2])


def _square(places: Array, size: int) -> tuple[Array | slice, ...]:
    """Those rows, and those columns and the last. Slices are much quicker, where they will do."""
    if len(places) == size:
        return slice(None), slice(None)
    return np.ix_(places, np.append(places, -1))
