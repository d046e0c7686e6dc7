from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

import rbitlab as rb
from rbitlab import report
from rbitlab.inference.analysis import analyze
from rbitlab.logs.study import Study
from rbitlab.report.methods import methods
from rbitlab.study import samples

REAL = [name for name, make in samples.SAMPLES.items() if make in samples.CREDITS]


def first_test_differs(trials):
    tests = trials.dropna(subset="correct").sort_values("time_s")
    first = tests.groupby(["condition", "participant", "item"]).head(1)
    rates = first.groupby(["participant", "condition"])["correct"].mean().unstack()
    return ttest_rel(rates["BodyLoci"], rates["Marking menu"], alternative="less").pvalue < 0.025


@pytest.mark.parametrize(("seconds", "low", "high"), [(10, 0.9, 1), (5, 0, 0.4), (4, 0, 0.15)])
def test_the_replicas_first_test_differs_through_pace_alone(seconds, low, high):
    share = np.mean([first_test_differs(samples.bodyloci(seconds, seed)) for seed in range(20)])
    assert low <= share <= high


def test_the_opening_sample_differs_as_run_but_not_with_the_schedule_allowed_for():
    assert next(iter(samples.SAMPLES.values())) is samples.bodyloci
    results = [rb.compare(samples.bodyloci(rng=seed)) for seed in range(10)]
    answers = [(each.as_run["verdict"].item(), each.verdict) for each in results]
    assert answers.count(("differ", "no evidence")) >= 8
    opening = rb.compare(samples.bodyloci())
    assert (opening.as_run["verdict"].item(), opening.verdict) == ("differ", "no evidence")


@pytest.mark.parametrize("name", REAL)
def test_a_real_sample_is_credited_and_never_called_simulated(name):
    analysis = replace(analyze(Study.sample(name), rb.EF), timing=None)  # the slow part
    assert samples.CREDITS[samples.SAMPLES[name]] in methods(analysis).lead
    assert "simulated" not in report.as_text(analysis).lower()
