"""The rules that turn the evidence on a pair of conditions into its two answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from rbitlab.aliases import Array
from rbitlab.inference.comparison.adjusted import Effect
from rbitlab.inference.comparison.schedules import Timetable
from rbitlab.inference.mixed.linear import Estimate

ALPHA = 0.05
DIFFER, NO_EVIDENCE, CANNOT_TELL = "differ", "no evidence", "cannot tell"
# Where allowing for the schedule widens an interval by more than this, the schedule is to blame.
_MUCH_WIDER = 1.5
_Z = ndtri(0.975)
# The observed gap and the technique's share weigh participants a little differently. Their
# difference has about this share of the gap's own standard error.
_WEIGHTING_ERROR = 0.3


class Answer(NamedTuple):
    """The first condition's advantage in recall, with its 95% limits."""

    advantage: float
    low: float
    high: float
    p_value: float  # corrected for the number of pairs
    verdict: str


@dataclass(frozen=True)
class Evidence:
    """All that is known of one pair of conditions, on some of their tests.

    An `obstacle` rules out both answers, and then `gap` has no standard error. `effects` has the
    technique's share under each model that is not ruled out, with the best first. It is empty
    where the conditions have the `same_schedule`, or where their delays do not `overlap`.
    """

    first: str
    second: str
    gap: Estimate
    obstacle: str = ""
    same_schedule: bool = False
    overlap: bool = True
    timetables: Sequence[Timetable] = ()
    effects: Mapping[str, Effect] = field(default_factory=dict)


@dataclass(frozen=True)
class Judgement:
    """The two answers on a pair: `as_run`, and `adjusted` for the schedule."""

    evidence: Evidence
    as_run: Answer
    adjusted: Answer
    leader_changes: bool = False

    @property
    def tested(self) -> bool:
        """Whether the adjusted answer comes from a test."""
        evidence = self.evidence
        return not evidence.obstacle and (evidence.same_schedule or bool(evidence.effects))

    @property
    def schedule_share(self) -> tuple[float, float, float]:
        """The part of the observed gap that is not the technique's, with its 95% limits."""
        evidence, gap = self.evidence, self.as_run.advantage
        if not self.tested:
            return np.nan, -1.0, 1.0
        if evidence.same_schedule:
            return 0.0, 0.0, 0.0
        shares = []
        for effect in evidence.effects.values():
            se = np.hypot(effect.schedule_se, _WEIGHTING_ERROR * evidence.gap.se)
            shares.append(tested(Estimate(gap - effect.advantage, se, evidence.gap.df)))
        low, high = np.clip(across_models(shares)[1:3], -1, 1).tolist()
        return gap - self.adjusted.advantage, low, high


def holm(p: Sequence[float]) -> Array:
    """Holm's correction for testing several hypotheses."""
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1))
    return corrected.clip(max=1)


def tested(estimate: Estimate) -> Answer:
    """An answer that has yet to get its verdict."""
    return Answer(estimate.value, *estimate.limits, estimate.p_value, "")


def _probability_below(answer: Answer | Effect, points: Array) -> Array:
    """A distribution for the advantage that agrees with the answer's interval and p-value.

    Its normal score is known at the limits, the estimate and zero, and is interpolated between.
    """
    value, low, high = answer[:3]
    at_zero = np.sign(value) * ndtri(max(answer.p_value / 2, 1e-300))
    knots = np.array([low, value, high, 0, 2 * low - value, 2 * high - value])
    scores = np.array([-_Z, 0, _Z, at_zero, -2 * _Z, 2 * _Z])
    # Zero's score is exact, so those of the far knots give way to it.
    keep = np.append(np.ones(4, bool), (knots[4:] * (scores[4:] - at_zero)) > 0)
    order = np.argsort(knots[keep], kind="stable")
    return ndtr(np.interp(points, knots[keep][order], scores[keep][order]))


def across_models(answers: Sequence[Answer | Effect]) -> Answer:
    """The median, limits and p-value of the models' distributions, mixed in equal parts.

    Where the models agree, that costs no power. Where one of five finds nothing, a tenth of the
    mixture lies on the other side of zero, so no difference is claimed.
    """
    if len(answers) == 1:
        return Answer(*answers[0][:4], "")
    points = np.unique([np.linspace(each.low, each.high, 101) for each in answers])
    points = np.union1d(points, [0])
    below = np.mean([_probability_below(each, points) for each in answers], axis=0)
    median, low, high = np.interp([0.5, 0.025, 0.975], below, points).tolist()
    tails = np.array([each.p_value / 2 for each in answers])
    is_positive = np.array([each.advantage > 0 for each in answers])
    sides = [np.where(side, tails, 1 - tails).mean() for side in (is_positive, ~is_positive)]
    return Answer(median, low, high, float(2 * min(sides)), "")


def _as_run(evidence: Evidence) -> Answer | None:
    if evidence.obstacle:
        return None
    answer = tested(evidence.gap)
    return answer._replace(low=max(answer.low, -1.0), high=min(answer.high, 1.0))


def _adjusted(evidence: Evidence) -> Answer | None:
    """On one schedule there is nothing to allow for."""
    if evidence.obstacle or evidence.same_schedule:
        return _as_run(evidence)
    return across_models(list(evidence.effects.values())) if evidence.effects else None


def with_verdicts(answers: Sequence[Answer | None], estimates: Sequence[float]) -> list[Answer]:
    """Correct the p-values of a family of tests. None stands for a test that cannot be made."""
    corrected = iter(holm([answer.p_value for answer in answers if answer]).tolist())
    decided = []
    for answer, estimate in zip(answers, estimates, strict=True):
        if answer:
            p = next(corrected)
            decided.append(answer._replace(p_value=p, verdict=DIFFER if p < ALPHA else NO_EVIDENCE))
        else:
            decided.append(Answer(estimate, -1.0, 1.0, 1.0, CANNOT_TELL))
    return decided


def blaming_the_schedule(adjusted: Answer, as_run: Answer) -> Answer:
    """No evidence becomes "cannot tell" where one schedule would have told much more."""
    width = adjusted.high - adjusted.low
    if adjusted.verdict == NO_EVIDENCE and width > max(
        _MUCH_WIDER * (as_run.high - as_run.low), 0.05
    ):
        return adjusted._replace(verdict=CANNOT_TELL)
    return adjusted


def judge(pairs: Sequence[Evidence]) -> list[Judgement]:
    """Both answers for every pair."""
    as_run = with_verdicts([_as_run(each) for each in pairs], [each.gap.value for each in pairs])
    adjusted = with_verdicts([_adjusted(each) for each in pairs], [np.nan] * len(pairs))
    return [
        Judgement(evidence, observed, blaming_the_schedule(allowed, observed))
        for evidence, observed, allowed in zip(pairs, as_run, adjusted, strict=True)
    ]


def reverses(early: Answer, final: Answer) -> bool:
    """Whether one condition wins the earlier tests, and the other wins the final one."""
    return early.verdict == final.verdict == DIFFER and early.advantage * final.advantage < 0


def with_change_of_leader(overall: Judgement, early: Judgement, final: Judgement) -> Judgement:
    """Techniques whose lead reverses do differ, even if they tie on average."""
    if reverses(early.adjusted, final.adjusted):
        p = min(overall.adjusted.p_value, max(early.adjusted.p_value, final.adjusted.p_value))
        adjusted = overall.adjusted._replace(p_value=p, verdict=DIFFER)
        return replace(overall, adjusted=adjusted, leader_changes=True)
    return replace(overall, leader_changes=reverses(early.as_run, final.as_run))
