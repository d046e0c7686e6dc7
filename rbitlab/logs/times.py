"""Stage 1: clocks, response times and durations, in seconds."""

from enum import IntEnum
from pathlib import PurePath

import numpy as np
import pandas as pd

from rbitlab.errors import InputError
from rbitlab.logs.cells import MISSING, in_seconds, labels, words
from rbitlab.logs.dates import (
    DAY,
    HOUR,
    looks_dated,
    looks_like_times_of_day,
    read_dates,
    read_times_of_day,
)
from rbitlab.logs.layout import Layout
from rbitlab.logs.names import SECONDS, unit_in
from rbitlab.logs.questions import NeedsOption, Remedy, name_column


class Clock(IntEnum):
    """What a run's times count from."""

    NONE = 0
    CALENDAR = 1
    TIME_OF_DAY = 2
    ELAPSED = 3  # from some moment, in a known unit
    BARE = 4  # the same with no unit, taken as seconds until the pace is checked
    PER_RUN = 5  # from the start of each run, as a program's own clock does


def read_clock(layout: Layout, name: str, own_unit: str | None) -> tuple[pd.Series, Clock, str]:
    """A column of times in seconds, NaN where it is empty; its kind; and how it was read."""
    column = layout.cells[name]
    if column.dtype.kind == "m":
        return column.dt.total_seconds(), Clock.ELAPSED, "in s"
    of_day = looks_like_times_of_day(column)
    if not (of_day or looks_dated(column)):
        values, unreadable = layout.numbers(name)
        _require_readable(layout, name, unreadable | np.isinf(values))
        return _from_numbers(layout, name, values, own_unit)
    seconds = read_times_of_day(column) if of_day else read_dates(column, layout.options)
    _require_readable(layout, name, ~words(column[seconds.isna()]).isin(MISSING))
    dates = read_dates(layout["date"], layout.options) if of_day and "date" in layout else None
    if dates is not None:
        seconds = seconds + dates // DAY * DAY
    seconds = _with_afternoons(layout, column, seconds)
    if of_day:
        seconds = _past_midnight(layout, seconds)
    if of_day and dates is None:
        return seconds, Clock.TIME_OF_DAY, "hours, minutes and seconds"
    return seconds, Clock.CALENDAR, "dates"


def _require_readable(layout: Layout, name: str, unreadable: pd.Series) -> None:
    if unreadable.any():
        raise NeedsOption(
            f"{layout.holds(name, unreadable)}, which is not a time. Use plain numbers, h:mm:ss "
            "or full dates throughout.",
            name_column("time", "If another column is the clock"),
        )


def _with_afternoons(layout: Layout, column: pd.Series, seconds: pd.Series) -> pd.Series:
    """A 12-hour clock without AM or PM goes from 12:59 to 1:00 on the same day."""
    hour = seconds % DAY // HOUR
    if not (hour.min() >= 1 and hour.max() == 12):
        return seconds
    step = seconds.groupby(layout.owner, observed=True).diff()
    crossings = step.between(-12 * HOUR, -10 * HOUR) & (hour <= 2)
    if not crossings.any() or labels(column[crossings]).str.contains("(?i)[ap]\\.? ?m").any():
        return seconds
    layout.account.assume("Times had no AM or PM, so those from 1:00 to 7:59 were taken as PM.")
    return seconds + 12 * HOUR * (hour < 8)


