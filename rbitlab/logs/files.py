"""Files to raw cells. Each table is indexed by the line that its rows start on."""

import csv
import io
import json
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook

from rbitlab.errors import InputError, require
from rbitlab.logs.cells import as_text, natural
from rbitlab.logs.names import familiarity
from rbitlab.logs.options import NeedsOption, Options, listed
from rbitlab.study.trials import MAX_ROWS
from rbitlab.study.writing import unguard

File = str | os.PathLike | tuple[str, bytes]
Source: TypeAlias = File | Sequence[File] | pd.DataFrame

MAX_BYTES = 100_000_000
MAX_COLUMNS = 10_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", *WORKBOOKS)
_SEPARATORS = "\t;,|"  # a name may hold a later one, as in "Time, ms;Item"
_HEADER_LINES = 50
_UNREADABLE = (
    csv.Error,
    pd.errors.ParserError,
    CalamineError,
    json.JSONDecodeError,
    RecursionError,
)


def tables(source: Source, options: Options) -> dict[str, pd.DataFrame]:
    """The tables in a source, by the name that stands in for a missing participant."""
    if isinstance(source, pd.DataFrame):
        _check_size(rows=len(source))
        table = (
            source.reset_index()
            if any(set(source.index.names) - {None, *source.columns})
            else source
        )
        return {"learner": _named(table, table.columns, np.arange(1, len(table) + 1))}
    files = dict(sorted(_files(source), key=lambda file: natural(file[0])))
    require(files, f"There is no file to read. Give one that ends in {', '.join(SUFFIXES)}.")
    _check_size(size=sum(_size(name, content) for name, content in files.items()))
    found: dict[str, pd.DataFrame] = {}
    for name, content in files.items():
        try:
            data = content.read_bytes() if isinstance(content, Path) else content
            found |= _parse(name, data, options)
        except _UNREADABLE as error:
            raise InputError(
                f"{name} is not a readable table ({error}). Mend it, or export it again."
            ) from None
        _check_size(rows=sum(map(len, found.values())))
    return found


def _files(source: Any) -> Iterator[tuple[str, Path | bytes]]:
    single = (
        isinstance(source, tuple) and len(source) == 2 and isinstance(source[1], bytes | memoryview)
    )
    seen = set()
    for file in [source] if single or isinstance(source, str | os.PathLike) else source:
        if isinstance(file, tuple):
            require(
                file[0] not in seen, f"Two files are called {file[0]}. Rename one, or leave it out."
            )
            seen.add(file[0])
            yield file[0], bytes(file[1])
        elif (path := Path(file).expanduser()).is_dir():
            visible = (inner for inner in path.iterdir() if not inner.name.startswith((".", "~$")))
            yield from (
                (str(inner), inner) for inner in visible if inner.suffix.lower() in SUFFIXES
            )
        else:
            yield str(path), path


def _size(name: str, content: Path | bytes) -> int:
    try:
        if name.lower().endswith(WORKBOOKS) and not name.lower().endswith(".xls"):
            with zipfile.ZipFile(
                content if isinstance(content, Path) else io.BytesIO(content)
            ) as archive:
                for part in archive.namelist():
                    # A sheet is loaded as a full rectangle, so one stray cell far out could fill the memory.
                    if span := re.search(
                        rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(part).read(2000)
                    ):
                        width = sum((letter - 64) * 26**i for i, letter in enumerate(span[1][::-1]))
                        _check_size(rows=int(span[2]), width=width)
                return sum(part.file_size for part in archive.infolist())
        return content.stat().st_size if isinstance(content, Path) else len(content)
    except OSError as error:
        raise InputError(
            f"Cannot open {name}: {error.strerror}. Check its name and folder."
        ) from None
    except (zipfile.BadZipFile, zlib.error):
        raise InputError(
            f"{name} is damaged, locked or not a workbook. Save it again, or as CSV."
        ) from None


