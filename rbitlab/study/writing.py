"""Tables to text that a spreadsheet will not run, and that `read_trials` reads back unchanged."""

import re

import pandas as pd

# Apostrophes that were already there count as part of the pattern, so the guard can be taken off again.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def to_csv(frame: pd.DataFrame) -> str:
    """CSV in which text such as `=1+1` stays text. A named index is written as the first columns."""
    table = frame.reset_index(drop=not any(frame.index.names))
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].astype("category").map(guard, na_action="ignore")
    return table.rename(columns=guard).to_csv(index=False, lineterminator="\n")
