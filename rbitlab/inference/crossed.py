"""One model's account of a study, with participants and items as crossed random effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.covariates import Shift
from rbitlab.inference.likelihood import Likelihood, Term, intercepts
from rbitlab.inference.mixed.effects import people_and_items
from rbitlab.inference.mixed.equations import Layout
from rbitlab.inference.mixed.nonlinear import Mixed, fit_mixed
from rbitlab.inference.pooled import identified
from rbitlab.inference.results import Population
from rbitlab.inference.setting import Setting
from rbitlab.memory.model import Model
from rbitlab.study.schedule import Schedule

PEOPLE, ITEMS = 0, 1  # the two factors of `Crossed.mixed`
ROUGH = 0.02  # a tolerance that is enough for ranking models
_HIGHEST_FLOOR = 0.9


@lru_cache(64)
def level_parameters(model: Model) -> list[int]:
    """The varying parameter that moves all trials most evenly: α for EF, and τ for ACT-R.

    Items and conditions differ in this one. A model with response times has a second, for those.
    """
    history = Schedule.from_times([0, 30, 300, 400, 4000, 5000]).traces().history()
    theta = [param.center + 1e-3 * param.width for param in model.params]
    varying = [model.index(name) for name in model.varying]
    levels = []
    for jet in model.joint.bind(history)(theta, 1):
        slopes = np.array([jet[1 + index] + np.zeros(history.shape) for index in varying])
        evenness = np.nan_to_num(slopes.mean(1) ** 2 / (np.mean(slopes**2, 1) + 1e-300))
        if evenness.any():
            levels.append(varying[np.argmax(evenness.round(6))])
    return list(dict.fromkeys(levels)) or varying[:1]


def terms_of(model: Model, shifts: Sequence[Shift]) -> list[Term]:
    """A coefficient for each parameter, then one for each shift."""
    terms = {term.name: term for term in intercepts(model)}
    for shift in shifts:
        has_param = shift.param in model.params
        index = model.params.index(shift.param) if has_param else level_parameters(model)[0]
        name = f"{model.names[index]}: {shift.name}"
        width = model.params[index].width / shift.unit
        terms[name] = Term(name, index, 0, width, shift.values, False)
    return list(terms.values())


def likelihood_of(model: Model, setting: Setting) -> Likelihood:
    chance = 0.0 if setting.chance is None else setting.chance
    return Likelihood.of_table(model, setting.table, terms_of(model, setting.shifts), chance)


def _changes_within(values: Array, unit: Array) -> bool:
    return bool(((values[1:] != values[:-1]) & (unit[1:] == unit[:-1])).any())


@dataclass(frozen=True, eq=False)
class Crossed:
    """A fitted model. `free` is false for the coefficients that were held at their defaults."""

    model: Model
    setting: Setting
    mixed: Mixed
    free: Array

    @classmethod
    def fit(
        cls,
        model: Model,
        setting: Setting,
        tolerance: float = ROUGH,
        *,
        vary: Sequence[str] | None = None,
        item_vary: Sequence[str] = (),
        hold: bool = False,
        in_full: bool = False,
    ) -> "Crossed":
        """Participants differ in `vary`, and items in the level parameter and in `item_vary`.

        With `hold`, a coefficient that others can mimic stays at its default. Without, it rests on
        its prior, so that those others show how little is known of them. Between their own
        conditions participants differ in the level, or `in_full` in all that varies.
        """
        likelihood = likelihood_of(model, setting)
        at_defaults = likelihood.with_terms(likelihood.terms)  # a copy, as it keeps its Jacobian
        distinct = identified(at_defaults)[0]
        by_person = [model.index(name) for name in (model.varying if vary is None else vary)]
        by_person = [index for index in dict.fromkeys(by_person) if distinct[index]]
        by_item = list(dict.fromkeys([*level_parameters(model), *map(model.index, item_vary)]))
        columns = list(dict.fromkeys([*by_person, *by_item]))
        slopes_start = len(columns)

        person = setting.table.codes("participant")[0]
        condition, conditions = setting.table.codes("condition")
        # The effect of a covariate that changes within a participant may differ between them.
        unit = person * len(conditions) + condition
        for number, term in enumerate(likelihood.terms):
            if term.values is not None and _changes_within(term.values, unit):
                columns.append(number)
        factors = people_and_items(
            person,
            setting.table.codes("item")[0],
            person_columns=[columns.index(index) for index in by_person],
            item_columns=[columns.index(index) for index in by_item],
            groups=[condition],
            within_groups=[
                columns.index(index) for index in by_person if in_full or index in by_item
            ],
            person_slopes=range(slopes_start, len(columns)),
        )
        free = distinct if hold else np.ones_like(distinct)
        layout = Layout(factors, len(at_defaults.at_defaults[0]), condition)
        return cls(model, setting, fit_mixed(likelihood, columns, layout, free, tolerance), free)

    def in_setting(self, setting: Setting, tolerance: float = 1e-3) -> "Crossed":
        """The same model, fitted again to the same tests under other assumptions."""
        likelihood = likelihood_of(self.model, setting)
        mixed = self.mixed
        mixed = fit_mixed(likelihood, mixed.columns, mixed.layout, self.free, tolerance, mixed)
        return replace(self, setting=setting, mixed=mixed)

    def with_floor(self, chance: float, se: float = 0.0, tolerance: float = 1e-3) -> "Crossed":
        return self.in_setting(self.setting.with_floor(chance, se), tolerance)

    def differ(self, factor: int) -> bool:
        """Whether the trials could show how PEOPLE, or ITEMS, differ."""
        return self.mixed.factors[factor].size > 0

    @cached_property
    def covariance(self) -> Array:
        """Of the coefficients. It includes the uncertainty of an estimated floor."""
        covariance = self.mixed.covariance
        if se := self.setting.chance_se:
            # Estimates move faster the higher the floor, so the step up is the cautious one.
            higher = self.with_floor(min(float(self.setting.chance or 0) + se, _HIGHEST_FLOOR))
            change = higher.mixed.x - self.mixed.x
            covariance = covariance + np.outer(change, change)
        return covariance * np.outer(self.free, self.free)

    def population(self, factor: int, tests: Array | None = None) -> Population | None:
        """How PEOPLE or ITEMS differ, with each one's parameters averaged over some `tests`."""
        if not self.differ(factor):
            return None
        mixed, design = self.mixed, self.mixed.factors[factor]
        effects, covariance = mixed.in_parameter_units(factor)
        tests = np.ones(len(design.level), bool) if tests is None else tests
        counts = np.bincount(design.level[tests], minlength=design.levels)
        theta = mixed.likelihood.theta(mixed.x)

        main = list(design.main)
        total = covariance[: len(main), : len(main)].copy()
        for effect, start in zip(design.nested, design.starts, strict=False):
            if effect.column in main:
                place = main.index(effect.column)
                total[place, place] += covariance[start, start]
        estimates = np.empty((np.count_nonzero(counts), len(main)))
        for n, column in enumerate(main):
            own = [effects[design.level, at] for each, at in design.entries if each == column]
            values = theta[mixed.column_terms[column].param] + np.sum(own, 0)
            sums = np.bincount(design.level[tests], values[tests], design.levels)
            estimates[:, n] = sums[counts > 0] / counts[counts > 0]
        names = [mixed.column_terms[column].name for column in main]
        unit = ("participant", "item")[factor]
        return Population(
            names, total, unit, self.setting.table.codes(unit)[1][counts > 0], estimates
        )
