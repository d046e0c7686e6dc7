"""Stage 4: is this an experiment? The same checks for every format; a failure is a question."""

import numpy as np
import pandas as pd

from rbitlab.errors import InputError
from rbitlab.logs.cells import labels
from rbitlab.logs.log import SITTING, TRACE, Log
from rbitlab.logs.names import SECONDS, key
from rbitlab.logs.order import is_trusted
from rbitlab.logs.phrases import counted, listed
from rbitlab.logs.questions import NeedsOption, Remedy, name_column, trust_clock
from rbitlab.logs.screens import SCREEN_COLUMN
from rbitlab.logs.times import Clock
from rbitlab.study.trials import MAX_EXPOSURES
from rbitlab.text import duration

_QUICKEST_ANSWER = 0.25  # seconds


def check_precision(log: Log) -> None:
    """Spreadsheets save long numbers as 1.71184E+12, and dates without their seconds."""
    if is_trusted(log) or not log.on_clock(Clock.CALENDAR).all():
        return
    time = log["time"]
    by_person = (time % 1000 == 0).groupby(log.groups("participant"))
    rounded = by_person.transform("all") & (by_person.transform("size") > 2)
    problem = f"was rounded to a few digits (as on {log.place(rounded)})" if rounded.any() else ""
    grain = next((grain for grain in (100, 60, 1) if (time % grain == 0).all()), 0)
    if grain and not problem:
        delay = time.sort_values().groupby(log.groups(*TRACE)).diff().median()
        if delay == 0 or (grain > 1 and delay < 5 * grain):
            problem = "is too coarse for the delays between trials"
    if problem:
        raise NeedsOption(
            f"The time in column {log.name('time')} {problem}. Export the log again, without "
            "saving it from a spreadsheet.",
            name_column("time", "If another column is more exact"),
            Remedy("To rebuild the clock from durations and pauses", "columns", {"time": None}),
        )


def check_pace(log: Log) -> None:
    """People work at much the same pace, and at a human one. If not, a unit is wrong."""
    if log.saved or log.on_clock(Clock.CALENDAR, Clock.TIME_OF_DAY).all():
        return
    step = log.steps(*SITTING, "restart")
    bare = log.on_clock(Clock.BARE)
    _compare_paces(log, step, limit=30 if bare.any() else 200)
    if bare.any() and not 1 < (pace := step[bare].median()) <= 120:
        apart = f": as seconds, trials would be {duration(pace)} apart" if pace > 0 else ""
        raise NeedsOption(
            f"Column {log.name('time')} has no unit{apart}.",
            Remedy("To give its unit", "time_unit"),
            name_column("time", "If another column says when each trial took place"),
        )


def _compare_paces(log: Log, step: pd.Series, limit: float) -> None:
    owner = log.groups("run", "participant")
    # The time from an item to itself is a delay, which may differ by design.
    to_another = step.where((step > 0) & (log.groups("item").diff() != 0)).groupby(owner)
    pace = to_another.median()[to_another.count() >= 3]
    if not pace.max() > limit * pace.min():
        return
    # The usual pace is the one nearest to a trial's few seconds.
    usual = pace.iloc[np.argmin(np.abs(np.log(pace / 5)))]
    ratio = pace / usual
    odd = owner.isin(pace.index[(ratio > limit) | (ratio < 1 / limit)])
    conditions = log.groups("condition")
    one_file = log["run"].nunique() == 1
    by_design = log.tidy and one_file and not conditions[odd].isin(conditions[~odd]).any()
    if not odd.any() or by_design:
        return
    whole_runs = odd.groupby(log["run"]).transform("all")[odd].all()
    names = (
        log.account.run_names(odd.index[odd]) if whole_runs else log["participant"][odd].unique()
    )
    if set(names) <= set(log.options.time_unit_of or ()):
        return
    factor = owner[odd].map(ratio).median()
    read_as = log.account.time_unit
    unit = min(SECONDS, key=lambda u: abs(np.log(SECONDS[u] * factor / SECONDS[read_as])))
    how_much = f"{factor:,.0f} times slower" if factor > 1 else f"{1 / factor:,.0f} times faster"
    raise NeedsOption(
        f"The trials of {listed(names)} are about {how_much} than the others, which are "
        f"{duration(usual)} apart. Their times seem to be in another unit.",
        Remedy(f"If it is {unit}", "time_unit_of", dict.fromkeys(names, unit)),
        Remedy("If they did go at that pace", "time_unit_of", dict.fromkeys(names, read_as)),
    )


