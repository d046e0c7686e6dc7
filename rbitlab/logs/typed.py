"""Parsers for the answers that people type. Each raises ValueError or KeyError on other text."""

import math
import re
from collections.abc import Callable

from rbitlab.logs.names import SECONDS

EMPTY = "(empty)"


def seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def pauses(text: str) -> float | list[float]:
    # "1,5" and "86,400" are each one number to some, so a bare comma does not make a list.
    values = [seconds(part) for part in re.split(r",\s+|;", text)]
    return values if len(values) > 1 else values[0]


def time_or_column(text: str) -> float | str:
    return float(text) if re.fullmatch(r"[+-]?[\d.]+(e\d\d?)?", text) else text


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(";") if name.strip()]


def meanings(text: str) -> dict[str, int | None]:
    pairs = (part.rsplit("=", 1) for part in names(text))
    meaning_of = {"1": 1, "0": 0, "skip": None}
    return {_cell(word): meaning_of[meaning.strip()] for word, meaning in pairs}


def values_by_name(text: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, value in (part.split("=", 1) for part in names(text)):
        found.setdefault(name.strip(), []).append(_cell(value))
    return found


def units_by_name(text: str) -> dict[str, str]:
    pairs = (part.rsplit("=", 1) for part in names(text))
    units = {name.strip(): unit.strip() for name, unit in pairs}
    if not set(units.values()) <= set(SECONDS):
        raise ValueError(text)
    return units


def _cell(text: str) -> str:
    return "" if text.strip() == EMPTY else text.strip()


FORMS: dict[Callable, str] = {
    seconds: "5 or 86400",
    pauses: "86400, or a list: 600, 86400",
    time_or_column: "0, or a column's name",
    names: "first; second",
    meanings: f"good=1; partial=0; {EMPTY}=skip",
    values_by_name: "column=value; column=value",
    units_by_name: "p2.csv=ms; p6.csv=ms",
}
