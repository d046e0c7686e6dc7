"""Stage 2: the several screens of one trial become one row.

A *streak* is consecutive rows of one item. Screens make a streak of every trial, but so does a
design that repeats each item at once. Only the other columns, or the user, can tell them apart.
"""

import re

import numpy as np
import pandas as pd

from rbitlab.logs.cells import labels
from rbitlab.logs.log import SITTING, TRACE, Log
from rbitlab.logs.names import key
from rbitlab.logs.questions import NeedsOption, Remedy
from rbitlab.text import duration

SCREEN_COLUMN = re.compile(
    r"stimulus|(trial|zone)?(type|part|kind)|(trial|zone)name|screen.*|event.*|routine|sender"
    r"|component|task|phase|display|stage|step|page"
)
_TRIAL_COLUMN = re.compile("trial(number|num|no|nr|id)?")
_MOMENTS = 2.0  # seconds
_LONGEST_SCREEN = 30.0


def merge_screens(log: Log) -> None:
    """Keep the screen that has the outcome, and the matching screen of a study trial."""
    answer = log.options.merge_screens
    if answer is False or log.saved:
        return
    rows = _streaks(log)
    if rows is None:
        return
    outcomes, conflicting = _one_outcome_a_trial(rows)
    rows["correct"] = outcomes
    if not (answer or _are_screens(log, rows, conflicting)):
        return
    kept = _one_row_a_trial(rows)
    if not kept.all():
        log["correct"] = outcomes
        log.account.assume(
            f"{len(kept):,} rows were the screens of {kept.sum():,} trials, and were merged."
        )
        log.leave_out_screens(~kept.reindex(log.rows.index), "another screen of the same trial")


def _streaks(log: Log) -> pd.DataFrame | None:
    """The rows by sitting, each with its streak and its place there. None if streaks are rare."""
    order = np.argsort(log.groups(*SITTING, "condition").to_numpy(), kind="stable")
    item = log.groups(*SITTING, "restart", *TRACE).to_numpy()[order]
    opens = np.diff(item, prepend=-1) != 0
    if opens.mean() > (1 if log.options.merge_screens else 0.9):
        return None
    rows = log.rows.iloc[order]
    # A label may be logged on one screen only, so an empty one parts nothing.
    for name in {"block", "kind"} & set(rows):
        known = rows[name].cat.codes.where(rows[name] != "")
        opens |= (known.groupby(opens.cumsum()).ffill().diff().abs() > 0).to_numpy()
    rows = rows.filter(["time", "correct", "rt"]).assign(streak=opens.cumsum())
    rows["place"] = rows.groupby("streak").cumcount()
    rows["size"] = rows.groupby("streak")["place"].transform("size")
    return rows


def _usual(values: pd.Series, otherwise: int = 0) -> int:
    return int(values.mode().iloc[0]) if len(values) else otherwise


def _one_outcome_a_trial(rows: pd.DataFrame) -> tuple[pd.Series, bool]:
    """Outcomes without those that a trial's other screens copy or fill in.

    Also says whether two screens had real outcomes that differ.
    """
    scored = rows["correct"].notna()
    counts = scored.groupby(rows["streak"]).transform("sum")
    if (counts[scored] > 1).mean() < 0.8:
        return rows["correct"], False
    place = rows["place"] % _usual(rows["size"][scored & (counts > 1)])
    by_place = rows["correct"][scored].groupby(place)
    varies = by_place.nunique() > 1
    real = varies.index[varies] if varies.any() else varies.index
    trial = (place == 0).cumsum()
    conflicting = rows["correct"][place.isin(real)].groupby(trial).nunique().max() > 1
    answer = real[0]
    if "rt" in rows and not conflicting:
        answer = rows["rt"].groupby(place).nunique()[real].idxmax()
    return rows["correct"].where(place == answer), bool(conflicting)


