"""A table of raw cells, and what every kind of file needs to make one."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbitlab.errors import InputError, require
from rbitlab.logs.cells import as_text
from rbitlab.logs.names import familiar
from rbitlab.study.trials import MAX_ROWS
from rbitlab.study.writing import unguard

MAX_BYTES = 100_000_000
MAX_COLUMNS = 10_000
HEADER_LINES = 50


class Run(NamedTuple):
    """A file, or one `within` it: a sheet, or a line of JSON. It is often one participant's."""

    file: str
    within: str = ""


class Part(NamedTuple):
    """Rows under one header, indexed by the lines they start on. `bom` is UTF-8's opening mark."""

    run: Run
    cells: pd.DataFrame
    separator: str = ""
    bom: bool = False


class NotATable(InputError):
    """A picture, a web page, some prose or another program's own format."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(
            f"{name} is not a table: {reason}. Export the trials as CSV, XLSX or JSON, one a row."
        )


def check_size(size: int = 0, rows: int = 0, width: int = 1) -> None:
    """Refuse data past a limit before any time is spent on them."""
    remedy = "Leave out the columns or participants that you do not need."
    require(
        size <= MAX_BYTES,
        f"The data take {size / 1e6:,.1f} MB unpacked; the limit is 100 MB. {remedy}",
    )
    require(rows <= MAX_ROWS, f"The data have more than {MAX_ROWS:,} rows, the limit. {remedy}")
    require(
        width <= MAX_COLUMNS,
        f"The data have more than {MAX_COLUMNS:,} columns, the limit. {remedy}",
    )
    require(
        rows * width <= MAX_BYTES, f"The data would fill more than {MAX_BYTES:,} cells. {remedy}"
    )


def header_row(rows: Sequence[Sequence], given: Collection[str]) -> int:
    """Which row names the columns: titles and export details may stand above it."""
    filled = [sum(cell != "" for cell in row) for row in rows]
    # One familiar word, such as "correct", may be a value.
    known = [max(len(familiar(row, given)), 1) for row in rows]
    scores = [(names, cells > max(filled) / 2) for names, cells in zip(known, filled, strict=True)]
    return scores.index(max(scores))


def with_header(body: pd.DataFrame, header: Iterable, lines: np.ndarray) -> pd.DataFrame:
    """The cells under names that are all different, indexed by line."""
    names = []
    seen = Counter[str]()
    for position, cell in enumerate(header, 1):
        name = unguard(as_text(cell)) or f"unnamed {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} [column {position}]")
    return body.set_axis(names, axis=1).set_axis(lines)
