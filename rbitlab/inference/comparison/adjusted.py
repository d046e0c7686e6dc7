"""The gap between two conditions with the schedule allowed for, under one memory model.

Near its fit the model is linear. There each condition gets a shift of the predictor, beside the
model's own parameters, its misfit, and the adjustments for order and covariates.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.comparison import misfit
from rbitlab.inference.comparison.cell import Sides, sample_of
from rbitlab.inference.comparison.design import Design, Pair
from rbitlab.inference.crossed import ITEMS, PEOPLE, Crossed, level_parameters
from rbitlab.inference.expected import recall_over_outcomes
from rbitlab.inference.mixed.columns import Columns, Partial
from rbitlab.inference.mixed.effects import Nested
from rbitlab.inference.mixed.equations import Layout
from rbitlab.inference.mixed.linear import LinearFit, fit_linear

_SHIFT_SD = 10.0  # the weak prior of a condition's shift, on the scale of the predictor
_FIRST_SIZE = 0.1
_TOLERANCE = 0.05
_NUDGE = 1e-5


class Effect(NamedTuple):
    """The first condition's advantage in recall, were both on the two conditions' schedules."""

    advantage: float
    low: float
    high: float
    p_value: float
    gradient: Array  # of the advantage, by coefficient
    schedule_se: float  # of the schedule's share of the observed gap


class _Tests(NamedTuple):
    """`nodes` are each test's predictor, one SD of its uncertainty to either side."""

    link: Any
    nodes: Array
    slope: Array  # of the predictor, by a shift

    def recall(self, shifts: Array) -> Array:
        """The mean over the tests, after each of several further shifts."""
        return self.link.recall(self.nodes + shifts[:, None, None] * self.slope).mean((1, 2))

    def steepness(self) -> Array:
        """Of each test's recall, by its predictor."""
        return self.link.slope(self.nodes).mean(0)


