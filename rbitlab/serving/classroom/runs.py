"""One participant's run of the experiment: the trial table that its page writes, and no other."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass

from rbitlab.errors import InputError, require

_SECONDS = r"-?\d{1,10}(\.\d{1,6})?"
# What each column may hold. Only a technique's name is free text, and it has the formula guard.
_CELLS = {
    "participant": r"p-[0-9a-z]{8}",
    "condition": r"(?!\s*[=+\-@]|[\t\r]).{1,200}",
    "item": r"[A-Za-z][A-Za-z ]{0,39}",
    "block": r"-?\d{1,9}",
    "time_s": _SECONDS,
    "correct": r"[01]?",
    "rt_s": f"({_SECONDS})?",
    "exposure": r"true|false",
    "part": r"[12]",
    "key_taught": r"[A-Z]",
    "key_pressed": r"([A-Z]( [A-Z]){0,20})?",
}
_HEADER = ",".join(_CELLS)
_MARK = "\ufeff"  # tells Excel that this is UTF-8


def is_run(content: bytes) -> bool:
    return content.removeprefix(_MARK.encode()).startswith(b"participant,")


@dataclass(frozen=True)
class Run:
    """`rows` are the table's cells, as text."""

    rows: list[list[str]]

    @classmethod
    def of(cls, content: bytes) -> "Run":
        remedy = "Give the file as “Download my trials” saves it."
        try:
            header, *rows = filter(None, csv.reader(io.StringIO(content.decode("utf-8-sig"), "")))
        except (ValueError, csv.Error) as error:
            raise InputError(f"It is not a table of trials. {remedy}") from error
        require(header == list(_CELLS), f"Its columns are not the experiment's. {remedy}")
        require(rows, f"It has no trials. {remedy}")
        for number, row in enumerate(rows, 1):
            require(len(row) == len(_CELLS), f"Trial {number} lacks a cell, or has more. {remedy}")
            for (column, pattern), cell in zip(_CELLS.items(), row, strict=True):
                require(
                    re.fullmatch(pattern, cell, re.ASCII | re.DOTALL),
                    f"In trial {number}, {column} is not as the experiment writes it. {remedy}",
                )
        require(len({row[0] for row in rows}) == 1, f"It has several participants. {remedy}")
        return cls(rows)

    @property
    def id(self) -> str:
        return self.rows[0][0]

    @property
    def techniques(self) -> list[str]:
        """In the order in which they were done."""
        return list(dict.fromkeys(row[1] for row in self.rows))

    def starts_with(self, other: "Run") -> bool:
        return self.rows[: len(other.rows)] == other.rows


def trials_csv(runs: Iterable[Run]) -> bytes:
    table = io.StringIO()
    table.write(f"{_MARK}{_HEADER}\r\n")
    csv.writer(table).writerows(row for run in runs for row in run.rows)
    return table.getvalue().encode()
