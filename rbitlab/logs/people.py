"""Whose each row is, and in which condition."""

import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from rbitlab.logs.cells import labels, words
from rbitlab.logs.files.part import Run
from rbitlab.logs.log import TRACE, Log
from rbitlab.logs.phrases import listed
from rbitlab.logs.questions import NeedsOption, Remedy, name_column
from rbitlab.logs.vocabulary import phase_kind
from rbitlab.study.writing import MATCH_CASE, fold

# The words by which one person's files differ.
_PART_OF_A_STUDY = re.compile(
    r"(?i)(?<![a-z])((day|session|sess|ses|part|week|visit)[ _-]?\d+|train(ing)?|study|encoding"
    r"|learn(ing)?|practice|(pre|post|final)?(test|recall)|final|delayed|immediate|retention)"
    r"(?![a-z\d])"
)


def fill_participants(log: Log) -> None:
    """Programs may log the participant on some rows only."""
    if "participant" in log:
        _fill(log, "participant", log.groups("run"))


def _fill(log: Log, role: str, groups: pd.Series) -> None:
    """Where a group of rows has just one label, that holds for those that have none."""
    values = log[role]
    if (values == "").any():
        known = values.where(values != "").groupby(groups)
        certain = (values == "") & (known.transform("nunique") == 1)
        log[role] = values.mask(certain, known.transform("first"))


def name_participants(log: Log) -> None:
    """A run that names no participant is named after its file, sheet or line."""
    named = log["participant"] != "" if "participant" in log else log["run"] < 0
    anonymous = ~named.groupby(log["run"]).transform("any") if not named.all() else ~named
    if anonymous.any():
        runs = log["run"][anonymous].unique()
        people = _people_in([log.account.runs[run] for run in runs])
        from_files = log["run"].map(dict(zip(runs, people, strict=True)))
        if "participant" in log:
            from_files = from_files.where(anonymous, log["participant"].astype(object))
        log["participant"] = labels(from_files)
        several = log["participant"].nunique() > 1
        log.account.how["participant"] = (
            "from the names of files, sheets or lines" if several else "all trials are one person's"
        )
        if len(set(people)) < len(people):
            log.account.assume("Files whose names differ only in phase or day were one person's.")
    require_most(log, "participant", log["participant"] == "")


def _people_in(runs: list[Run]) -> list[str]:
    one_file = len({run.file for run in runs}) == 1
    names = [
        run.within
        if one_file and run.within
        else f"{PurePath(run.file).with_suffix('').as_posix()} {run.within}".strip()
        for run in runs
    ]
    if len(set(names)) < len(names):
        names = [f"{run.file} {run.within}".strip() for run in runs]
    stripped = [_PART_OF_A_STUDY.sub("", name) for name in names]
    stripped = [re.sub(r"([ _./-])[ _./-]+", r"\1", name).strip(" _./-") for name in stripped]
    if len(set(stripped)) == len(names):
        return names
    return [short or "learner" for short in stripped]


def require_most(log: Log, role: str, missing: pd.Series) -> None:
    """A few trials may lack a value. Many mean that the column is the wrong one."""
    if missing.sum() > 1 and missing.groupby(log["run"]).mean().max() > 0.1:
        raise NeedsOption(
            f"Column {log.name(role)} is empty on {missing.sum():,} of {len(missing):,} trials, "
            f"first on {log.place(missing)}. Fill it in if it is the right one.",
            name_column(role),
        )
    log.leave_out(missing, f"no {role}", trials=True)


def match_spellings(log: Log) -> None:
    """Labels that differ only in case are one label or two, and the user may have to say which."""
    match_case = log.options.match_case
    if MATCH_CASE in log.others:
        marked = words(log.others.pop(MATCH_CASE)).eq("true").any()
        match_case = marked if match_case is None else match_case
    for role in TRACE:
        if role in log and role in log.columns and not match_case:
            log[role] = _one_spelling(log, role)


def _one_spelling(log: Log, role: str) -> pd.Series:
    counts = log[role].value_counts()
    usual: dict[str, str] = {}
    twins = {name: usual.setdefault(fold(name), name) for name in counts.index[counts > 0]}
    twins = {name: twin for name, twin in twins.items() if name != twin}
    if not twins:
        return log[role]
    if log.options.match_case is False:
        return labels(log[role], lambda name: twins.get(name, name))
    # The shortcuts "a" and "A" are two items if each has a history of its own.
    repeated = set(log[role][log.groups(*TRACE).duplicated()]) if role == "item" else set()
    for name, twin in twins.items():
        if not {name, twin} <= repeated:
            raise NeedsOption(
                f"On {log.place(log[role] == name)}, column {log.name(role)} holds {name!r}, but "
                f"elsewhere it holds {twin!r}.",
                Remedy(f"If they are the same {role}", "match_case", False),
                Remedy("If not", "match_case", True),
            )
    return log[role]


def fill_conditions(log: Log) -> None:
    """A test row takes the condition in which its item was studied."""
    if "condition" not in log or log.saved:
        return
    _clear_names_of_tests(log)
    empty = log["condition"] == ""
    if not empty.any():
        return
    # It may be on one of a trial's screens only.
    _fill(log, "condition", (log.groups("run", "participant", "item").diff() != 0).cumsum())
    item = log.groups("participant", "item")
    _fill(log, "condition", item)
    missing = log["condition"] == ""
    if taken := int(empty.sum() - missing.sum()):
        log.account.assume(f"{taken:,} trials without a condition took that of their item.")
    if "wanted" in log:
        missing &= log["wanted"]
    ambiguous = missing & ~missing.groupby(item).transform("all")
    whole_person = missing.groupby(log.groups("participant")).transform("all")
    if ambiguous.sum() > 1 or whole_person.any() or missing.mean() > 0.5:
        _ask_about_conditions(log, missing, ambiguous.any())
    log.leave_out(missing, "no condition", trials=True)


def _clear_names_of_tests(log: Log) -> None:
    """A final test that is logged as a condition of its own has no study trials."""
    names = [name for name in log["condition"].unique() if phase_kind(name) == "test"]
    for name in names:
        rows = log["condition"] == name
        item = log.groups("participant", "item")
        met_elsewhere = (~rows).groupby(item).transform("any")
        if log["correct"][rows].notna().all() and met_elsewhere[rows].all():
            log["condition"] = log["condition"].mask(rows, "")


def _ask_about_conditions(log: Log, missing: pd.Series, ambiguous: bool) -> None:
    why = "met in several conditions" if ambiguous else "never given one"
    remedies = [name_column("condition")]
    files = log.account.file_names(missing.index[missing])
    if not np.isin(log["run"][~missing].unique(), log["run"][missing].unique()).any():
        remedies.append(Remedy("To leave them out", "skip_files", files))
    elif len(log.columns["condition"]) == 1:
        remedies.append(Remedy("To leave them out", "drop", {log.columns["condition"][0]: ""}))
    where = f" in {listed(files, 6)}" if len(log.account.files) > 1 else ""
    raise NeedsOption(
        f"{missing.sum():,} trials{where} have no condition (first on {log.place(missing)}), and "
        f"their items were {why}. Fill the condition in.",
        *remedies,
    )