def check_delays(log: Log) -> None:
    """An item does not come back within moments, unless the design does that."""
    if "gap" in log or is_trusted(log) or log.options.merge_screens is not None:
        return
    delay = log.steps(*TRACE).abs()[log["correct"].notna()].dropna()
    instant = delay < 1
    # A trial table may hold any schedule, but not one in which no time passes.
    stands_still = len(delay) >= 20 and delay.max() == 0
    if stands_still or (not log.tidy and instant.mean() > 0.3):
        raise NeedsOption(
            f"{instant.sum():,} of {len(instant):,} tests come less than a second after the same "
            f"item's last trial (first on {log.place(instant)}).",
            Remedy("If those rows are the screens of one trial", "merge_screens", True),
            Remedy("If the times are in another unit", "time_unit"),
            name_column("time", "If another column is the clock"),
            trust_clock("If the design does that"),
        )


def check_exposures(log: Log) -> None:
    trace = log.groups(*TRACE)
    sizes = trace.value_counts()
    if sizes.max() > MAX_EXPOSURES:
        row = (trace == sizes.idxmax()).idxmax()
        raise InputError(
            f"Participant {log['participant'][row]!r} meets item {log['item'][row]!r} "
            f"{sizes.max():,} times; the limit is {MAX_EXPOSURES:,} exposures of one item. Check "
            "the participant and item columns."
        )


def check_for_hidden_people(log: Log) -> None:
    """With no participant column, another may part the rows into people who each study afresh."""
    if "participant" in log.columns or "participant" in log.options.declined or log.tool == "Anki":
        return
    with_roles = {name for names in log.columns.values() for name in names}
    trace = log.groups(*TRACE)
    for name in log.others.columns.difference(list(with_roles), sort=False):
        cells = labels(log.others[name][log.rows.index])
        if SCREEN_COLUMN.fullmatch(key(name)) or not 1 < cells.nunique() <= len(cells) / 4:
            continue
        studied = log["correct"].isna().groupby([trace, cells], observed=True)
        shared = studied.ngroups > 1.5 * trace.nunique()
        if shared and (studied.any() & ~studied.all()).mean() > 0.95:
            raise NeedsOption(
                "No column is named as the participant, but the items are studied afresh for "
                f"each value in column {name!r}.",
                Remedy("If those are people", "columns", {"participant": name}),
                Remedy("If they are not", "columns", {"participant": None}),
            )


def check_for_rounds_of_people(log: Log) -> None:
    """In one file with no participant column, several people each study an item in one block."""
    said = "participant" in log.columns or "participant" in log.options.declined
    if said or "block" not in log or "session" in log or log["run"].nunique() > 1:
        return
    by_block = log["correct"].isna().groupby([log.groups(*TRACE), log.groups("block")])
    sizes = by_block.size()
    if len(sizes) > 1 and by_block.all().any() and (sizes > 2).all():
        raise NeedsOption(
            f"No column says who the participant is, but each item comes {sizes.min()} times or "
            "more in every block, as it would for several people. Give each person a file, or a "
            "name in a column.",
            name_column("participant", "If there is such a column"),
            Remedy("If it is all one person", "columns", {"participant": None}),
        )


