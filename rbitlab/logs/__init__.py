"""Any log of a recall experiment to the trial table, with an account of how it was read."""

import warnings
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from rbitlab.errors import require
from rbitlab.logs.cells import as_text
from rbitlab.logs.columns import assign, guess
from rbitlab.logs.files import MAX_BYTES, SUFFIXES, Source, tables
from rbitlab.logs.log import LeftOut, Log
from rbitlab.logs.names import NAMES, by_role
from rbitlab.logs.options import NeedsOption, Options
from rbitlab.logs.table import tidy
from rbitlab.text import Printable

__all__ = [
    "MAX_BYTES",
    "SUFFIXES",
    "NeedsOption",
    "Preview",
    "Reading",
    "preview",
    "read_log",
    "read_trials",
]
Columns = dict[str, str | None] | None


@dataclass(frozen=True, repr=False, eq=False)
class Reading(Printable):
    """A trial table and how it came about. `read_trials(source, **reading.options)` gives it again."""

    trials: pd.DataFrame
    columns: dict[str, str]
    how: dict[str, str]
    left_out: tuple[LeftOut, ...]
    lost: int  # how many of those rows were trials
    remarks: list[str]
    options: dict[str, Any]
    files: list[str]
    tool: str | None

    def headline(self) -> str:
        people = _count(self.trials["participant"].nunique(), "participant")
        written = f", as {self.tool} writes them" if self.tool else ""
        return f"Read {_count(len(self.trials), 'trial')} of {people}{written}."

    def summary(self) -> pd.DataFrame:
        roles = [role for role in NAMES if role in self.columns | self.how]
        rows = {role: (self.columns.get(role, "(none)"), self.how.get(role, "")) for role in roles}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["column", "read as"])

    def notes(self) -> list[str]:
        return [*map(_describe, self.left_out), *self.remarks]


@dataclass(frozen=True, repr=False, eq=False)
class Preview(Printable):
    """The first rows of a log as text, and the best guess at the column for each role, or None."""

    cells: pd.DataFrame
    columns: dict[str, str | None]
    rows: int

    def headline(self) -> str:
        return f"The first {len(self.cells)} of {_count(self.rows, 'row')}."

    def summary(self) -> pd.DataFrame:
        return self.cells


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _describe(part: LeftOut) -> str:
    more = ", …" if part.rows > len(part.examples) else ""
    return f"Left out {_count(part.rows, 'row')}: {part.reason} ({', '.join(part.examples)}{more})."


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _open(source: Source, columns: Columns, given: dict[str, Any]) -> Log:
    known = [option.name for option in fields(Options)]
    for name in given:
        require(name in known, f"There is no option {name!r}. The options are: {', '.join(known)}.")
    options = Options(by_role(columns), **_given(given))
    log = Log(tables(source, options), options)
    require(len(log.cells), "The log has no rows below its header. Export it again.")
    return log


def preview(source: Source, columns: Columns = None, rows: int = 8, **options: Any) -> Preview:
    """A look at any log that is a table, even one about which `read_log` has a question."""
    log = _open(source, columns, options)
    guesses = {role: found[0] if found else None for role, found in guess(log).items()}
    return Preview(log.cells.head(rows).astype(object).map(as_text), guesses, len(log.cells))


def read_log(
    source: Source, columns: Columns = None, time_unit: str | None = None, **options: Any
) -> Reading:
    """As `read_trials`, and also says how each column was read and which rows were left out."""
    options = {"time_unit": time_unit, **options}
    log = _open(source, columns, options)
    assign(log)
    trials = tidy(log)
    given = _given({"columns": columns or None, **options})
    return Reading(
        trials,
        log.columns,
        log.how,
        tuple(log.left_out),
        log.lost,
        log.notes,
        given,
        log.files,
        log.tool,
    )


def read_trials(
    source: Source, columns: Columns = None, time_unit: str | None = None, **options: Any
) -> pd.DataFrame:
    """The trial table of a path, a folder, a (name, bytes) pair, a list of those, or a DataFrame.

    No option is needed unless the log is ambiguous, and then the error names the one to give.

    columns: the column for a role, or None for "there is none". The roles are participant, item, condition,
        block, session, time, date, correct, rt, duration, phase and exposure.
    time_unit, rt_unit: "ms", "s", "min", "h" or "days".
    decimal: "." or ",". day_first: whether 01/02/2024 is in February.
    match_case: whether "Menu" and "menu" are two labels. sheet: one sheet of a workbook, or a list.
    outcomes: what values mean, as in {"partial": 0, "skipped": None}.
    session_gap: seconds from the last trial of a session to the first of the next; one number or a list.
    intertrial, block_pause: seconds between trials and between blocks, to rebuild a missing clock.
    studied_at: when the study trials took place, if the log has only tests; seconds, or a column.
    refresh_on_failure: False if a failed test does not refresh memory.
    """
    reading = read_log(source, columns, time_unit, **options)
    if reading.lost:
        warnings.warn(" ".join(map(_describe, reading.left_out)), stacklevel=2)
    return reading.trials
