"""The fixed columns X of a mixed model. With many conditions, most of X is zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rbitlab.aliases import Array

# With fewer columns that act on only some trials, a sparse matrix costs more than it saves.
FEWEST_SPARSE = 8


class Partial(NamedTuple):
    """A column that has these `values` on the trials `where`, in rising order, and is else zero."""

    values: Array
    where: Array


@dataclass(frozen=True, eq=False)
class Columns:
    """`dense` and `sparse` are [column, trial]. `order` finds each column in the two, stacked."""

    dense: Array
    sparse: Any = None
    order: Array | None = None

    @classmethod
    def of(cls, columns: Sequence[Array | Partial], trials: int) -> "Columns":
        is_sparse = np.array([isinstance(column, Partial) for column in columns])
        if is_sparse.sum() < FEWEST_SPARSE:
            is_sparse[:] = False
        dense = np.zeros((np.sum(~is_sparse), trials))
        for row, column in zip(dense, compress(columns, ~is_sparse), strict=True):
            values, where = column if isinstance(column, Partial) else (column, slice(None))
            row[where] = values
        if not is_sparse.any():
            return cls(dense)
        all_values, places = zip(*compress(columns, is_sparse), strict=True)
        starts = np.cumsum([0, *map(len, places)])
        sparse = csr_array(
            (np.concatenate(all_values), np.concatenate(places), starts), (len(places), trials)
        )
        return cls(dense, sparse, np.argsort(np.argsort(is_sparse, kind="stable")))

    def times(self, x: Array) -> Array:
        """Xx: each trial's sum of the columns, times their coefficients."""
        if self.order is None:
            return x @ self.dense
        stacked = np.empty_like(x)
        stacked[self.order] = x
        return stacked[: len(self.dense)] @ self.dense + stacked[len(self.dense) :] @ self.sparse

    def products(self, weight: Array, weighted_y: Array, *others: Any) -> list[Array]:
        """X'W[X y], and then Z'W[X y] for each of the `others`, a sparse Z'."""
        weighted = np.empty((len(weight), len(self.dense) + 1))
        np.multiply(self.dense.T, weight[:, None], out=weighted[:, :-1])
        weighted[:, -1] = weighted_y
        if self.order is None:
            return [each @ weighted for each in (self.dense, *others)]

        weighted_sparse = self.sparse.T.copy()
        weighted_sparse.data *= weight[weighted_sparse.indices]

        def in_order(by_dense: Array, by_sparse: Array) -> Array:
            by_column = np.hstack([by_dense[:, :-1], by_sparse])[:, self.order]
            return np.hstack([by_column, by_dense[:, -1:]])

        mixed = self.sparse @ weighted
        of_dense = in_order(self.dense @ weighted, mixed[:, :-1].T)
        of_sparse = in_order(mixed, (self.sparse @ weighted_sparse).toarray())
        of_others = [in_order(z @ weighted, (z @ weighted_sparse).toarray()) for z in others]
        return [np.vstack([of_dense, of_sparse])[self.order], *of_others]
