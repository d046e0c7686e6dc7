from itertools import product
from math import comb

import numpy as np
from numpy.testing import assert_allclose

import rbitlab as rb
from rbitlab.inference.expected import recall_over_outcomes
from rbitlab.study.paths import by_successes, every_path, outcome_paths
from rbitlab.study.trials import Table


def test_unmerged_paths_are_every_sequence_once():
    assert sorted(map(tuple, every_path(4))) == list(product([False, True], repeat=3))


def test_merging_by_successes_gives_pascals_triangle():
    branches = np.ones(1)
    for n, paths in enumerate(outcome_paths(6, by_successes)):
        counts = paths.merge(branches)
        assert list(counts) == [comb(n, successes) for successes in range(n + 1)]
        branches = np.tile(counts, 2)


def test_recall_over_tallies_equals_recall_over_every_path():
    model = rb.Practice
    item = np.array([0, 1, 0, 1, 0, 0, 0])  # the items differ in their number of tests
    schedule = rb.Schedule(item, 900.0 * np.arange(7) ** 2, np.ones(7), np.zeros(7, int))
    table = Table.of(rb.simulate(model, model.defaults, schedule, rng=1))
    theta = model.one_point(model.defaults)

    def mean_recall(x):
        return rb.information(model, model.to_natural(x), schedule).recall.mean()

    slopes = [(mean_recall(theta + h) - mean_recall(theta - h)) / 2e-6 for h in 1e-6 * np.eye(4)]
    found = recall_over_outcomes(model, list(theta[:, None]), table)[:, 0]
    assert_allclose(found, [mean_recall(theta), *slopes], 1e-6)
