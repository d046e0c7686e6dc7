"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice, pairwise

import numpy as np
import pandas as pd

from rbitlab.errors import InputError
from rbitlab.logs.files.part import (
    HEADER_LINES,
    MAX_BYTES,
    NotATable,
    Part,
    Run,
    check_size,
    header_row,
    with_header,
)
from rbitlab.logs.names import familiar
from rbitlab.study.trials import MAX_ROWS
from rbitlab.study.writing import unguard

_SEPARATORS = "\t;,|"  # a name may hold a later one, as in "Time, ms;Item"


def read_delimited(name: str, text: str, given: Collection[str]) -> Iterator[Part]:
    """One part for each header, as files that were pasted together each keep their own."""
    top = text[:1_000_000].split("\n", HEADER_LINES)[:HEADER_LINES]
    skip = header_row([_rough_cells(line) for line in top], given)
    if not re.search(f"[{_SEPARATORS}]", top[skip]):
        raise NotATable(name, "it has one column, with no commas or tabs between cells")
    first = sum(len(line) + 1 for line in top[:skip])
    starts = [first, *_later_headers(text, first + len(top[skip]), top[skip], given), len(text) + 1]
    for start, end in pairwise(starts):
        stretch = text[start : end - 1]
        yield _table(name, stretch.rstrip("\n"), skip, given)
        skip += stretch.count("\n") + 1


def _rough_cells(line: str) -> list[str]:
    return re.split(f"[{_SEPARATORS}]", line.replace('"', "").lstrip("\ufeff"))


def _later_headers(text: str, start: int, header: str, given: Collection[str]) -> list[int]:
    """Where lines begin that repeat most of the header's familiar names, in any order."""
    known = familiar(_rough_cells(header), given)
    if len(known) < 2:
        return []
    # Only lines that hold one of the two rarest names are looked at, which keeps this fast.
    sample = text[start : start + 20_000]
    rarest = sorted(known, key=lambda name: (sample.count(name), -len(name), name))[:2]
    starts = set()
    for name in rarest:
        at = text.find(name, start)
        while at >= 0:
            begin = text.rfind("\n", 0, at) + 1
            end = text.find("\n", at)
            end = end if end >= 0 else len(text)
            if (
                len(known & {cell.strip() for cell in _rough_cells(text[begin:end])})
                > len(known) / 2
            ):
                starts.add(begin)
            at = text.find(name, end)
    return sorted(starts)


def _table(name: str, text: str, lines_above: int, given: Collection[str]) -> Part:
    text = text.lstrip("\ufeff")
    header = text[:2000].partition("\n")[0]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    separator = sniffer.sniff(header, _SEPARATORS).delimiter
    widths, lines = _shape(text, separator)
    lines += lines_above
    if not familiar(_rough_cells(header), given) and (widths != widths[0]).mean() > 0.5:
        raise NotATable(name, "it has no header, and its lines differ in length")
    usual = int(max(widths[0], np.bincount(widths).argmax()))
    check_size(rows=len(widths) - 1, width=usual)
    # A row that lost or gained a separator has its cells under the wrong names. A footer is
    # much shorter.
    short = (widths > widths[0] / 2 + 1) & (widths < widths[0])
    uneven = (widths > usual) | (short & (short.mean() < 0.05))
    if not uneven.any():
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(usual),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
        if usual > widths[0]:
            uneven = (cells.iloc[:, widths[0] :] != "").any(axis=1).to_numpy()
    if uneven.any():
        row = uneven.argmax()
        raise InputError(
            f"In {name}, line {lines[row]} has too {'many' if widths[row] > widths[0] else 'few'} "
            f"cells: {widths[row]}, where the header has {widths[0]}. Mend the line; text that "
            f"holds a {separator!r} needs double quotes around it."
        )
    body = cells.iloc[1:, : widths[0]]
    body = body.map(unguard) if "'" in text else body
    return Part(Run(name), with_header(body, cells.iloc[0, : widths[0]], lines[1:]), separator)


def _shape(text: str, separator: str) -> tuple[np.ndarray, np.ndarray]:
    """The number of cells in each row, and the line it starts on."""
    if '"' not in text:
        check_size(rows=text.count("\n"))
        data = np.frombuffer(text.encode(), np.uint8)
        marks = data[(data == ord(separator)) | (data == ord("\n"))]
        widths = np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1, append=len(marks))
        return widths, np.arange(1, len(widths) + 1)
    csv.field_size_limit(MAX_BYTES)
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    shapes = ((len(row), reader.line_num) for row in islice(reader, MAX_ROWS + 2))
    widths, last_lines = np.fromiter(shapes, (int, 2)).T
    return widths, np.r_[0, last_lines[:-1]] + 1
