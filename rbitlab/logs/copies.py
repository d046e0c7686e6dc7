"""Files that were saved twice, and rows that were logged twice."""

import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from rbitlab.logs.log import SITTING, Log
from rbitlab.logs.phrases import listed
from rbitlab.logs.times import Clock

_COPY_MARK = re.compile(r"(?i)[ _-]*(\(\d+\)|\b(copy|kopie|copie|backup)\b( of| \d+)?|_copy)[ _-]*")
_SAME_ROW = ("participant", "condition", "item", "block", "session", "time", "date", "rt")
_NEARLY_ALL = 0.9
_MOST_FALLS_IN_ORDER = 0.2
_FEWEST_TO_TELL = 16  # rows


def _fingerprints(log: Log, *names: str) -> pd.Series:
    """One number for rows that agree in these columns. A workbook keeps only milliseconds."""
    columns = {name: log[name] for name in names if name in log}
    rounded = {name: c.round(3) if c.dtype == float else c for name, c in columns.items()}
    return pd.util.hash_pandas_object(pd.DataFrame(rounded, copy=False), index=False)


def leave_out_copied_files(log: Log) -> None:
    """A participant's rows in a run are a copy if one other run holds them all."""
    owner = log.groups("run", "participant")
    if log["run"].nunique() < 2:
        return
    if "participant" in log and owner.nunique() == log["participant"].nunique():
        return
    if "time" not in log:  # Many rows then look alike, so a copy must match in order too.
        log["position"] = owner.groupby(owner).cumcount()
    row = _fingerprints(log, *_SAME_ROW, "outcome", "position")
    last = row[~owner.duplicated(keep="last")]
    if last.is_unique and row.isin(last).sum() == len(last):
        return  # No run's last row is in another, which is quick to see.
    # Of two versions the longer is kept, and then the one with the plainer name.
    lengths = np.array([len(log.account.run_name(run)) for run in range(len(log.account.runs))])
    order = np.lexsort((log["run"], lengths[log["run"]], -owner.map(owner.value_counts())))
    original = _first_run_with(row, log["run"], order)
    by_owner = original.groupby(owner, sort=False)
    whole = by_owner.transform("min") == by_owner.transform("max")
    # Many runs may share some rows, such as scripted study trials. A running sum of fingerprints
    # is shared only by runs that agree from their start.
    so_far = _first_run_with(row.groupby(owner, sort=False).cumsum(), log["run"], order)
    from_start = so_far.groupby(owner, sort=False).transform("last")
    original = from_start.where(from_start != log["run"], original.where(whole, log["run"]))
    copied = original != log["run"]
    if copied.any() and "participant" not in log and _follows_one_script(log):
        stems = np.array([_plain_stem(log, run) for run in range(len(log.account.runs))])
        copied &= stems[original] == stems[log["run"]]
    if copied.any():
        names = log.account.run_names(copied.index[copied])
        log.account.assume(f"Copies of other files' rows were left out of {listed(names, 6)}.")
        log.leave_out(copied, "a copy of a row in another file")


def _first_run_with(values: pd.Series, run: pd.Series, order: np.ndarray) -> pd.Series:
    """For each row, the first run in this order of rows that holds the same value."""
    return (
        run.iloc[order]
        .groupby(values.to_numpy()[order], sort=False)
        .transform("first")
        .sort_index()
    )


def _plain_stem(log: Log, run: int) -> str:
    file, within = log.account.runs[run]
    return _COPY_MARK.sub("", PurePath(file).stem) + within


def _follows_one_script(log: Log) -> bool:
    """With fixed times and nothing measured, two people who answer alike have the same file."""
    runs = pd.DataFrame(
        {
            "script": _fingerprints(log, *_SAME_ROW, "position").groupby(log["run"]).sum(),
            "answers": _fingerprints(log, *_SAME_ROW, "position", "outcome")
            .groupby(log["run"])
            .sum(),
        }
    )
    return bool(runs.groupby("script")["answers"].nunique().max() > 1)


