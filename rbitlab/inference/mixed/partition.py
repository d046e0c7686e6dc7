"""The random effects, split into blocks that share no trial, and a border that links those.

Each block can then be eliminated on its own, which leaves only the border to be solved as a dense
system. Mostly the blocks are the levels of the larger factor, and the border is the smaller one.
With many conditions both are large, and then each condition's own effects make a block.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.mixed.effects import Factor

BORDER = -1
_CHUNK_EFFECTS = 512
_FEWEST_CONDITIONS = 4
_USUAL_COLUMNS = 30  # of X, which add to the border


class Chunk(NamedTuple):
    """Some blocks, and the places in the border that their trials meet.

    Where each participant has items of their own, a chunk meets few, and the cost stays linear.
    """

    blocks: slice
    met: Array
    storage: slice


class Partition:
    """`block` is each effect's, or BORDER. `acting` is [trial, entry]: each trial's effects.

    A symmetric matrix over the effects is stored in one vector: the blocks, the border, each
    chunk's rows against the places that it meets, and a last cell that stands for all the rest.
    """

    def __init__(self, block: Array, acting: Array, blocks_a_chunk: int) -> None:
        self.block = block
        self.border = np.flatnonzero(block == BORDER)
        sizes = np.bincount(block + 1, minlength=2)
        self.count, self.size = len(sizes) - 1, int(sizes[1:].max())
        self.place = np.empty_like(block)
        self.place[np.argsort(block, kind="stable")] = np.arange(len(block)) - np.repeat(
            sizes.cumsum() - sizes, sizes
        )
        # [block, place]: its effects. A block with fewer is padded with one past the last effect.
        self.members = np.full((self.count, self.size), len(block))
        inside = np.flatnonzero(block != BORDER)
        self.members[block[inside], self.place[inside]] = inside

        self.blocks_storage = slice(0, self.count * self.size**2)
        self.border_storage = slice(
            self.blocks_storage.stop, self.blocks_storage.stop + len(self.border) ** 2
        )
        self._make_chunks(acting, blocks_a_chunk)

    def _make_chunks(self, acting: Array, blocks_a_chunk: int) -> None:
        self.chunk = self.block // blocks_a_chunk  # BORDER stays as it is
        count = -(-self.count // blocks_a_chunk)
        # The spare row and column take the trials without a block, and the effects inside one.
        meets = np.zeros((count + 1, len(self.border) + 1), bool)
        self._border_place = np.where(self.block == BORDER, self.place, -1)
        meets[self.chunk[acting].max(1, initial=BORDER)[:, None], self._border_place[acting]] = True
        meets[-1] = meets[:, -1] = False
        self._column = np.where(meets, meets.cumsum(1) - 1, -1)

        self.chunks, end = [], self.border_storage.stop
        for n in range(count):
            blocks = slice(n * blocks_a_chunk, min((n + 1) * blocks_a_chunk, self.count))
            met = np.flatnonzero(meets[n])
            start, end = end, end + (blocks.stop - blocks.start) * self.size * len(met)
            self.chunks.append(Chunk(blocks, met, slice(start, end)))
        self.storage_size = end + 1

        # For each effect: its row in its chunk, and where its two kinds of row are stored.
        self.row = self.block % blocks_a_chunk * self.size + self.place
        starts = np.array([chunk.storage.start for chunk in self.chunks])
        self._against_border = starts[self.chunk] + self.row * meets.sum(1)[self.chunk]
        self._against_own = np.where(
            self.block == BORDER,
            self.border_storage.start + self.place * len(self.border),
            (self.block * self.size + self.place) * self.size,
        )

    def locate(self, first: Array, second: Array) -> Array:
        """Where the matrix stores its entries for these pairs of effects."""
        first_block, second_block = self.block[first], self.block[second]
        inner = np.where(first_block >= second_block, first, second)
        outer = first + second - inner
        column = self._column[self.chunk[inner], self._border_place[outer]]
        apart = np.where(column < 0, self.storage_size - 1, self._against_border[inner] + column)
        together = self._against_own[first] + self.place[second]
        return np.where(first_block == second_block, together, apart)

    def blocks_in(self, storage: Array) -> Array:
        return storage[self.blocks_storage].reshape(self.count, self.size, self.size)

    def border_in(self, storage: Array) -> Array:
        return storage[self.border_storage].reshape(len(self.border), len(self.border))

    @property
    def cost(self) -> float:
        """Of one solution, in multiplications."""
        total = float(len(self.border) + _USUAL_COLUMNS) ** 3
        for chunk in self.chunks:
            rows = (chunk.blocks.stop - chunk.blocks.start) * self.size
            total += rows * (self.size**2 + 2 * (self.size + len(chunk.met) + _USUAL_COLUMNS) ** 2)
        return total


def _by_level(factors: Sequence[Factor], acting: Array, condition: Array | None) -> Partition:
    blocks = [np.full(factor.levels * factor.size, BORDER) for factor in factors]
    larger = int(np.argmax([len(each) for each in blocks]))
    factor = factors[larger]
    number = np.arange(factor.levels)
    if condition is not None:  # side by side, the levels of one condition meet the same effects
        last_condition = np.zeros_like(number)
        last_condition[factor.level] = condition
        number = np.argsort(np.argsort(last_condition, kind="stable"))
    blocks[larger] = np.repeat(number, factor.size)
    return Partition(np.concatenate(blocks), acting, max(_CHUNK_EFFECTS // max(factor.size, 1), 1))


def _by_condition(factors: Sequence[Factor], acting: Array, condition: Array) -> Partition:
    block = np.full(sum(factor.levels * factor.size for factor in factors), BORDER)
    block[acting] = condition[:, None]
    block[acting[block[acting] != condition[:, None]]] = BORDER
    # A level's effects may lie in any of the blocks, and must all be in one chunk.
    return Partition(block, acting, int(condition.max()) + 1)


def cheapest_partition(
    factors: Sequence[Factor], acting: Array, condition: Array | None
) -> Partition:
    if condition is None or condition.max() + 1 < _FEWEST_CONDITIONS:
        return _by_level(factors, acting, None)
    partitions = [_by_level(factors, acting, condition), _by_condition(factors, acting, condition)]
    return min(partitions, key=lambda each: each.cost)
