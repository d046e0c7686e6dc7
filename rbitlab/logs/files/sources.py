"""Paths, folders, uploads and DataFrames to parts."""

import codecs
import csv
import json
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError

from rbitlab.errors import InputError, require
from rbitlab.logs.cells import natural
from rbitlab.logs.files.collection import COLLECTIONS, HOW_TO_FIND, read_collection
from rbitlab.logs.files.delimited import read_delimited
from rbitlab.logs.files.part import NotATable, Part, Run, check_size, with_header
from rbitlab.logs.files.records import read_json
from rbitlab.logs.files.workbooks import WORKBOOKS, ZIPPED, read_workbook, unpacked_size
from rbitlab.logs.options import Options, as_list
from rbitlab.logs.phrases import listed
from rbitlab.logs.questions import NeedsOption, Remedy

File = str | os.PathLike | tuple[str, bytes]
Source: TypeAlias = File | Sequence[File] | pd.DataFrame

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", *WORKBOOKS, *COLLECTIONS)
_UNREADABLE = (
    csv.Error,
    pd.errors.ParserError,
    CalamineError,
    json.JSONDecodeError,
    sqlite3.Error,
    RecursionError,
)


class Opened(NamedTuple):
    """The parts that have rows, and the other files by the reason why they gave none."""

    parts: list[Part]
    skipped: dict[str, list[str]]


def open_source(source: Source, options: Options) -> Opened:
    """The raw cells of every file in a source."""
    if isinstance(source, pd.DataFrame):
        return Opened([_frame(source)], {})
    files = dict(sorted(_files(source), key=lambda file: natural(file[0])))
    unwanted = _unwanted(list(files), options)
    companions = _companions(list(files))
    left_out = {*unwanted, *companions}
    files = {name: content for name, content in files.items() if name not in left_out}
    require(files, f"There is no file to read. Give one that ends in {', '.join(SUFFIXES)}.")
    check_size(size=sum(_size(name, content) for name, content in files.items()))
    not_tables = [name for name in companions if name not in unwanted]
    opened = Opened([], {"as asked": unwanted, "no rows": [], "not a table": not_tables})
    rows = 0
    for name, content in files.items():
        try:
            parts = [part for part in _parse(name, content, options) if len(part.cells)]
        except NotATable:
            # Notes are often kept beside the logs.
            if len(files) == 1 or not name.lower().endswith(".txt"):
                raise
            opened.skipped["not a table"].append(name)
            continue
        except _UNREADABLE as error:
            raise InputError(
                f"{name} is not a readable table ({error}). Mend it, or export it again."
            ) from None
        if not parts:
            opened.skipped["no rows"].append(name)
        opened.parts.extend(parts)
        rows += sum(len(part.cells) for part in parts)
        check_size(rows=rows)
    require(
        opened.parts, f"The log is empty: there are no rows in {listed(files)}. Export it again."
    )
    return opened


def _frame(frame: pd.DataFrame) -> Part:
    check_size(rows=len(frame))
    require(len(frame), "The table has no rows. Check the filter that made it.")
    if any(set(frame.index.names) - {None, *frame.columns}):
        frame = frame.reset_index()
    return Part(Run("learner"), with_header(frame, frame.columns, np.arange(1, len(frame) + 1)))


def _is_upload(file: Any) -> bool:
    is_pair = isinstance(file, tuple | list) and len(file) == 2
    return is_pair and isinstance(file[1], bytes | bytearray | memoryview)


def _files(source: Any) -> Iterator[tuple[str, Path | bytes]]:
    uploads = set()
    for file in [source] if _is_upload(source) or isinstance(source, bytes) else as_list(source):
        if _is_upload(file):
            name = str(file[0])
            require(name not in uploads, f"Two files are called {name}. Rename one of them.")
            uploads.add(name)
            yield name, bytes(file[1])
            continue
        require(
            isinstance(file, str | os.PathLike),
            f"Cannot read trials from {type(file).__name__}. Give a path, a folder, a "
            "(name, bytes) pair, a list of those, or one DataFrame.",
        )
        path = Path(file).expanduser()
        yield from ((str(each), each) for each in (_inside(path) if path.is_dir() else [path]))


def _inside(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "~$", "__")):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _inside(path)
        elif path.suffix.lower() in SUFFIXES:
            yield path


def _unwanted(files: list[str], options: Options) -> list[str]:
    unwanted = []
    for name in as_list(options.skip_files or []):
        ending = PurePath(name).parts
        found = [file for file in files if PurePath(file).parts[-len(ending) :] == ending]
        if not found:
            raise NeedsOption(
                f"There is no file {name!r} to leave out, only {listed(files)}.",
                Remedy("To name another", "skip_files"),
            )
        unwanted += found
    return unwanted


def _companions(files: list[str]) -> list[str]:
    """What a program saves beside a table under the same name, as PsychoPy's .log and .psydat."""
    split = {name: os.path.splitext(name.lower()) for name in files}
    tables = {stem for stem, suffix in split.values() if suffix in SUFFIXES}
    return [
        name
        for name, (stem, suffix) in split.items()
        if stem in tables and suffix in (".log", ".psydat")
    ]


def _size(name: str, content: Path | bytes) -> int:
    try:
        size = content.stat().st_size if isinstance(content, Path) else len(content)
        return unpacked_size(name, content) if size and name.lower().endswith(ZIPPED) else size
    except OSError as error:
        raise InputError(
            f"Cannot open {name}: {error.strerror}. Check its name and folder."
        ) from None


def _parse(name: str, content: Path | bytes, options: Options) -> list[Part]:
    data = content.read_bytes() if isinstance(content, Path) else content
    given = {column for columns in options.named.values() for column in columns}
    require(
        not name.lower().endswith((".apkg", ".colpkg", ".anki21b")),
        f"{name} is a packed Anki export. {HOW_TO_FIND}",
    )
    if data and name.lower().endswith(WORKBOOKS):
        return read_workbook(name, data, given, options.sheet)
    if data.startswith(b"SQLite"):
        return read_collection(name, data)
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup if data else ""
    # Fixed-width exports pad their cells with NUL.
    text = (text or "").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\n")
    if not text or text.isspace():
        return []
    opening = text[:2000]
    if len(re.findall(r"[\x01-\x08\x0e-\x1b]", opening)) > len(opening) / 200 + 0.5:
        raise NotATable(name, "it is not a text file")
    if re.match(r"\s*(<(!|\?xml|html|head|body|table|div|svg)|%PDF|\{\\rtf)", opening, re.I):
        raise NotATable(name, "it is a web page or a document")
    if name.lower().endswith((".json", ".jsonl")) or re.match(r'[\s\[]*\{\s*"', opening):
        return read_json(name, text)
    bom = data.startswith(codecs.BOM_UTF8)
    return [part._replace(bom=bom) for part in read_delimited(name, text, given)]
