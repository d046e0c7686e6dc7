import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rbitlab as rb
from rbitlab.inference.published.replicas import Replicas
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.priors import Uniform
from rbitlab.memory.symbols import Past, age, dt, logistic, rest, survival

TRUTH = {"alpha": 10**-2.5, "beta": 0.77}
PAUSES = [0, 300, 300, 300, 300, 80_000, 300, 300]
FIG14 = rb.Schedule.blocks(15, 10, PAUSES, tests=[1, 3, 5, 6, 8], refresh_on_failure=False)
SHORT = rb.Schedule.blocks(10, 10, [50, 400, 1900])
SLOW_NIGHTS = rb.Model(
    "Slow nights", logistic(Past((age - 0.99 * rest) ** -rb.Param("d", 0.3)) - 0.5)
)


def each_rate(trials):
    return trials.dropna().groupby(["participant", "block"])["correct"].mean().unstack()


def grid_posterior(rates, traces, spread=0.0, participants=None):
    """EF's posterior on SHORT from exact binomials, or with a spread from normal mean rates."""
    x, y = np.meshgrid(np.linspace(-3.6, -1.6, 201), np.linspace(-2.5, 0.5, 201))
    hazard = 10 ** x[..., None] * np.exp(y[..., None] * np.arange(3)) * [150, 500, 2000]
    log = stats.norm.logpdf(x, -3, 4 / 3.92) + stats.norm.logpdf(
        y, np.log(0.05) / 2, -np.log(0.05) / 3.92
    )
    if spread:
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        p, weights = np.exp(-hazard[..., None] * 10 ** (spread * nodes)), weights / weights.sum()
        centered = p - (p @ weights)[..., None]
        within = (p * (1 - p) @ weights)[..., None] * np.eye(3) / traces + 1e-9 * np.eye(3)
        covariance, miss = (
            centered * weights @ centered.mT / participants + within,
            rates - p @ weights,
        )
        length = np.vecdot(miss, np.linalg.solve(covariance, miss[..., None])[..., 0])
        log -= (length + np.linalg.slogdet(covariance)[1]) / 2
    else:
        log += stats.binom.logpmf(np.round(rates * traces), traces, np.exp(-hazard)).sum(-1)
    weight, points = np.exp(log - log.max()).ravel(), np.array([x.ravel(), y.ravel()])
    return np.average(points, 1, weight), np.sqrt(np.diag(np.cov(points, aweights=weight)))


def assert_like(posterior, mean, sd):
    assert np.all(np.abs(posterior.x - mean) < 0.2 * sd)
    assert posterior.theta.std(1) == pytest.approx(sd, rel=0.12)


@pytest.mark.parametrize(
    ("participants", "rates"), [(2, [0.65, 0.55, 0.3]), (100, [0.621, 0.534, 0.362])]
)
def test_matches_the_exact_posterior(participants, rates):
    posterior = rb.fit_rates(rb.EF, rates, SHORT, participants, spread={}, rng=1)
    assert_like(posterior, *grid_posterior(np.array(rates), 10 * participants))


@pytest.mark.parametrize("seed", range(5))
def test_a_quick_answer_is_near_the_exact_posterior(seed):
    rates = np.array([0.621, 0.534, 0.362])
    mean, sd = grid_posterior(rates, 1000)
    posterior = rb.fit_rates(rb.EF, rates, SHORT, 100, spread={}, rng=seed, quick=True)
    assert np.all(np.abs(posterior.x - mean) < 0.5 * sd)
    assert posterior.theta.std(1) == pytest.approx(sd, rel=0.3)


def test_matches_the_normal_approximation_when_people_differ():
    rates = np.array([0.592, 0.521, 0.374])
    posterior = rb.fit_rates(rb.EF, rates, SHORT, 40, spread={"alpha": 0.3}, rng=1)
    assert_like(posterior, *grid_posterior(rates, 400, 0.3, 40))


