"""Stage 1: the rows that the user wants, chosen by their values."""

from collections.abc import Iterator

import pandas as pd

from rbitlab.logs.cells import as_text, as_word, labels
from rbitlab.logs.columns import find
from rbitlab.logs.layout import Layout
from rbitlab.logs.options import as_list
from rbitlab.logs.phrases import listed
from rbitlab.logs.questions import NeedsOption, Remedy

UNWANTED = "not among the rows asked for"


def wanted_rows(layouts: list[Layout]) -> list[pd.Series]:
    """A mask for each layout. A column has no say about the files that lack it."""
    options, account = layouts[0].options, layouts[0].account
    masks = [pd.Series(True, layout.cells.index) for layout in layouts]
    for option, rule in (("keep", options.keep), ("drop", options.drop)):
        for name, given in (rule or {}).items():
            values = [as_text(value) for value in as_list(given)]
            for number, matches in _matches(layouts, option, str(name), values):
                masks[number] &= matches if option == "keep" else ~matches
            which = f"whose {name} was {' or '.join(map(repr, values))}"
            kept = option == "keep"
            account.assume(
                f"Only rows {which} were kept." if kept else f"Rows {which} were left out."
            )
    return masks


def _matches(
    layouts: list[Layout], option: str, name: str, values: list[str]
) -> Iterator[tuple[int, pd.Series]]:
    columns = {
        number: labels(layout.cells[found])
        for number, layout in enumerate(layouts)
        if (found := find(name, layout.cells.columns))
    }
    mend = Remedy("To mend the rule", option)
    if not columns:
        header = dict.fromkeys(column for layout in layouts for column in layout.cells)
        raise NeedsOption(f"There is no column {name!r}, only {listed(header, 30)}.", mend)
    seen = list(dict.fromkeys(cell for column in columns.values() for cell in column.unique()))
    chosen = []
    for value in values:
        # "7" and "007" may be two labels, so another spelling counts only if this one is absent.
        alike = [value] if value in seen else [c for c in seen if as_word(c) == as_word(value)]
        if not alike:
            raise NeedsOption(f"Column {name!r} never holds {value!r}, only {listed(seen)}.", mend)
        chosen += alike
    for number, column in columns.items():
        yield number, column.isin(chosen)
