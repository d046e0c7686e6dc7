"""Thousands of replicas of a study at once, as counts of recalled items rather than as trials."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.inference.likelihood import alike
from rbitlab.memory.history import Traces
from rbitlab.memory.model import Model
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import is_sequential, with_outcomes

MAX_HISTORIES = 512  # at one test
MAX_COUNTS = 20_000  # participants times histories, in one replica
_BATCH_COUNTS = 100_000  # a batch's arrays stay in the processor's cache


class _Test(NamedTuple):
    """Counts come by history: items recalled last time, then the failed. `order` and `starts` merge them."""

    block: int
    order: Array
    starts: Array
    jets: Callable[..., Any]


def _tests(model: Model, schedule: Schedule, whole: Traces, rows: Array) -> Iterator[_Test]:
    """The tests of the item in `rows`. Histories that the model cannot tell apart are merged."""
    outcomes, branches = whole.outcome[None, rows], is_sequential(model, schedule)
    for test in np.flatnonzero(whole.scored[rows]):
        trace, row = np.repeat(np.arange(len(outcomes)), len(rows)), np.tile(rows, len(outcomes))
        traces = Traces(
            trace, whole.time[row], whole.outcome[row], whole.exposure[row], whole.learner[row]
        )
        if branches:
            traces = with_outcomes(traces, schedule, outcomes.ravel())
        vars(traces)["rested"] = whole.rested[
            row
        ]  # one item alone does not show where sessions end
        history = traces.history(np.arange(test, len(row), len(rows)))
        group, first = (
            alike(model, history) if branches else (np.zeros(len(outcomes), int), np.array([0]))
        )
        block = schedule.block[schedule.by_item[rows[test]]]
        order = np.argsort(group)
        starts = np.searchsorted(group[order], range(len(first)))
        yield _Test(block, order, starts, model.formula.bind(history.take(first)))
        outcomes = np.tile(outcomes[first], (2, 1))
        outcomes[len(first) :, test] = 0


class Replicas:
    """`blocks` are those with tests, and `sizes` their numbers of tests for one participant."""

    def __init__(self, model: Model, schedule: Schedule, people: int) -> None:
        self.link, self.people, self.kinds, self.work = model.link, people, [], 0
        self.blocks, self.sizes = np.unique(schedule.block[schedule.scored], return_counts=True)
        whole, block = schedule.traces(), schedule.block[schedule.by_item]
        timing = (whole.time - whole.time[whole.first], whole.rested - whole.rested[whole.first])
        looks = np.column_stack([*timing, whole.scored, block]).round(6)
        items = np.split(np.arange(len(looks)), np.unique(whole.first)[1:])
        example = {looks[rows].tobytes(): rows for rows in items}
        for look, count in Counter(looks[rows].tobytes() for rows in items).items():
            tests = []
            for test in _tests(model, schedule, whole, example[look]):
                tests.append(test)
                self.work += people * len(test.starts)
                require(
                    self.work <= MAX_COUNTS and len(test.starts) <= MAX_HISTORIES,
                    f"Items can take too many paths through this schedule to simulate it for {model.name}. "
                    "Use Schedule.blocks with fewer tests, a simpler model, or fewer participants.",
                )
            self.kinds.append((count, tests))

    def rates(self, theta: Array, spread: Array, copies: int, rng: np.random.Generator) -> Array:
        """[mean or SD over people, replica, block], from arrays [parameter, replica]."""
        parts, size = [], _BATCH_COUNTS // self.work
        for batch in (slice(start, start + size) for start in range(0, theta.shape[1], size)):
            luck = rng.standard_normal((*theta[:, batch].shape, self.people))
            each = self.recalled(theta[:, batch, None] + spread[:, batch, None] * luck, copies, rng)
            parts.append([each.mean(1), each.std(1, ddof=self.people > 1)])
        return np.concatenate(parts, axis=1) / (copies * self.sizes)

    def recalled(self, theta: Array, copies: int, rng: np.random.Generator) -> Array:
        """[replica, person, block] from `theta[parameter, replica, person]`. A person stands for `copies`."""
        recalled = np.zeros((*theta.shape[1:], len(self.blocks)))
        for items, tests in self.kinds:
            counts = np.full((*theta.shape[1:], 1), items * copies)
            for test in tests:
                counts = np.add.reduceat(counts[..., test.order], test.starts, axis=-1)
                recall = self.link.recall(test.jets(list(theta[..., None]), 0)[0][0])
                hits = rng.binomial(counts, np.nan_to_num(recall))
                recalled[..., np.searchsorted(self.blocks, test.block)] += hits.sum(-1)
                counts = np.concatenate([hits, counts - hits], axis=-1)
        return recalled
