"""The options for reading a log, as questions that a page or a command line can ask."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rbitlab.errors import InputError


class Question(NamedTuple):
    """`answers` maps each allowed answer to the option's value, or else parses what was typed."""

    text: str
    answers: Mapping[str, Any] | Callable[[str], Any]


def _seconds(text: str) -> float | list[float]:
    # "1,5" and "86,400" are each one number to some, so only a comma and a space make a list.
    numbers = [float(part) for part in re.split(r",\s+", text)]
    return numbers if len(numbers) > 1 else numbers[0]


def _time_or_column(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _meanings(text: str) -> dict[str, int | None]:
    pairs = (part.rsplit("=", 1) for part in text.split(";") if part.strip())
    return {
        word.strip(): {"1": 1, "0": 0, "skip": None}[meaning.strip()] for word, meaning in pairs
    }


def _sheets(text: str) -> list[str]:
    return [name.strip() for name in text.split(";")]


_UNITS = {unit: unit for unit in ("s", "ms", "min", "h", "days", "us", "ns")}
_YES_OR_NO = {"yes": True, "no": False}
QUESTIONS = {
    "refresh_on_failure": Question("Does a failed test refresh memory?", _YES_OR_NO),
    "time_unit": Question("What unit are the times in?", _UNITS),
    "rt_unit": Question("What unit are response times in?", _UNITS),
    "day_first": Question("Is 01/02/2024 in February?", _YES_OR_NO),
    "decimal": Question("Which is the decimal mark?", {"point": ".", "comma": ","}),
    "match_case": Question("Are Menu and menu two labels?", _YES_OR_NO),
    "session_gap": Question(
        "Seconds between sessions (86400 for a day, or a list: 600, 86400)", _seconds
    ),
    "intertrial": Question("Seconds between trials, to rebuild a missing clock", _seconds),
    "block_pause": Question(
        "Seconds between blocks, to rebuild a missing clock (one, or a list)", _seconds
    ),
    "studied_at": Question(
        "When were the items studied? Seconds on the log's clock, or a column", _time_or_column
    ),
    "outcomes": Question(
        "What do the outcomes mean? Such as: good=1; partial=0; none=skip", _meanings
    ),
    "sheet": Question("Which sheet holds the trials? Put ; between several", _sheets),
}


def as_options(typed: Mapping[str, str | None]) -> dict[str, Any]:
    """The keywords for `read_log`. A question with an empty answer is left out."""
    options = {}
    for name, (text, answers) in QUESTIONS.items():
        if answer := (typed.get(name) or "").strip():
            try:
                options[name] = answers(answer) if callable(answers) else answers[answer]
            except (KeyError, ValueError):
                raise InputError(
                    f"{answer!r} is not understood as an answer to “{text}”."
                ) from None
    return options


def cause(error: InputError) -> str:
    """An error's first sentence, without the remedies that follow it in Python's terms."""
    return re.split(r"(?<=\.) (?=[A-Z])", str(error))[0]


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