@pytest.mark.parametrize("refresh", [True, False])
@pytest.mark.parametrize("model", [*CATALOG, SLOW_NIGHTS], ids=lambda model: model.name)
def test_counts_by_history_agree_with_trials_one_by_one(model, refresh):
    blocks = rb.Schedule.blocks(3, 4, [1, 20, 5, 2000, 10], tests=[1, 2, 4, 5])
    # The first item keeps its own time and skips a test, as in a shuffled or Zipf schedule.
    first = blocks.item == 0
    scored = blocks.scored & ~(first & (blocks.block == 2))
    schedule = rb.Schedule(
        blocks.item, blocks.time + first * blocks.block, scored, blocks.block, 4, refresh
    )
    params = model.defaults | ({"alpha": 0.05} if "alpha" in model.names else {})
    trials = each_rate(rb.simulate(model, params, schedule, 4000, rng=1))
    replicas = Replicas(model, schedule, 1)
    theta = np.tile(np.array(model.to_fitting(params))[:, None, None], (1, 40_000, 1))
    counts = replicas.recalled(theta, 1, np.random.default_rng(2))[:, 0] / replicas.sizes
    assert counts.mean(0) == pytest.approx(trials.mean().to_numpy(), abs=0.02)
    assert np.cov(counts.T) == pytest.approx(trials.cov().to_numpy(), abs=0.01)


def test_intervals_cover_on_the_setting_of_fig_14():
    rng, covered = np.random.default_rng(1), []
    for _ in range(50):
        rates = each_rate(rb.simulate(rb.EF, TRUTH, FIG14, 24, rng=rng)).mean().round(2)
        summary = rb.fit_rates(rb.EF, rates, FIG14, 24, spread={}, rng=rng).summary()
        covered.append(
            (summary["low"] < list(TRUTH.values())) & (list(TRUTH.values()) < summary["high"])
        )
        assert summary["high"]["beta"] - summary["low"]["beta"] < 0.05
    assert np.all(np.sum(covered, 0) >= stats.binom.ppf(0.002, 50, 0.95))


def test_rates_of_identical_learners_tell_nearly_as_much_as_their_trials():
    ratios = []
    for seed in range(10):
        trials = rb.simulate(rb.EF, TRUTH, FIG14, 24, rng=seed)
        posterior = rb.fit_rates(
            rb.EF, each_rate(trials).mean().round(2), FIG14, 24, spread={}, rng=seed
        )
        ratios.append(
            posterior.theta.std(1)
            / np.sqrt(np.diag(rb.fit(rb.EF, trials, pooled=True).x_covariance))
        )
    assert np.mean(ratios, 0) == pytest.approx(1, rel=0.1)


def test_an_unknown_spread_widens_the_posterior_and_printed_sds_pin_it_down():
    each = each_rate(
        rb.simulate(rb.EF, {"alpha": 10**-2.5, "beta": 0.6}, SHORT, 40, {"alpha": 0.4}, rng=1)
    )
    alike, unknown, told = (
        rb.fit_rates(rb.EF, each.mean(), SHORT, 40, rng=1, **options)
        for options in ({"spread": {}}, {}, {"sds": each.std()})
    )
    assert unknown.theta[0].std() > 2 * alike.theta[0].std()
    assert told.spreads["alpha"].std() < 0.6 * unknown.spreads["alpha"].std()
    assert np.median(told.spreads["alpha"]) == pytest.approx(0.4, abs=0.15)
    assert "SD of alpha" in repr(told)


def test_coarse_rounding_is_not_taken_for_precision():
    one_test = rb.Schedule.from_times([0, 100], items=1000)
    model = rb.Model("Steady", survival(rb.EF["alpha"] * dt))
    posterior = rb.fit_rates(model, [0.6], one_test, 100, spread={}, rng=1, decimals=1)
    recall = np.exp(-100 * posterior.draws()["alpha"])
    assert np.quantile(recall, [0.05, 0.95]) == pytest.approx([0.555, 0.645], abs=0.005)


def test_rates_that_the_model_cannot_give_get_wide_intervals():
    posterior = rb.fit_rates(rb.EF, [0.3, 0.95, 0.2], SHORT, 100, spread={}, rng=1)
    assert posterior.problems[0].kind == "poor fit"
    assert posterior.theta[0].std() > 0.3


