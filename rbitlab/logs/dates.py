"""Dates and times of day, as seconds."""

import re
import warnings
from datetime import date

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from rbitlab.logs.cells import MISSING, as_text
from rbitlab.logs.options import Options
from rbitlab.logs.questions import NeedsOption, Remedy

HOUR, DAY = 3600, 86_400
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC")
_THREE_NUMBERS = re.compile(r"^(\d\d?)([/.-])(\d\d?)[/.-](\d{4}|\d\d)(?=T|\b)(?![.,]\d)")
_DATE = re.compile(
    rf"{_THREE_NUMBERS.pattern}|\d{{4}}[/.-]\d\d?[/.-]\d|.*[A-Za-z]{{3}}.*\b\d{{4}}\b"
)
_TIME_OF_DAY = re.compile(r"^(\d+):(\d\d):(\d\d(?:[.,]\d+)?)\s?(?:([ap])\.?\s?m\.?)?$", re.I)
_TWELVE_HOUR = re.compile(r"(?<![\d:])(\d\d?)((?::\d\d)+(?:\.\d+)?)\s?([ap])\.?\s?m\b\.?", re.I)
_ZONE = re.compile(r"(?<=[\dMm.]) ([A-Z]{3,5})(?=$| \d{4}$)")
# Hours east of Greenwich. A zone that is not here can be read only if it is the column's one zone.
_ZONES = {
    "UTC": 0, "GMT": 0, "BST": 1, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2,
    "EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6,
    "PST": -8, "PDT": -7, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
# Where the year, the month and the day stand, and the answer that says so.
_ORDERS = {
    (2, 1, 0): Remedy("If the day is first", "day_first", True),
    (2, 0, 1): Remedy("If the month is first", "day_first", False),
    (0, 1, 2): Remedy("If the year is first", "year_first", True),
}


def _mostly(column: pd.Series, pattern: re.Pattern) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return False
    sample = column.iloc[:: 1 + len(column) // 500]
    texts = [text for text in map(as_text, sample) if text.casefold() not in MISSING]
    return sum(bool(pattern.match(text)) for text in texts) > len(texts) / 2


def looks_dated(column: pd.Series) -> bool:
    return column.dtype.kind == "M" or _mostly(column, _DATE)


def looks_like_times_of_day(column: pd.Series) -> bool:
    return _mostly(column, _TIME_OF_DAY)


def _distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """A code for each cell, and the texts that they stand for, the last of which is empty."""
    codes, values = pd.factorize(column.to_numpy(object))
    return codes, pd.Series([*map(as_text, values), ""], dtype=object)


def read_times_of_day(column: pd.Series) -> pd.Series:
    """Seconds since midnight, or NaN."""
    codes, texts = _distinct(column)
    parts = texts.str.replace(",", ".").str.lower().str.extract(_TIME_OF_DAY)
    hours, minutes, seconds = (parts[i].astype(float) for i in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3] == "p"))
    return pd.Series((hours * HOUR + minutes * 60 + seconds).to_numpy()[codes], column.index)


def read_dates(column: pd.Series, options: Options) -> pd.Series:
    """Seconds since 1970, or NaN."""
    if column.dtype.kind == "M":
        return _seconds(pd.to_datetime(column, utc=True))
    codes, texts = _distinct(column)
    seconds = _seconds(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
    rest = texts[seconds.isna()]
    rest = rest[rest.str.match(_DATE)]
    if len(rest):
        rest = _with_iso_days(_with_offsets(rest), str(column.name), options)
        rest = rest.str.replace(_TWELVE_HOUR, _on_24_hours, regex=True)
    for layout in ("ISO8601", "as the first", "mixed"):
        if len(rest):
            with warnings.catch_warnings(action="ignore"):
                if layout == "as the first":
                    layout = guess_datetime_format(rest.iloc[0]) or "mixed"
                moments = pd.to_datetime(rest, format=layout, utc=True, errors="coerce")
            seconds[rest.index] = _seconds(moments)
            rest = rest[moments.isna()]
    return pd.Series(seconds.to_numpy()[codes], column.index)


def _on_24_hours(time: re.Match) -> str:
    return f"{int(time[1]) % 12 + 12 * (time[3] in 'pP'):02}{time[2]}"


def _seconds(moments: pd.Series) -> pd.Series:
    return (moments - _EPOCH).dt.total_seconds()


def _with_offsets(texts: pd.Series) -> pd.Series:
    """Zones as offsets. Texts in a zone that cannot be placed are dropped."""
    # JavaScript's "GMT+0100 (CET)" is an hour east, but the parser would take it as an hour west.
    texts = texts.str.replace(r"(?:GMT|UTC)(?=[+-])| \(.*\)$", "", regex=True)
    zones = texts.str.extract(_ZONE)[0]
    if zones.nunique() > 1:
        texts = texts[zones.isna() | zones.isin(_ZONES)]
    return texts.str.replace(_ZONE, lambda zone: f" {_ZONES.get(zone[1], 0):+03}00", regex=True)


def _day(fields: tuple[str, ...], order: tuple[int, ...]) -> date | None:
    year, month, day = (int(fields[place]) for place in order)
    try:
        return date(year if year > 99 else 2000 + year, month, day)
    except ValueError:
        return None


def _with_iso_days(texts: pd.Series, name: str, options: Options) -> pd.Series:
    """Dates such as 01/02/24 as 2024-02-01. Those that are no day at all are dropped."""
    matches = [match for text in texts if (match := _THREE_NUMBERS.match(text))]
    if not matches:
        return texts
    order = _order(matches, name, options)
    iso = texts.str.replace(
        _THREE_NUMBERS, lambda match: str(_day(match.group(1, 3, 4), order)), regex=True
    )
    return iso[~iso.str.startswith("None")]


def _order(matches: list[re.Match], name: str, options: Options) -> tuple[int, ...]:
    """The order of day, month and year. It is asked for only if it changes a delay."""
    by_day, by_month, by_year = _ORDERS
    if options.year_first:
        return by_year
    if options.day_first is not None:
        return by_day if options.day_first else by_month
    written = list({match.group(1, 3, 4) for match in matches})
    orders = [by_day, by_month] if options.year_first is False else list(_ORDERS)
    days = {order: [_day(fields, order) for fields in written] for order in orders}
    offsets = {}
    for order, found in days.items():
        if all(found):
            numbers = np.array([day.toordinal() for day in found if day])
            offsets[order] = tuple(numbers - numbers.min())
    # With slashes or dots, a year hardly ever stands first, and then not in steps of a year.
    if matches[0][2] != "-" and len(offsets) > 1 and max(offsets.get(by_year, [0])) > 300:
        del offsets[by_year]
    if len(set(offsets.values())) > 1:
        raise NeedsOption(
            f"Dates such as {matches[0].string!r} in column {name!r} can be read in more than one "
            "order of day, month and year.",
            *(_ORDERS[order] for order in offsets),
        )
    return next(iter(offsets), min(days, key=lambda order: days[order].count(None)))
