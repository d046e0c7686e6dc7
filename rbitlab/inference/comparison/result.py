"""What `compare` returns. Each part is computed when it is first asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.inference.comparison import sentences
from rbitlab.inference.comparison.adequacy import Adequacy
from rbitlab.inference.comparison.adjusted import Adjusted
from rbitlab.inference.comparison.design import Design
from rbitlab.inference.comparison.evidence import Guards, Interaction, Strata
from rbitlab.inference.comparison.models import Models
from rbitlab.inference.comparison.parameters import ByCondition
from rbitlab.inference.comparison.schedules import Schedules
from rbitlab.inference.comparison.verdict import (
    CANNOT_TELL,
    DIFFER,
    NO_EVIDENCE,
    Answer,
    Judgement,
    reverses,
    with_change_of_leader,
)
from rbitlab.inference.rates import recall_rates
from rbitlab.inference.results import Estimates, Problem
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table
from rbitlab.text import Printable

_EARLY, _FINAL = 0, 1  # the two strata of a study with a final test


class SecondFactor(NamedTuple):
    name: str
    codes: Array  # of each test
    levels: list[str]


def _table(judgements: Sequence[Judgement], answer: Callable[[Judgement], Answer]) -> pd.DataFrame:
    pairs = [(each.evidence.first, each.evidence.second) for each in judgements]
    index = pd.MultiIndex.from_tuples(pairs, names=["first", "second"])
    return pd.DataFrame(map(answer, judgements), index)


def _both_answers(found: Sequence[Judgement | Interaction], index: pd.Index) -> pd.DataFrame:
    adjusted = pd.DataFrame([each.adjusted for each in found], index)
    as_run = pd.DataFrame([each.as_run for each in found], index)
    return pd.concat([adjusted, as_run.add_prefix("as_run_")], axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """Two answers on a study's conditions: `as_run`, and `verdict`, with the schedule allowed for.

    Every `advantage` is the first condition's recall minus the second's, as a proportion. `low`
    and `high` are its 95% limits, and each `p_value` is corrected for the number of pairs.
    """

    design: Design
    models: Models
    second_factor: SecondFactor | None = None

    @property
    def table(self) -> Table:
        return self.design.table

    @property
    def conditions(self) -> list[str]:
        return self.design.conditions

    @property
    def adequacy(self) -> Adequacy:
        """The rival models, ranked, and the calibration of `model`."""
        return self.models.adequacy

    @property
    def model(self) -> Model:
        """The model of `parameters`: the given one, or else the best."""
        return self.adequacy.subject.model

    # The judgements.

    @cached_property
    def _schedules(self) -> Schedules:
        return Schedules(self.design)

    def _strata(self, stratum: Array) -> Strata:
        return Strata(self.design, self._schedules, self._guards, stratum.astype(int))

    def _guards(self) -> Guards:
        return self.models.guards

    @cached_property
    def _early_or_final(self) -> Strata | None:
        """None unless some condition has both kinds of test."""
        final = self.design.final
        if final and any(0 < final.tests[own].mean() < 1 for own in self.design.tests_of):
            return self._strata(final.tests)
        return None

    @cached_property
    def final_judgements(self) -> list[Judgement]:
        """On the final test alone, if there are other tests too."""
        return self._early_or_final.judgements(_FINAL) if self._early_or_final else []

    @cached_property
    def early_judgements(self) -> list[Judgement]:
        """On those other tests."""
        return self._early_or_final.judgements(_EARLY) if self._early_or_final else []

    def _leader_may_change(self, strata: Strata) -> bool:
        """A quick look: under the best model alone, at the pairs whose final test has a winner."""
        finals = {
            pair: final
            for pair, final in zip(
                self.design.pairs, strata.judgements(_FINAL, None, 1), strict=True
            )
            if DIFFER in (final.as_run.verdict, final.adjusted.verdict)
        }
        return any(
            reverses(early.as_run, final.as_run) or reverses(early.adjusted, final.adjusted)
            for early, final in zip(
                strata.judgements(_EARLY, list(finals), 1), finals.values(), strict=True
            )
        )

    @cached_property
    def judgements(self) -> list[Judgement]:
        """One for each pair, on all the tests that it shares."""
        overall = self._strata(np.zeros_like(self.design.condition)).judgements(0)
        if not (self._early_or_final and self._leader_may_change(self._early_or_final)):
            return overall
        return list(
            map(with_change_of_leader, overall, self.early_judgements, self.final_judgements)
        )

    @cached_property
    def _levels(self) -> Strata | None:
        return self._strata(self.second_factor.codes) if self.second_factor else None

    @cached_property
    def by_level(self) -> dict[str, list[Judgement]]:
        """The judgements at each level of the second factor."""
        if not (self.second_factor and self._levels):
            return {}
        levels = enumerate(self.second_factor.levels)
        return {level: self._levels.judgements(code) for code, level in levels}

    @cached_property
    def interactions(self) -> list[Interaction]:
        return self._levels.interactions() if self._levels else []

    # The verdict.

    @cached_property
    def verdict(self) -> str:
        """It is "differ" if any pair does, else "cannot tell" if so for any, else "no evidence"."""
        verdicts = {judgement.adjusted.verdict for judgement in self.judgements}
        return next(each for each in (DIFFER, CANNOT_TELL, NO_EVIDENCE) if each in verdicts)

    @property
    def p_value(self) -> float:
        """The least of the pairs' corrected p-values. It is 1 where no test can be made."""
        return min(judgement.adjusted.p_value for judgement in self.judgements)

    @property
    def leader_changes(self) -> bool:
        """Whether, in some pair, one wins the final test and the other the remaining tests."""
        return any(judgement.leader_changes for judgement in self.judgements)

    @cached_property
    def deciding(self) -> Judgement:
        """The pair that the headline is about."""
        changing = [each for each in self.judgements if each.leader_changes]
        agreeing = [each for each in self.judgements if each.adjusted.verdict == self.verdict]
        return min(changing or agreeing, key=lambda each: each.adjusted.p_value)

    def reason_for(self, judgement: Judgement) -> str:
        """One of `judgements` in words, with its final test."""
        if not (self.design.final and self._early_or_final):
            return sentences.reason(judgement)
        place = next(n for n, each in enumerate(self.judgements) if each is judgement)
        name, final = self.design.final.name, self.final_judgements[place]
        if judgement.leader_changes:
            return sentences.change_of_leader(name, judgement, self.early_judgements[place], final)
        is_all = self._early_or_final.has_obstacle(self.design.pairs[place], _EARLY)
        at_the_end = "" if is_all else sentences.at_the_final_test(name, final)
        return f"{sentences.reason(judgement)} {at_the_end}".strip()

    @property
    def reason(self) -> str:
        """Both answers in words, for the pair that decides the verdict."""
        return self.reason_for(self.deciding)

    @property
    def interaction_reason(self) -> str:
        """The clearest interaction in words, or "" without a second factor."""
        if not (factor := self.second_factor):
            return ""
        clearest = min(self.interactions, key=lambda each: each.adjusted.p_value)
        return sentences.interaction(factor.name, self.conditions, factor.levels, clearest)

    @property
    def ranking(self) -> list[str]:
        """The conditions by their advantages over all shared tests, best first.

        `pairs` says which steps are more than chance. See `leader_changes` before naming a winner.
        """
        score = np.zeros(len(self.conditions))
        for (first, second), each in zip(self.design.pairs, self.judgements, strict=True):
            answer = each.as_run if each.adjusted.verdict == CANNOT_TELL else each.adjusted
            advantage = np.nan_to_num(answer.advantage)
            score[first] += advantage
            score[second] -= advantage
        return [self.conditions[code] for code in np.argsort(-score, kind="stable")]

    # Tables.

    @property
    def as_run(self) -> pd.DataFrame:
        """By pair: did recall differ? This allows for participants, items and order only."""
        return _table(self.judgements, lambda each: each.as_run)

    @property
    def pairs(self) -> pd.DataFrame:
        """By pair: the technique's share of that gap, which is the rest after the schedule's."""
        return _table(self.judgements, lambda each: each.adjusted)

    @property
    def schedule_share(self) -> pd.DataFrame:
        """By pair: the schedule's share of the gap as run."""
        shares = [each.schedule_share for each in self.judgements]
        return pd.DataFrame(shares, self.pairs.index, ["advantage", "low", "high"])

    @property
    def final(self) -> pd.DataFrame | None:
        """Both answers on the final or delayed test alone, if it is one of several kinds."""
        if not self.final_judgements:
            return None
        return _both_answers(self.final_judgements, self.pairs.index)

    @property
    def by(self) -> pd.DataFrame | None:
        """Both answers at each level of the second factor."""
        if not self.second_factor:
            return None
        index = self.pairs.index
        parts = {level: _both_answers(each, index) for level, each in self.by_level.items()}
        return pd.concat(parts, names=[self.second_factor.name])

    @property
    def interaction(self) -> pd.DataFrame | None:
        """Both answers on how much larger a pair's gap is at one level than at another."""
        if not (factor := self.second_factor):
            return None
        rows = [
            (*(self.conditions[c] for c in each.pair), *(factor.levels[s] for s in each.strata))
            for each in self.interactions
        ]
        index = pd.MultiIndex.from_tuples(rows, names=["first", "second", "level", "versus"])
        return _both_answers(self.interactions, index)

    # The parameters.

    @cached_property
    def by_condition(self) -> ByCondition:
        return ByCondition(self.model, self.models.described, self.design)

    @property
    def estimates(self) -> dict[str, Estimates]:
        """By condition: parameters, intervals, ellipse, and each participant's own estimate."""
        return self.by_condition.estimates

    @property
    def parameters(self) -> pd.DataFrame:
        """Each condition's parameters. Those outside `model.varying` are shared."""
        summaries = {label: part.summary() for label, part in self.estimates.items()}
        return pd.concat(summaries, names=["condition"])

    @property
    def effects(self) -> pd.DataFrame:
        """By pair: the first's parameters minus the second's, on the display scale."""
        return self.by_condition.differences()

    @property
    def problems(self) -> tuple[Problem, ...]:
        assumptions = self.models.described.assumptions
        return (*assumptions, *self.by_condition.problems, *self.adequacy.problems)

    @cached_property
    def _recall(self) -> pd.DataFrame:
        design, guards = self.design, self.models.guards
        rates = recall_rates(self.table, by_block=False)
        rates.index = pd.Index(rates.index.astype(str), name="condition")
        rates = rates.reindex(self.conditions)
        rates = rates.rename(columns={"recall": "rate", "low": "rate_low", "high": "rate_high"})

        best = Adjusted(guards.fits[0], design, np.zeros_like(design.condition), guards.curves)
        rows = [best.common_recall(code) for code in range(len(self.conditions))]
        predicted = pd.DataFrame(rows, rates.index, ["predicted", "low", "high"])
        # That is one model's word, so it must not be given where the verdict withholds its own.
        undecided = self.pairs.index[self.pairs["verdict"] == CANNOT_TELL]
        predicted.loc[list({label for pair in undecided for label in pair}), ["low", "high"]] = 0, 1
        return pd.concat([rates.pop("participants"), rates, predicted], axis=1)

    def summary(self) -> pd.DataFrame:
        """By condition, on those of its tests that any other condition shares.

        Returns
        -------
        DataFrame
            The recall `rate`, the recall `predicted` had every condition met the same trials, and
            the varying parameters. For a condition of which the data cannot tell, the prediction
            means nothing, and its limits are 0 and 1.
        """
        params = pd.DataFrame([part.params for part in self.estimates.values()], self._recall.index)
        return pd.concat([self._recall, params[self.model.varying]], axis=1)

    def headline(self) -> str:
        parts = [self.reason, self.interaction_reason, f"Model: {self.model.name}."]
        return " ".join(filter(None, parts))

    def notes(self) -> list[str]:
        if len(self.judgements) > 6:
            return ["`as_run` and `pairs` have the other pairs.", *self.problems]
        others = [self.reason_for(each) for each in self.judgements if each is not self.deciding]
        return [*others, *self.problems]