def test_names_a_parameter_that_the_rates_leave_to_its_prior():
    schedule = rb.Schedule.blocks(15, 10, [0])
    posterior = rb.fit_rates(rb.EF, [0.5], schedule, 24, {}, 1, priors={"beta": Uniform(0.2, 0.6)})
    assert [problem.parameter for problem in posterior.problems] == ["beta"]
    assert posterior.draws()["beta"].quantile([0, 0.5, 1]).tolist() == pytest.approx(
        [0.2, 0.4, 0.6], abs=0.02
    )
    assert posterior.params["alpha"] == pytest.approx(np.log(2) / 150, rel=0.03)


@given(
    st.sampled_from(CATALOG),
    st.lists(st.integers(0, 100), min_size=3, max_size=3),
    st.integers(1, 500),
)
def test_any_rates_give_an_ordered_finite_answer(model, percentages, participants):
    posterior = rb.fit_rates(model, np.array(percentages) / 100, SHORT, participants, {}, rng=1)
    estimate, low, high, *_ = posterior.summary(scale="fitting").to_numpy().T
    assert np.isfinite(posterior.theta).all() and np.all((low < estimate) & (estimate < high))
    assert posterior.effective_draws > 30


def test_a_seed_repeats_and_progress_ends_at_one():
    fractions = []
    first = rb.fit_rates(rb.EF, [0.6, 0.5, 0.35], SHORT, 10, {}, 3, progress=fractions.append)
    assert np.array_equal(
        first.theta, rb.fit_rates(rb.EF, [0.6, 0.5, 0.35], SHORT, 10, {}, 3).theta
    )
    assert fractions == sorted(fractions) and fractions[-1] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rates": [62, 53, 36]}, "look like percentages"),
        ({"rates": ["62%", "53%", "36%"]}, "as proportions"),
        ({"rates": [0.6, 0.5]}, "3 test blocks"),
        ({"rates": [0.6, np.nan, 0.4]}, "none missing"),
        ({"sds": [12, 15, 14]}, "SDs look like percentages"),
        ({"participants": 0}, "participants must be"),
        ({"spread": {"alpha": -1}}, "standard deviation"),
        ({"spread": {"gamma": 0.1}}, "no parameter"),
        ({"schedule": [0, 100]}, "then a Schedule"),
        (
            {
                "model": rb.ACTR,
                "schedule": rb.Schedule.evenly_spaced(40, 60, refresh_on_failure=False),
            },
            "too many",
        ),
    ],
)
def test_bad_input(change, message):
    arguments = {"model": rb.EF, "rates": [0.6, 0.5, 0.35], "schedule": SHORT, "participants": 10}
    with pytest.raises(rb.InputError, match=message):
        rb.fit_rates(**arguments | change)


def test_a_hundred_people_stand_for_a_larger_study():
    theta, spread = np.tile([[-2.0], [0.5]], 3000), np.tile([[0.4], [0.2]], 3000)
    rng = np.random.default_rng(1)
    few, everyone = (
        Replicas(rb.EF, SHORT, people).rates(theta, spread, 450, rng)[0] for people in (100, 450)
    )
    np.testing.assert_allclose(few.mean(0), everyone.mean(0), atol=0.003)
    np.testing.assert_allclose(few.std(0), everyone.std(0), rtol=0.1)


def test_a_study_of_thousands_is_fitted():
    rates = [0.6, 0.5, 0.35]
    small, large = (
        rb.fit_rates(rb.EF, rates, SHORT, count, spread={"alpha": 0.3}, rng=1, decimals=4)
        for count in (50, 20_000)
    )
    assert np.isfinite(large.summary()).all(axis=None)
    assert large.replicated.std(0).max() < small.replicated.std(0).max()


@pytest.mark.parametrize(("rate", "end", "limit"), [(1, "low", -np.inf), (0, "high", np.inf)])
def test_rates_at_one_extreme_bound_one_side(rate, end, limit):
    fitted = rb.fit_rates(rb.EF, [rate] * 3, SHORT, 10, spread={}, rng=1)
    alpha, beta = (row for _, row in fitted.summary(scale="fitting").iterrows())
    assert alpha[end] == limit and np.isfinite(alpha.drop(end)).all()
    assert np.isinf(beta[["low", "high"]]).all()
    assert ("alpha", "one-sided") in {(each.parameter, each.kind) for each in fitted.problems}
