"""Guessing, from the link up to a table's likelihood."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rbitlab as rb
from rbitlab.inference.likelihood import Likelihood
from rbitlab.inference.pooled import fit_pooled
from rbitlab.memory.guessing import Guessing
from rbitlab.memory.links import logistic, survival
from rbitlab.study.chance import chance_by_trial
from rbitlab.study.trials import Table

ETA = np.linspace(-4, 2, 13)
SCHEDULE = rb.Schedule.blocks(10, 5, [30, 200, 600])


def derivative(function, step=1e-3):
    near, far = (function(ETA + n * step) - function(ETA - n * step) for n in (1, 2))
    return (8 * near - far) / (12 * step)


@pytest.mark.parametrize("plain", [survival, logistic])
@pytest.mark.parametrize("chance", [0.25, np.linspace(0, 0.6, 13)])
def test_the_link_matches_its_closed_form_and_finite_differences(plain, chance):
    link = Guessing(plain, chance)
    p = chance + (1 - chance) * plain.recall(ETA)
    information = derivative(link.recall) ** 2 / (p * (1 - p))
    loglik, score, curvature = link.terms(ETA, 3, 2)
    assert_allclose(link.recall(ETA), p)
    assert_allclose(link.slope(ETA), derivative(link.recall), 1e-6)
    assert_allclose(loglik, 3 * np.log(p) + 2 * np.log1p(-p))
    assert_allclose(score, derivative(lambda eta: link.terms(eta, 3, 2)[0]), 1e-6)
    assert_allclose(curvature, 5 * information, 1e-6)
    assert_allclose(link.weight(ETA)[0], information, 1e-6)
    assert_allclose(link.weight(ETA)[1], derivative(lambda eta: np.log(link.weight(eta)[0])), 1e-6)
    assert_allclose(link.inverse(p)[:-1], ETA[:-1], atol=1e-9)


def test_a_model_with_chance_shares_its_formula_and_leaves_the_original_alone():
    for model in (rb.EF, rb.PPE.with_rt()):
        guessing = model.with_chance(0.5).with_chance(0.25)
        plain = model.predict(model.defaults, [0, 60, 900])
        assert_allclose(guessing.predict(model.defaults, [0, 60, 900]), 0.25 + 0.75 * plain)
        assert guessing.joint is model.joint
        assert guessing.with_chance(0).link is model.link
    assert rb.PPE.with_chance(0.25).with_rt().base.chance == 0.25


@pytest.mark.parametrize("model", [rb.EF, rb.ACTR, rb.PPE.with_rt(deadline=3)], ids=str)
def test_each_trial_keeps_its_own_chance_through_subsets_and_merging(model):
    table = Table.of(rb.simulate(model, model.defaults, SCHEDULE, 4, rng=1))
    person = table.codes("participant")[0]
    chance = np.where(np.arange(len(person)) % 4, 0.25, 0.5)
    whole = Likelihood.of_table(model, table, chance=chance)
    x = whole.center
    parts = [
        Likelihood.of_table(model, table, chance=c).of_trials(np.flatnonzero(chance == c))
        for c in (0.25, 0.5)
    ]
    assert_allclose(whole.loglik(x), sum(part.loglik(x) for part in parts))
    assert_allclose(whole.of_trials(chance == 0.5)(x)[1], parts[1](x)[1])
    merged, place = whole.merged(person)
    assert_allclose(merged(x)[1], whole(x)[1])
    assert_allclose(merged.recall(merged.theta(x))[place], whole.recall(whole.theta(x)))
    assert fit_pooled(merged).converged.all()


@pytest.mark.parametrize("correct", [0.0, 1.0])
def test_a_fit_with_guessing_stays_finite_where_no_maximum_exists(correct):
    table = Table.of(rb.simulate(rb.EF, rb.EF.defaults, SCHEDULE, rng=1).assign(correct=correct))
    chance = np.resize([0.25, 0.5], len(table.correct))
    found = fit_pooled(Likelihood.of_table(rb.EF, table, chance=chance))
    assert found.penalized.all() and found.converged.all() and np.isfinite(found.x).all()


def test_chance_is_a_number_a_column_or_a_dict_by_condition():
    trials = rb.simulate(rb.EF, rb.EF.defaults, SCHEDULE, 2, rng=1)
    trials["condition"] = np.where(trials["participant"] == "p1", "A", "B")
    table = Table.of(trials.assign(floor=trials["condition"].map({"A": 0.25, "B": 0.5})))
    assert chance_by_trial(table, 0.25) == chance_by_trial(table, {"A": 0.25, "B": 0.25}) == 0.25
    for chance in ("floor", {"B": 0.5, "A": 0.25}):
        assert_allclose(chance_by_trial(table, chance), np.repeat([0.25, 0.5], 30))
    for wrong in (4, -0.1, "nothing", "item", {"A": 0.25}, [0.25], None):
        with pytest.raises(rb.InputError):
            chance_by_trial(table, wrong)
