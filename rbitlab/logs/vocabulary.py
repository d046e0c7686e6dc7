"""The words that logs use for outcomes and phases."""

import re

import numpy as np
import pandas as pd

from rbitlab.logs.cells import MISSING, as_word, labels

STUDY = {"study", "restudy", "encoding", "encode", "presentation"}
STUDY |= {"learn", "learning", "train", "training"}
TEST = {"test", "testing", "recall", "retrieval", "quiz", "posttest"}
_SCREEN = {"fixation", "feedback", "instruction", "instructions", "iti", "break"}
_SCREEN |= {"consent", "debrief"}

YES = ["1", "true", "t", "yes", "y", "correct", "right", "hit", "success", "pass", "passed"]
YES += ["recalled", "remembered", "✓"]
NO = ["0", "false", "f", "no", "n", "incorrect", "wrong", "miss", "error", "failure", "fail"]
NO += ["failed", "forgot", "forgotten", "timeout", "✗"]
# Spreadsheets save TRUE and FALSE in their own language.
YES += ["wahr", "vrai", "verdadero", "vero", "waar"]
NO += ["falsch", "faux", "falso", "onwaar"]
MEANINGS = dict.fromkeys(MISSING | STUDY, np.nan) | dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)


def words_in(text: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())


def phase_kind(text: str) -> str:
    """One of "study", "test" and "screen" (such as instructions), or "" if it does not say."""
    words = words_in(text)
    if TEST.intersection(words):
        return "test"
    if STUDY.intersection(words):
        return "study"
    return "screen" if _SCREEN.intersection(words[:1]) else ""


def phase_kinds(column: pd.Series) -> pd.Series:
    return labels(column, phase_kind)


def is_outcome_column(column: pd.Series) -> bool:
    seen = set(labels(column.iloc[:: 1 + len(column) // 5000], as_word).unique())
    return seen <= MEANINGS.keys() and not seen.isdisjoint(YES) and not seen.isdisjoint(NO)