def leave_out_repeated_rows(log: Log) -> None:
    """Drop a row that repeats another in every cell, unless the schedule has tied times."""
    if log.saved:
        return
    repeats = _repeats_at_one_time(log) if "time" in log else _repeats_throughout(log)
    if repeats.any():
        log.account.assume(f"{repeats.sum():,} rows that were logged twice were counted once.")
        log.leave_out(repeats, "the same row again")


def _repeats_throughout(log: Log) -> pd.Series:
    """Without a clock, only a doubling of all a person's rows is proof: in pairs, or in halves."""
    owner = log.groups("run", "participant")
    row = _fingerprints(log, *_SAME_ROW, "outcome", "duration", "gap")
    place, size = owner.groupby(owner).cumcount(), owner.map(owner.value_counts())
    repeats = place < 0
    for pair in (place // 2, place % np.maximum(size // 2, 1)):
        again = pd.DataFrame({"owner": owner, "pair": pair, "row": row}).duplicated()
        doubled = again.groupby(owner).transform("sum") * 2 == size
        if doubled.sum() >= _FEWEST_TO_TELL and log["correct"][doubled].nunique() > 1:
            repeats |= again & doubled
    return repeats


def _repeats_at_one_time(log: Log) -> pd.Series:
    tied = _fingerprints(log, "participant", "item", "time").duplicated(keep=False)
    if not tied.any():
        return tied
    # Clocks that start again in each run can agree by chance. The calendar cannot.
    log["source"] = log["run"].mask(log.on_clock(Clock.CALENDAR), -1)
    row = _fingerprints(log, *_SAME_ROW, "outcome", "source")[tied]
    others = log.others.loc[row.index]
    # A row number, as a database or pandas writes one, differs even between copies.
    others = others[[name for name in others if not log.others[name].is_unique]]
    row = pd.util.hash_pandas_object(others.astype(str).assign(**{"": row}), index=False)
    repeats = row.duplicated().reindex(log.rows.index, fill_value=False)
    twins = row.duplicated(keep=False).reindex(log.rows.index, fill_value=False)
    pasted, by_chance = _across_falls(log, row, repeats)
    repeats &= ~by_chance
    return repeats & (pasted | _cannot_be_real(log, twins, repeats))


def _across_falls(log: Log, row: pd.Series, repeats: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Of the repeats after the clock goes back: those that were pasted, and those of a new session.

    A pasted stretch repeats from its first row on. A session only matches here and there.
    """
    falls = log.steps(*SITTING) < 0
    if not 0 < falls.mean() < _MOST_FALLS_IN_ORDER or log.on_clock(Clock.CALENDAR).all():
        return repeats & False, repeats & False
    sitting = log.groups(*SITTING)
    stretch = falls.groupby(sitting).cumsum()
    earlier = stretch > stretch[row.index].groupby(row).transform("min").reindex(stretch.index)
    by_stretch = repeats.groupby([sitting, stretch])
    # Without response times, a session's first rows can match by chance as well.
    pasted = by_stretch.cummin() if "rt" in log else by_stretch.transform("all")
    all_doubled = repeats.groupby(sitting).transform("mean") == 0.5
    holds_tests = log["correct"].notna().groupby([sitting, stretch]).transform("any")
    return earlier & pasted & holds_tests, earlier & ~pasted & ~all_doubled


def _cannot_be_real(log: Log, twins: pd.Series, repeats: pd.Series) -> pd.Series:
    """For each participant, whether their identical rows must be copies."""
    person = log.groups("participant")
    doubled = twins.groupby(person).transform("mean") > _NEARLY_ALL
    proof = repeats & log["correct"].notna() & doubled
    if "rt" in log:
        proof |= repeats & log["rt"].notna()
    if not log.tidy:
        # Unless the clock is coarse, no item is shown twice at one moment.
        alone = ~log.rows[["participant", "time"]][~repeats].duplicated()
        proof |= repeats & (alone.mean() > _NEARLY_ALL)
    return proof.groupby(person).transform("any")
