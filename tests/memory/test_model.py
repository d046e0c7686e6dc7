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
    assert counting.predict({"gain": 0.5}, [0, 1, 2, 3]) == pytest.approx(1 / (1 + np.exp([-0.5, -1, -1.5])))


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
