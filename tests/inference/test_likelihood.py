import numpy as np
import pandas as pd
import pytest

import rbitlab as rb
from rbitlab.inference.covariates import Covariate
from rbitlab.inference.crossed import terms_of
from rbitlab.inference.likelihood import Likelihood
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.links import logistic, survival
from rbitlab.study.trials import Table

each_model = pytest.mark.parametrize("model", CATALOG, ids=repr)


def central_differences(function, x, step=1e-6):
    return np.array(
        [(function(x + step * e) - function(x - step * e)) / (2 * step) for e in np.eye(len(x))]
    )


@each_model
def test_derivatives_match_finite_differences(model, ragged):
    table = Table.of(ragged)
    terms = terms_of(model, Covariate.of(table, "age", model.params[0]).shifts(table))
    likelihood = Likelihood.of_table(model, table, terms)
    x = likelihood.center + 0.001
    gradient, hessian = likelihood(x)[1], -likelihood.observed_information(x)
    assert gradient == pytest.approx(central_differences(likelihood.loglik, x), rel=1e-5)
    assert hessian == pytest.approx(central_differences(lambda x: likelihood(x)[1], x), rel=1e-5)


@pytest.mark.parametrize("model", [model for model in CATALOG if not model.uses_outcomes], ids=repr)
def test_each_trace_is_scored_from_its_own_exposures(model, ragged):
    expected = 0.0
    for _, trace in ragged.groupby(["participant", "item"]):
        trace = trace.assign(time_s=trace["time_s"] + 1e-9 * np.arange(len(trace)))
        for _, trial in trace.dropna(subset="correct").iterrows():
            past = trace[trace["exposure"] & (trace["time_s"] < trial["time_s"])]
            if len(past):
                (recall,) = model.curve(model.defaults, past["time_s"], [trial["time_s"]])
                expected += recall
    table = Table.of(ragged)
    recall = model.probability(model.to_fitting(model.defaults), table.history)
    assert recall.sum() == pytest.approx(expected)


@each_model
def test_merging_alike_trials_changes_nothing(model):
    schedules = [
        rb.Schedule.blocks(8, pace, [10, 200, 50], refresh_on_failure=False) for pace in (3, 5)
    ]
    trials = pd.concat(
        [
            rb.simulate(model, model.defaults, s, 4, condition=str(n), rng=n)
            for n, s in enumerate(schedules)
        ]
    )
    table = Table.of(trials)
    whole = Likelihood.of(model, table.history, table.correct)
    merged, place = whole.merged(table.codes("participant")[0])
    assert place.max() + 1 < len(place)
    for ours, theirs in zip(merged(whole.center), whole(whole.center), strict=True):
        assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("link", [survival, logistic])
def test_links_stay_finite_and_exact_in_the_tails(link):
    eta = np.array([-1e4, -40.0, 0.0, 40.0, 1e4])
    for hits in (0.0, 1.0):
        assert np.isfinite(link.terms(eta, np.full(5, hits), np.full(5, 1 - hits))).all()
    # Forty units into either link's lower tail, the rare outcome has probability exp(-40).
    rare = np.array([float(link is logistic)])
    assert link.terms(eta[[1]], rare, 1 - rare)[0] == pytest.approx(-40)


def test_a_covariate_gives_the_same_fit_in_any_unit():
    trials = rb.simulate(rb.EF, rb.EF.defaults, rb.Schedule.blocks(40, 1, [30, 90]), 30, rng=1)
    size = np.random.default_rng(2).random(len(trials))
    slopes = [
        unit
        * rb.fit(rb.EF, trials.assign(size=size * unit), True, covariates={"alpha": "size"}).x[2]
        for unit in (1, 1e-6, 1e9)
    ]
    np.testing.assert_allclose(slopes, slopes[0], 1e-6)