def _are_screens(log: Log, rows: pd.DataFrame, conflicting: bool) -> bool:
    """Raises a question if they may be."""
    streaks = rows.groupby("streak").agg(size=("size", "first"), outcome=("correct", "min"))
    several = streaks["size"] > 1
    trace = log.groups(*TRACE)[rows.index[rows["place"] == 0]]
    if not several.any() or len(streaks) < 1.5 * trace.nunique():
        return False  # Each item has but one streak: its whole history.
    tests, failures = streaks["outcome"].notna(), streaks["outcome"] == 0
    share = max(several[which].mean() for which in (tests, failures, ~tests) if which.any())
    step = rows["time"].diff() if "time" in rows else pd.Series(1.0, rows.index)
    inside, between = step[rows["place"] > 0].median(), step[rows["place"] == 0].median()
    if share < 0.3 or inside > _LONGEST_SCREEN:
        return False

    named = _changes_in_streaks(log, rows, SCREEN_COLUMN)
    numbered = _changes_in_streaks(log, rows, _TRIAL_COLUMN)
    told = any(named) or (bool(numbered) and not any(numbered))
    # With no trial that is only studied, a row and then a test may be study and test.
    ends_in_test = rows["correct"].notna() & (rows["place"] == rows["size"] - 1)
    all_end_in_tests = ends_in_test.sum() > 0.9 * len(streaks)
    if told and not conflicting and not all_end_in_tests:
        return True
    if not told:
        quick = 0 < inside <= _MOMENTS and inside < between / 2
        regular = several[tests].mean() > 0.8
        if any(numbered) or not regular or ((log.tidy or conflicting) and not quick):
            return False
    apart = f", {duration(inside)} apart" if "time" in rows else ""
    raise NeedsOption(
        f"An item usually fills {_usual(streaks['size'][several])} rows in succession{apart} (as "
        f"on {log.place(rows['place'] > 0)}).",
        Remedy("If those are the screens of one trial", "merge_screens", True),
        Remedy("If the design repeats each item at once", "merge_screens", False),
    )


def _changes_in_streaks(log: Log, rows: pd.DataFrame, pattern: re.Pattern) -> list[bool]:
    """For each column with such a name, whether it changes within most streaks."""
    long = rows[rows["size"] > 1]
    verdicts = []
    for name in log.others:
        if pattern.fullmatch(key(name)):
            cells = labels(log.others[name][long.index])
            changes = cells.groupby(long["streak"]).nunique() > 1
            if cells.nunique() > 1:
                verdicts.append(bool(changes.mean() > 0.5))
    return verdicts


def _one_row_a_trial(rows: pd.DataFrame) -> pd.Series:
    """Unscored rows belong to the test beside them. Any that are left over are study trials."""
    scored = rows["correct"].notna()
    opens = (rows["place"] == 0) | scored | scored.shift(fill_value=False)
    stretch = opens.cumsum()
    length = stretch.groupby(stretch).transform("size")
    place = stretch.groupby(stretch).cumcount()
    after_test = rows["place"] > place
    before_test = rows["place"] - place + length < rows["size"]

    # Two trials of one item now and then follow each other, so the usual counts are needed.
    alone = scored & (scored.groupby(rows["streak"]).transform("sum") == 1)
    following = rows["size"] - rows["place"] - 1
    leading = _usual(rows["place"][alone])
    trailing = max(_usual(following[alone]), _usual(following[alone & (rows["correct"] == 0)]))
    by_itself = ~scored & ~after_test & ~before_test
    study_length = _usual(length[by_itself & (place == 0)], leading + 1 + trailing)

    place = place - trailing * after_test
    spare = length - trailing * after_test - leading * before_test
    trials = (spare // study_length).mask(by_itself & (spare < study_length), 1)
    chosen = np.minimum(min(leading, study_length - 1), spare - 1)
    study = (place >= 0) & (place // study_length < trials) & (place % study_length == chosen)
    return scored | study
