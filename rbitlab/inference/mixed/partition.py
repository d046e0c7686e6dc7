"""The random effects, split into blocks that share no trial, and a border that links those.

Each block can then be eliminated on its own, which leaves only the border to be solved as a dense
system. Mostly the blocks are the levels of the larger factor, and the border is the smaller one.
With many conditions both are large, and then each condition's own effects make a block.

Blocks are eliminated in panels, each against the part of the border that its trials meet. A panel
of many blocks takes one large product, which is quick. But where everyone draws their own items
from a large pool, an item meets few people, and then each block is a panel by itself.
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
_CHUNK_CELLS = 2**19  # in all of a chunk's panels' squares
_MOVING_A_CELL = 100  # between a panel's square and the dense system, in multiplications
_MOSTLY_EMPTY = 10  # cells of storage for each effect that acts on a trial


class Chunk(NamedTuple):
    """Some blocks that are handled at once, as one panel or as one each.

    `met` is [panel, column]: the places in the border that its trials meet, padded with zeros.
    Where each participant has items of their own, a panel meets few, and the cost stays linear.
    """

    blocks: slice
    met: Array
    storage: slice


class Partition:
    """`block` is each effect's, or BORDER. `acting` is [trial, entry]: each trial's effects.

    A symmetric matrix over the effects is stored in one vector: the blocks, the border, each
    panel's rows against the places that it meets, and a last cell that stands for all the rest.
    """

    def __init__(
        self, block: Array, acting: Array, blocks_a_chunk: int, one_by_one: bool = False
    ) -> None:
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
        self.chunk = block // blocks_a_chunk  # BORDER stays as it is
        self._panel = block if one_by_one else self.chunk
        self._find_meetings(acting)
        self._make_chunks(blocks_a_chunk, one_by_one)

    def _meeting(self, panel: Array, effect: Array) -> Array:
        """One number for a panel and an effect of the border."""
        return panel * len(self.border) + self.place[effect]

    def _find_meetings(self, acting: Array) -> None:
        panel = self._panel[acting].max(1, initial=BORDER)[:, None]
        meet = (panel != BORDER) & (self.block[acting] == BORDER)
        meetings = np.unique(self._meeting(panel, acting)[meet])
        # A last one, beyond all, is where the search for any other ends.
        self._meetings = np.append(meetings, np.iinfo(meetings.dtype).max)
        self._first_meeting = meetings.searchsorted(np.arange(self.count + 1) * len(self.border))

    def _make_chunks(self, blocks_a_chunk: int, one_by_one: bool) -> None:
        self.chunks, end = [], self.border_storage.stop
        for n, first in enumerate(range(0, self.count, blocks_a_chunk)):
            blocks = slice(first, min(first + blocks_a_chunk, self.count))
            panels = blocks if one_by_one else slice(n, n + 1)
            bounds = self._first_meeting[panels.start : panels.stop + 1]
            width = int(np.diff(bounds).max())
            is_met = np.arange(width) < np.diff(bounds)[:, None]
            met = np.zeros(is_met.shape, int)
            met[is_met] = self._meetings[bounds[0] : bounds[-1]] % len(self.border)
            start, end = end, end + (blocks.stop - blocks.start) * self.size * width
            self.chunks.append(Chunk(blocks, met, slice(start, end)))
        self.storage_size = end + 1

        # For each effect: its row in its chunk, and where its two kinds of row are stored.
        self.row = self.block % blocks_a_chunk * self.size + self.place
        starts = np.array([chunk.storage.start for chunk in self.chunks])
        widths = np.array([chunk.met.shape[1] for chunk in self.chunks])
        self._against_border = starts[self.chunk] + self.row * widths[self.chunk]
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
        meeting = self._meeting(self._panel[inner], outer)
        found = self._meetings.searchsorted(meeting)
        column = found - self._first_meeting[self._panel[inner]]
        meet = (self._meetings[found] == meeting) & (self.block[outer] == BORDER)
        apart = np.where(meet, self._against_border[inner] + column, self.storage_size - 1)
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
            panels, width = chunk.met.shape
            cells = (self.size + width + _USUAL_COLUMNS) ** 2
            total += rows * (self.size**2 + 2 * cells) + panels * cells * _MOVING_A_CELL
        return total


def _levels_of_larger(factors: Sequence[Factor]) -> Array:
    """Each effect's level if it is of the factor with more effects, and otherwise BORDER."""
    blocks = [np.full(factor.levels * factor.size, BORDER) for factor in factors]
    larger = int(np.argmax([len(each) for each in blocks]))
    blocks[larger] = np.repeat(np.arange(factors[larger].levels), factors[larger].size)
    return np.concatenate(blocks)


def _in_order_of(key: Array, block: Array) -> Array:
    """The same blocks, numbered by a `key` that each has."""
    number = np.argsort(np.argsort(key, kind="stable"))
    return np.append(number, BORDER)[block]


def _by_level(factors: Sequence[Factor], acting: Array, condition: Array | None) -> Partition:
    block = _levels_of_larger(factors)
    if condition is not None:  # side by side, the levels of one condition meet the same effects
        last_condition = np.zeros(block.max(initial=0) + 1, int)
        last_condition[block[acting].max(1, initial=0)] = condition
        block = _in_order_of(last_condition, block)
    size = max(int(np.count_nonzero(block == 0)), 1)
    return Partition(block, acting, max(_CHUNK_EFFECTS // size, 1))


def _one_by_one(factors: Sequence[Factor], acting: Array) -> Partition:
    block = _levels_of_larger(factors)
    # Side by side, levels with as many trials meet about as many effects, and need little padding.
    trials = np.bincount(block[acting].max(1, initial=0))
    widest = int(trials.max()) * acting.shape[1] + _USUAL_COLUMNS
    return Partition(_in_order_of(trials, block), acting, max(_CHUNK_CELLS // widest**2, 1), True)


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
        partitions = [_by_level(factors, acting, None)]
    else:
        partitions = [each(factors, acting, condition) for each in (_by_level, _by_condition)]
    if partitions[0].storage_size > _MOSTLY_EMPTY * acting.size:
        partitions.append(_one_by_one(factors, acting))
    return min(partitions, key=lambda each: each.cost)
