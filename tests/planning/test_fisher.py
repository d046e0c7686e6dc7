import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import rbitlab as rb
from rbitlab.memory.catalog import CATALOG
from rbitlab.planning import fisher

TRUTH = {"alpha": 0.01, "beta": 0.4}
TIMES = [0, 60, 200, 500, 1100, 2000]


def one_test(alpha, beta, k, delay):
    """EF's information in (alpha, beta), by hand."""
    u, slopes = alpha * (1 - beta) ** k * delay, np.array([1 / alpha, -k / (1 - beta)])
    return u**2 * np.exp(-u) / -np.expm1(-u) * np.outer(slopes, slopes)


def by_enumeration(model, params, times, refresh):
    """The covariance of the score over every path of one item's tests, by finite differences."""

    def log_chance(values, outcomes):
        seen, total = [times[0]], 0.0
        for n, (time, hit) in enumerate(zip(times[1:], outcomes, strict=True)):
            known = outcomes[: n + 1] if refresh else None
            p = model.predict(dict(zip(model.names, values, strict=True)), [*seen, time], known)[-1]
            total += np.log(p if hit else 1 - p)
            seen += [time] * (refresh or hit)
        return total

    at = np.array([params[name] for name in model.names])
    matrix = 0
    for way in itertools.product([0, 1], repeat=len(times) - 1):
        steps = np.diag(1e-5 * np.abs(at))
        score = [(log_chance(at + h, way) - log_chance(at - h, way)) / (2 * h.sum()) for h in steps]
        matrix += np.exp(log_chance(at, way)) * np.outer(score, score)
    return matrix


@given(
    st.floats(-4, -1),
    st.floats(-0.5, 0.9),
    st.lists(st.floats(1, 1e4), min_size=2, max_size=12),
    st.integers(1, 5),
)
def test_ef_matches_its_closed_form(log_alpha, beta, delays, items):
    plan = rb.Schedule.from_times(np.cumsum([0, *delays]), items)
    found = rb.information(rb.EF, {"alpha": 10**log_alpha, "beta": beta}, plan).matrices()
    expected = np.repeat(
        [one_test(10**log_alpha, beta, *test) for test in enumerate(delays)], items, axis=0
    )
    assert_allclose(found, expected, rtol=1e-6, atol=1e-12 / 10 ** (2 * log_alpha))


@pytest.mark.parametrize("model", CATALOG, ids=str)
def test_every_model_matches_the_variance_of_its_score(model):
    times = [0, 5, 30, 100, 400]
    found = rb.information(model, model.defaults, rb.Schedule.from_times(times, items=2)).matrix()
    assert_allclose(
        found, 2 * by_enumeration(model, model.defaults, times, refresh=True), rtol=1e-5
    )


@pytest.mark.parametrize("model", [rb.EF, rb.ACTR], ids=str)
def test_where_failures_do_not_refresh(model):
    times = [0, 10, 60, 200, 500]
    plan = rb.Schedule.from_times(times, items=3, refresh_on_failure=False)
    found = rb.information(model, model.defaults, plan).matrix()
    assert_allclose(
        found, 3 * by_enumeration(model, model.defaults, times, refresh=False), rtol=1e-5
    )
    assert not np.allclose(
        found, rb.information(model, model.defaults, plan.with_refresh(True)).matrix(), 0.1
    )


def test_sampled_histories_agree_with_listing_them_all(monkeypatch):
    plan = rb.Schedule.evenly_spaced(10, 60, refresh_on_failure=False)
    exact = rb.information(rb.EF, TRUTH, plan).matrix()
    monkeypatch.setattr(fisher, "_HISTORY_ROWS", 2000)
    samples = np.array([rb.information(rb.EF, TRUTH, plan, rng).matrix() for rng in range(40)])
    assert np.all(abs(samples.mean(0) - exact) < 3.5 * samples.std(0, ddof=1) / np.sqrt(40))


@pytest.mark.parametrize("model", [rb.EF, rb.ACTR, rb.Practice], ids=str)
@pytest.mark.parametrize("refresh", [True, False])
def test_observed_information_averages_to_the_expected_test_by_test(model, refresh):
    plan = rb.Schedule.from_times(
        [0, 20, 50, 120], items=2, trial_time=3, refresh_on_failure=refresh
    )
    observed = fisher.observed_information(model, model.defaults, plan, 20_000, rng=1)
    expected = rb.information(model, model.defaults, plan).matrices()
    # Four standard errors, as the six cases compare about 250 numbers.
    assert np.all(abs(observed.mean(0) - expected) <= 4 * observed.std(0) / np.sqrt(20_000) + 1e-9)


def test_it_predicts_the_scatter_of_fits_where_failures_do_not_refresh():
    plan = rb.Schedule.from_times(TIMES, items=20, refresh_on_failure=False)
    scatter = rb.coverage(rb.EF, TRUTH, plan, runs=500, rng=1, participants=20).summary()["sd"]
    predicted = rb.information(rb.EF, TRUTH, plan).standard_errors(20)
    assert_allclose(scatter, list(predicted.values()), rtol=3.5 / np.sqrt(2 * 500))


def test_the_table_follows_time_and_adds_up():
    result = rb.information(
        rb.EF, TRUTH, rb.Schedule.from_times(TIMES, items=2, trial_time=5, tests=[1, 3, 5])
    )
    assert_allclose(result.by_trial["recall"], np.repeat(rb.EF.predict(TRUTH, TIMES)[::2], 2))
    assert list(result.cumulative[:2]) == [0, 0]
    assert result.by_trial["gain"].sum() == pytest.approx(np.sqrt(np.linalg.det(result.matrix())))


def test_a_schedule_that_cannot_identify_the_model_has_no_information():
    result = rb.information(
        rb.EF, TRUTH, rb.Schedule.from_times([0, 100, 300], items=50, tests=[2])
    )
    assert result.total == 0
    assert result.standard_errors() == {"alpha": np.inf, "beta": np.inf}
    assert "Information 0 about EF" in repr(result)
