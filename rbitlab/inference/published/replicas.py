"""Thousands of replicas of a study at once, as counts of recalled items rather than as trials."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.inference.likelihood import alike
from rbitlab.memory.history import History, Traces
from rbitlab.memory.model import Model
from rbitlab.study.paths import Paths, outcome_paths
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import is_sequential, with_outcomes

MAX_PATHS = 512  # up to one test
MAX_COUNTS = 20_000  # participants times paths, in one replica
MOST_PEOPLE = 100  # so many simulated people can stand for a larger study
_BATCH_COUNTS = 100_000  # a batch's arrays stay in the processor's cache


class _Test(NamedTuple):
    """One of an item's tests, and the model's predictor after each of the paths to it."""

    block: int
    paths: Paths
    jets: Callable[..., Any]


def _next_test(schedule: Schedule, whole: Traces, rows: Array, outcomes: Array) -> History:
    """The next test of the item in `rows`, after each path of `outcomes` [path, earlier test]."""
    paths, turn = outcomes.shape
    tests = np.flatnonzero(whole.scored[rows])
    outcome = np.tile(whole.outcome[rows], (paths, 1))
    outcome[:, tests[:turn]] = outcomes
    source = np.tile(rows, paths)
    trace = np.repeat(np.arange(paths), len(rows))
    traces = Traces(
        trace, whole.time[source], outcome.ravel(), whole.exposure[source], whole.learner[source]
    )
    traces = with_outcomes(traces, schedule, traces.outcome)
    # One item alone does not show where sessions end, so hand the whole schedule's clock down.
    vars(traces)["rested"] = whole.rested[source]
    return traces.history(np.arange(int(tests[turn]), len(source), len(rows)))


def _tests(model: Model, schedule: Schedule, whole: Traces, rows: Array) -> Iterator[_Test]:
    """The tests of the item in `rows`. Paths that the model cannot tell apart are merged."""
    after = partial(_next_test, schedule, whole, rows)

    def label(outcomes: Array) -> Array:
        if not is_sequential(model, schedule):
            return np.zeros(len(outcomes), int)
        group, _ = alike(model, after(outcomes))
        return group

    blocks = schedule.block[schedule.by_item[rows[whole.scored[rows]]]]
    for block, paths in zip(blocks, outcome_paths(len(blocks), label), strict=True):
        yield _Test(block, paths, model.formula.bind(after(paths.outcomes)))


def _kinds_of_item(schedule: Schedule, whole: Traces) -> list[list[Array]]:
    """Each item's rows, grouped with those of the items that have the same gaps and tests."""
    elapsed = whole.time - whole.time[whole.first]
    rested = whole.rested - whole.rested[whole.first]
    block = schedule.block[schedule.by_item]
    features = np.column_stack([elapsed, rested, whole.scored, block]).round(6)
    kinds = defaultdict(list)
    for rows in np.split(np.arange(len(features)), np.unique(whole.first)[1:]):
        kinds[features[rows].tobytes()].append(rows)
    return list(kinds.values())


def _as_steady_as(normal: Array, copies: Array, rng: np.random.Generator) -> Array:
    """Give draws [..., person] the mean and variance of a sample with one draw for each copy."""
    count = copies.sum()
    # Evenly spaced quantiles, in the order of the draws, keep one outlier from counting many times.
    ranks = normal.argsort(-1).argsort(-1)
    normal = ndtri((np.arange(len(copies)) + 0.5) / len(copies))[ranks]
    centered = normal - np.average(normal, -1, copies, keepdims=True)
    standard = centered / np.sqrt(np.average(centered**2, -1, copies, keepdims=True))
    shape = (*normal.shape[:-1], 1)
    mean = rng.standard_normal(shape) / np.sqrt(count)
    return mean + standard * np.sqrt(rng.chisquare(count - 1, shape) / count)


class Replicas:
    """`blocks` are those with tests, and `sizes` their numbers of tests for one participant."""

    def __init__(self, model: Model, schedule: Schedule, people: int) -> None:
        self.link = model.link
        self.people = people
        self.blocks, self.sizes = np.unique(schedule.block[schedule.scored], return_counts=True)
        self.kinds: list[tuple[int, list[_Test]]] = []  # how many items have these tests
        self.work = 0  # the counts in one replica
        whole = schedule.traces()
        for items in _kinds_of_item(schedule, whole):
            tests = []
            for test in _tests(model, schedule, whole, items[0]):
                tests.append(test)
                paths = len(test.paths.outcomes)
                self.work += people * paths
                require(
                    self.work <= MAX_COUNTS and paths <= MAX_PATHS,
                    "Items can take too many paths through this schedule to simulate it for "
                    f"{model.name}. Use Schedule.blocks with fewer tests, a simpler model, or "
                    "fewer participants.",
                )
            self.kinds.append((len(items), tests))

    def rates(
        self, theta: Array, spread: Array, participants: int, rng: np.random.Generator
    ) -> Array:
        """[mean or SD over people, replica, block], from arrays [parameter, replica].

        The simulated people share the study's `participants` between them.
        """
        size = _BATCH_COUNTS // self.work
        ddof = 1 if self.people > 1 else 0
        copies = np.diff(np.arange(self.people + 1) * participants // self.people)
        parts = []
        for start in range(0, theta.shape[1], size):
            batch = slice(start, start + size)
            normal = rng.standard_normal((*theta[:, batch].shape, self.people))
            if 1 < self.people < participants:
                normal = _as_steady_as(normal, copies, rng)
            people = theta[:, batch, None] + spread[:, batch, None] * normal
            each = self.recalled(people, copies, rng)
            mean = each.sum(1) / (participants * self.sizes)
            parts.append([mean, (each / copies[:, None]).std(1, ddof=ddof) / self.sizes])
        return np.concatenate(parts, axis=1)

    def recalled(self, theta: Array, copies: Array | int, rng: np.random.Generator) -> Array:
        """[replica, person, block], from `theta` [parameter, replica, person].

        Each person stands for their number of `copies`, which are identical participants.
        """
        recalled = np.zeros((*theta.shape[1:], len(self.blocks)))
        for items, tests in self.kinds:
            branches = np.full((*theta.shape[1:], 1), items * np.reshape(copies, (-1, 1)))
            for test in tests:
                counts = test.paths.merge(branches)
                ((eta,),) = test.jets(list(theta[..., None]), 0)
                hits = rng.binomial(counts, np.nan_to_num(self.link.recall(eta)))
                recalled[..., np.searchsorted(self.blocks, test.block)] += hits.sum(-1)
                branches = np.concatenate([hits, counts - hits], axis=-1)
        return recalled