def _check_size(size: int = 0, rows: int = 0, width: int = 1) -> None:
    remedy = "Leave out the columns or participants that you do not need."
    require(
        size <= MAX_BYTES,
        f"The data take {size / 1e6:,.1f} MB unpacked; the limit is 100 MB. {remedy}",
    )
    require(
        rows <= MAX_ROWS, f"The data have more than {MAX_ROWS:,} rows, which is the limit. {remedy}"
    )
    require(
        width <= MAX_COLUMNS,
        f"The data have more than {MAX_COLUMNS:,} columns, the limit. {remedy}",
    )
    require(
        rows * width <= MAX_BYTES, f"The data would fill more than {MAX_BYTES:,} cells. {remedy}"
    )


def _parse(name: str, data: bytes, options: Options) -> dict[str, pd.DataFrame]:
    if name.lower().endswith(WORKBOOKS):
        return _sheets(name, data, options)
    packed = data.startswith((b"PK\3\4", b"\x1f\x8b", b"\xd0\xcf", b"SQLite", b"%PDF"))
    require(
        not packed,
        f"{name} is not a text file. Unpack it, or save it as CSV or with the ending .xlsx.",
    )
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    # Fixed-width exports pad their cells with NUL.
    text = text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
    require(text and not text.isspace(), f"{name} is empty. Export it again.")
    if name.lower().endswith((".json", ".jsonl")) or re.match(r'\s*\[?\s*\{\s*"', text):
        return {name: _json(text)}
    return {name: _delimited(name, text, options)}


def _header(rows: Sequence[Sequence], options: Options) -> int:
    """Which row names the columns: titles and export details may stand above it."""
    filled = [sum(cell != "" for cell in row) for row in rows]
    # One familiar word, such as "correct", may be a value.
    known = [max(familiarity(row, options.columns), 1) for row in rows]
    scores = [(names, cells > max(filled) / 2) for names, cells in zip(known, filled, strict=True)]
    return scores.index(max(scores))


def _named(body: pd.DataFrame, header: Any, lines: np.ndarray) -> pd.DataFrame:
    names, seen = [], Counter[str]()
    for position, cell in enumerate(header, 1):
        name = unguard(as_text(cell)) or f"unnamed {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} [column {position}]")
    return body.set_axis(names, axis=1).set_axis(lines)


def _delimited(name: str, text: str, options: Options) -> pd.DataFrame:
    top = text[:1_000_000].split("\n")[:_HEADER_LINES]
    skip = _header([re.split(f"[{_SEPARATORS}]", line.replace('"', "")) for line in top], options)
    require(
        re.search(f"[{_SEPARATORS}]", top[skip]),
        f"{name} has one column. Separate cells with commas or tabs.",
    )
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    separator = sniffer.sniff(top[skip][:2000], _SEPARATORS).delimiter
    text = text[sum(len(line) + 1 for line in top[:skip]) :]
    widths, lines = _shape(text, separator)
    lines += skip
    usual = int(max(widths[0], np.bincount(widths).argmax()))
    _check_size(rows=len(widths) - 1, width=usual)
    # A row that lost or gained a separator has its cells under the wrong names. Footers are much shorter.
    short = (widths > widths[0] / 2 + 1) & (widths < widths[0])
    uneven = (widths > usual) | (short & (short.mean() < 0.05))
    if not uneven.any():
        cells = pd.read_csv(
            io.BytesIO(text.encode()), sep=separator, names=range(usual), dtype=object,
            na_filter=False, skip_blank_lines=False, skipinitialspace=True,
        )  # fmt: skip
        uneven = (cells.iloc[:, widths[0] :] != "").any(axis=1).to_numpy()
    if uneven.any():
        row = uneven.argmax()
        raise InputError(
            f"In {name}, line {lines[row]} has too {'many' if widths[row] > widths[0] else 'few'} cells: "
            f"{widths[row]}, where the header has {widths[0]}. Mend the line; text that holds "
            f"a {separator!r} needs double quotes around it."
        )
    body = cells.iloc[1:, : widths[0]]
    table = _named(
        body.map(unguard) if "'" in text else body, cells.iloc[0, : widths[0]], lines[1:]
    )
    table.attrs["separator"] = separator
    return table


