import pickle
from math import inf

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import rbitlab as rb
from rbitlab.memory.symbols import Past, age, dt, k, logistic, survival

PARAMS = [
    rb.Param("free", 0.3),
    rb.Param("above", 2, (1, inf)),
    rb.Param("below", 0.4, (-inf, 1)),
    rb.Param("between", 3, (2, 5)),
    rb.Param("rate", 0.01, (0, inf), decades=True),
]


@pytest.mark.parametrize("param", PARAMS, ids=str)
@given(st.floats(-5, 5))
def test_scales_agree(param, x):
    value, slope = param.rescale(x, "natural")
    symbol = sp.Symbol("x")
    assert param.bounds[0] < value < param.bounds[1]
    assert param.to_fitting(value) == pytest.approx(x, abs=1e-9)
    assert float(param.in_terms_of(symbol).subs(symbol, x)) == pytest.approx(value)
    assert float(param.in_terms_of(symbol).diff(symbol).subs(symbol, x)) == pytest.approx(slope)


def test_linearity_is_found_from_the_declaration():
    models = [rb.EF, rb.Weibull, rb.Practice, rb.ACTR, rb.PA, rb.PPE]
    assert [model.formula.linear for model in models] == [True] * 3 + [False] * 3


def test_a_sum_of_a_constant_counts_the_exposures():
    gain = rb.Param("gain", 0.5)
    counting = rb.Model("Counting", logistic(Past(gain)))
    assert counting.predict({"gain": 0.5}, [0, 1, 2, 3]) == pytest.approx(
        1 / (1 + np.exp([-0.5, -1, -1.5]))
    )


def test_latex_is_derived():
    assert r"\Delta t" in rb.EF.latex
    assert r"\sum_j" in rb.ACTR.latex


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: rb.Model("m", PARAMS[0] * dt), "survival"),
        (lambda: rb.Model("m", survival(dt)), "at least one"),
        (lambda: rb.Model("m", survival(PARAMS[0] * sp.Symbol("q"))), "but not q"),
        (lambda: rb.Model("m", survival(PARAMS[0] * age)), "Outside Past"),
        (lambda: rb.Model("m", logistic(Past(PARAMS[0] * k))), "Inside Past"),
        (lambda: rb.Model("m", logistic(PARAMS[0] + rb.Param("free", 1))), "its own name"),
        (lambda: rb.EF.predict({"alpha": -2.5, "beta": 0.5}, [0, 1]), "not its logarithm"),
        (lambda: rb.EF.predict({"alpha": 0.01}, [0, 1]), "needs a value for beta"),
        (lambda: rb.EF.predict({"alpha": 0.01, "Beta": 0.5}, [0, 1]), "no parameter 'Beta'"),
        (lambda: rb.EF.predict(rb.EF.defaults, [5, 1]), "earliest to latest"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(rb.InputError, match=message):
        mistake()


ODD = {
    "guessing floor": lambda rate, g: -sp.log(0.25 + 0.75 * sp.exp(-rate * dt * (1 + k) ** -g)),
    "zero to a power": lambda rate, g: rate * dt / (1 + k**g),
    "maximum": lambda rate, g: rate * dt / sp.Max(1, g * k),
    "pieces": lambda rate, g: rate * dt * sp.Piecewise((1, k < 1), (sp.exp(-g), True)),
    "special function": lambda rate, g: rate * dt * sp.erfc(g * k / 5),
}


@pytest.mark.parametrize("name", ODD)
def test_models_of_odd_shapes_predict_and_fit(name):
    rate, g = rb.Param("rate", 0.004, (0, inf), decades=True), rb.Param("g", 1.3, slider=(0.5, 3))
    hazard, times = ODD[name](rate, g), [0, 100, 400, 900, 1500]
    model = rb.Model(name, survival(hazard))
    steps = enumerate(np.diff(times))
    expected = [
        float(sp.exp(-hazard.subs({rate: 0.004, g: 1.3, k: n, dt: gap}))) for n, gap in steps
    ]
    assert model.predict(model.defaults, times) == pytest.approx(expected)
    fit = rb.fit(
        model, rb.simulate(model, model.defaults, rb.Schedule.from_times(times, 1000), rng=1)
    )
    assert not fit.problems
    assert (
        np.abs(fit.x - model.to_fitting(model.defaults)) < 4 * np.sqrt(np.diag(fit.x_covariance))
    ).all()


def test_models_and_results_can_be_pickled():
    trials = rb.simulate(
        rb.PA, rb.PA.defaults, rb.Schedule.from_times([0, 20, 100, 900], 30), 4, rng=1
    )
    fit = rb.fit(rb.PA, trials, pooled=True)
    restored = pickle.loads(pickle.dumps(fit))
    assert restored.summary().equals(fit.summary())
    assert rb.fit(restored.model, trials, pooled=True).params == pytest.approx(fit.params)
