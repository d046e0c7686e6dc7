"""The verdict on each pair of conditions, and its reason in plain words."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.comparison import confounds
from rbitlab.inference.comparison.candidate import FEW_PARTICIPANTS, Candidate
from rbitlab.inference.comparison.contrasts import contrast, extreme_p
from rbitlab.inference.sandwich import Estimate, Evidence
from rbitlab.study.trials import Table
from rbitlab.text import duration, p_value

ALPHA = 0.05
DIFFER, NO_EVIDENCE, CANNOT_TELL = "differ", "no evidence", "cannot tell"
Pair = tuple[int, int]
Interval = tuple[float, float, float]  # an estimate and its 95% limits


class Judgement(NamedTuple):
    first: str
    second: str
    advantage: Interval  # of the first, in recall on the common schedule
    p_value: float
    verdict: str
    reason: str
    same_schedule: bool
    comparable: bool  # false where the delays do not overlap


def holm(p: Sequence[float]) -> Array:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def _too_few(table: Table, pair: Pair) -> str:
    (person, people), condition = table.codes("participant"), table.codes("condition")[0]
    if len(people) >= FEW_PARTICIPANTS and all(np.ptp(person[condition == c]) for c in pair):
        return ""
    return (
        "There are too few participants to know how much people differ. "
        f"That takes two in each condition, and {FEW_PARTICIPANTS} in all."
    )


def _one_item(table: Table, pair: Pair) -> str:
    if 1 not in confounds.item_counts_if_different(table, pair):
        return ""
    return "One of them has a single item, so technique and item cannot be told apart. Give both the same items, or more."


def _no_overlap(table: Table, pair: Pair) -> str:
    ranges, labels = confounds.delay_ranges(table, pair), table.codes("condition")[1]
    if ranges[:, 0].max() <= 2 * ranges[:, 1].min():
        return ""
    spans = [" to ".join(dict.fromkeys(map(duration, ends))) for ends in ranges]
    return (
        f"{labels[pair[0]]} was tested after {spans[0]} and {labels[pair[1]]} after {spans[1]}. The delays do "
        "not overlap, so technique and schedule cannot be told apart. Test both at some of the same delays."
    )


class _Hearing(NamedTuple):
    advantage: Interval
    own_p: float  # under the chosen model alone
    worst_p: float
    doubt: str  # where the worst came from


class _Examiner:
    """Tests pairs, keeping the work that they share."""

    def __init__(self, subject: Candidate, plausible: Sequence[Candidate]) -> None:
        self.table, self.models = subject.table, list(dict.fromkeys([subject, *plausible]))
        curves = cache(lambda: confounds.misfit_curves(self.table))
        self.item_covariance = cache(confounds.item_covariance)
        self.with_misfit = cache(
            lambda candidate: confounds.allowing_for_misfit(candidate, curves())
        )

    def hear(self, pair: Pair, same_schedule: bool) -> _Hearing:
        count = sum(confounds.item_counts_if_different(self.table, pair))
        models, least = self.models[: 1 if same_schedule else None], extreme_p(self.table, pair)

        def test(candidate: Candidate, evidence: Evidence) -> tuple[Estimate, float]:
            items = (self.item_covariance(candidate), count) if count else None
            level, p = contrast(candidate, evidence, pair, items)
            return level, max(p, least)

        levels, p = zip(*(test(candidate, candidate.evidence) for candidate in models), strict=True)
        values, lows, highs = np.array([level.interval(-1, 1) for level in levels]).T
        name = models[np.argmax(p)].model.name
        worst = (
            max(p),
            f"the {name} model, which the data do not rule out, puts the difference down to that",
        )
        if lows.max() > 0 > highs.min():
            worst = (1.0, "models that the data do not rule out disagree on which is better")
        for candidate in [] if same_schedule else models:
            if worst[0] < ALPHA:
                doubt = f"the {candidate.model.name} model misfits these data by enough to make such a difference"
                worst = max(worst, (test(candidate, self.with_misfit(candidate))[1], doubt))
        return _Hearing((float(values[0]), float(lows.min()), float(highs.max())), p[0], *worst)


def judge(subject: Candidate, plausible: Sequence[Candidate]) -> list[Judgement]:
    """Test every pair under `subject`. Where schedules differ, a difference must survive every `plausible` model,
    also when that model is allowed its misfit, and the interval spans them all."""
    table, examiner = subject.table, _Examiner(subject, plausible)
    labels = list(map(str, table.codes("condition")[1]))
    pairs = list(combinations(range(len(labels)), 2))
    same = {pair: confounds.same_schedule(table, pair) for pair in pairs}
    apart = {pair: _no_overlap(table, pair) for pair in pairs}
    obstacles = {
        pair: apart[pair] or _too_few(table, pair) or _one_item(table, pair) for pair in pairs
    }
    heard = {pair: examiner.hear(pair, same[pair]) for pair in pairs if not obstacles[pair]}
    own = dict(zip(heard, holm([hearing.own_p for hearing in heard.values()]), strict=True))
    worst = dict(zip(heard, holm([hearing.worst_p for hearing in heard.values()]), strict=True))

    judgements = []
    for pair in pairs:
        first, second, p = labels[pair[0]], labels[pair[1]], float(worst.get(pair, 1.0))
        gap = float(np.subtract(*subject.common_recall[0][list(pair)]))
        advantage = heard[pair].advantage if pair in heard else (gap, -1.0, 1.0)
        if p < ALPHA:
            verdict, reason = (
                DIFFER,
                f"{first} and {second} differ ({p_value(p)}). {_effect(first, second, advantage, True)}",
            )
        elif obstacles[pair] or own[pair] < ALPHA:
            why = obstacles[pair] or (
                f"They do under the {subject.model.name} model alone. But their schedules differ, and "
                f"{heard[pair].doubt} ({p_value(p)}). Running both on one schedule would settle it."
            )
            verdict, reason = (
                CANNOT_TELL,
                f"The data cannot tell whether {first} and {second} differ. {why}",
            )
        else:
            effect = _effect(first, second, advantage, False)
            verdict, reason = (
                NO_EVIDENCE,
                f"There is no evidence that {first} and {second} differ ({p_value(p)}). {effect}",
            )
        judgements.append(
            Judgement(first, second, advantage, p, verdict, reason, same[pair], not apart[pair])
        )
    return judgements


def _effect(first: str, second: str, advantage: Interval, differ: bool) -> str:
    gap, low, high = 100 * np.array(advantage)
    if gap < 0:
        first, second, gap, low, high = second, first, -gap, -high, -low
    size = f"{first} is {gap:.1f} points of recall ahead of {second} (95% interval {low:.1f} to {high:.1f})"
    if differ and low < 0:
        return f"Their curves differ in shape, so the better one depends on the schedule. On this study's, {size}."
    if not differ and low > 0:
        return f"On one common schedule, {size}: close, but the p-value allows for more than this one test."
    return f"On one common schedule, {size}."
