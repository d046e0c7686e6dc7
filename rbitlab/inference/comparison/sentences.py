"""A judgement in plain words."""

import numpy as np

from rbitlab.inference.comparison.evidence import Interaction
from rbitlab.inference.comparison.schedules import Timetable
from rbitlab.inference.comparison.verdict import (
    CANNOT_TELL,
    DIFFER,
    NO_EVIDENCE,
    Answer,
    Evidence,
    Judgement,
    reverses,
)
from rbitlab.text import duration, p_value

_NOTABLE = 1.1  # a ratio of times that is worth naming


def _points(value: float, low: float, high: float, sign: float) -> tuple[str, str]:
    """A gap and its limits in points of recall, as the condition with that `sign` sees them."""
    low, high = sorted([sign * low, sign * high])
    return f"{100 * sign * value:z.1f}", f"{100 * low:z.1f} to {100 * high:z.1f}"


def _leader_first(evidence: Evidence, advantage: float) -> tuple[str, str, float]:
    if advantage < 0:
        return evidence.second, evidence.first, -1
    return evidence.first, evidence.second, 1


def lead(evidence: Evidence, answer: Answer, with_p: bool = True) -> str:
    """Such as "A is 4.0 points of recall ahead of B (95% interval 1.0 to 7.0, p = 0.012)"."""
    leader, other, sign = _leader_first(evidence, answer.advantage)
    gap, limits = _points(*answer[:3], sign)
    words = f"{leader} is {gap} points of recall ahead of {other}"
    if evidence.obstacle:
        return words
    test = f", {p_value(answer.p_value)}" if with_p else ""
    return f"{words} (95% interval {limits}{test})"


def split(judgement: Judgement) -> str:
    """The observed gap, and whose it is."""
    evidence = judgement.evidence
    if np.isnan(judgement.as_run.advantage):
        return ""
    # On one schedule, the verdict has given the p-value.
    observed = f"As run, {lead(evidence, judgement.as_run, with_p=not evidence.same_schedule)}"
    if judgement.adjusted.verdict == CANNOT_TELL:
        return f"{observed}."
    if evidence.same_schedule:
        return f"{observed}. Both had the same schedule, so none of that gap comes from it."
    *_, sign = _leader_first(evidence, judgement.as_run.advantage)
    schedule = _points(*judgement.schedule_share, sign)
    technique = _points(*judgement.adjusted[:3], sign)
    one, other = evidence.timetables
    guessing = " and guessing" if abs(one.chance - other.chance) > 0.01 else ""
    return (
        f"{observed}. Of that gap, {schedule[0]} points come from the schedule{guessing} "
        f"({schedule[1]}), and {technique[0]} from the technique ({technique[1]})."
    )


def _ratio(one: float, other: float) -> float:
    return max(one, other) / min(one, other)


def _delays(timetable: Timetable) -> str:
    return " to ".join(dict.fromkeys(map(duration, (timetable.shortest, timetable.longest))))


def _what_to_change(evidence: Evidence) -> str:
    """The plainest way in which the schedules differ, and the remedy for it."""
    first, second = evidence.first, evidence.second
    one, other = evidence.timetables
    if abs(one.trials - other.trials) > 0.5:
        return (
            f"On average a test of {first} followed {one.trials:.2g} of that item's trials, and a "
            f"test of {second} {other.trials:.2g}. If the extra practice is part of the technique, "
            "report the answer as run. If not, give both the same number of trials."
        )
    if _ratio(one.delay, other.delay) > _NOTABLE:
        return (
            f"{first} was typically tested after {duration(one.delay)}, and {second} after "
            f"{duration(other.delay)}. Give both the same delays, or vary the delays within each, "
            "for instance by shuffling the items in every block."
        )
    if _ratio(one.spacing, other.spacing) > _NOTABLE:
        return (
            f"{first} was typically practised every {duration(one.spacing)}, and {second} every "
            f"{duration(other.spacing)}. If that spacing is part of the technique, report the "
            "answer as run. If not, give both the same spacing, or vary it within each."
        )
    if abs(one.chance - other.chance) > 0.01:
        return "One is easier to guess than the other. Test both with the same number of choices."
    return (
        "Their typical delays agree, but not those of every test, or not which trials refresh "
        "memory. If that is part of the technique, report the answer as run. If not, make them "
        "agree test by test."
    )


