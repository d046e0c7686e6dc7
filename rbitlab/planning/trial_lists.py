"""Each participant's trials, in the order and with the waits in which they are run."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from rbitlab.errors import require
from rbitlab.memory.checks import require_count
from rbitlab.planning.design import item_set_and_turn
from rbitlab.planning.planned_study import PlannedStudy
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import numbered
from rbitlab.study.writing import guard, to_csv
from rbitlab.text import duration

MAX_ROWS = 1_000_000  # in all the lists of one plan
_GROUPS, _ORDERS = 0, 1  # a plan's two streams of random numbers
_ZERO_WIDTH_SPACE = "\u200b"
_NOT_TEXT = {"none", "null", "na", "n/a", "<na>", "#na", "#n/a", "true", "false"}


def _one_technique(
    schedule: Schedule, names: list[str], shuffle: np.random.Generator | None
) -> pd.DataFrame:
    (time,) = schedule.own_times(1, shuffle)
    order = np.argsort(time, kind="stable")
    columns = {
        "session_number": schedule.session + 1,
        "block": schedule.block,
        "item": np.array(names, object)[schedule.item[order]],
        "phase": np.where(schedule.scored, "test", "study"),
        "show_answer": (schedule.refresh_on_failure | ~schedule.scored).astype(int),
        "onset_ms": np.round(1000 * schedule.time).astype(int),
        "trial_ms": round(1000 * schedule.trial_time),
    }
    return pd.DataFrame(columns)


def _with_waits(rows: pd.DataFrame) -> pd.DataFrame:
    """PsychoPy counts in s, and jsPsych in ms.

    No column is called trial, session or time: PsychoPy has the first two, and the third should be
    the clock that it logs.
    """
    onset, length = rows.pop("onset_ms").to_numpy(), rows.pop("trial_ms").to_numpy()
    wait = np.append(0, np.maximum(np.diff(onset) - length[:-1], 0))
    rows.insert(0, "trial_number", np.arange(len(rows)) + 1)
    return rows.assign(
        planned_s=onset / 1000,
        wait_s=wait / 1000,
        wait_ms=wait,
        trial_s=length / 1000,
        trial_ms=length,
    )


def planned_order(schedule: Schedule) -> pd.DataFrame:
    """One technique's trials, unshuffled, and without any text of the user's."""
    return _with_waits(_one_technique(schedule, numbered("item", schedule.item.max() + 1), None))


def _techniques_and_item_sets(plan: PlannedStudy, place: int) -> list[tuple[str, int]]:
    """In the order in which the participant at this `place`, from 0, meets them."""
    names = list(plan.conditions)
    if not plan.within:
        # Each run of as many participants as there are techniques has one of each.
        run, seat = divmod(place, len(names))
        return [
            (
                names[
                    np.random.default_rng([plan.seed, _GROUPS, run]).permutation(len(names))[seat]
                ],
                0,
            )
        ]
    item_set, turn = item_set_and_turn(place, np.arange(len(names)), len(names))
    return [(names[technique], item_set[technique]) for technique in np.argsort(turn)]


def _one_after_the_other(techniques: list[pd.DataFrame]) -> pd.DataFrame:
    """Each session holds that session of the first technique, then of the second, and so on."""
    rows = pd.concat(techniques, keys=range(len(techniques)), names=["turn", None])
    parts = []
    ended = 0
    for _, session in rows.groupby("session_number"):
        start = session["onset_ms"].min()
        require(
            start >= ended,
            f"With every technique, a session runs {duration((ended - start) / 1000)} into the "
            "next. Space the sessions more, or give each participant one technique.",
        )
        ended = start
        for _, part in session.groupby("turn"):
            onset = part["onset_ms"] - part["onset_ms"].iloc[0] + ended
            parts.append(part.assign(onset_ms=onset))
            ended = onset.iloc[-1] + part["trial_ms"].iloc[-1]
    return pd.concat(parts, ignore_index=True)


def of_participant(plan: PlannedStudy, participant: int) -> pd.DataFrame:
    """`participant` counts from 1. One beyond the plan's number continues its rotation."""
    require_count("participant", participant)
    shuffle = np.random.default_rng([plan.seed, _ORDERS, participant]) if plan.shuffle else None
    names = numbered("item", plan.items_in_all)
    in_a_set = len(names) // (len(plan.conditions) if plan.within else 1)
    techniques = []
    for name, item_set in _techniques_and_item_sets(plan, participant - 1):
        rows = _one_technique(plan.schedules[name], names[item_set * in_a_set :], shuffle)
        rows.insert(1, "condition", name)
        if any(plan.chances.values()):
            rows["chance"] = plan.chances[name]
        techniques.append(rows)
    rows = _with_waits(_one_after_the_other(techniques) if plan.within else techniques[0])
    rows.insert(0, "participant", f"p{participant:0{len(str(plan.participants_in_all))}}")
    if plan.stimuli:
        stimuli = pd.DataFrame(list(plan.stimuli[: len(names)]), names, ["cue", "target"])
        rows = rows.join(stimuli, on="item")
    return rows


def _psychopy_converts(text: str) -> bool:
    """It evaluates a cell in square brackets, and reads "007" as 7 and "None" as no cell at all."""
    with suppress(ValueError):
        float(text.replace(",", "."))
        return True
    return text.casefold() in _NOT_TEXT or (text.startswith("[") and text.endswith("]"))


def as_csv(rows: pd.DataFrame) -> str:
    """Text that PsychoPy would convert gets a zero-width space in front.

    So does a stimulus that looks like a formula, as participants would see the usual apostrophe.
    """
    kept_as_text = {}
    for name, column in rows.filter(["condition", "cue", "target"]).items():
        at_risk = {text for text in column.unique() if _psychopy_converts(text)}
        if name != "condition":
            at_risk |= {text for text in column.unique() if guard(text) != text}
        kept_as_text[str(name)] = column.mask(column.isin(at_risk), _ZERO_WIDTH_SPACE + column)
    return to_csv(rows.assign(**kept_as_text))


def files(plan: PlannedStudy) -> Iterator[tuple[str, str]]:
    """The name and the content of a list for each participant, or for each of their sessions."""
    rows_in_all = plan.participants * sum(len(own.time) for own in plan.schedules.values())
    require(
        rows_in_all <= MAX_ROWS,
        f"The lists would hold {rows_in_all:,} trials, and the limit is {MAX_ROWS:,}. "
        "Plan fewer participants or trials.",
    )
    for participant in range(1, plan.participants_in_all + 1):
        rows = of_participant(plan, participant)
        opens = rows["session_number"].diff() != 0
        rows.loc[opens, ["wait_s", "wait_ms"]] = 0
        for number, session in rows.groupby("session_number"):
            ending = f"_session{number}" if opens.sum() > 1 else ""
            yield f"{rows['participant'].iloc[0]}{ending}.csv", as_csv(session)