def check_for_people_at_once(log: Log) -> None:
    """With no participant column, people who worked side by side leave too little time between
    answers. Those who took turns cannot be told from one person's sessions.
    """
    said = "participant" in log.columns or "participant" in log.options.declined
    if said or "time" not in log or log.tool == "Anki":
        return
    one_clock = log.on_clock(Clock.CALENDAR).all()
    sitting = log.groups("run") if one_clock else log.groups(*SITTING, "condition", "restart")
    tests = log.rows[log["correct"].notna()].reindex(columns=["time", "rt"]).sort_values("time")
    before = tests.groupby(sitting).shift()
    step = (tests["time"] - before["time"]).where(tests["time"] > before["time"])
    # The clock may mark a trial's start or its end, so either of the two answers lies between.
    overlapping = step < np.minimum(tests["rt"], before["rt"]) / 2
    for too_soon, share in ((overlapping, 0.01), (step < _QUICKEST_ANSWER, 0.05)):
        if too_soon.sum() >= max(5, share * len(tests)):
            raise NeedsOption(
                f"No column says who the participant is, but {too_soon.sum():,} tests follow "
                f"another sooner than one person could answer (first on {log.place(too_soon)}), as "
                "they would for several people at once. Give each person a file, or a name in a "
                "column.",
                name_column("participant", "If there is such a column"),
                Remedy("If it is all one person", "columns", {"participant": None}),
            )


def check_everyone_counts(log: Log, first: pd.Series, supplied: pd.Index) -> None:
    """No participant quietly drops out. `supplied` are the tests that were given study trials."""
    scored = log["correct"].notna()
    counts = scored & (~first | log.rows.index.isin(supplied))
    tallies = pd.DataFrame({"counts": counts, "scored": scored, "again": ~first, "rows": 1})
    people = tallies.groupby(log["participant"], observed=True).sum()
    lost = people[people["counts"] == 0]
    if "participant" not in log.columns:
        _check_files_without_study(log, first & ~log.rows.index.isin(supplied))
    if lost.empty or log.saved:
        return
    usual = people["rows"][people["counts"] > 0].median()
    untaught = lost.index[lost["scored"] > 0]
    unscored = lost.index[(lost["scored"] == 0) & (lost["again"] > 0) & (lost["rows"] >= usual)]
    if len(untaught) and (people["scored"] < people["rows"]).any():
        _ask_about_people(log, untaught, "have tests, but no earlier trial of the same items")
    if len(unscored):
        _ask_about_people(log, unscored, "did every trial, but have no outcomes")
    log.account.remark(
        f"No test can be scored for {counted(len(lost), 'participant')}, who will not be in the "
        f"analysis: {listed(lost.index)}."
    )


def _check_files_without_study(log: Log, first: pd.Series) -> None:
    """If some files open every item with study and the rest with a test, those are later days."""
    untaught = log["correct"][first].notna().groupby(log["participant"], observed=True).mean()
    if untaught.isin([0, 1]).all() and untaught.nunique() == 2:
        problem = "have no study trials, though the others do, so may be their later sessions"
        _ask_about_people(log, untaught.index[untaught == 1], problem)


def _ask_about_people(log: Log, people: pd.Index, problem: str) -> None:
    rows = log["participant"].isin(people)
    named = log.columns.get("participant", [])
    if len(named) == 1 and " + " not in named[0]:
        leave = Remedy("To leave them out", "drop", {named[0]: list(people)})
    else:
        leave = Remedy("To leave them out", "skip_files", log.account.file_names(rows.index[rows]))
    raise NeedsOption(
        f"The participants {listed(people)} {problem} (first on {log.place(rows)}). Add the "
        "missing files, and name each person alike in all of theirs, as in p1_day1 and p1_day2.",
        name_column("participant", "If a column says whose the trials are"),
        leave,
    )


def remark_on_shared_names(log: Log) -> None:
    """Two groups that are each numbered from 1 look like the same people in both conditions."""
    if "condition" not in log or len(log.columns.get("participant", [])) != 1:
        return
    people = log["participant"].nunique()
    conditions = log["condition"].nunique()
    if conditions < 2 or log.groups("participant", "condition").nunique() == people:
        return
    in_several = log["condition"].groupby(log["participant"], observed=True).nunique() > 1
    which = "both conditions" if conditions == 2 else "several conditions"
    parts = [*log.columns["condition"][0].split(" + "), *log.columns["participant"][0].split(" + ")]
    who = f"{in_several.sum():,} people are" if in_several.sum() > 1 else "person is"
    log.account.remark(
        f"The same {who} in {which}.",
        Remedy(
            "If each group has its own people, numbered alike", "columns", {"participant": parts}
        ),
        about_design=True,
    )
