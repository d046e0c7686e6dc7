"""A study as a comparison sees it: which tests two conditions share, and what else differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TypeAlias

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.inference.covariates import Shift, steps
from rbitlab.study.design import Final, final_test, trial_numbers, turns
from rbitlab.study.trials import Table

Pair: TypeAlias = tuple[int, int]
_STRAY = 0.05  # tests this rare among a condition's study trials are no part of its design


@dataclass(frozen=True, eq=False)
class Design:
    """`table` is as logged. `covariates` are the user's, and those of any second factor."""

    table: Table
    covariates: Sequence[Shift] = ()
    chance: float | Array = 0.0  # of a right guess, as given

    @property
    def condition(self) -> Array:
        return self.table.codes("condition")[0]

    @cached_property
    def conditions(self) -> list[str]:
        return list(map(str, self.table.codes("condition")[1]))

    @cached_property
    def pairs(self) -> list[Pair]:
        return list(combinations(range(len(self.conditions)), 2))

    @cached_property
    def tests_of(self) -> list[Array]:
        """For each condition, the places of its tests."""
        return [np.flatnonzero(self.condition == code) for code in range(len(self.conditions))]

    @cached_property
    def turn(self) -> Array:
        return turns(self.table)

    @cached_property
    def order(self) -> list[Shift]:
        """A shift for coming second, for coming third, and so on."""
        return steps("turn", self.turn, [str(n + 1) for n in range(self.turn.max() + 1)])

    @property
    def adjustments(self) -> list[Shift]:
        return [*self.order, *self.covariates]

    @cached_property
    def final(self) -> Final | None:
        return final_test(self.table)

    @cached_property
    def occasion(self) -> Array:
        """Tests on the same occasion correspond: 0 for the final test, else the trial's number."""
        number = trial_numbers(self.table)
        return np.where(self.final.tests, 0, number) if self.final else number

    @cached_property
    def _scored_share(self) -> Array:
        """[condition, occasion]: the share of its trials on that occasion that were tests."""
        table = self.table
        tests = np.zeros((len(self.conditions), self.occasion.max() + 1))
        np.add.at(tests, (self.condition, self.occasion), 1)

        traces = table.traces
        unscored = np.flatnonzero(~traces.scored & (traces.depth > 0))
        codes, labels = table.labelled["condition"]
        condition = pd.Index(table.codes("condition")[1]).get_indexer(pd.Index(labels))
        condition = condition[codes[table.rows[unscored]]]
        number = unscored - traces.first[unscored]
        counted = (condition >= 0) & (number < tests.shape[1])
        others = np.zeros_like(tests)
        np.add.at(others, (condition[counted], number[counted]), 1)
        return tests / np.maximum(tests + others, 1)

    def shared_occasions(self, pair: Pair) -> Array:
        """By occasion: whether both conditions were tested on it. If on none, all count."""
        first, second = (self._scored_share[code] for code in pair)
        shared = np.minimum(first, second) > _STRAY * np.maximum(first, second)
        return shared if shared.any() else np.ones_like(shared)

    def tests_on(self, occasions: Array, condition: int) -> Array:
        """The places of a condition's tests on the `occasions` that are marked."""
        tests = self.tests_of[condition]
        return tests[occasions[self.occasion[tests]]]


def with_shared_tests(table: Table) -> Table:
    """Count only the tests that some pair of conditions shares.

    One technique's quizzes say nothing of what its schedule would do to a technique without any.
    """
    design = Design(table)
    shared = np.any([design.shared_occasions(pair) for pair in design.pairs], axis=0)
    return table.only(shared[design.occasion])
