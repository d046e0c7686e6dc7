"""Which rows are trials, and whose."""

import pandas as pd

from rbitlab.logs.cells import labels, words
from rbitlab.logs.log import Log
from rbitlab.logs.names import key
from rbitlab.logs.outcomes import is_rating, phases
from rbitlab.study.writing import MATCH_CASE, fold


def keep_trials(log: Log) -> None:
    """Leave out the rows that are not trials."""
    if "participant" in log:
        _fill(log, "participant", [log.file])
        if len(log.files) > 1:
            log.leave_out(_copies(log), "a copy of a row in an earlier file")
    files = set(log.file.unique())
    log.leave_out(labels(log["item"]) == "", "no item")
    if empty := files - set(log.file.unique()):
        problem = f"{log.files[min(empty)]} has nothing in column {log.columns['item']!r}."
        log.ask_column("item", f"{problem} Leave the file out if it holds no trials.")
    header = [labels(log[role]) == log.columns[role] for role in ("item", "correct")]
    log.leave_out(header[0] & header[1], "the header again")
    _settle_phase(log)
    if "phase" in log:
        log.leave_out(
            phases(log["phase"]) == "screen", "instructions, fixation, feedback or a break"
        )
    if is_rating(log):
        log.leave_out(words(log["correct"]) == "0", "rescheduled by hand, not reviewed")
    if log.tool == "Gorilla":
        _one_row_a_trial(log)
    if log.tool == "jsPsych" and key(log.columns["item"]) == "stimulus":
        scored = ~words(log["correct"]).isin(["", "null", "undefined"])
        tested = scored.groupby(labels(log["item"]), observed=True).transform("any")
        log.leave_out(~tested & scored.any(), "a stimulus that is never tested")
    if "participant" in log:
        require_most(log, "participant", labels(log["participant"]) == "")
    if "condition" in log:
        _fill(log, "condition", [_participants(log), labels(log["item"])])
        log.leave_out(labels(log["condition"]) == "", "no condition", trials=True)


def _copies(log: Log) -> pd.Series:
    """A file saved twice repeats a participant's rows in one stretch. Two sessions match here and there."""
    own = [log.file, log["participant"]]
    # Without times many rows look alike, so there a copy must match throughout, and in order.
    position = 0 if "time" in log else log.file.groupby(own, observed=True).cumcount()
    row = pd.util.hash_pandas_object(log.cells.assign(_position=position), index=False)
    seen = log.file != log.file.groupby(row).transform("first")
    switch = seen.astype(int).groupby(own, observed=True).diff().abs()
    return seen & (
        switch.groupby(own, observed=True).transform("sum") <= (1 if "time" in log else 0)
    )


def _settle_phase(log: Log) -> None:
    """A word like "study" is a phase if items pass through it. If not, it describes the item."""
    role = "phase" if "phase" in log else "condition"
    if role not in log or role in log.options.columns or (kinds := phases(log[role])).eq("").all():
        return
    trace, tests = [_participants(log), labels(log["item"])], kinds == "test"
    changes = kinds.groupby(trace, observed=True).nunique().max() > 1
    if role == "phase":
        if not changes and not tests.any():
            del log.columns["phase"]
    elif changes and tests.any() and (kinds == "study").any():
        # A condition called "test" starts each item with an unscored trial. A phase of tests does not.
        if (
            words(log["correct"])
            .where(tests)
            .groupby(trace, observed=True)
            .first()
            .dropna()
            .eq("")
            .all()
        ):
            return
        if labels(log[role]).nunique() > kinds.nunique():
            log.ask_column(
                role, f"Column {log.columns[role]!r} mixes the condition with the phase. Split it."
            )
        log.columns["phase"] = log.columns.pop("condition")


def require_most(log: Log, role: str, missing: pd.Series) -> None:
    """A few trials may lack a value. Many mean that the column is the wrong one."""
    if missing.groupby(log.file).mean().max() > 0.1 and missing.sum() > 1:
        problem = (
            f"Column {log.columns[role]!r} is empty on {missing.sum():,} of {len(missing):,} trials"
        )
        log.ask_column(
            role,
            f"{problem}, first on {log.place(missing.idxmax())}. Fill it in if it is the right one.",
        )
    log.leave_out(missing, f"no {role}", trials=True)


def _fill(log: Log, role: str, groups: list[pd.Series]) -> None:
    """Programs may log a label on some rows only. Where a group has just one, it holds for the rest."""
    values = labels(log[role])
    if (values == "").any():
        known = values.where(values != "").groupby(groups, observed=True)
        certain = (values == "") & (known.transform("nunique") == 1)
        values = values.mask(certain, known.transform("first"))
    log.cells[log.columns[role]] = values


def _one_row_a_trial(log: Log) -> None:
    """Gorilla writes a row for every screen, and marks those that ask for nothing as incorrect."""
    column = {key(name): name for name in log.cells}
    blank = pd.Series("", log.cells.index)
    zone, kind, late, trial, node, display = (
        words(log.cells[column[name]] if name in column else blank)
        for name in (
            "zonetype",
            "responsetype",
            "timedout",
            "trialnumber",
            "treenodekey",
            "display",
        )
    )
    if (trial == "").all() or ((zone == "") & (kind == "")).all():
        return
    answered = zone.str.startswith("response") | (kind == "response")
    asked = answered.groupby(display, observed=True).transform("any")
    scored = answered | (asked & (late.isin(["1", "true"]) | (kind == "timedout")))
    log.cells[log.columns["correct"]] = log["correct"].where(scored)
    parts = [log.file, _participants(log), node, display, trial, labels(log["item"])]
    chosen = (1 * scored + answered).groupby(parts, observed=True).idxmax()
    log.leave_out(
        pd.Series(~blank.index.isin(chosen), blank.index), "another screen of the same trial"
    )


def _participants(log: Log) -> pd.Series:
    if "participant" in log:
        return labels(log["participant"])
    return pd.Series(pd.Categorical.from_codes(log.file, log.stems), log.cells.index)


def read_labels(log: Log) -> pd.DataFrame:
    """The columns that tell one memory trace from another."""
    table = pd.DataFrame({"participant": _participants(log)})
    for role in ("condition", "item"):
        if role in log:
            table[role] = labels(log[role])
    match_case = log.options.match_case
    if MATCH_CASE in log.cells:
        marked = words(log.cells.pop(MATCH_CASE)).eq("true").any()
        match_case = marked if match_case is None else match_case
    for role in table:
        if role in log and not match_case:
            table[role] = _one_spelling(log, role, table)
        log.how[role] = (
            f"{table[role].nunique():,} different" if role in log else "one for each file"
        )
    return table


def _one_spelling(log: Log, role: str, table: pd.DataFrame) -> pd.Series:
    counts = table[role].value_counts()
    usual: dict[str, str] = {}
    twins = {name: usual.setdefault(fold(name), name) for name in counts.index[counts > 0]}
    twins = {name: twin for name, twin in twins.items() if name != twin}
    if twins and log.options.match_case is None:
        # The shortcuts "a" and "A" are two items if each has a history of its own.
        repeated = set(table[role][table.duplicated()]) if role == "item" else set()
        for name, twin in twins.items():
            if not {name, twin} <= repeated:
                problem = (
                    f"but elsewhere it holds {twin!r}. Pass match_case=False if they are the same {role}, "
                    "or match_case=True if not."
                )
                log.refuse(role, table[role] == name, problem, "match_case")
        return table[role]
    return labels(table[role], lambda name: twins.get(name, name)) if twins else table[role]
