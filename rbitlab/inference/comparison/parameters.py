"""Each condition's own parameters under one model. They describe the data, and decide nothing."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.inference.comparison.adequacy import condition_shifts
from rbitlab.inference.comparison.as_run import AsRun
from rbitlab.inference.comparison.cell import Cells
from rbitlab.inference.comparison.design import Design
from rbitlab.inference.covariates import Shift
from rbitlab.inference.crossed import ITEMS, PEOPLE, Crossed
from rbitlab.inference.mixed.linear import Estimate
from rbitlab.inference.problems import crossed_problems
from rbitlab.inference.results import Estimates, Problem
from rbitlab.inference.setting import Setting
from rbitlab.memory.model import Model

_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class ByCondition:
    """The model, fitted with all its varying parameters free in each condition."""

    model: Model
    setting: Setting
    design: Design

    def _adjustments(self) -> list[Shift]:
        """None, if they would swallow a gap between conditions. The verdict then says so."""
        design = self.design
        cells = Cells(design, np.zeros_like(design.condition))
        confounded = any(AsRun(cells.sides(pair)).is_confounded() for pair in design.pairs)
        return [] if confounded else design.adjustments

    @cached_property
    def fit(self) -> Crossed:
        model, table = self.model, self.design.table
        shifts = [each for name in model.varying for each in condition_shifts(table, model[name])]
        # About their means, the adjustments leave the parameters those of an average trial.
        for each in self._adjustments():
            shifts.append(each._replace(values=each.values - each.values.mean()))
        return Crossed.fit(model, replace(self.setting, shifts=shifts), _TOLERANCE, in_full=True)

    @cached_property
    def _maps(self) -> Array:
        """[condition, parameter, coefficient]: a condition's parameters as sums of coefficients."""
        model, count = self.fit.model, len(self.design.conditions)
        maps = np.tile(np.eye(len(model.params), len(self.fit.mixed.x)), (count, 1, 1))
        place = len(model.params)
        for name in model.varying:
            for condition in range(1, count):
                maps[condition, model.index(name), place] = 1
                place += 1
        return maps

    @cached_property
    def problems(self) -> list[Problem]:
        return crossed_problems(self.fit)

    @cached_property
    def estimates(self) -> dict[str, Estimates]:
        fit, estimates = self.fit, {}
        for code, label in enumerate(self.design.conditions):
            own, tests = self._maps[code], self.design.condition == code
            estimates[label] = Estimates(
                fit.model,
                fit.model.names,
                own @ fit.mixed.x,
                own @ fit.covariance @ own.T,
                population=fit.population(PEOPLE, tests),
                df=np.array([fit.mixed.degrees_of_freedom(row) for row in own]),
                item_population=fit.population(ITEMS, tests),
            )
        return estimates

    def unidentified(self, label: str) -> tuple[str, ...]:
        """The parameters of one condition that rest on their prior."""
        lost = {each.parameter for each in self.problems if each.kind == "not identified"}
        is_lost = np.array([term.name in lost for term in self.fit.mixed.likelihood.terms])
        rests = self._maps[self.design.conditions.index(label)] @ is_lost > 0
        return tuple(np.array(self.fit.model.names)[rests].tolist())

    def differences(self) -> pd.DataFrame:
        fit, rows = self.fit, {}
        for pair in combinations(range(len(self._maps)), 2):
            first, second = (self.design.conditions[code] for code in pair)
            for name in fit.model.varying:
                param = fit.model[name]
                sums = self._maps[list(pair), fit.model.index(name)]
                values, slopes = param.rescale(sums @ fit.mixed.x, "display")
                gradient = slopes * [1, -1] @ sums
                difference = Estimate(
                    values[0] - values[1],
                    np.sqrt(gradient @ fit.covariance @ gradient),
                    fit.mixed.degrees_of_freedom(gradient),
                )
                rows[first, second, param.label] = (difference.value, *difference.limits)
        frame = pd.DataFrame(rows, ["difference", "low", "high"]).T
        return frame.rename_axis(["first", "second", "parameter"])