def _past_midnight(layout: Layout, seconds: pd.Series) -> pd.Series:
    """A sitting that holds only late and early hours of one date ran through the night."""
    sitting = [*layout.owner, seconds // DAY]
    if "session" in layout:
        sitting.append(layout.labels("session"))
    hour = seconds % DAY / HOUR
    late, early = hour >= 21, hour < 3
    overnight = (late | early).groupby(sitting, observed=True).transform("all")
    overnight = overnight.eq(True) & late.groupby(sitting, observed=True).transform("any").eq(True)
    # With a date on each row, early hours may as well have come first.
    wraps = seconds.groupby(layout.owner, observed=True).diff() < -18 * HOUR
    if not (overnight & early).any() or ("date" in layout and not wraps.any()):
        return seconds
    layout.account.assume("Times of day after midnight were taken to be on the next day.")
    return seconds + DAY * (overnight & early)


def _from_numbers(
    layout: Layout, name: str, values: pd.Series, own_unit: str | None
) -> tuple[pd.Series, Clock, str]:
    if name != "time_s" and (units := _unix_units(layout, name, values)):
        seconds = in_seconds(values, next(iter(units)))
        for unit, rows in list(units.items())[1:]:
            seconds = seconds.mask(rows, in_seconds(values, unit))
        return seconds, Clock.CALENDAR, f"in {' or '.join(units)} since 1970"
    unit = layout.options.time_unit or unit_in(name) or own_unit or ""
    if layout.options.time_unit:
        layout.account.assume(f"The log's times were in {unit}.")
    seconds = in_seconds(values, unit or "s")
    for owner, other_unit in (layout.options.time_unit_of or {}).items():
        if (rows := rows_of(layout, str(owner))).any():
            seconds = seconds.mask(rows, in_seconds(values, other_unit))
            layout.account.assume(f"The times of {owner} were in {other_unit}.")
    if name == layout.name("time"):
        layout.account.time_unit = unit or "s"
    kind = Clock.PER_RUN if own_unit else Clock.ELAPSED if unit else Clock.BARE
    return seconds, kind, f"in {unit or 's'}"


def _unix_units(layout: Layout, name: str, values: pd.Series) -> dict[str, pd.Series]:
    """Unix time shows its unit by its size, row by row. Empty unless most rows are such times."""
    units = [layout.options.time_unit] if layout.options.time_unit else ["s", "ms", "us", "ns"]
    if unit_in(name) == "ms" and not layout.options.time_unit:
        units.remove("s")  # A billion milliseconds are but 12 days.
    rows = {unit: (values * SECONDS[unit]).between(9e8, 4e9) for unit in units}
    rows = {unit: fitting for unit, fitting in rows.items() if fitting.any()}
    return rows if sum(fitting.sum() for fitting in rows.values()) > values.count() / 2 else {}


def rows_of(layout: Layout, owner: str) -> pd.Series:
    """The rows of a run or a participant."""
    runs = [
        number
        for number, run in enumerate(layout.account.runs)
        if owner in (layout.account.run_name(number), run.file, PurePath(run.file).stem, run.within)
    ]
    if runs or "participant" not in layout:
        return layout.run.isin(runs)
    return layout.labels("participant") == owner


def read_gaps(layout: Layout) -> tuple[pd.Series, str]:
    """Seconds since each item's last trial, and their unit. A negative gap marks a first trial."""
    name = layout.name("gap")
    values, unreadable = layout.numbers(name)
    if (unreadable := unreadable | np.isinf(values)).any():
        raise InputError(f"{layout.holds(name, unreadable)}, which is no number. Mend the cell.")
    unit = layout.options.time_unit or unit_in(name)
    if not unit:
        raise NeedsOption(f"Column {name!r} has no unit.", Remedy("To give it", "time_unit"))
    return in_seconds(values.where(values >= 0), unit), unit


def counts_from_the_start(layout: Layout, values: pd.Series, time: pd.Series | None) -> bool:
    """Whether "response times" rise with the clock, from one trial to the next."""
    known = values.notna()
    steps = values[known].groupby([key[known] for key in layout.owner], observed=True).diff()
    forward = 1.0 if time is None else np.sign(time[known].diff())
    rises = (steps * forward).dropna()
    spans_the_run = values.max() > 2 * values.min() and values.median() > 3 * rises.median()
    return len(rises) >= 10 and (rises > 0).mean() > 0.9 and spans_the_run


def read_lengths(
    layout: Layout, role: str, parsed: tuple[pd.Series, pd.Series], own_unit: str | None
) -> tuple[pd.Series, str]:
    """Response times or durations in seconds, and how they were read. Impossible ones are NaN."""
    values, unreadable = parsed
    name, option = layout.name(role), "rt_unit" if role == "rt" else "time_unit"
    if unreadable.sum() > values.count():
        raise NeedsOption(
            f"{layout.holds(name, unreadable)}, which is not a number. Keep only numbers there.",
            Remedy("To do without that column", "columns", {role: None}),
        )
    usable = np.isfinite(values) & ((values > 0) if role == "rt" else (values >= 0))
    unusable = int((unreadable | values.notna() & ~usable).sum())
    values = values.where(usable)
    unit = getattr(layout.options, option) or unit_in(name)
    by_run = values.groupby(layout.run).median()
    slow = by_run.index[by_run >= 200]
    if len(slow) and by_run.min() < by_run[slow].min() / 100 and not layout.options.rt_unit:
        seconds = values.mask(layout.run.isin(slow), in_seconds(values, "ms"))
        how = f"in ms in {len(slow)} of the files, and otherwise in s"
    else:
        unit = unit or _likely_unit(name, values.median() if usable.any() else 0, option, own_unit)
        seconds, how = in_seconds(values, unit), f"in {unit}" if usable.any() else "no times"
    return seconds, how + (f"; {unusable:,} unusable values are left empty" if unusable else "")


def _likely_unit(name: str, typical: float, option: str, own_unit: str | None) -> str:
    if 30 < typical < 200 and not own_unit:
        raise NeedsOption(
            f"Column {name!r} has no unit, and its usual value is {typical:g}.",
            Remedy("If that is in milliseconds", option, "ms"),
            Remedy("If it is in seconds", option, "s"),
        )
    return "ms" if typical >= 200 or (typical > 30 and own_unit == "ms") else "s"
