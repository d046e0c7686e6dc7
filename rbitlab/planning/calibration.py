"""Power where no formula gives the test of `compare`: for two paces, or uneven frequencies.

There `compare` itself is run on some whole simulated studies, and its z-scores are regressed on the
error in their observed gaps, whose distribution is known from thousands of quick studies. That
control variate removes most of the Monte Carlo error.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from rbitlab.aliases import Array
from rbitlab.inference.comparison.comparing import compare
from rbitlab.inference.comparison.verdict import ALPHA
from rbitlab.planning.design import Design, item_set_and_turn
from rbitlab.planning.scenario import Scenario, shifted
from rbitlab.planning.simulated_studies import correlated
from rbitlab.study.simulation import replay

_MOST_TESTS = 20_000  # in one whole study. Larger ones are extrapolated to.
_FEWEST_RUNS = 5


class Run(NamedTuple):
    """One whole study. The arrays are by pair, and `z` is NaN where `compare` made no test."""

    size: int
    gap: Array
    z: Array


def _simulated_study(
    scenario: Scenario, design: Design, size: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, Array]:
    """Its trial table, and each technique's share of right answers on the tests that count."""
    count = design.techniques
    item_count = max(schedule.item.max() for schedule in design.schedules) + 1
    correlation = design.correlation if design.within else 0.0
    people = correlated(scenario.people, correlation, (count, size), rng)
    shape = (count, design.item_sets * item_count)
    items = correlated(scenario.items, design.item_correlation, shape, rng)
    turn_length = max(schedule.duration for schedule in design.schedules) + 1

    frames, rates = [], []
    for technique, schedule in enumerate(design.schedules):
        item_set, turn = item_set_and_turn(np.arange(size), technique, design.item_sets)
        own_items = items[technique][item_count * item_set[:, None] + design.item[technique]]
        history, correct = replay(
            scenario.model.with_chance(design.chances[technique]),
            shifted(scenario.techniques[technique], people[technique], own_items),
            schedule,
            rng.random((size, schedule.tests)),
            rng if design.shuffle else None,
        )
        traces = history.traces
        outcome = np.full(len(traces.time), np.nan)
        outcome[history.rows] = correct
        item = np.tile(schedule.item[schedule.by_item], size)
        columns = {
            "participant": traces.learner + (0 if design.within else technique * size),
            "condition": str(technique),
            "item": item_count * item_set[traces.learner] + item,
            "time_s": traces.time + turn_length * turn[traces.learner],
            "correct": outcome,
            "exposure": traces.exposure,
        }
        frames.append(pd.DataFrame(columns))
        rates.append(correct[:, design.counted[technique]].mean())
    return pd.concat(frames, ignore_index=True), np.array(rates)


def run_compare(scenario: Scenario, design: Design, size: int, rng: np.random.Generator) -> Run:
    """On a study of `size` participants a technique, or as near to that as is quick."""
    size = min(size, max(_MOST_TESTS // sum(own.tests for own in design.schedules), 12))
    trials, rates = _simulated_study(scenario, design, size, rng)
    chance = {str(technique): own for technique, own in enumerate(design.chances)}
    result = compare(trials, tests=design.tests, chance=chance if any(design.chances) else None)
    z = np.full(len(design.pairs), np.nan)
    for place, judgement in enumerate(result.judgements):
        if judgement.tested:
            # From the interval, as the p-value is already corrected for the number of pairs.
            lead, low, high = judgement.adjusted[:3]
            reach = lead - low if lead > 0 else high - lead
            z[place] = ndtri(1 - ALPHA / 2) * lead / max(reach, 1e-9)
    return Run(size, np.array([rates[one] - rates[other] for one, other in design.pairs]), z)


class Calibration(NamedTuple):
    """By pair. A study's z-score has a mean of `lead` over the gap's SD, and this `scatter`."""

    lead: Array
    lead_se: Array
    scatter: Array
    tested: Array  # the share of studies in which `compare` can make the test

    @classmethod
    def at_no_cost(cls, scenario: Scenario, design: Design) -> "Calibration":
        """Before any run: as if allowing for the schedule lost nothing."""
        recall = np.array([0, *scenario.points(design)]) / 100
        lead = np.array([recall[one] - recall[other] for one, other in design.pairs])
        ones = np.ones(len(lead))
        return cls(lead, np.abs(lead) / 4, ones, ones)

    @classmethod
    def fit(cls, runs: list[Run], sizes: Array, gaps: Array) -> "Calibration":
        """`gaps` are those of the quick studies, as [batch, size, pair, study]."""
        run_sizes, run_gaps, z = (np.array(each) for each in zip(*runs, strict=True))
        by_pair = []
        for pair, own in enumerate(np.moveaxis(gaps, 2, 0)):
            tested = np.isfinite(z[:, pair])
            if tested.sum() < _FEWEST_RUNS:
                by_pair.append((0.0, 0.0, 1.0, 0.0))
                continue
            variance = np.interp(1 / run_sizes, 1 / sizes[::-1], own.var((0, 2))[::-1])
            sd = np.sqrt(variance + 1e-12)
            x = np.column_stack([1 / sd, (run_gaps[:, pair] - own[:, -1].mean()) / sd])[tested]
            inverse = np.linalg.pinv(x.T @ x)
            lead, slope = coefficients = inverse @ x.T @ z[tested, pair]
            unexplained = np.sum((z[tested, pair] - x @ coefficients) ** 2) / (len(x) - 2)
            lead_se = np.sqrt(unexplained * inverse[0, 0])
            by_pair.append((lead, lead_se, np.sqrt(slope**2 + unexplained), tested.mean()))
        return cls(*np.array(by_pair).T)

    def p_values(self, gaps: Array, errors: float = 0.0) -> Array:
        """For the quick studies' `gaps`, with each lead larger by so many standard `errors`."""
        lead = self.lead + errors * np.sign(self.lead) * self.lead_se
        deviation = gaps - gaps.mean((0, 3), keepdims=True)
        sd = deviation.std((0, 3), keepdims=True) + 1e-6
        z = (lead[:, None] + self.scatter[:, None] * deviation) / sd
        is_tested = np.arange(gaps.shape[-1]) < self.tested[:, None] * gaps.shape[-1]
        return np.where(is_tested, 2 * ndtr(-np.abs(z)), np.nan)
