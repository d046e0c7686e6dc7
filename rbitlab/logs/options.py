"""What the user can say about a log. Python, the command and the page all work from this list."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from rbitlab.errors import InputError, require
from rbitlab.logs import typed
from rbitlab.logs.names import ROLES, SECONDS, TIDY
from rbitlab.logs.phrases import listed

_UNITS = {unit: unit for unit in ("s", "ms", "min", "h", "days", "us", "ns")}
_YES_OR_NO = {"yes": True, "no": False}


class Option(NamedTuple):
    """How to ask for an option. `answers` maps answers to values, or parses what was typed."""

    label: str
    answers: Mapping[str, Any] | Callable[[str], Any]
    kind: str
    meaning: str


def _option(label: str, answers: Any, kind: str, meaning: str) -> Any:
    return field(default=None, metadata={"option": Option(label, answers, kind, meaning)})


@dataclass
class Options:
    """The arguments of `read_trials` after the source. None leaves the matter to the reader."""

    columns: Mapping[str, str | Sequence[str] | None] | None = _option(
        "Columns",
        typed.values_by_name,
        "dict",
        "The column for a role, or None if there is none. A list makes one participant, item or "
        "condition of several columns. Naming a response and a target scores one against the "
        f"other. The roles are {', '.join(ROLES)}.",
    )
    time_unit: str | None = _option(
        "What unit are the times in?",
        _UNITS,
        "str",
        "The unit of the times: s, ms, min, h, days, us or ns.",
    )
    _: KW_ONLY
    refresh_on_failure: bool | None = _option(
        "Does a failed test refresh memory?",
        _YES_OR_NO,
        "bool",
        "Whether the answer was shown after a failed test, which makes that test an exposure.",
    )
    keep: Mapping[str, Any] | None = _option(
        "Keep only these rows",
        typed.values_by_name,
        "dict",
        "Keep only the rows that hold one of these values in each of these columns.",
    )
    drop: Mapping[str, Any] | None = _option(
        "Leave out these rows",
        typed.values_by_name,
        "dict",
        "Leave out the rows that hold any of these values in these columns.",
    )
    skip_files: str | Sequence[str] | None = _option(
        "Leave out these files", typed.names, "str or list", "The names of files not to read."
    )
    sheet: str | Sequence[str] | None = _option(
        "Which sheets hold the trials?", typed.names, "str or list", "The sheets of a workbook."
    )
    outcomes: Mapping[object, float | None] | None = _option(
        "What do the outcomes mean?",
        typed.meanings,
        "dict",
        'What a value means: 1, 0, or None for not scored. The key "" is a test left empty.',
    )
    merge_screens: bool | None = _option(
        "Are an item's consecutive rows one trial?",
        _YES_OR_NO,
        "bool",
        "Whether consecutive rows of one item are the screens of one trial.",
    )
    trust_clock: bool | None = _option(
        "Are the times right as they stand?",
        _YES_OR_NO,
        "bool",
        "True if the times are right although they fail a check, as in rows sorted another way.",
    )
    session_gap: float | Sequence[float] | None = _option(
        "Seconds between sessions",
        typed.pauses,
        "float or list",
        "Seconds from a session's last trial to the next one's first, where the log does not say.",
    )
    block_pause: float | Sequence[float] | None = _option(
        "Seconds between blocks",
        typed.pauses,
        "float or list",
        "Seconds between blocks, if there is no clock or it starts again in each block.",
    )
    intertrial: float | None = _option(
        "Seconds between trials",
        typed.seconds,
        "float",
        "Seconds between trials, to rebuild a missing clock.",
    )
    studied_before: float | None = _option(
        "Seconds from study to each person's first test",
        typed.seconds,
        "float",
        "For a log of tests only: how many seconds before their first test each person studied.",
    )
    studied_at: float | str | None = _option(
        "Time of study on the log's clock",
        typed.time_or_column,
        "float or str",
        "For a log of tests only: when the items were studied, in seconds or as a column's name.",
    )
    time_unit_of: Mapping[str, str] | None = _option(
        "Files or participants with another unit of time",
        typed.units_by_name,
        "dict",
        "The unit of time of each file or participant that differs from the rest.",
    )
    rt_unit: str | None = _option(
        "What unit are response times in?", _UNITS, "str", "The unit of the response times."
    )
    day_first: bool | None = _option(
        "Is 01/02/2024 in February?", _YES_OR_NO, "bool", "Whether 01/02/2024 is in February."
    )
    year_first: bool | None = _option(
        "Is 26-04-03 in 2026?", _YES_OR_NO, "bool", "Whether 26-04-03 is in 2026."
    )
    decimal: str | None = _option(
        "Which is the decimal mark?", {"point": ".", "comma": ","}, "str", 'Either "." or ",".'
    )
    match_case: bool | None = _option(
        "Are Menu and menu two labels?", _YES_OR_NO, "bool", "Whether Menu and menu differ."
    )

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            _check_kind(name, value)
        self.named = _by_role(self.columns or {})
        self.declined = {role for role, names in self.named.items() if not names}
        require(
            all(meaning in (0, 1, None) for meaning in (self.outcomes or {}).values()),
            "In outcomes, give each value 1 (recalled), 0 (not recalled) or None (not scored).",
        )
        require(
            all(unit in list(SECONDS) for unit in (self.time_unit_of or {}).values()),
            f"In time_unit_of, give each file or participant one of {listed(SECONDS)}.",
        )

    def given(self) -> dict[str, Any]:
        """The options that were set, as keywords."""
        values = {name: getattr(self, name) for name in OPTIONS}
        return {name: value for name, value in values.items() if value is not None}


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}


def as_list(value: Any) -> list:
    """One value or several, as a list."""
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def _check_kind(name: str, value: Any) -> None:
    option, stated = OPTIONS[name], f"{name} is {value!r}."
    if isinstance(option.answers, Mapping):
        choices = list(option.answers.values())
        require(np.isscalar(value) and value in choices, f"{stated} Use one of {listed(choices)}.")
    elif option.kind == "dict":
        require(isinstance(value, Mapping), f"{stated} Give a dict. {option.meaning}")
    elif option.kind == "str or list":
        require(all(isinstance(each, str) for each in as_list(value)), f"{stated} Give names.")
    elif option.kind == "float or str":
        require(isinstance(value, str) or _is_number(value), f"{stated} {option.meaning}")
    else:
        values = as_list(value) if option.kind == "float or list" else [value]
        require(
            values and all(_is_number(each) and each >= 0 for each in values),
            f"{stated} Give it in seconds, as a number that is 0 or more.",
        )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and bool(np.isfinite(value))


def _by_role(columns: Mapping[str, Any]) -> dict[str, list[str]]:
    """The columns named for each role. A trial table's own names, such as time_s, are roles too."""
    role_of = {column: role for role, column in TIDY.items()}
    named = {}
    for key, names in columns.items():
        role = role_of.get(key, key)
        require(role in ROLES, f"{key!r} is no role for columns. The roles are {', '.join(ROLES)}.")
        named[role] = [] if names is None else [str(name) for name in as_list(names)]
    return named


