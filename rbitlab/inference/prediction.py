"""A fit's recall probability on any trials, of people and items that it knows or does not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.inference.covariates import Covariate
from rbitlab.inference.crossed import ITEMS, PEOPLE, Crossed, terms_of
from rbitlab.inference.likelihood import Term
from rbitlab.inference.setting import Setting
from rbitlab.memory.model import Model
from rbitlab.study.chance import Chance, chance_by_trial
from rbitlab.study.feedback import without_feedback
from rbitlab.study.trials import Table

_NODES = 21


@dataclass(frozen=True, eq=False)
class Predictor:
    """`chance` is as the user gave it. `crossed` is None for a pooled fit."""

    model: Model
    setting: Setting
    covariates: Sequence[Covariate]
    chance: Chance | None
    x: Array
    crossed: Crossed | None

    def __call__(self, trials: pd.DataFrame) -> pd.Series:
        require(isinstance(trials, pd.DataFrame), "Give the trials to predict as a DataFrame.")
        require(
            "correct" in trials or not self.model.uses_outcomes,
            f"{self.model.name} counts earlier answers, so it needs the column 'correct'. "
            "Fill in the answers that you expect, and leave the study trials empty.",
        )
        table = Table.unscored(trials if "correct" in trials else trials.assign(correct=np.nan))
        if "exposure" not in trials:
            table = without_feedback(table, self.setting.no_feedback)
        table = replace(table, tests=np.flatnonzero(table.traces.depth > 0))
        table = table.only(self._predictable(table))
        recall = np.full(len(trials), np.nan)
        if len(table.tests):
            recall[table.scored_rows] = self._recall(table)
        return pd.Series(recall, trials.index, name="recall")

    def _predictable(self, table: Table) -> Array:
        """Study trials often lack a covariate or a chance. If all trials do, that is an error."""
        usable = np.ones(len(table.tests), bool)
        for covariate in self.covariates:
            usable &= covariate.is_usable(table)
        if isinstance(self.chance, str):
            usable &= table.column(self.chance).notna().to_numpy()
        return usable | ~np.isnan(table.correct) | ~usable.any()

    def _recall(self, table: Table) -> Array:
        shifts = [shift for covariate in self.covariates for shift in covariate.shifts(table)]
        terms = {term.name: term for term in terms_of(self.model, shifts)}
        theta = [np.zeros(len(table.tests)) for _ in self.model.params]
        for coefficient, term in zip(self.x, terms.values(), strict=True):
            theta[term.param] += coefficient * _values(term)

        jets = self.model.joint.bind(table.history)(theta, 1)
        values = [jet[0] + np.zeros(len(table.tests)) for jet in jets]

        # As in the fit, an effect acts along the slope. One that is unknown adds its variance.
        variance = np.zeros(len(table.tests))
        for factor in (PEOPLE, ITEMS) if self.crossed else ():
            columns, effects, covariance = self._effects(table, factor, terms)
            unknown_slopes = np.zeros_like(effects)
            for n, (term, effect) in enumerate(zip(columns, effects, strict=True)):
                slopes = [jet[1 + term.param] * _values(term) for jet in jets]
                for value, slope in zip(values, slopes, strict=True):
                    value += slope * np.nan_to_num(effect)
                unknown_slopes[n] = slopes[0] * np.isnan(effect)
            variance += np.sum(covariance @ unknown_slopes * unknown_slopes, axis=0)

        chance = self.setting.chance if self.chance is None else chance_by_trial(table, self.chance)
        model = self.model if chance is None else self.model.with_chance(chance)
        eta, *others = values
        nodes, weights = hermegauss(_NODES)
        sd = np.sqrt(variance.clip(0))
        return np.sum(
            [
                weight * model.recall_from([eta + node * sd, *others])
                for node, weight in zip(nodes, weights / weights.sum(), strict=True)
            ],
            axis=0,
        )

    def _fitted_codes(self, table: Table, column: str) -> Array:
        """Each trial's participant, condition or item as the fit numbers them, or -1 if new."""
        codes, labels = table.codes(column)
        if column not in table.frame and column in self.setting.table.frame:
            return np.full(len(codes), -1)
        return pd.Index(self.setting.table.codes(column)[1]).get_indexer(pd.Index(labels))[codes]

    def _effects(
        self, table: Table, factor: int, terms: dict[str, Term]
    ) -> tuple[list[Term], Array, Array]:
        """The effects that act on a trial: their terms, their values or NaN, their covariance."""
        assert self.crossed
        mixed, design = self.crossed.mixed, self.crossed.mixed.factors[factor]
        effects, covariance = mixed.in_parameter_units(factor)
        level = self._fitted_codes(table, ("participant", "item")[factor])
        condition = self._fitted_codes(table, "condition")

        values = [np.where(level >= 0, effects[level, n], np.nan) for n in range(len(design.main))]
        for places, start in zip(design.nested_places, design.starts, strict=False):
            group = condition if places.shape[1] > 1 else np.zeros_like(level)
            place = places[level, group]
            known = (level >= 0) & (group >= 0) & (place >= 0)
            values.append(np.where(known, effects[level, start + place], np.nan))
        firsts = [*range(len(design.main)), *design.starts[:-1]]
        columns = [terms[mixed.column_terms[column].name] for column, _ in design.entries]
        by_trial = np.reshape(values, (len(columns), len(level)))
        return columns, by_trial, covariance[np.ix_(firsts, firsts)]


def _values(term: Term) -> Array | float:
    return 1.0 if term.values is None else term.values
