"""The block-wise solver against Henderson's equations, written out in full."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag

import rbitlab as rb
from rbitlab.inference.mixed import equations, partition
from rbitlab.inference.mixed.columns import Columns, Partial
from rbitlab.inference.mixed.effects import people_and_items


def written_out(factor, z):
    full = np.zeros((z.shape[1], factor.levels, factor.size))
    for column, place in factor.entries:
        full[np.arange(z.shape[1]), factor.level, place] = z[column]
    return full.reshape(z.shape[1], -1)


def one_by_one(factors, acting, _condition):
    return partition._one_by_one(factors, acting)


@pytest.mark.parametrize("blocks", [partition._by_level, partition._by_condition, one_by_one])
@settings(max_examples=15, deadline=None)
@given(
    people=st.integers(1, 45),
    items=st.integers(1, 60),
    own_items=st.booleans(),
    conditions=st.integers(1, 12),
    between=st.booleans(),
    seed=st.integers(0, 99),
)
def test_the_solution_and_its_covariances(
    blocks, people, items, own_items, conditions, between, seed
):
    rng = np.random.default_rng(seed)
    person = np.sort(rng.integers(people, size=400))
    item = person * 3 + rng.integers(3, size=400) if own_items else rng.integers(items, size=400)
    condition = person % conditions if between else rng.integers(conditions, size=400)
    person, item, condition = (
        np.unique(codes, return_inverse=True)[1] for codes in (person, item, condition)
    )
    factors = people_and_items(person, item, [0, 1], [0], [condition, rng.integers(2, size=400)])
    x, z, y = (
        rng.normal(size=(2 + conditions, 400)),
        rng.normal(size=(2, 400)),
        rng.normal(size=400),
    )
    x[1:-1] *= condition == np.arange(conditions)[:, None]
    steps = [Partial(row[row != 0], np.flatnonzero(row)) for row in x[1:-1]]
    columns, count = Columns.of([x[0], *steps, x[-1]], 400), len(x)
    weight, prior, mean = rng.random(400), 0.1 + rng.random(count), rng.normal(size=count)
    covariances = [factor.starting_covariance(0.5) for factor in factors]
    for factor, covariance in zip(factors, covariances, strict=True):
        covariance[: len(factor.main), : len(factor.main)] += 0.1
    with (
        mock.patch.object(partition, "_CHUNK_EFFECTS", 64),
        mock.patch.object(partition, "_CHUNK_CELLS", 2**16),
        mock.patch.object(equations, "cheapest_partition", blocks),
    ):
        layout = equations.Layout(factors, condition=condition)
    solution = layout.equations(columns, z, weight, weight * y).solve(covariances, prior, mean)

    assert np.allclose(columns.times(mean), mean @ x)
    design = np.hstack([x.T, *(written_out(factor, z) for factor in factors)])
    levels = [each for f, c in zip(factors, covariances, strict=True) for each in [c] * f.levels]
    penalty = block_diag(np.diag(prior), *map(np.linalg.inv, levels))
    inverse = np.linalg.inv(design.T * weight @ design + penalty)
    exact = inverse @ (design.T @ (weight * y) + penalty[:, :count] @ mean)
    found = np.concatenate([solution.x, *(each.effects.ravel() for each in solution.factors)])
    assert np.allclose(found, exact) and np.allclose(solution.covariance, inverse[:count, :count])
    own = block_diag(*(block for each in solution.factors for block in each.covariance))
    is_own = block_diag(*map(np.ones_like, levels))
    assert np.allclose(own, inverse[count:, count:] * is_own)
    with_fixed = np.vstack([each.with_fixed.reshape(-1, count) for each in solution.factors])
    assert np.allclose(with_fixed, inverse[count:, :count])
    random = slice(count, None)
    information = np.linalg.inv(inverse)[random, random]
    expected = np.linalg.slogdet(information)[1] - np.linalg.slogdet(penalty[random, random])[1]
    assert solution.log_determinant() == pytest.approx(expected, abs=1e-6)


def test_too_many_of_both_is_refused(monkeypatch):
    monkeypatch.setattr(equations, "MAX_DENSE_EFFECTS", 10)
    trials = rb.simulate(rb.EF, rb.EF.defaults, rb.Schedule.evenly_spaced(3, 60, 12), 12, rng=1)
    with pytest.raises(rb.InputError, match="12 participants and 12 items"):
        rb.fit(rb.EF, trials)


@pytest.mark.parametrize(("pool", "is_one_by_one"), [(30, False), (600, True)])
def test_items_from_a_large_pool_are_eliminated_one_by_one(pool, is_one_by_one):
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(200), 30)
    item = np.concatenate([rng.choice(pool, 30, replace=False) for _ in range(200)])
    layout = equations.Layout(people_and_items(person, item, [0], [0, 1]))
    assert any(len(chunk.met) > 1 for chunk in layout.partition.chunks) == is_one_by_one
