"""Tables as text that a spreadsheet will not run, and that `read_trials` reads back unchanged."""

import csv
import re
import unicodedata
from typing import Any

import pandas as pd

from rbitlab.errors import require

# Apostrophes that were already there are part of the pattern, so the guard can be taken off again.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")

# A column that says that labels such as "Menu" and "menu" are meant to differ.
MATCH_CASE = "match_case"


def fold(text: str) -> str:
    """Text without the differences that typing brings: case, width, and a final "." or ".0"."""
    return re.sub(r"(?<=.)\.0*$", "", unicodedata.normalize("NFKC", text).casefold())


def _has_twins(column: pd.Series) -> bool:
    return not pd.Series([fold(str(label)) for label in column.unique()]).is_unique


def guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def to_csv(frame: pd.DataFrame) -> str:
    """A table as CSV in which text such as `=1+1` stays text.

    Parameters
    ----------
    frame : DataFrame
        A named index is written as the first columns.

    Returns
    -------
    str

    Examples
    --------
    >>> print(to_csv(pd.DataFrame({"item": ["=1+1"]})))
    item
    '=1+1
    """
    require(isinstance(frame, pd.DataFrame), "to_csv takes a DataFrame.")
    table = frame.reset_index(drop=not any(frame.index.names))
    labels = table.filter(["participant", "condition", "item"])
    if "time_s" in table and any(_has_twins(labels[name]) for name in labels):
        table[MATCH_CASE] = True
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].astype("category").map(guard, na_action="ignore")
    # A bare semicolon or tab in the header would be taken for the separator.
    quoting: Any = csv.QUOTE_ALL if table.filter(regex="[;\t]").shape[1] else csv.QUOTE_MINIMAL
    return table.rename(columns=guard).to_csv(index=False, lineterminator="\n", quoting=quoting)