def _cause(judgement: Judgement) -> str:
    evidence = judgement.evidence
    if evidence.obstacle:
        return evidence.obstacle
    if not evidence.overlap:
        one, other = map(_delays, evidence.timetables)
        return (
            f"{evidence.first} was tested after {one} and {evidence.second} after {other}. The "
            "delays do not overlap, so technique and schedule cannot be told apart. Test both at "
            "some of the same delays."
        )
    _, limits = _points(*judgement.adjusted[:3], 1)
    models = "model allows" if len(evidence.effects) == 1 else "models that fit them allow"
    return (
        f"They show too little of what the schedule does: the {models} {evidence.first} a lead of "
        f"{limits} points. {_what_to_change(evidence)}"
    )


def why_not(judgement: Judgement) -> str:
    """Of a pair whose verdict is "cannot tell"."""
    evidence = judgement.evidence
    both = f"{evidence.first} and {evidence.second}"
    opening = "The" if evidence.obstacle else "With the schedule allowed for, the"
    return f"{opening} data cannot tell whether {both} differ. {_cause(judgement)}"


def _finding(judgement: Judgement) -> str:
    evidence, answer = judgement.evidence, judgement.adjusted
    both = f"{evidence.first} and {evidence.second}"
    if answer.verdict == CANNOT_TELL:
        return why_not(judgement)
    opening = "" if evidence.same_schedule else "With the schedule allowed for, "
    if answer.verdict == NO_EVIDENCE:
        words = f"{opening}there is no evidence that {both} differ ({p_value(answer.p_value)})."
        return words[0].upper() + words[1:]
    leader, *_ = _leader_first(evidence, answer.advantage)
    return f"{opening}{both} differ ({p_value(answer.p_value)}), and {leader} is remembered better."


def reason(judgement: Judgement) -> str:
    return f"{_finding(judgement)} {split(judgement)}".strip()


def at_the_final_test(name: str, final: Judgement) -> str:
    evidence = final.evidence
    if evidence.obstacle:
        return ""
    words = f"At the {name} alone, {lead(evidence, final.as_run)}"
    if evidence.same_schedule:
        return f"{words}."
    if final.adjusted.verdict == CANNOT_TELL:
        return f"{words} as run, which may be the schedule's doing."
    *_, sign = _leader_first(evidence, final.as_run.advantage)
    share, limits = _points(*final.adjusted[:3], sign)
    return f"{words} as run, and {share} with the schedule allowed for ({limits})."


def change_of_leader(name: str, overall: Judgement, early: Judgement, final: Judgement) -> str:
    evidence = overall.evidence
    holds = reverses(early.adjusted, final.adjusted)
    before, after = (each.adjusted if holds else each.as_run for each in (early, final))
    if not holds:
        manner = "As run, the"
    elif early.evidence.same_schedule and final.evidence.same_schedule:
        manner = "The"
    else:
        manner = "With the schedule allowed for, the"
    words = (
        f"{manner} leader changes, so between {evidence.first} and {evidence.second} there is no "
        f"single winner. In the other tests {lead(evidence, before)}, but at the {name} "
        f"{lead(evidence, after)}."
    )
    return words if holds else f"{words} The schedules differ, and may be the cause."


def interaction(by: str, conditions: list[str], levels: list[str], found: Interaction) -> str:
    first, second = (conditions[code] for code in found.pair)
    one, other = (levels[code] for code in found.strata)
    answer = found.adjusted
    gap = f"the gap between {first} and {second} depends on {by}"
    if answer.verdict == CANNOT_TELL:
        return f"The data cannot tell whether, with the schedule allowed for, {gap}."
    if answer.advantage < 0:
        one, other = other, one
    change, limits = _points(*answer[:3], np.sign(answer.advantage))
    opening = f"T{gap[1:]}" if answer.verdict == DIFFER else f"There is no evidence that {gap}"
    return (
        f"{opening} ({p_value(answer.p_value)}): the lead of {first} is {change} points larger "
        f"where it is {one} than where it is {other} (95% interval {limits})."
    )
