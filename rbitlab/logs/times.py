"""Times in seconds, from numbers in any unit, dates and times of day."""

import re
import warnings
from copy import copy

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from rbitlab.errors import require
from rbitlab.logs.cells import MISSING, labels
from rbitlab.logs.log import Log
from rbitlab.logs.names import unit_in
from rbitlab.logs.options import SECONDS, NeedsOption
from rbitlab.text import duration

_EPOCH = pd.Timestamp("1970-01-01", tz="UTC")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b(?![.,]\d)")
_DATE = re.compile(
    rf"{_DAY_AND_MONTH.pattern}|\d{{4}}[/.-]\d\d?[/.-]\d|.*[A-Za-z]{{3}}.*\b\d{{4}}\b"
)
_TIME_OF_DAY = re.compile(r"\d+:\d\d:\d\d([.,]\d+)?( ?[AaPp][Mm])?$")


def read_stamps(log: Log) -> tuple[pd.Series, bool]:
    """The time column as numbers, NaN where it is empty, and whether they are seconds of the calendar."""
    if log["time"].dtype.kind in "Mm":
        dated = log["time"].dtype.kind == "M"
        log.how["time"] = "dates" if dated else "in s"
        elapsed = pd.to_datetime(log["time"], utc=True) - _EPOCH if dated else log["time"]
        return elapsed.dt.total_seconds(), dated
    sample = [
        text for text in labels(log["time"].head(1000)).unique() if text.casefold() not in MISSING
    ]
    dated = sum(bool(_DATE.match(text)) for text in sample) > len(sample) / 2
    of_day = sum(bool(_TIME_OF_DAY.match(text)) for text in sample) > len(sample) / 2
    if not (dated or of_day):
        values, unreadable = log.numbers(log.columns["time"])
    else:
        cells = labels(log["time"])
        missing = cells.isin([text for text in cells.cat.categories if text.casefold() in MISSING])
        if of_day and "date" in log:
            cells, dated = labels(labels(log["date"]).astype(str) + " " + cells.astype(str)), True
        texts = pd.Series(cells.cat.categories)
        seconds = _dates(log, texts) if dated else _times_of_day(texts)
        values = pd.Series(seconds.to_numpy()[cells.cat.codes], cells.index).mask(missing)
        unreadable = values.isna() & ~missing
        log.how["time"] = log.how.get("time", "dates" if dated else "hours, minutes and seconds")
    if (unreadable := unreadable | np.isinf(values)).any():
        log.refuse(
            "time",
            unreadable,
            "which is not a time. Use plain numbers, h:mm:ss or full dates throughout.",
        )
    return values, dated


def _times_of_day(texts: pd.Series) -> pd.Series:
    parts = (
        texts.str.lower()
        .str.replace(",", ".")
        .str.extract(r"^(\d+):(\d\d):(\d\d(?:\.\d+)?) ?([ap]m)?$")
    )
    hours, minutes, seconds = (parts[i].astype(float) for i in range(3))
    return (
        hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3] == "pm")) * 3600
        + minutes * 60
        + seconds
    )


def _dates(log: Log, texts: pd.Series) -> pd.Series:
    moments = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    seconds = (moments - _EPOCH).dt.total_seconds()
    rest = texts[seconds.isna()]
    rest = rest[rest.map(lambda text: bool(_DATE.match(text))).astype(bool)]
    if len(rest):
        # JavaScript's "GMT+0100 (CET)" is an hour east, but the parser would take it as an hour west.
        rest = rest.str.replace(r"(?:GMT|UTC)(?=[+-])| \(.*\)$", "", regex=True)
        day_first = _day_first(log, rest)
        rest = rest.str.replace(
            f"^{_DAY_AND_MONTH.pattern}", r"\2/\1/\3" if day_first else r"\1/\2/\3", regex=True
        )
        rest = rest[~rest.str.match(r"(1[3-9]|[2-9]\d)/")]
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for layout in (guess_datetime_format("".join(rest[:1])) or "mixed", "mixed"):
                moments = pd.to_datetime(rest, format=layout, utc=True, errors="coerce")
                seconds[rest.index] = (moments - _EPOCH).dt.total_seconds()
                rest = rest[moments.isna()]
    return seconds