def from_typed(answers: Mapping[str, str | None]) -> dict[str, Any]:
    """The keywords for `read_log`, from text typed on a page or a command line."""
    keywords = {}
    for name, option in OPTIONS.items():
        if text := (answers.get(name) or "").strip():
            parse = option.answers if callable(option.answers) else option.answers.__getitem__
            try:
                keywords[name] = parse(text)
            except (KeyError, ValueError):
                raise InputError(
                    f"{text!r} is not understood as an answer to “{option.label}”. "
                    f"Write it as: {form_of(option)}"
                ) from None
    return keywords


def form_of(option: Option) -> str:
    """An example of a typed answer, or the choices."""
    return typed.FORMS[option.answers] if callable(option.answers) else "|".join(option.answers)


def as_typed(name: str, value: Any) -> str:
    """The text that `from_typed` reads as this value."""
    answers = OPTIONS[name].answers
    if isinstance(answers, Mapping):
        return next(answer for answer, meaning in answers.items() if meaning == value)
    if isinstance(value, Mapping):
        words = {None: "skip", ...: "…"}
        pairs = ((key, each) for key, values in value.items() for each in as_list(values))
        return "; ".join(
            f"{key or typed.EMPTY}={typed.EMPTY if each == '' else words.get(each, each)}"
            for key, each in pairs
        )
    return "; ".join(map(str, as_list(value)))
