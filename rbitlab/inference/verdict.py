"""The verdict on each pair of conditions, and its reason in plain words."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rbitlab.inference import confounds
from rbitlab.inference.candidate import FEW_PARTICIPANTS, Candidate
from rbitlab.inference.contrasts import Estimate, Evidence, contrast
from rbitlab.memory.links import Array
from rbitlab.study.trials import Table
from rbitlab.text import duration, p_value

ALPHA = 0.05
DIFFER, NO_EVIDENCE, CANNOT_TELL = "differ", "no evidence", "cannot tell"
Pair = tuple[int, int]


class Judgement(NamedTuple):
    first: str
    second: str
    advantage: Estimate  # of the first, in recall on the common schedule
    p_value: float
    verdict: str
    reason: str
    same_schedule: bool


def holm(p: Sequence[float]) -> Array:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(np.array(p)[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def _obstacle(table: Table, pair: Pair) -> str:
    """Why no test can be made, if so."""
    (person, people), (condition, labels) = table.codes("participant"), table.codes("condition")
    if len(people) < FEW_PARTICIPANTS or min(len(np.unique(person[condition == c])) for c in pair) < 2:
        return (
            "There are too few participants to know how much people differ. "
            f"That takes two in each condition, and {FEW_PARTICIPANTS} in all."
        )
    ranges = confounds.delay_ranges(table, pair)
    if ranges[:, 0].max() > 2 * ranges[:, 1].min():
        spans = [" to ".join(dict.fromkeys(map(duration, ends))) for ends in ranges]
        return (
            f"{labels[pair[0]]} was tested after {spans[0]} and {labels[pair[1]]} after {spans[1]}. The delays do "
            "not overlap, so technique and schedule cannot be told apart. Test both at some of the same delays."
        )
    return ""


def judge(subject: Candidate, plausible: Sequence[Candidate]) -> list[Judgement]:
    """Test every pair under `subject`. Where schedules differ, a difference must survive every `plausible` model,
    also when that model is allowed its misfit."""
    table = subject.table
    labels = list(map(str, table.codes("condition")[1]))
    evidence, item_covariance = cache(Evidence.of), cache(confounds.item_covariance)
    curves = cache(lambda: confounds.misfit_curves(table))
    with_misfit = cache(lambda candidate: confounds.allowing_for_misfit(candidate, curves()))

    def tests(pair: Pair, alone: bool) -> Iterator[tuple[Estimate, float, str]]:
        count = confounds.item_count_if_different(table, pair) if subject.mixed.vary else 0
        models = [subject] if alone else list(dict.fromkeys([subject, *plausible]))
        rounds = [
            (
                evidence,
                "the {} model, which the data do not rule out, puts the difference down to the schedules",
            )
        ]
        rounds += (
            []
            if alone
            else [(with_misfit, "the {} model misfits these data by enough to make such a difference")]
        )
        for evidence_of, doubt in rounds:
            for candidate in models:
                items = (item_covariance(candidate), count) if count else None
                yield (
                    *contrast(candidate, evidence_of(candidate), pair, items),
                    doubt.format(candidate.model.name),
                )

    pairs = list(combinations(range(len(labels)), 2))
    obstacles = {pair: _obstacle(table, pair) for pair in pairs}
    same = {pair: confounds.same_schedule(table, pair) for pair in pairs}
    advantages, own, worst, doubts = {}, {}, {}, {}
    for pair in pairs:
        checks = tests(pair, same[pair] or bool(obstacles[pair]))
        advantages[pair], p, doubts[pair] = next(checks)
        if obstacles[pair]:
            continue
        own[pair] = worst[pair] = p
        while worst[pair] < ALPHA and (check := next(checks, None)):
            other, p, doubt = check
            # Two models that are sure of opposite winners agree on nothing.
            opposed = (
                all(abs(e.value) > 2 * e.se for e in (other, advantages[pair]))
                and other.value * advantages[pair].value < 0
            )
            worst[pair], doubts[pair] = max((worst[pair], doubts[pair]), (1.0 if opposed else p, doubt))
    own, worst = (dict(zip(p, holm(list(p.values())).tolist(), strict=True)) for p in (own, worst))

    judgements = []
    for pair in pairs:
        first, second, p = labels[pair[0]], labels[pair[1]], worst.get(pair, 1.0)
        if p < ALPHA:
            verdict, reason = (
                DIFFER,
                f"{first} and {second} differ ({p_value(p)}). {_effect(first, second, advantages[pair], True)}",
            )
        elif obstacles[pair] or own[pair] < ALPHA:
            why = obstacles[pair] or (
                f"They do under the {subject.model.name} model alone. But their schedules differ, and {doubts[pair]} "
                f"({p_value(p)}). Running both on one schedule would settle it."
            )
            verdict, reason = CANNOT_TELL, f"The data cannot tell whether {first} and {second} differ. {why}"
        else:
            effect = _effect(first, second, advantages[pair], False)
            verdict, reason = (
                NO_EVIDENCE,
                f"There is no evidence that {first} and {second} differ ({p_value(p)}). {effect}",
            )
        judgements.append(Judgement(first, second, advantages[pair], p, verdict, reason, same[pair]))
    return judgements


def _effect(first: str, second: str, advantage: Estimate, differ: bool) -> str:
    ahead, behind = (first, second) if advantage.value >= 0 else (second, first)
    gap, low, high = (100 * x for x in advantage._replace(value=abs(advantage.value)).interval(-1, 1))
    size = f"{ahead} is {gap:.1f} points of recall ahead of {behind} (95% interval {low:.1f} to {high:.1f})"
    if differ and low < 0:
        return f"Their curves differ in shape, so the better one depends on the schedule. On this study's, {size}."
    return f"On one common schedule, {size}."
