import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import rbitlab as rb

TRUTH = {"alpha": 0.01, "beta": 0.4}
SPREAD = {"alpha": 0.3, "beta": 0.15}
PLAN = rb.Schedule.from_times([0, 60, 200, 260, 900, 1500], items=15)
LME4 = """
d <- read.csv(commandArgs(TRUE)[1])
m <- lme4::glmer(1 - correct ~ k + log(dt) + (k | participant), d, binomial("cloglog"))
found <- c(lme4::fixef(m), sqrt(diag(as.matrix(vcov(m)))), attr(lme4::VarCorr(m)[[1]], "stddev"))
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
    recall = model.probability(list(theta[:, :, None]), fit.table.history.take(slice(5))).clip(
        1e-300, 1 - 1e-16
    )
    hits = trials.dropna().groupby(["participant", "block"])["correct"].sum().unstack().to_numpy()
    prior = -(z**2).sum(0) / 2
    joint = hits @ np.log(recall).T + (15 - hits) @ np.log1p(-recall).T + prior - logsumexp(prior)
    marginal = logsumexp(joint, axis=1, keepdims=True)
    # Three nodes a dimension leave an error of about a hundredth for each participant.
    assert fit.loglik == pytest.approx(marginal.sum(), abs=0.4)
    expected = np.exp(joint - marginal) @ theta[varying].T
    assert (np.abs(fit.population.estimates - expected) < 0.05 * expected.std(0)).all()


def test_agrees_with_lme4(trials, with_history, tmp_path):
    has_lme4 = (
        shutil.which("Rscript")
        and not subprocess.run(["Rscript", "-e", "library(lme4)"]).returncode
    )
    if not has_lme4 and not os.environ.get("CI"):
        pytest.skip("needs R with lme4")
    with_history(trials).to_csv(tmp_path / "trials.csv")
    printed = subprocess.run(
        ["Rscript", "-e", LME4, tmp_path / "trials.csv"], capture_output=True, check=True
    )
    means, errors, spread = np.split(json.loads(printed.stdout), [3, 6])
    fit, to_ln = rb.fit(rb.Weibull, trials), np.array([np.log(10), 1, 1])
    assert (np.abs(fit.x * to_ln - means) < errors / 5).all()
    assert np.sqrt(np.diag(fit.x_covariance)) * to_ln == pytest.approx(errors, rel=0.05)
    assert list(fit.spread.values()) * to_ln[:2] == pytest.approx(spread, rel=0.05)


def test_real_data_agree_with_lme4s_published_fit(shared):
    fit = rb.fit(rb.Weibull, pd.read_csv(shared / "data/lkt.csv"))
    assert fit.x[0] * np.log(10) == pytest.approx(-1.1956, abs=0.0318 / 5)
    assert fit.x[1] == pytest.approx(-0.0839, abs=0.0042 / 5)
    assert fit.x[2] == pytest.approx(0.1179, abs=0.0028 / 5)
    assert [fit.spread["alpha"] * np.log(10), fit.spread["beta"]] == pytest.approx(
        [0.526, 0.052], rel=0.03
    )


def test_intervals_cover_the_population():
    runs, covered = 150, 0
    for seed in range(runs):
        summary = rb.fit(rb.EF, rb.simulate(rb.EF, TRUTH, PLAN, 12, SPREAD, rng=seed)).summary()
        covered += (summary["low"] <= pd.Series(TRUTH)) & (pd.Series(TRUTH) <= summary["high"])
    assert (np.abs(covered / runs - 0.95) < 3 * np.sqrt(0.95 * 0.05 / runs)).all()


def test_one_participant_is_one_learner(trials):
    alone = trials[trials["participant"] == "p01"]
    fit = rb.fit(rb.EF, alone)
    assert fit.params == rb.fit(rb.EF, alone, pooled=True).params
    assert fit.participants.loc["p01"].to_dict() == fit.params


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
    ],
)
def test_mistakes_are_named(trials, options, message):
    with pytest.raises(rb.InputError, match=message):
        rb.fit(rb.EF, trials, **options)


def test_items_that_differ_are_named_and_can_be_allowed_for(trials):
    uneven = rb.simulate(rb.EF, TRUTH, PLAN, 40, SPREAD, rng=1, item_spread={"alpha": 0.4})
    assert not rb.fit(rb.EF, trials).problems
    assert [problem.kind for problem in rb.fit(rb.EF, uneven).problems] == ["items differ"]
    fit = rb.fit(rb.EF, uneven, covariates={"alpha": "item"})
    low, high = fit.summary(level=0.999).loc["beta", ["low", "high"]]
    assert low < TRUTH["beta"] < high and not fit.problems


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
