"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook

from rbitlab.errors import InputError
from rbitlab.logs.cells import as_text
from rbitlab.logs.files.part import HEADER_LINES, Part, Run, check_size, header_row, with_header
from rbitlab.logs.names import familiar
from rbitlab.logs.options import as_list
from rbitlab.logs.phrases import listed
from rbitlab.logs.questions import NeedsOption, Remedy

ZIPPED = (".xlsx", ".xlsm", ".ods")
WORKBOOKS = (*ZIPPED, ".xls")


def unpacked_size(name: str, content: Path | bytes) -> int:
    """The bytes in a zipped workbook, found without loading it."""
    try:
        with zipfile.ZipFile(content if isinstance(content, Path) else io.BytesIO(content)) as book:
            for part in book.namelist():
                # A sheet loads as a full rectangle, so one stray cell could fill the memory.
                opening = book.open(part).read(2000)
                if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', opening):
                    check_size(rows=int(corner[2]), width=_column_number(corner[1]))
            return sum(part.file_size for part in book.infolist())
    except (zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{name} is damaged, locked or not a workbook. Save it again, or as CSV."
        ) from None


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def read_workbook(name: str, data: bytes, given: Collection[str], wanted: object) -> list[Part]:
    """The `wanted` sheets, or else those that hold trials."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {}
    for title in book.sheet_names:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        if rows := sheet.to_python(skip_empty_area=False):
            skip = header_row(rows[:HEADER_LINES], given)
            body = pd.DataFrame(rows[skip + 1 :], columns=range(len(rows[0])), dtype=object)
            lines = np.arange(len(body)) + skip + 2
            sheets[title] = with_header(body.map(as_text), rows[skip], lines)
    if not sheets:
        return []
    scores = {title: min(len(familiar(cells, given)), 3) for title, cells in sheets.items()}
    likely = [title for title in sheets if scores[title] == max(scores.values())]
    chosen = as_list(wanted) if wanted else likely
    if set(chosen) - set(sheets) or not (wanted or _are_one_log([sheets[t] for t in likely])):
        raise NeedsOption(
            f"{name} has the sheets {listed(sheets)}.",
            Remedy("To name those that hold the trials", "sheet"),
            choices=sheets,
        )
    return [Part(Run(name, title if len(chosen) > 1 else ""), sheets[title]) for title in chosen]


def _are_one_log(sheets: list[pd.DataFrame]) -> bool:
    """Sheets of participants share their header. A raw and an edited sheet share rows as well."""
    if len({frozenset(familiar(sheet)) for sheet in sheets}) > 1:
        return False
    together = pd.concat([sheet.drop_duplicates() for sheet in sheets], keys=range(len(sheets)))
    return not together.duplicated(keep=False).groupby(level=0).mean().max() > 0.5
