"""A log while it is being read: its cells, where they came from, and what has been decided."""

from pathlib import PurePath
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd

from rbitlab.errors import InputError
from rbitlab.logs.cells import numbers
from rbitlab.logs.options import NeedsOption, Options


class LeftOut(NamedTuple):
    reason: str
    rows: int
    examples: tuple[str, ...]


class Log:
    def __init__(self, tables: dict[str, pd.DataFrame], options: Options):
        self.commas = {table.attrs.pop("separator", "") for table in tables.values()} == {","}
        spelling: dict[str, str] = {}
        parts = list(tables.values())
        for i, table in enumerate(parts):
            if table.columns.map(str.casefold).is_unique:
                parts[i] = table.rename(
                    columns=lambda name: spelling.setdefault(name.casefold(), name)
                )
        self.cells = pd.concat(parts, ignore_index=True)
        paths = [PurePath(name) for name in tables]
        distinct = len({path.stem for path in paths}) == len(paths)
        self.files = [path.name if distinct else str(path) for path in paths]
        self.stems = [path.stem if distinct else str(path) for path in paths]
        self._file = np.repeat(np.arange(len(parts)), [len(table) for table in parts])
        self._line = np.concatenate([table.index for table in parts])
        self.options = options
        self.tool: str | None = None
        self.tool_unit: str | None = None
        self.time_unit = "s"
        self.columns: dict[str, str] = {}
        self.how: dict[str, str] = {}
        self.left_out: list[LeftOut] = []
        self.lost = 0
        self.notes: list[str] = []

    def __getitem__(self, role: str) -> pd.Series:
        return self.cells[self.columns[role]]

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    @property
    def file(self) -> pd.Series:
        """The number of each row's file."""
        return pd.Series(self._file[self.cells.index], self.cells.index)

    def numbers(self, name: str) -> tuple[pd.Series, pd.Series]:
        return numbers(self.cells[name], self.options.decimal, self.commas)

    def place(self, row: int) -> str:
        file = f" of {self.files[self._file[row]]}" if len(self.files) > 1 else ""
        return f"line {self._line[row]}{file}"

    def leave_out(self, rows: pd.Series, reason: str, trials: bool = False) -> None:
        """Drop and count rows. `trials` says that they were trials, and so a loss."""
        if rows.any():
            examples = tuple(self.place(row) for row in rows.index[rows][:3])
            self.left_out.append(LeftOut(reason, int(rows.sum()), examples))
            self.lost += int(rows.sum()) * trials
            self.cells = self.cells[~rows]

    def refuse(self, role: str, rows: pd.Series, problem: str, *options: str) -> NoReturn:
        row = rows.idxmax()
        cell = str(self[role][row])[:60]
        message = f"On {self.place(row)}, column {self.columns[role]!r} holds {cell!r}, {problem}"
        raise NeedsOption(message, *options, role=role) if options else InputError(message)

    def ask_column(self, role: str, problem: str, *also: str) -> NoReturn:
        remedy = f'Name the column to use: columns={{"{role}": "…"}}.'
        raise NeedsOption(
            f"{problem} {remedy}", "columns", *also, role=role, choices=self.cells.columns
        )
