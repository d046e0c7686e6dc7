"""Who differs in what: the random effects of participants and of items."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array

# With about one observation for each effect, its variance cannot be told from the noise.
_LEAST_REPLICATION = 1.25


class Nested(NamedTuple):
    """A further effect on `column` in each `group` of a level's trials, such as each condition.

    The groups' effects are independent, and share one variance.
    """

    column: int
    group: Array


@dataclass(frozen=True, eq=False)
class Factor:
    """The random effects of participants, or of items. `level` numbers each trial's from 0.

    Each level has a block of effects: first one on each of the `main` columns of the design,
    which may be correlated, and then the `nested` ones.
    """

    level: Array
    main: Sequence[int] = ()
    nested: Sequence[Nested] = ()

    @classmethod
    def of(cls, level: Array, main: Sequence[int], nested: Sequence[Nested] = ()) -> "Factor":
        """The factor with those of the effects that these trials can tell apart."""
        levels = level.max() + 1
        if levels < 2 or len(level) < _LEAST_REPLICATION * levels:
            return cls(level)
        return cls(level, list(main)).with_nested(nested)

    def _cells(self, effect: Nested) -> int:
        cell = self.level * (effect.group.max() + 1) + effect.group
        return int(np.count_nonzero(np.bincount(cell)))

    def with_nested(self, effects: Sequence[Nested]) -> "Factor":
        """With those further effects that are new, and that have trials enough."""
        kept = list(self.nested)
        seen = {(column, self.levels) for column in self.main}
        seen |= {(effect.column, self._cells(effect)) for effect in kept}
        for effect in effects:
            cells = self._cells(effect)
            if (effect.column, cells) not in seen and len(self.level) >= _LEAST_REPLICATION * cells:
                kept.append(effect)
                seen.add((effect.column, cells))
        return Factor(self.level, self.main, kept)

    @cached_property
    def levels(self) -> int:
        return int(self.level.max()) + 1

    @cached_property
    def nested_places(self) -> list[Array]:
        """For each nested effect, [level, group]: its place among the level's own, or else -1."""
        places = []
        for effect in self.nested:
            occurs = np.zeros((self.levels, effect.group.max() + 1), bool)
            occurs[self.level, effect.group] = True
            places.append(np.where(occurs, occurs.cumsum(1) - 1, -1))
        return places

    @cached_property
    def starts(self) -> list[int]:
        """Where in a block each nested effect starts, and where the block ends."""
        sizes = [places.max() + 1 for places in self.nested_places]
        return np.cumsum([len(self.main), *sizes]).tolist()

    @property
    def size(self) -> int:
        """The number of effects in a block."""
        return self.starts[-1]

    @cached_property
    def entries(self) -> list[tuple[int, Array]]:
        """For each effect that acts on a trial: its column, and its place in the trial's block."""
        entries = [
            (column, np.full(len(self.level), place)) for place, column in enumerate(self.main)
        ]
        for effect, places, start in zip(
            self.nested, self.nested_places, self.starts, strict=False
        ):
            entries.append((effect.column, start + places[self.level, effect.group]))
        return entries

    @cached_property
    def basis(self) -> Array:
        """[component, effect, effect]: a block's covariance is a weighted sum of these.

        The main effects' variances and covariances come first, then one for each nested effect.
        """
        rows, columns = np.tril_indices(len(self.main))
        basis = np.zeros((len(rows) + len(self.nested), self.size, self.size))
        basis[np.arange(len(rows)), rows, columns] = 1
        basis[np.arange(len(rows)), columns, rows] = 1
        for n in range(len(self.nested)):
            places = np.arange(self.starts[n], self.starts[n + 1])
            basis[len(rows) + n, places, places] = 1
        return basis

    def starting_covariance(self, main_variance: float) -> Array:
        """Nested effects are mostly the smaller, so they start at a tenth."""
        variances = np.full(self.size, main_variance / 10)
        variances[: len(self.main)] = main_variance
        return np.diag(variances)

    def columns(self) -> list[int]:
        """The column of each effect in a block."""
        nested = np.repeat([effect.column for effect in self.nested], np.diff(self.starts))
        return [*self.main, *map(int, nested)]


def people_and_items(
    person: Array,
    item: Array,
    person_columns: Sequence[int],
    item_columns: Sequence[int],
    groups: Sequence[Array] = (),
    person_slopes: Sequence[int] = (),
    within_groups: Sequence[int] | None = None,
) -> tuple[Factor, Factor]:
    """Participants and items, who differ overall and again within each of the `groups`.

    The group that matters most is the condition: a technique may suit some people, or some items,
    better than others. `person_slopes` are columns whose effect differs between participants.
    `within_groups` are those of the `person_columns` that differ by group, by default all.
    """
    within_groups = person_columns if within_groups is None else within_groups
    by_person = [Nested(column, group) for group in groups for column in within_groups]
    by_person += [Nested(column, np.zeros_like(person)) for column in person_slopes]
    by_item = [Nested(column, group) for group in groups for column in item_columns]
    return Factor.of(person, person_columns, by_person), Factor.of(item, item_columns, by_item)
