"""Where each row came from, and what the reader has decided so far."""

import os
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbitlab.logs.files.sources import Opened
from rbitlab.logs.phrases import counted, listed
from rbitlab.logs.questions import Remark, Remedy


class LeftOut(NamedTuple):
    """Rows that are not in the trial table, and where the first of them are."""

    reason: str
    rows: int
    examples: tuple[str, ...]

    def detail(self) -> str:
        places = ", ".join(self.examples) + (", …" if self.rows > len(self.examples) else "")
        return f"{counted(self.rows, 'row')}: {self.reason} ({places})"

    def sentence(self) -> str:
        return f"Left out {self.detail()}."


class Account:
    """Rows are numbered through all the parts, and keep their numbers to the end."""

    def __init__(self, opened: Opened) -> None:
        runs = list(dict.fromkeys(part.run for part in opened.parts))
        files = list(dict.fromkeys(run.file for run in runs))
        short = dict(zip(files, _without_common_folders(files), strict=True))
        self.files = list(short.values())
        self.runs = [run._replace(file=short[run.file]) for run in runs]
        number = {run: n for n, run in enumerate(runs)}
        numbers = np.array([number[part.run] for part in opened.parts], np.int32)
        self.run_of = np.repeat(numbers, [len(part.cells) for part in opened.parts])
        self._line_of = np.concatenate([part.cells.index for part in opened.parts]).astype(np.int32)

        self.time_unit = "s"
        self.how: dict[str, str] = {}
        self.left_out: dict[str, LeftOut] = {}
        self.lost = 0
        self.remarks: list[Remark] = []
        self.assumptions: list[str] = []
        for reason, names in opened.skipped.items():
            if names:
                shown = listed(PurePath(name).name for name in names)
                self.remark(f"Left out {counted(len(names), 'file')}, {reason}: {shown}.")

    def run_name(self, run: int) -> str:
        file, within = self.runs[run]
        return f"{file} ({within})" if within else file

    def run_names(self, rows: pd.Index) -> list[str]:
        """The names of the runs that these rows came from."""
        return [self.run_name(run) for run in np.unique(self.run_of[rows])]

    def file_names(self, rows: pd.Index) -> list[str]:
        return list(dict.fromkeys(self.runs[run].file for run in np.unique(self.run_of[rows])))

    def place(self, row: int) -> str:
        """Where to look for a row."""
        if len(self.runs) == 1:
            return f"line {self._line_of[row]}"
        run = self.run_of[row]
        noun = "row" if self.runs[run].within else "line"
        return f"{noun} {self._line_of[row]} of {self.run_name(run)}"

    def count_out(self, rows: pd.Index, reason: str, trials: bool = False) -> None:
        """Count rows as left out. `trials` says that they were trials, and so a loss."""
        so_far = self.left_out.get(reason, LeftOut(reason, 0, ()))
        examples = (*so_far.examples, *map(self.place, rows[:3]))[:3]
        self.left_out[reason] = LeftOut(reason, so_far.rows + len(rows), examples)
        if trials:
            self.lost += len(rows)

    def remark(self, text: str, *remedies: Remedy, about_design: bool = False) -> None:
        """Tell the user something that may be a misread."""
        if all(text != remark.text for remark in self.remarks):
            self.remarks.append(Remark(text, remedies, about_design))

    def assume(self, sentence: str) -> None:
        """Record, for a paper's methods, something that drives the result."""
        if sentence not in self.assumptions:
            self.assumptions.append(sentence)


def _without_common_folders(files: list[str]) -> list[str]:
    paths = [PurePath(file).parts for file in files]
    shared = len(os.path.commonprefix([path[:-1] for path in paths]))
    return ["/".join(path[shared:]) for path in paths]
