import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

import rbitlab as rb
from rbitlab.inference.mixed import columns, nonlinear

TRUTH = {"alpha": 0.01, "beta": 0.4}
SPREAD = {"alpha": 0.3, "beta": 0.15}
PLAN = rb.Schedule.from_times([0, 60, 200, 260, 900, 1500], items=15)
LME4 = """
d <- read.csv(commandArgs(TRUE)[1])
formula <- 1 - correct ~ k + log(dt) + (k | participant) + (1 | item)
m <- lme4::glmer(formula, d, binomial("cloglog"))
spreads <- lapply(lme4::VarCorr(m), attr, "stddev")
found <- c(lme4::fixef(m), sqrt(diag(as.matrix(vcov(m)))), spreads$participant, spreads$item)
cat("[", paste(found, collapse = ","), "]")
"""


@pytest.fixture(scope="module")
def trials():
    return rb.simulate(rb.EF, TRUTH, PLAN, 40, SPREAD, rng=1)


@pytest.mark.parametrize("model", [rb.EF, rb.ACTR], ids=repr)
def test_likelihood_and_shrinkage_match_a_dense_grid(model, trials):
    fit = rb.fit(model, trials)
    z = np.stack(np.meshgrid(*2 * [np.linspace(-5, 5, 81)])).reshape(2, -1)
    variances, axes = np.linalg.eigh(fit.population.covariance)
    varying = [model.index(name) for name in fit.population.names]
    theta = np.tile(fit.x[:, None], z.shape[1])
    theta[varying] += axes * np.sqrt(variances.clip(0)) @ z
    # The effects act along the population's slopes, here by finite differences.
    history = fit.table.history.take(slice(5))

    def predictor(x):
        return model.values(list(x), history)[0]

    slopes = np.array(
        [predictor(fit.x + step) - predictor(fit.x - step) for step in 1e-6 * np.eye(len(fit.x))]
    )
    eta = predictor(fit.x) + (theta.T - fit.x) @ slopes / 2e-6
    recall = model.link.recall(eta).clip(1e-300, 1 - 1e-16)
    hits = trials.dropna().groupby(["participant", "block"])["correct"].sum().unstack().to_numpy()
    prior = -(z**2).sum(0) / 2
    joint = hits @ np.log(recall).T + (15 - hits) @ np.log1p(-recall).T + prior - logsumexp(prior)
    marginal = logsumexp(joint, axis=1, keepdims=True)
    # The variational bound falls short by about a hundredth for each participant.
    assert fit.loglik == pytest.approx(marginal.sum(), abs=0.4)
    expected = np.exp(joint - marginal) @ theta[varying].T
    assert (np.abs(fit.population.estimates - expected) < 0.05 * expected.std(0)).all()


def test_agrees_with_lme4(with_history, in_r):
    plan = rb.Schedule.from_times([0, 60, 200, 260, 900, 1500], items=30)
    trials = rb.simulate(rb.EF, TRUTH, plan, 40, SPREAD, rng=1, item_spread={"alpha": 0.3})
    means, errors, spread = np.split(in_r(LME4, with_history(trials)), [3, 6])
    fit, to_ln = rb.fit(rb.Weibull, trials), np.array([np.log(10), 1, 1])
    assert (np.abs(fit.x * to_ln - means) < errors / 5).all()
    assert np.sqrt(np.diag(fit.x_covariance)) * to_ln == pytest.approx(errors, rel=0.05)
    found = [*fit.spread.values(), *fit.item_spread.values()]
    assert found * to_ln[[0, 1, 0]] == pytest.approx(spread, rel=0.05)


def test_one_learners_cards_agree_with_quadrature(with_history):
    plan = rb.Schedule.from_times([0, 60, 200, 260, 900], items=4000)
    trials = rb.simulate(rb.EF, TRUTH, plan, rng=1, item_spread={"alpha": 0.3})
    fit = rb.fit(rb.EF, trials, chance=0)

    tests = with_history(trials).sort_values(["item", "k"])
    k, dt, correct = (tests[name].to_numpy().reshape(-1, 4) for name in ("k", "dt", "correct"))
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)

    def deviance(x):
        hazard = 10 ** (x[0] + x[2] * nodes[:, None, None]) * np.exp(x[1] * k) * dt
        loglik = np.where(correct == 1, -hazard, np.log(-np.expm1(-hazard))).sum(-1)
        return -2 * logsumexp(loglik, 0, weights[:, None]).sum()

    exact = minimize(deviance, [-2, -0.5, 0.3], method="Nelder-Mead", tol=1e-5).x
    assert fit.item_spread["alpha"] == pytest.approx(exact[2], rel=0.015)
    assert (np.abs(fit.x - exact[:2]) < np.sqrt(np.diag(fit.x_covariance)) / 5).all()


