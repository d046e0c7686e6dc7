"""A plan's paragraph for a preregistration: the design, the analysis and the assumptions."""

from rbitlab.planning.assumptions import named_values, percent, variation
from rbitlab.planning.design import same_timing
from rbitlab.planning.planned_study import PlannedStudy
from rbitlab.study.schedule import Schedule
from rbitlab.text import duration, listed


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def time_for_each_person(plan: PlannedStudy) -> str:
    """Such as "25 min in 1 session"."""
    lengths = plan.session_lengths
    if len(lengths) == 1:
        return f"{duration(lengths[0])} in 1 session"
    return f"{len(lengths)} sessions of up to {duration(max(lengths))}"


def _people(plan: PlannedStudy) -> str:
    techniques = listed(f"with {name}" for name in plan.conditions)
    if plan.within:
        which = "both" if len(plan.conditions) == 2 else "all of them"
        who = (
            f"{plan.participants} participants will use {which}, with the order and "
            f"{len(plan.conditions)} item sets counterbalanced"
        )
    else:
        who = (
            f"{plan.participants_in_all} participants will be assigned at random, "
            f"{plan.participants} to each"
        )
    return f"We will compare recall {techniques}; {who}."


def _trials(schedule: Schedule) -> str:
    return (
        f"{len(schedule.time):,} trials of {schedule.trial_time:g} s on "
        f"{counted(schedule.items, 'item')} over {duration(schedule.duration)}, of which "
        f"{schedule.tests:,} are tests {'with' if schedule.refresh_on_failure else 'without'} "
        "feedback"
    )


def _schedules(plan: PlannedStudy) -> str:
    if plan.own_schedules:
        each = "; ".join(f"{name} has {_trials(own)}" for name, own in plan.schedules.items())
        sentences = [f"The schedules are fixed in the attached plan file: {each}."]
    else:
        sentences = [
            "Each technique follows the same schedule, fixed in the attached plan file: "
            f"{_trials(plan.schedule)}."
        ]
    sentences.append(f"A participant gives {time_for_each_person(plan)}.")
    if plan.shuffle:
        sentences.append(f"Each block is shuffled for each participant (seed {plan.seed}).")
    return " ".join(sentences)


def _analysis(plan: PlannedStudy) -> str:
    settings = ["its default settings"]
    if plan.tests:
        settings.append("each item's last test as the outcome")
    if any(plan.chances.values()):
        each = listed(f"{chance:g} with {name}" for name, chance in plan.chances.items())
        settings.append(f"a chance of a right guess of {each}")
    test = "It tests the difference in recall with participants and items as random effects"
    first, *others = plan.schedules.values()
    if not all(same_timing(first, other) for other in others):
        test += ", allowing for the schedules by every memory model that the data do not rule out"
    test += ", two-sided at the 5% level"
    if len(plan.conditions) > 2:
        test += " with Holm's correction over the pairs"
    return f"The confirmatory analysis is rbitlab's compare with {listed(settings)}. {test}."


def _assumptions(plan: PlannedStudy) -> str:
    techniques = [f"{named_values(params)} for {name}" for name, params in plan.conditions.items()]
    clauses = [
        *techniques,
        variation("participants", plan.spread, plan.correlation if plan.within else None),
    ]
    if plan.item_spread is not None:
        clauses.append(variation("items", plan.item_spread, plan.item_correlation))
    sentences = [
        f"In planning we assumed the {plan.model} model (times in seconds): {'; '.join(clauses)}."
    ]
    if plan.source:
        sentences.append(f"The values come from {plan.source}.")
    if plan.points:
        first, *others = plan.conditions
        leads = listed(
            f"{points:+g} points with {name}"
            for name, points in zip(others, plan.points, strict=True)
        )
        sentences.append(f"Against {first}, the difference in recall to detect is {leads}.")
    return " ".join(sentences)


def paragraph(plan: PlannedStudy) -> str:
    sentences = [_people(plan), _schedules(plan), _analysis(plan), _assumptions(plan)]
    if plan.power is not None:
        aim = " to find that some pair differs" if len(plan.conditions) > 2 else ""
        sentences.append(
            f"Under these assumptions, simulation predicts a power of {percent(plan.power)}{aim}."
        )
    return " ".join(sentences)
