"""JSON: one document, or several in a row, as JSON Lines and JATOS write them."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.logs.cells import as_text
from rbitlab.logs.files.part import HEADER_LINES, Part, Run, check_size, with_header
from rbitlab.logs.names import familiar
from rbitlab.logs.vocabulary import STUDY, TEST, words_in
from rbitlab.study.trials import MAX_ROWS

_NOT_SPACE = re.compile(r"\S")


def read_json(name: str, text: str) -> list[Part]:
    """A line, or an entry of the outer list, that holds many trials is a run of its own."""
    entries = _documents_by_line(text)
    if len(entries) == 1:
        (documents,) = entries.values()
        outer = (
            documents[0] if isinstance(documents[0], list) and len(documents) == 1 else documents
        )
        entries = {f"entry {number}": entry for number, entry in enumerate(outer, 1)}
    runs: dict[str, list[dict]] = {}
    count = 0
    for place, entry in entries.items():
        runs[place] = list(islice(_records(entry, {}), MAX_ROWS + 1))
        count += len(runs[place])
        check_size(rows=count)
    if len(runs) < 2 or np.mean([len(records) > 1 for records in runs.values()]) < 0.5:
        runs = {"": [record for records in runs.values() for record in records]}
    return [Part(Run(name, place), _table(records)) for place, records in runs.items()]


def _documents_by_line(text: str) -> dict[str, Any]:
    decoder = json.JSONDecoder()
    found: dict[str, list] = {}
    line, counted_to, end = 1, 0, 0
    while mark := _NOT_SPACE.search(text, end):
        line += text.count("\n", counted_to, mark.start())
        counted_to = mark.start()
        document, end = decoder.raw_decode(text, mark.start())
        found.setdefault(f"line {line}", []).append(document)
    return found


def _table(records: list[dict]) -> pd.DataFrame:
    check_size(rows=len(records), width=len(set().union(*records)))
    table = pd.DataFrame(records, dtype=object).map(_cell)
    return with_header(table, table.columns, np.arange(1, len(table) + 1))


def _cell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else as_text(value)


def _likeness(node: Any) -> int:
    """How much the best record in a part of a document looks like a trial."""
    if isinstance(node, dict):
        return max(len(familiar(node)), _likeness(list(node.values())))
    return max(map(_likeness, node[:HEADER_LINES]), default=0) if isinstance(node, list) else 0


def _records(node: Any, outer: dict) -> Iterator[dict]:
    """The trials in a document, each with the plain fields of the objects around it."""
    if isinstance(node, list):
        for inner in node:
            yield from _records(inner, outer)
    if not isinstance(node, dict):
        return
    lists = {key: value for key, value in node.items() if isinstance(value, list)}
    plain = {key: value for key, value in node.items() if key not in lists}
    # A list holds trials if its records have two or three familiar fields. A trial's own list,
    # such as its key presses, must not pass for that, so more is asked beside a fuller record.
    enough = min(max(len(familiar(plain)), 2), 3) if lists else 0
    nested = [key for key in lists if _likeness(lists[key]) >= enough]
    if nested:
        # Bare lists are named for whose they are, {"p1": [...], "p2": [...]}, or for their phase.
        are_named = len(nested) > 1 and not plain and not outer
        words = {word for key in nested for word in words_in(key)}
        role = "phase" if words & STUDY and words & TEST else "participant"
        for key in nested:
            named = {role: key} if are_named else {}
            yield from _records(lists[key], outer | _unpacked(plain) | named)
    elif not plain and len({len(column) for column in lists.values()}) == 1:  # columns
        for row in zip(*lists.values(), strict=True):
            yield outer | dict(zip(node, row, strict=True))
    else:
        yield outer | node


def _unpacked(fields: dict) -> dict:
    """An object beside the trials, such as OSWeb's "context", gives its own fields."""
    unpacked: dict = {}
    for key, value in fields.items():
        unpacked |= _unpacked(value) if isinstance(value, dict) else {key: value}
    return unpacked
