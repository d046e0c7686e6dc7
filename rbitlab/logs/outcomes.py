"""Whether each trial was a success, a failure or not scored."""

import re

import numpy as np
import pandas as pd

from rbitlab.logs.cells import MISSING, as_text, labels
from rbitlab.logs.log import Log
from rbitlab.logs.names import key
from rbitlab.logs.options import NeedsOption, listed
from rbitlab.study.writing import fold

_STUDY = {
    "study",
    "restudy",
    "encoding",
    "encode",
    "presentation",
    "learn",
    "learning",
    "train",
    "training",
}
_SCREENS = {
    "fixation",
    "feedback",
    "instruction",
    "instructions",
    "iti",
    "break",
    "consent",
    "debrief",
}
_YES = "1 true t yes y correct right hit success pass passed recalled remembered ✓"
_YES += " wahr vrai verdadero vero waar"  # Spreadsheets save TRUE and FALSE in their own language.
_NO = "0 false f no n incorrect wrong miss error failure fail failed forgot forgotten timeout ✗"
_NO += " falsch faux falso onwaar"
_MEANINGS = (
    dict.fromkeys(MISSING | _STUDY, np.nan)
    | dict.fromkeys(_YES.split(), 1.0)
    | dict.fromkeys(_NO.split(), 0.0)
)
_RATINGS = {"1": 0.0, "again": 0.0} | dict.fromkeys(["2", "3", "4", "hard", "good", "easy"], 1.0)


def is_rating(log: Log) -> bool:
    name = key(log.columns["correct"])
    return log.tool == "Anki" and name in ("reviewrating", "rating", "ease")


def _word(text: str) -> str:
    try:
        return as_text(float(fold(text).replace(",", ".")))
    except ValueError:
        return fold(text)


def _phase(text: str) -> str:
    parts = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())
    if {"test", "testing", "recall", "retrieval", "quiz"}.intersection(parts):
        return "test"
    return (
        "study"
        if _STUDY.intersection(parts)
        else "screen"
        if _SCREENS.intersection(parts[:1])
        else ""
    )


def phases(column: pd.Series) -> pd.Series:
    """Each row as "study", "test", "screen" (such as instructions), or "" if its cell does not say."""
    return labels(column, _phase)


def read_outcomes(log: Log) -> pd.Series:
    given = {
        _word(as_text(word)): meaning for word, meaning in (log.options.outcomes or {}).items()
    }
    meanings = _MEANINGS | (_RATINGS if is_rating(log) else {}) | given
    cells = labels(log["correct"], _word)
    if "phase" in log:
        study = phases(log["phase"]) == "study"
        cells = cells.mask(study, "")
        log.how["phase"] = f"{study.sum():,} study trials are not scored"
    seen = list(cells.unique())
    if unknown := [word for word in seen if word not in meanings]:
        raise NeedsOption(
            f"Column {log.columns['correct']!r} holds {listed(unknown, 6)} (first on "
            f"{log.place(cells.isin(unknown).idxmax())}), which is neither success nor failure. Say what "
            f"each value means, as in outcomes={{{unknown[0][:60]!r}: 0}}, or name another column.",
            "outcomes", "columns", role="correct", choices=unknown[:50],
        )  # fmt: skip
    values = np.array([meanings.get(word) for word in cells.cat.categories], float)
    correct = pd.Series(values[cells.cat.codes], cells.index)
    if correct.isna().all():
        log.ask_column(
            "correct",
            f"Column {log.columns['correct']!r} holds no outcomes: it is empty on every test.",
        )
    sides = {
        side: listed(sorted(w for w in seen if meanings[w] == side)) or "none" for side in (0, 1)
    }
    log.how["correct"] = f"recalled: {sides[1]}; not recalled: {sides[0]}"
    return correct


def read_exposures(log: Log, correct: pd.Series) -> pd.Series:
    """Whether each trial refreshes memory. A failed test without feedback does not (Gori, Appendix A.2)."""
    refreshes = (correct != 0) | bool(log.options.refresh_on_failure)
    if "exposure" in log:
        cells = labels(log["exposure"], _word)
        if (unknown := ~cells.isin(_MEANINGS)).any():
            log.refuse("exposure", unknown, "which is neither true nor false. Mend the cell.")
        refreshes &= ~cells.isin(_NO.split())
    return refreshes
