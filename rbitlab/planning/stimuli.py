"""The user's own cues and answers, from a file of two columns."""

import csv
import io
from collections import Counter
from contextlib import suppress

from rbitlab.errors import InputError, require
from rbitlab.planning.planned_study import MAX_STIMULUS, is_stimulus

_HEADINGS = {"cue", "question", "prompt", "stimulus", "front", "term", "word", "command", "item"}
_HEADINGS |= {"answer", "target", "response", "back", "definition", "translation", "key"}
_HOW = "Save two columns, the cue and its answer, as CSV in UTF-8."


def _text(content: str | bytes) -> str:
    if isinstance(content, str):
        return content.removeprefix("\ufeff")
    try:
        is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeError:
        raise InputError(f"The stimuli are not text in UTF-8. {_HOW}") from None


def _rows(text: str) -> list[list[str]]:
    """By the separator that gives the most rows of two cells."""
    readings = []
    for separator in "\t;,":
        with suppress(csv.Error):
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
            readings.append([[cell.strip() for cell in row] for row in rows])
    return max(readings, key=lambda rows: sum(len(row) == 2 for row in rows), default=[])


def read_stimuli(content: str | bytes) -> list[tuple[str, str]]:
    """Pairs of a cue and its answer. A first row such as "cue, answer" is a header."""
    require(
        isinstance(content, str | bytes),
        "Give the content of the stimuli's file, as Path(name).read_bytes() returns it.",
    )
    pairs = []
    for number, row in enumerate(_rows(_text(content)), 1):
        if any(row):
            require(
                len(row) == 2 and all(map(is_stimulus, row)),
                f"Row {number} of the stimuli is not two cells, each one line of 1 to "
                f"{MAX_STIMULUS} characters. {_HOW}",
            )
            pairs.append((row[0], row[1]))
    if pairs and {cell.casefold() for cell in pairs[0]} <= _HEADINGS:
        del pairs[0]
    require(pairs, f"There are no stimuli in the file. {_HOW}")
    cue, times = Counter(cue for cue, _ in pairs).most_common(1)[0]
    require(times == 1, f"The cue {cue!r} comes {times} times. Give each cue one row.")
    return pairs
