"""The reader's public functions, and what they return."""

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rbitlab.logs.account import LeftOut
from rbitlab.logs.cells import as_text
from rbitlab.logs.columns import guess
from rbitlab.logs.files.sources import Source
from rbitlab.logs.layouts import open_layouts
from rbitlab.logs.log import TRACE
from rbitlab.logs.names import ROLES
from rbitlab.logs.options import Options
from rbitlab.logs.phrases import counted
from rbitlab.logs.questions import Remark, Wording, in_python
from rbitlab.logs.signature import takes_arguments_of
from rbitlab.logs.stages import read_in_stages
from rbitlab.text import Printable

_PREVIEW_ROWS = 6


@dataclass(frozen=True, repr=False, eq=False)
class Reading(Printable):
    """A trial table, and how it came about.

    Attributes
    ----------
    trials : DataFrame
        The trial table.
    columns, how : dict
        For each role, the log's column and how its cells were read.
    left_out : tuple of LeftOut
        The rows that are not in the table, by reason.
    lost : int
        How many of those rows were trials.
    remarks : list of Remark
        What may be a misread, with the options that would change it.
    assumptions : list of str
        Everything supplied or assumed that drives the result, as sentences for a paper.
    options : dict
        The keywords with which `read_trials` gives this table again.
    files : list of str
        The files that held rows.
    tool : str or None
        The program that wrote them.

    Examples
    --------
    >>> import rbitlab as rb
    >>> rb.read_log(("p1.csv", b"item,time_s,correct\\na,60,1"), studied_at=0).assumptions
    ["1 study trial was added, at 0 s on the log's clock."]
    """

    trials: pd.DataFrame
    columns: dict[str, str]
    how: dict[str, str]
    left_out: tuple[LeftOut, ...]
    lost: int
    remarks: list[Remark]
    assumptions: list[str]
    options: dict[str, Any]
    files: list[str]
    tool: str | None

    def headline(self) -> str:
        """How many trials and participants there are."""
        people = counted(self.trials["participant"].nunique(), "participant")
        written = f", as {self.tool} writes them" if self.tool else ""
        return f"Read {counted(len(self.trials), 'trial')} of {people}{written}."

    def summary(self) -> pd.DataFrame:
        """Each role's column, and how it was read."""
        roles = [role for role in ROLES if role in self.columns | self.how]
        rows = {role: (self.columns.get(role, "(none)"), self.how.get(role, "")) for role in roles}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["column", "read as"])

    def notes(self, wording: Wording = in_python) -> list[str]:
        """What was left out, assumed or is in doubt. `wording` puts options in a user's terms."""
        left_out = [part.sentence() for part in self.left_out]
        return [*left_out, *self.assumptions, *(each.worded(wording) for each in self.remarks)]


@dataclass(frozen=True, repr=False, eq=False)
class Preview(Printable):
    """The first rows of a log, before any of them is interpreted.

    Attributes
    ----------
    cells : DataFrame
        The rows as text, under the columns of all the files.
    columns : dict
        The best guess at each role's column, or None.
    rows : int
        How many rows there are in all.

    Examples
    --------
    >>> preview(("log.csv", b"word,t,ok\\ncat,0,")).rows
    1
    """

    cells: pd.DataFrame
    columns: dict[str, str | None]
    rows: int

    def headline(self) -> str:
        """How many rows are shown."""
        return f"The first {len(self.cells)} of {counted(self.rows, 'row')}."

    def summary(self) -> pd.DataFrame:
        """The rows."""
        return self.cells


@takes_arguments_of(Options)
def preview(source: Source, options: Options) -> Preview:
    """Look at any log that is a table, even one about which `read_log` has a question.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    Preview

    Examples
    --------
    >>> preview(("log.csv", b"word,t,ok\\ncat,0,")).columns["item"]
    'word'
    """
    layouts = open_layouts(source, options)
    largest = max(layouts, key=lambda layout: len(layout.cells))
    header = list(dict.fromkeys(name for layout in (largest, *layouts) for name in layout.cells))
    cells = largest.cells.head(_PREVIEW_ROWS).reindex(columns=header).astype(object).map(as_text)
    guess(largest, layouts[largest])
    guesses = {role: largest.name(role) if role in largest else None for role in ROLES}
    return Preview(cells, guesses, sum(len(layout.cells) for layout in layouts))


def _read(source: Source, options: Options) -> Reading:
    trials, log = read_in_stages(source, options)
    account = log.account
    counts = {role: f"{log[role].nunique():,} different" for role in TRACE if role in log}
    return Reading(
        trials,
        {role: ", ".join(names) for role, names in log.columns.items()},
        counts | account.how,
        tuple(account.left_out.values()),
        account.lost,
        account.remarks,
        account.assumptions,
        options.given(),
        account.files,
        log.tool,
    )


@takes_arguments_of(Options)
def read_log(source: Source, options: Options) -> Reading:
    """Read an experiment's files, and say how they were read.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    Reading
        The trial table as `.trials`, with what was merged, assumed and left out.

    Raises
    ------
    InputError
        If the log is ambiguous or is no experiment. The message names the option to give.

    Examples
    --------
    >>> import rbitlab as rb
    >>> log = ("p1.csv", b"Word,onset_ms,Accuracy\\ncat,0,study\\ncat,60000,correct")
    >>> rb.read_log(log).headline()
    'Read 2 trials of 1 participant.'
    """
    return _read(source, options)


@takes_arguments_of(Options)
def read_trials(source: Source, options: Options) -> pd.DataFrame:
    """Read an experiment's files as a trial table.

    No option is needed unless the log is ambiguous, and then the error names the one to give.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    DataFrame
        One row a trial: participant, item, time_s, correct, and the log's other columns.

    Raises
    ------
    InputError
        If the log is ambiguous or is no experiment.

    Examples
    --------
    >>> import rbitlab as rb
    >>> log = ("p1.csv", b"Word,onset_ms,Accuracy\\ncat,0,study\\ncat,60000,correct")
    >>> rb.read_trials(log)
      participant item  time_s  correct
    0          p1  cat     0.0      NaN
    1          p1  cat    60.0      1.0
    """
    reading = _read(source, options)
    if reading.lost:
        warnings.warn(" ".join(part.sentence() for part in reading.left_out), stacklevel=3)
    return reading.trials