def _day_first(log: Log, texts: pd.Series) -> bool:
    days = {match.groups() for text in texts if (match := _DAY_AND_MONTH.match(text))}
    answer = log.options.day_first
    if answer is None and days:
        first, second = (max(int(day[i]) for day in days) > 12 for i in (0, 1))
        # Within one day, the order cannot change any delay.
        if first == second and len(days) > 1:
            raise NeedsOption(
                f"Dates such as {texts.iloc[0]!r} in column {log.columns['time']!r} may have the day or the "
                "month first. Pass day_first=True or day_first=False.",
                "day_first",
            )
        answer = first
    if days:
        log.how["time"] = f"dates, {'day' if answer else 'month'} first"
    return bool(answer)


def read_unit(log: Log, values: pd.Series, who: pd.Series, trace: pd.Series) -> tuple[str, bool]:
    """The unit of a column of numbers, and whether they count from 1970."""
    name, typical = log.columns["time"], values.median()
    epoch = next(
        (unit for unit in ("s", "ms", "us", "ns") if 9e8 < typical * SECONDS[unit] < 4e9), None
    )
    stated = unit_in(name) or log.tool_unit
    unit = log.options.time_unit or (
        epoch if epoch and (epoch != "s" or not unit_in(name)) else stated
    )
    if unit is None:
        step = values.sort_values().groupby(who, observed=True).diff().median()
        backward = (values.groupby(trace).diff().dropna() < 0).mean()
        # Seconds are the only unit in which such a pace is human. A clock also runs one way.
        if not 1 < step <= 120 or 0.3 < backward < 0.9:
            pace = f": as seconds, trials would be {duration(step)} apart" if step > 0 else ""
            raise NeedsOption(
                f'Column {name!r} has no unit{pace}. Pass time_unit="ms", "s", "min", "h" or "days". '
                "If it does not say when each trial took place, name the column that does.",
                "time_unit", "columns", role="time",
            )  # fmt: skip
        unit = "s"
    log.time_unit = unit
    log.how["time"] = f"in {unit}" + (" since 1970" if unit == epoch else "")
    return unit, unit == epoch


def delay_since(log: Log, name: str, rows: pd.Index) -> pd.Series:
    """Seconds from the times in another column, which are written as the time column's are."""
    if name not in log.cells or "time" not in log:
        message = f"studied_at={name!r} needs a column of that name and a time column. Give a number instead."
        raise NeedsOption(message, "studied_at")
    other = copy(log)
    other.columns, other.how = log.columns | {"time": name}, {}
    (now, dated), (then, also_dated) = read_stamps(log), read_stamps(other)
    require(
        dated == also_dated,
        f"Write the times in {name!r} as those in {log.columns['time']!r} are written.",
    )
    return (in_seconds(now, log.time_unit) - in_seconds(then, unit_in(name) or log.time_unit))[rows]


def read_seconds(log: Log, role: str, option: str) -> pd.Series:
    """Response times or durations. Those that no trial could take become NaN."""
    values, unreadable = log.numbers(log.columns[role])
    if unreadable.sum() > values.notna().sum():
        problem = (
            f"which is not a number. Keep only numbers there, or pass columns={{{role!r}: None}}."
        )
        log.refuse(role, unreadable, problem, "columns")
    usable = np.isfinite(values) & ((values > 0) if role == "rt" else (values >= 0))
    unusable = int((unreadable | values.notna() & ~usable).sum())
    values = values.where(usable)
    unit = getattr(log.options, option) or unit_in(log.columns[role])
    if unit is None:
        typical = values.median() if usable.any() else 0
        if 30 < typical < 200 and not log.tool_unit:
            message = (
                f"Column {log.columns[role]!r} has no unit, and its usual value is {typical:g}."
            )
            raise NeedsOption(f'{message} Pass {option}="ms" or {option}="s".', option)
        unit = "ms" if typical >= 200 or (typical > 30 and log.tool_unit == "ms") else "s"
    log.how[role] = f"in {unit}" + (
        f"; {unusable:,} unusable values are left empty" if unusable else ""
    )
    return in_seconds(values, unit)


def in_seconds(values: pd.Series, unit: str) -> pd.Series:
    # Dividing by 1000 gives the float nearest to the decimal; multiplying by 0.001 may not.
    return values * SECONDS[unit] if SECONDS[unit] >= 1 else values / round(1 / SECONDS[unit])