@dataclass(frozen=True, eq=False)
class Adjusted:
    """Each condition has its own shift in each `stratum` of the tests."""

    fit: Crossed
    design: Design
    stratum: Array
    curves: Array

    @cached_property
    def _level(self) -> int:
        """The random column of the level parameter."""
        return self.fit.mixed.columns.index(level_parameters(self.fit.model)[0])

    @cached_property
    def _slope(self) -> Array:
        """Of each test's predictor by the shift: about 1 or -1."""
        return self.fit.mixed.point.random[self._level]

    @cached_property
    def _fitted_shifts(self) -> Array:
        """Each condition's shift in the fit, where their coefficients follow the parameters."""
        first = len(self.fit.model.params)
        steps = self.fit.mixed.x[first : first + len(self.design.conditions) - 1]
        return np.append(0, steps) * self.fit.mixed.point.sensitivity[self._level]

    @cached_property
    def _others(self) -> Array:
        """The fit's coefficients that are not the conditions'."""
        first = len(self.fit.model.params)
        last = first + len(self.design.conditions) - 1
        return np.delete(np.arange(len(self.fit.mixed.x)), slice(first, last))

    @cached_property
    def _schedule_columns(self) -> Array:
        """The misfit's curves, then the fit's other coefficients."""
        likelihood = self.fit.mixed.likelihood
        # Taken at no shift, so that a noise parameter does not rescale the conditions' gap.
        unshifted = likelihood.with_terms([likelihood.terms[n] for n in self._others])
        _, (slopes,) = unshifted.linearize(unshifted.theta(self.fit.mixed.x[self._others]))
        return np.vstack([self.curves, slopes])

    def _shift_columns(self) -> list[Partial]:
        """For each stratum, one for each condition."""
        cells = [
            tests[self.stratum[tests] == stratum]
            for stratum in range(self.stratum.max() + 1)
            for tests in self.design.tests_of
        ]
        return [Partial(self._slope[cell], cell) for cell in cells]

    def _shape_columns(self) -> list[Partial]:
        """A technique may also change the shape of the curve, by about as much as people do.

        These columns average to nothing in each stratum, so the shifts stay the mean gaps.
        """
        mixed = self.fit.mixed
        weighted = mixed.terms.weight * self._slope
        columns = []
        for place, column in enumerate(mixed.factors[PEOPLE].main):
            if column != self._level:
                slope = mixed.point.random[column]
                overlap = np.bincount(self.stratum, weighted * slope)
                size = np.bincount(self.stratum, weighted * self._slope) + 1e-12
                shape = slope - (overlap / size)[self.stratum] * self._slope
                sd = np.sqrt(mixed.covariances[PEOPLE][place, place])
                columns += [Partial(sd * shape[tests], tests) for tests in self.design.tests_of]
        return columns

    @cached_property
    def _carry_over(self) -> float:
        """Where a model counts answers, a shift also acts through the successes that it brings.

        This is its whole effect on mean recall, as a multiple of the direct one.
        """
        model, mixed = self.fit.model, self.fit.mixed
        if not model.uses_outcomes:
            return 1.0
        table = self.fit.setting.table
        table = replace(table, tests=np.flatnonzero(table.traces.scored))
        level = level_parameters(model)[0]
        theta = np.array([np.mean(each) for each in mixed.likelihood.theta(mixed.x)])
        whole = recall_over_outcomes(model, list(theta[:, None]), table)[1 + level, 0]
        jet = model.formula.bind(table.history)(list(theta), 1)[0]
        direct = np.mean(model.link.slope(jet[0]) * jet[1 + level])
        return float(np.clip(np.nan_to_num(whole / direct, nan=1), 0.5, 2))

    def _layout(self) -> tuple[Layout, list[Array]]:
        """The random effects, and their covariances to start from."""
        mixed, condition = self.fit.mixed, self.design.condition
        if not self.stratum.any():
            return mixed.layout, mixed.covariances
        cell = self.stratum * len(self.design.conditions) + condition
        groupings = {PEOPLE: [self.stratum, cell], ITEMS: [self.stratum]}
        factors, covariances = [], []
        for number, groups in groupings.items():
            fitted, covariance = mixed.factors[number], mixed.covariances[number]
            finer = [Nested(self._level, group) for group in groups] if fitted.size else []
            factors.append(fitted.with_nested(finer))
            start = factors[-1].starting_covariance(0.1)
            start[: fitted.size, : fitted.size] = covariance
            covariances.append(start)
        return Layout(factors, condition=condition), covariances

    @cached_property
    def linear(self) -> LinearFit:
        """The columns are the misfit's curves, the fit's other coefficients, the shifts, and the
        shapes. The response is the working residual, plus the fitted effects and shifts.
        """
        mixed, condition = self.fit.mixed, self.design.condition
        point, terms, likelihood = mixed.point, mixed.terms, mixed.likelihood
        shifts, shapes = self._shift_columns(), self._shape_columns()
        x = Columns.of([*self._schedule_columns, *shifts, *shapes], len(condition))
        fitted = point.random_part + self._slope * self._fitted_shifts[condition]
        layout, covariances = self._layout()
        equations = layout.equations(
            x, point.random, terms.weight, terms.score + terms.weight * fitted
        )

        curves = slice(0, len(self.curves))
        sd = np.concatenate(
            [
                np.full(len(self.curves), _FIRST_SIZE),
                likelihood.width[self._others],
                np.full(len(shifts), _SHIFT_SD),
                np.ones(len(shapes)),
            ]
        )
        mean = np.zeros(len(sd))
        mean[curves.stop : len(self._schedule_columns)] = (likelihood.center - point.x)[
            self._others
        ]
        first = equations.solve(covariances, sd**-2.0, mean)
        sd[curves] = misfit.likeliest_size(first, curves, _FIRST_SIZE)
        return fit_linear(equations, covariances, sd**-2.0, mean, tolerance=_TOLERANCE)

    def _contrast(self, weights: dict[int, float], stratum: int) -> Array:
        """Of the conditions' shifts in one stratum."""
        contrast = np.zeros(len(self.linear.solution.x))
        start = len(self._schedule_columns) + stratum * len(self.design.conditions)
        for condition, weight in weights.items():
            contrast[start + condition] = weight
        return contrast

    def _at_shift(self, tests: Array, shift: float) -> _Tests:
        """These tests, of their own participants and items, had the fit given them `shift`."""
        mixed = self.fit.mixed
        slope = self._slope[tests] * self._carry_over
        change = shift - self._fitted_shifts[self.design.condition[tests]]
        eta = mixed.point.eta[tests] + slope * change
        nodes = eta + np.outer([-1, 1], np.sqrt(mixed.variance[tests]))
        return _Tests(mixed.likelihood.outcomes.take(tests).link, nodes, slope)

    def effect(self, pair: Pair, sides: Sides, stratum: int) -> Effect:
        """The gap in the shifts is tested, and then put into points of recall."""
        contrast = self._contrast({pair[0]: 1, pair[1]: -1}, stratum)
        gap = self.linear.estimate(contrast)
        first, second = (side.sample for side in sides)
        tests = np.concatenate([first, second])
        midway = self._at_shift(tests, self._fitted_shifts[list(pair)].mean())
        gaps = np.array([gap.value, *gap.limits, gap.value + _NUDGE])
        value, one_limit, other_limit, nudged = midway.recall(gaps / 2) - midway.recall(-gaps / 2)

        # The schedule's share is the gap that the two schedules make at that midway shift.
        signs = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
        weights = signs * midway.steepness()
        schedule = self._contrast(dict.fromkeys(pair, 0.5), stratum) * (
            weights @ self._slope[tests]
        )
        count = len(self.curves) + len(self.fit.model.params)
        schedule[:count] = self._schedule_columns[:count].take(tests, axis=1) @ weights
        return Effect(
            advantage=float(value),
            low=float(min(one_limit, other_limit)),
            high=float(max(one_limit, other_limit)),
            p_value=gap.p_value,
            gradient=(nudged - value) / _NUDGE * contrast,
            schedule_se=float(np.sqrt(schedule @ self.linear.solution.covariance @ schedule)),
        )

    def common_recall(self, condition: int) -> tuple[float, float, float]:
        """A condition's recall, had it met all the first stratum's tests, with 95% limits."""
        tests = sample_of(np.flatnonzero(self.stratum == 0))
        own = self._at_shift(tests, self._fitted_shifts[condition])
        # To first order, the mean recall moves with this sum of the coefficients.
        weights = own.steepness() / (own.steepness() @ self._slope[tests])
        contrast = self._contrast({condition: 1}, 0)
        contrast[: len(self._schedule_columns)] = self._schedule_columns[:, tests] @ weights
        shift = self.linear.estimate(contrast)
        value, *limits = own.recall(
            np.array([shift.value, *shift.limits]) - self._fitted_shifts[condition]
        )
        return float(value), float(min(limits)), float(max(limits))