def test_many_steps_give_the_same_fit_sparse_or_dense(monkeypatch):
    groups = [
        rb.simulate(rb.EF, TRUTH | {"alpha": 0.002 * n}, PLAN, 4, SPREAD, f"c{n}", rng=n)
        for n in range(1, 11)
    ]
    fit = partial(rb.fit, rb.ACTR, pd.concat(groups), covariates={"tau": "condition"}, chance=0)
    sparse = fit()
    for module in (columns, nonlinear):
        monkeypatch.setattr(module, "FEWEST_SPARSE", 100)
    dense = fit()
    errors = np.sqrt(np.diag(dense.x_covariance))
    assert (np.abs(sparse.x - dense.x) < errors / 20).all()
    assert np.sqrt(np.diag(sparse.x_covariance)) == pytest.approx(errors, rel=0.02)


def test_real_data_agree_with_lme4s_published_fit(shared):
    fit = rb.fit(rb.Weibull, pd.read_csv(shared / "data/lkt.csv"))
    assert fit.x[0] * np.log(10) == pytest.approx(-1.2667, abs=0.0785 / 5)
    assert fit.x[1] == pytest.approx(-0.0892, abs=0.0043 / 5)
    assert fit.x[2] == pytest.approx(0.1257, abs=0.0029 / 5)
    spreads = [fit.spread["alpha"], fit.spread["beta"] / np.log(10), fit.item_spread["alpha"]]
    assert np.log(10) * np.array(spreads) == pytest.approx([0.564, 0.053, 0.426], rel=0.03)
    assert not fit.problems


def test_intervals_cover_the_population():
    runs, covered = 150, 0
    for seed in range(runs):
        summary = rb.fit(rb.EF, rb.simulate(rb.EF, TRUTH, PLAN, 12, SPREAD, rng=seed)).summary()
        covered += (summary["low"] <= pd.Series(TRUTH)) & (pd.Series(TRUTH) <= summary["high"])
    assert (np.abs(covered / runs - 0.95) < 3 * np.sqrt(0.95 * 0.05 / runs)).all()


def test_one_participant_with_one_test_an_item_is_one_learner():
    trials = rb.simulate(rb.EF, TRUTH, rb.Schedule.iid(200), rng=1)
    fit = rb.fit(rb.EF, trials)
    assert fit.params == rb.fit(rb.EF, trials, pooled=True).params
    assert fit.participants.iloc[0].to_dict() == fit.params


def test_a_covariate_finds_its_effect():
    groups = [
        rb.simulate(rb.EF, TRUTH | {"alpha": alpha}, PLAN, 40, SPREAD, name, rng=n)
        for n, (name, alpha) in enumerate([("A", 0.01), ("B", 0.001)])
    ]
    fit = rb.fit(rb.EF, pd.concat(groups), covariates={"alpha": "condition"})
    effect = fit.summary(level=0.999).loc["alpha: condition=B"]
    assert effect["low"] < -1 < effect["high"] < -0.5
    assert fit.spread["alpha"] == pytest.approx(0.3, abs=0.1)


def test_row_order_does_not_matter(trials):
    shuffled, fit = rb.fit(rb.EF, trials.sample(frac=1, random_state=0)), rb.fit(rb.EF, trials)
    pd.testing.assert_frame_equal(shuffled.participants.sort_index(), fit.participants)


def test_results_print_names_as_text(trials):
    fit = rb.fit(
        rb.EF,
        trials.assign(group=np.where(trials["participant"] < "p20", "0", "<script>")),
        covariates={"alpha": "group"},
    )
    assert "<script>" in repr(fit) and "<script>" not in fit._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": {"alpha": "age"}}, "no column 'age'"),
        ({"covariates": {"gamma": "block"}}, "no parameter 'gamma'"),
        ({"covariates": {"alpha": "participant"}}, "over 20 levels"),
        ({"vary": ["tau"]}, "no parameter 'tau'"),
        ({"vary": ["nonsense"], "pooled": True}, "no parameter 'nonsense'"),
        ({"covariates": "condition"}, "which parameter"),
        ({"chance": 4}, "0.25 for four choices"),
    ],
)
def test_mistakes_are_named(trials, options, message):
    with pytest.raises(rb.InputError, match=message):
        rb.fit(rb.EF, trials, **options)


