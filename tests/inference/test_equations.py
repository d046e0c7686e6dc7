"""The block-wise solver against Henderson's equations, written out in full."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag

import rbitlab as rb
from rbitlab.inference.mixed import equations
from rbitlab.inference.mixed.effects import people_and_items


def written_out(factor, z):
    full = np.zeros((z.shape[1], factor.levels, factor.size))
    for column, place in factor.entries:
        full[np.arange(z.shape[1]), factor.level, place] = z[column]
    return full.reshape(z.shape[1], -1)


@settings(max_examples=15, deadline=None)
@given(st.integers(1, 90), st.integers(1, 120), st.booleans(), st.integers(0, 99))
def test_the_solution_and_its_covariances(people, items, own_items, seed):
    rng = np.random.default_rng(seed)
    person = np.sort(rng.integers(people, size=400))
    item = person * 3 + rng.integers(3, size=400) if own_items else rng.integers(items, size=400)
    person, item = (np.unique(codes, return_inverse=True)[1] for codes in (person, item))
    factors = people_and_items(person, item, [0, 1], [0], [rng.integers(3, size=400)])
    x, z, y = rng.normal(size=(3, 400)), rng.normal(size=(2, 400)), rng.normal(size=400)
    weight, prior, mean = rng.random(400), rng.random(3), rng.normal(size=3)
    covariances = [factor.starting_covariance(0.5) + 0.01 for factor in factors]
    with mock.patch.object(equations, "_CHUNK_EFFECTS", 64):
        layout = equations.Layout(factors)
    solution = layout.equations(x, z, weight, weight * y).solve(covariances, prior, mean)

    design = np.hstack([x.T, *(written_out(factor, z) for factor in factors)])
    blocks = [each for f, c in zip(factors, covariances, strict=True) for each in [c] * f.levels]
    penalty = block_diag(np.diag(prior), *map(np.linalg.inv, blocks))
    inverse = np.linalg.inv(design.T * weight @ design + penalty)
    exact = inverse @ (design.T @ (weight * y) + penalty[:, :3] @ mean)
    found = np.concatenate([solution.x, *(each.effects.ravel() for each in solution.factors)])
    assert np.allclose(found, exact) and np.allclose(solution.covariance, inverse[:3, :3])
    own = block_diag(*(block for each in solution.factors for block in each.covariance))
    assert np.allclose(own, inverse[3:, 3:] * (own != 0))
    with_fixed = np.vstack([each.with_fixed.reshape(-1, 3) for each in solution.factors])
    assert np.allclose(with_fixed, inverse[3:, :3])


def test_too_many_of_both_is_refused(monkeypatch):
    monkeypatch.setattr(equations, "MAX_DENSE_EFFECTS", 10)
    trials = rb.simulate(rb.EF, rb.EF.defaults, rb.Schedule.evenly_spaced(3, 60, 12), 12, rng=1)
    with pytest.raises(rb.InputError, match="12 participants and 12 items"):
        rb.fit(rb.EF, trials)
