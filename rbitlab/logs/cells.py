"""Cells to labels and numbers. Work is done once for each distinct value."""

import contextlib
import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from rbitlab.logs.names import SECONDS, unit_in
from rbitlab.logs.questions import NeedsOption, Remedy
from rbitlab.study.writing import fold

BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "-", ".", "[]"}
_SURELY_DECIMAL = re.compile(r"\d+\.(\d\d?|\d{4,})|(0|\d{4,})\.\d+")
_STYLES = {
    mark: re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d*)(\{mark}\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def as_text(cell: object) -> str:
    """A cell of any type as trimmed text, in which 7.0 is "7" and a missing value is empty."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell)


def natural(text: str) -> list:
    """A sort key that puts "day 2" before "day 10"."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,30})", text))]


def labels(column: pd.Series, tidy: Callable[[str], str] = str) -> pd.Series:
    """Trimmed text as categories, with "" for an empty cell."""
    codes, values = pd.factorize(column)
    merged, texts = pd.factorize(
        np.array([*(tidy(as_text(value)) for value in values), ""], object)
    )
    return pd.Series(
        pd.Categorical.from_codes(merged[codes], texts), column.index, name=column.name
    )


def words(column: pd.Series) -> pd.Series:
    """Labels without the differences that typing brings."""
    return labels(column, fold)


def as_word(text: str) -> str:
    """One spelling for a code: "1,0" is "1", "TRUE" is "true"."""
    try:
        return as_text(float(fold(text).replace(",", ".")))
    except ValueError:
        return fold(text)


def joined(columns: list[pd.Series]) -> pd.Series:
    """One label from the cells of several columns."""
    result = labels(columns[0])
    for column in map(labels, columns[1:]):
        size = len(column.cat.categories)
        codes, pairs = pd.factorize(result.cat.codes.astype(np.int64) * size + column.cat.codes)
        first = result.cat.categories[pairs // size]
        second = column.cat.categories[pairs % size]
        texts = [" / ".join(filter(None, pair)) for pair in zip(first, second, strict=True)]
        result = labels(pd.Series(np.array(texts, object)[codes], column.index))
    return result


def in_seconds(values: pd.Series, unit: str) -> pd.Series:
    # Dividing by 1000 gives the float nearest to the decimal; multiplying by 0.001 may not.
    return values * SECONDS[unit] if SECONDS[unit] >= 1 else values / round(1 / SECONDS[unit])


def numbers(
    column: pd.Series, decimal: str | None = None, commas: bool = False
) -> tuple[pd.Series, pd.Series]:
    """The column as floats, and which cells hold something that is neither a number nor missing.

    `commas` says that commas separate the file's cells, so that it does not write 1.234 for 1234.
    """
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float), pd.Series(False, column.index)
    if decimal != "," and (plain := _plain_decimals(column.to_numpy(object))) is not None:
        return pd.Series(plain, column.index), pd.Series(False, column.index)
    codes, distinct = pd.factorize(column.to_numpy(object))
    texts = [value if isinstance(value, str) else as_text(value) for value in distinct] + [""]
    mark = decimal or _decimal_mark(texts, column.name, commas)
    values = None
    if mark == "." and "_" not in "".join(texts):
        with contextlib.suppress(ValueError):
            values = np.array([float(text or "nan") for text in texts])
    if values is None:
        values = np.array([_number(text, mark) for text in texts])
    unreadable = np.isnan(values)
    unreadable[unreadable] = [
        fold(texts[i].strip()) not in MISSING for i in np.flatnonzero(unreadable)
    ]
    return pd.Series(values[codes], column.index), pd.Series(unreadable[codes], column.index)


def _plain_decimals(cells: np.ndarray) -> np.ndarray | None:
    """The usual column, of numbers like 35.25, in one step."""
    with contextlib.suppress(TypeError, ValueError):
        # Python would read 1_2 as 12, and 1.234 alone could be thousands.
        if any(map(_SURELY_DECIMAL.fullmatch, cells[:1000])) and "_" not in "".join(cells):
            return np.where(cells == "", "nan", cells).astype(float)
    return None


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().replace("−", "-")


def _number(text: str, mark: str) -> float:
    if _STYLES[mark].fullmatch(text := _plain(text)):
        with contextlib.suppress(ValueError):
            return float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
    return np.nan


def _decimal_mark(texts: list[str], name: object, commas: bool) -> str:
    """Any cell that only one style explains settles it. 1,234 alone does not."""
    unclear = ""
    for text in (_plain(text) for text in texts if "." in text or "," in text):
        fitting = [mark for mark, style in _STYLES.items() if style.fullmatch(text)]
        if len(fitting) == 1 and text != ".":
            return fitting[0]
        unclear = text if len(fitting) == 2 else unclear
    # Milliseconds, and numbers that stand beside the likes of 896, are more often whole than not.
    beside_whole = unclear and not commas and any(re.fullmatch(r"\d{3}", text) for text in texts)
    if "," in unclear or beside_whole or (unclear and unit_in(str(name)) == "ms"):
        raise NeedsOption(
            f"In column {name!r}, the mark in {unclear!r} may separate decimals or thousands.",
            Remedy("If decimals follow a point", "decimal", "."),
            Remedy("If they follow a comma", "decimal", ","),
        )
    return "."


def covariate(column: pd.Series, decimal: str | None, commas: bool) -> pd.Series:
    """A column with no role: numbers if it holds nothing else, otherwise text."""
    if not (column.dtype in (object, "category") or pd.api.types.is_string_dtype(column)):
        return column
    with contextlib.suppress(NeedsOption):
        if not numbers(column.head(20), ".")[1].any() or not numbers(column.head(20), ",")[1].any():
            values, unreadable = numbers(column, decimal, commas)
            if not unreadable.any() and not (values.abs() > 2**53).any():
                return values.astype(int) if (values % 1 == 0).all() else values
    text = labels(column)
    if text.isin(["True", "False"]).all():
        return text == "True"
    return text.astype(str).where(text != "")