def test_each_item_gets_its_own_estimate():
    kinds = [TRUTH | {"alpha": alpha} for alpha in (0.003, 0.02)]
    easy, hard = (rb.simulate(rb.EF, each, PLAN, 20, rng=n) for n, each in enumerate(kinds))
    fit = rb.fit(rb.EF, pd.concat([easy, hard.assign(item="hard " + hard["item"])]))
    by_kind = np.log10(fit.items["alpha"]).groupby(fit.items.index.str.startswith("hard")).mean()
    assert by_kind.to_numpy() == pytest.approx(np.log10([0.003, 0.02]), abs=0.1)


def test_items_may_differ_in_a_further_parameter():
    plan = rb.Schedule.from_times([0, 60, 200, 260, 900, 1500], items=60)
    trials = rb.simulate(rb.EF, TRUTH, plan, 40, rng=1, item_spread={"beta": 0.2})
    fit = rb.fit(rb.EF, trials, covariates={"beta": "item"})
    assert fit.item_spread["beta"] == pytest.approx(0.2, rel=0.3)


def test_a_covariate_gives_the_same_fit_in_any_unit(trials):
    age = trials["participant"].str[1:].astype(int) % 7
    plain, tiny = (
        rb.fit(rb.EF, trials.assign(age=age * unit), covariates={"alpha": "age"})
        for unit in (1, 1e-6)
    )
    assert tiny.x * [1, 1, 1e-6] == pytest.approx(plain.x)


def test_adequacy_is_that_of_this_fit(trials):
    ability = trials.groupby("participant")["correct"].transform("mean")
    fit = rb.fit(rb.EF, trials.assign(ability=ability), covariates={"alpha": "ability"})
    assert fit.adequacy.subject.mixed.x is fit.x
    losses = [each.adequacy.summary()["log_loss"] for each in (fit, rb.fit(rb.EF, trials))]
    assert losses[0]["EF"] < losses[1]["EF"] and losses[0]["Weibull"] < losses[1]["Weibull"]


def test_a_printed_fit_says_when_its_model_is_ruled_out():
    plan = rb.Schedule.from_times([0, 20, 300, 330, 4000, 4100, 90_000], items=20)
    trials = rb.simulate(rb.Weibull, {"alpha": 0.1, "beta": 0.2, "gamma": 0.3}, plan, 12, rng=1)
    assert "rule EF out" in repr(rb.fit(rb.EF, trials))
    assert "rule Weibull out" not in repr(rb.fit(rb.Weibull, trials))


def test_a_fit_can_be_pickled(trials):
    fit = rb.fit(rb.ACTR, trials)
    assert pickle.loads(pickle.dumps(fit)).predict().equals(fit.predict())


def test_what_omni_cannot_identify_is_named(shared):
    fit = rb.fit(rb.PA, pd.read_csv(shared / "data/omni.csv"))
    assert any(problem.kind == "not identified" and problem.parameter for problem in fit.problems)


def test_an_effect_that_differs_from_person_to_person_keeps_its_coverage():
    runs, covered = 60, 0
    for seed in range(runs):
        both = [
            rb.simulate(rb.EF, TRUTH, PLAN, 16, {"alpha": 0.3}, rng=[seed, n]).assign(
                condition=str(n)
            )
            for n in (0, 1)
        ]
        effect = (
            rb.fit(rb.EF, pd.concat(both), covariates={"alpha": "condition"}).summary().iloc[-1]
        )
        covered += effect["low"] < 0 < effect["high"]
    assert covered / runs > 0.95 - 3 * np.sqrt(0.95 * 0.05 / runs)


def people_on_their_own_schedules(model, seed, people=24):
    """They differ in τ alone, which PPE's b and ACT-R's d can nearly mimic."""
    rng, tables = np.random.default_rng(seed), []
    for person in range(people):
        times = np.cumsum(rng.lognormal(np.log(200 * 1.4 ** np.arange(8)), 0.5))
        plan = rb.Schedule.from_times(times, items=20, trial_time=1)
        table = rb.simulate(model, model.defaults, plan, 1, {"tau": 0.05}, rng=rng)
        tables.append(table.assign(participant=person))
    return pd.concat(tables)


@pytest.mark.parametrize("model", [rb.PPE, rb.ACTR], ids=repr)
def test_the_search_reaches_its_tolerance_on_a_ridge(model, monkeypatch):
    monkeypatch.setattr(nonlinear, "_SETTLED", 0)
    for seed in range(10):
        fit = rb.fit(model, people_on_their_own_schedules(rb.PPE, seed), chance=0)
        assert "not converged" not in {problem.kind for problem in fit.problems}, seed
