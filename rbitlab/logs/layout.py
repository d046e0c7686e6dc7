"""Stage 1's subject: the raw cells of all the files that name their columns alike."""

from dataclasses import dataclass, field

import pandas as pd

from rbitlab.logs.account import Account
from rbitlab.logs.cells import joined, labels, numbers, words
from rbitlab.logs.names import key
from rbitlab.logs.options import Options


@dataclass(eq=False)
class Layout:
    """`columns` gives each role's columns. `commas` says that commas separated the cells."""

    cells: pd.DataFrame
    options: Options
    account: Account
    commas: bool
    columns: dict[str, list[str]] = field(default_factory=dict)

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> pd.Series:
        return self.cells[self.name(role)]

    def name(self, role: str) -> str:
        return self.columns[role][0]

    @property
    def run(self) -> pd.Series:
        return pd.Series(self.account.run_of[self.cells.index], self.cells.index)

    @property
    def owner(self) -> list[pd.Series]:
        """Keys that tell one person's rows from another's."""
        return [self.run, self.labels("participant")] if "participant" in self else [self.run]

    def labels(self, role: str) -> pd.Series:
        """A role's text, from one column or several."""
        for name in self.columns[role]:
            self.cells[name] = labels(self.cells[name])  # so that it is quick the next time
        return joined([self.cells[name] for name in self.columns[role]])

    def numbers(self, name: str) -> tuple[pd.Series, pd.Series]:
        """A column as floats, and which of its cells are unreadable."""
        return numbers(self.cells[name], self.options.decimal, self.commas)

    def words(self, wanted: str) -> pd.Series:
        """The first column with this key, in one spelling, or empty cells if there is none."""
        for name in self.cells:
            if key(name) == wanted:
                return words(self.cells[name])
        return words(pd.Series("", self.cells.index))

    def leave_out(self, rows: pd.Series, reason: str) -> None:
        if rows.any():
            self.account.count_out(rows.index[rows], reason)
            self.cells = self.cells[~rows].copy(deep=False)

    def holds(self, name: str, rows: pd.Series) -> str:
        """The start of a sentence about the first of these rows."""
        row = rows.idxmax()
        cell = str(self.cells[name][row])[:60]
        return f"On {self.account.place(row)}, column {name!r} holds {cell!r}"
