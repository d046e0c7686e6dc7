"""The catalog against published values and against its equations, written out as plain loops."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbitlab as rb
from rbitlab.memory.catalog import CATALOG


def test_ppe_test_vector():
    params = {"a": 0, "b": 0.04, "m": 0.08, "tau": 0.9, "s": 0.04}
    recall = rb.PPE.predict(params, [0, 10, 60, 3600, 86400])
    assert recall == pytest.approx([0.57450876, 0.08545376, 0.00199403, 0.00031932], abs=5e-9)


def test_pa_test_vector():
    params = {"a": 0.177, "c": 0.217, "tau": -0.704, "s": 0.255}
    recall = rb.PA.predict(params, [0, 126, 252, 4844, 5877])
    assert recall == pytest.approx([0.35522173, 0.74235115, 0.29072148, 0.58282187], abs=5e-9)


def by_hand(model, p, times, outcomes):
    decays, recall = [p.get("a")], []
    for n in range(1, len(times)):
        ages, wins = [times[n] - t for t in times[:n]], sum(outcomes[: n - 1])
        if model is rb.EF or model is rb.Weibull:
            hazard = p["alpha"] * (1 - p["beta"]) ** (n - 1) * ages[-1] ** p.get("gamma", 1)
        elif model is rb.Practice:
            hazard = (
                p["alpha"] * (1 + wins) ** -p["a"] * (n - wins) ** -p["b"] * ages[-1] ** p["gamma"]
            )
        elif model is rb.ACTR:
            strength = math.log(sum(age ** -p["d"] for age in ages))
        elif model is rb.PA:
            strength = math.log(sum(age**-decay for age, decay in zip(ages, decays, strict=True)))
            decays.append(p["a"] + p["c"] * math.exp(strength))
        else:
            stability = sum(1 / math.log(lag + math.e) for lag in np.diff(times[:n])) / max(
                n - 1, 1
            )
            elapsed = sum(age**0.4 for age in ages) / sum(age**-0.6 for age in ages)
            strength = (p["a"] + n) ** 0.1 * elapsed ** -(p["b"] + p["m"] * stability)
        recall.append(
            math.exp(-hazard)
            if "alpha" in p
            else 1 / (1 + math.exp((p["tau"] - strength) / p["s"]))
        )
    return recall


@pytest.mark.parametrize("model", CATALOG, ids=repr)
@given(st.lists(st.tuples(st.floats(1, 1e6), st.integers(0, 1)), min_size=1, max_size=12))
def test_predictions_follow_the_equations(model, steps):
    times, outcomes = np.cumsum([0, *(gap for gap, _ in steps)]), [outcome for _, outcome in steps]
    expected = by_hand(model, model.defaults, times, outcomes)
    assert model.predict(model.defaults, times, outcomes) == pytest.approx(
        expected, rel=1e-8, abs=1e-300
    )


@pytest.mark.parametrize("model", CATALOG, ids=repr)
def test_tied_times_give_probabilities(model):
    recall = model.predict(model.defaults, [0] * 12 + [5, 5, 3e7])
    assert ((recall >= 0) & (recall <= 1)).all()


@pytest.mark.parametrize("model", CATALOG, ids=repr)
def test_a_curve_passes_through_the_predictions(model):
    times = [10, 70, 400, 2000]
    curve = model.curve(model.defaults, times, [5, *times[1:]])
    assert np.isnan(curve[0])
    assert curve[1:] == pytest.approx(model.predict(model.defaults, times))