def _shape(text: str, separator: str) -> tuple[np.ndarray, np.ndarray]:
    """The number of cells in each row, and the line it starts on."""
    if '"' not in text:
        _check_size(rows=text.count("\n"))
        data = np.frombuffer(text.encode(), np.uint8)
        marks = data[(data == ord(separator)) | (data == ord("\n"))]
        widths = np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1, append=len(marks))
        return widths, np.arange(1, len(widths) + 1)
    csv.field_size_limit(MAX_BYTES)
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    rows = np.fromiter(
        ((len(row), reader.line_num) for row in islice(reader, MAX_ROWS + 2)), (int, 2)
    )
    return rows[:, 0], np.r_[0, rows[:-1, 1]] + 1


def _sheets(name: str, data: bytes, options: Options) -> dict[str, pd.DataFrame]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    found = {}
    for title in book.sheet_names:
        if rows := book.get_sheet_by_name(title, load_merged_cells=False).to_python(
            skip_empty_area=False
        ):
            skip = _header(rows[:_HEADER_LINES], options)
            body = pd.DataFrame(rows[skip + 1 :], columns=range(len(rows[0])), dtype=object).map(
                as_text
            )
            found[title] = _named(body, rows[skip], np.arange(len(body)) + skip + 2)
    require(found, f"{name} is empty. Export it again.")
    scores = {
        title: min(familiarity(table.columns, options.columns), 3) for title, table in found.items()
    }
    likely = [title for title in found if scores[title] == max(scores.values())]
    chosen = [options.sheet] if isinstance(options.sheet, str) else options.sheet or likely
    if set(chosen) - set(found) or (len(chosen) > 1 and not options.sheet):
        message = f"{name} has the sheets {listed(found)}. Name those that hold the trials: sheet={likely!r}."
        raise NeedsOption(message, "sheet", choices=found)
    return {name if len(chosen) == 1 else f"{name}/{title}": found[title] for title in chosen}


def _json(text: str) -> pd.DataFrame:
    """One document, or several in a row, as JSON Lines and JATOS write them."""
    decoder, start, documents = json.JSONDecoder(), 0, []
    while mark := re.compile(r"\S").search(text, start):
        document, start = decoder.raw_decode(text, mark.start())
        documents.append(document)
    records = list(islice(_records(documents, {}), MAX_ROWS + 1))
    _check_size(rows=len(records), width=len(set().union(*records)))
    table = pd.DataFrame(records, dtype=object).map(as_text)
    return _named(table, table.columns, np.arange(1, len(table) + 1))


def _likeness(node: Any) -> int:
    """How much the best record in a part of a document looks like a trial."""
    if isinstance(node, dict):
        return max(familiarity(node, {}), _likeness(list(node.values())))
    return max(map(_likeness, node[:_HEADER_LINES]), default=0) if isinstance(node, list) else 0


def _records(node: Any, outer: dict) -> Iterator[dict]:
    """The trials in a document, each with the plain fields of the objects around it."""
    if isinstance(node, list):
        for inner in node:
            yield from _records(inner, outer)
    elif isinstance(node, dict):
        lists = {key: value for key, value in node.items() if isinstance(value, list)}
        plain = {key: value for key, value in node.items() if key not in lists}
        nested = [
            key for key in lists if _likeness(lists[key]) >= min(max(familiarity(plain, {}), 2), 3)
        ]
        for key in nested:
            named = {"participant": key} if len(nested) > 1 and not plain and not outer else {}
            yield from _records(lists[key], outer | plain | named)
        if not nested and not plain and len({len(column) for column in lists.values()}) == 1:
            yield from (
                outer | dict(zip(node, row, strict=True))
                for row in zip(*lists.values(), strict=True)
            )
        elif not nested:
            yield outer | node
