"""A log after stage 1: typed rows from all its files, which the later stages work on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbitlab.errors import require
from rbitlab.logs.account import Account
from rbitlab.logs.options import Options
from rbitlab.logs.times import Clock

TRACE = ("participant", "condition", "item")
SITTING = ("run", "participant", "session")


@dataclass(eq=False)
class Log:
    """Rows keep the numbers that `account` knows them by.

    Attributes
    ----------
    rows : DataFrame
        A column for each role, with labels as categories and times in seconds.
    others : DataFrame
        The raw cells of the columns that go into the trial table as they are.
    columns : dict
        For each role, what the files call it.
    clocks : ndarray
        The `Clock` of each run.
    tidy : bool
        Whether it has a trial table's own time_s column, so that each row is likely one trial.
    saved : bool
        Whether rbitlab wrote it.
    commas : bool
        Whether commas separated all its cells.
    """

    rows: pd.DataFrame
    others: pd.DataFrame
    options: Options
    account: Account
    columns: dict[str, list[str]]
    clocks: np.ndarray
    tool: str | None
    tidy: bool
    saved: bool
    commas: bool

    def __contains__(self, name: str) -> bool:
        return name in self.rows

    def __getitem__(self, name: str) -> pd.Series:
        return self.rows[name]

    def __setitem__(self, name: str, values: object) -> None:
        self.rows[name] = values

    def name(self, role: str) -> str:
        """What the files call a role's column, for a message."""
        return " or ".join(map(repr, self.columns.get(role, [role])))

    def place(self, rows: pd.Series) -> str:
        """Where the first of these rows is."""
        return self.account.place(rows.idxmax())

    def on_clock(self, *kinds: Clock) -> pd.Series:
        """Whether each row's clock is of one of these kinds."""
        return pd.Series(np.isin(self.clocks, kinds)[self["run"]], self.rows.index)

    def groups(self, *names: str) -> pd.Series:
        """A number for each combination of values in those of these columns that the log has."""
        number = np.zeros(len(self.rows), np.int64)
        for column in (self[name] for name in names if name in self):
            codes = (column.cat.codes if column.dtype == "category" else column).to_numpy(np.int64)
            if number.max() > 2**40:  # or the product could overflow
                number = pd.factorize(number)[0]
            number = number * (codes.max() + 1) + codes
        return pd.Series(number, self.rows.index)

    def steps(self, *names: str) -> pd.Series:
        """Seconds since the row before, among the rows that agree in these columns."""
        return self["time"].groupby(self.groups(*names), sort=False).diff()

    def leave_out(self, rows: pd.Series, reason: str, trials: bool = False) -> None:
        """Drop and count rows. `trials` says that they were trials, and so a loss."""
        if rows.any():
            self.account.count_out(rows.index[rows], reason, trials)
            self.rows = self.rows[~rows].copy(deep=False)
            require_rows(len(self.rows), self.account)

    def leave_out_screens(self, screens: pd.Series, reason: str) -> None:
        """Their durations go to the trial before, as a clock may be rebuilt from those.

        Screens that open a sitting have no trial before, and are the `wait` for its first.
        """
        if "duration" in self:
            sitting = self.groups(*SITTING)
            trial = (~screens).groupby(sitting).cumsum()
            opening = self["duration"].where(trial == 0).groupby(sitting).transform("sum")
            self["wait"] = self.rows.get("wait", 0) + opening
            spent = self["duration"].groupby([sitting, trial]).transform("sum")
            self["duration"] = spent.where(self["duration"].notna())
        self.leave_out(screens, reason)


def require_rows(count: int, account: Account) -> None:
    reasons = "; ".join(account.left_out)
    require(count, f"No row is left as a trial ({reasons}). Check the file and the options.")
