"""Stage 3: the times of a log that has no clock, and of study trials that it does not hold."""

import numpy as np
import pandas as pd

from rbitlab.errors import InputError
from rbitlab.logs.log import SITTING, TRACE, Log
from rbitlab.logs.names import key
from rbitlab.logs.questions import NeedsOption, Remedy, name_column
from rbitlab.logs.sessions import describe_pieces, pauses, require_sessions, session_gaps
from rbitlab.logs.times import Clock
from rbitlab.text import duration

_PAUSES = {
    "intertrial": "For the seconds between trials",
    "block_pause": "For the seconds between blocks",
    "session_gap": "For the seconds between sessions",
}


def refuse_needless_pauses(log: Log) -> None:
    """Pauses rebuild a clock, so with one that runs they would go unused."""
    unused_pause = log.options.block_pause is not None and "in_blocks" not in log
    if log.options.intertrial is not None or unused_pause:
        raise NeedsOption(
            f"Pauses are given, but the log has a clock in column {log.name('time')}.",
            Remedy("To rebuild it from durations and pauses instead", "columns", {"time": None}),
        )


def add_up_gaps(log: Log) -> None:
    """Each item's own clock, from the time since its last trial."""
    trace = log.groups(*TRACE)
    first = ~trace.duplicated()
    if (missing := log["gap"].isna() & ~first).any():
        raise InputError(
            f"On {log.place(missing)}, column {log.name('gap')} has no time since the item's last "
            "trial, though that is not its first. Fill it in, or put the rows in order."
        )
    log["time"] = log["gap"].fillna(0).groupby(trace).cumsum()
    log["since_study"] = log["gap"].where(first & (log["gap"] > 0))
    log.account.assume(f"Column {log.name('gap')} gave the time since each item's last trial.")


def rebuild_clock(log: Log) -> None:
    """Add up durations and pauses in the order of the rows (Gori, Appendix A.2)."""
    piece = log.groups(*SITTING)
    pieces = describe_pieces(log, piece)
    has_sessions = pieces["number"].any()
    has_blocks = "block" in log and log["block"].nunique() > 1
    require_sessions(log, has_sessions)
    _require_pauses(log, has_blocks, has_sessions)

    rank = pd.Series(np.arange(len(pieces)), pieces.index)
    log.rows = log.rows.loc[piece.map(rank).sort_values(kind="stable").index].copy()
    piece = piece[log.rows.index]
    person = log.groups("participant")
    pause = pd.Series(0.0, log.rows.index)
    if has_blocks:
        opens = ~log.groups(*SITTING, "condition", "block").duplicated()
        number = (opens.groupby(log.groups("participant", "condition")).cumsum() - 1).clip(lower=1)
        changes = log.groups("block").groupby(person).diff().abs() > 0
        pause = pause.mask(changes, pauses(log, "block_pause", number, number - 1))
    if has_sessions:
        begins = ~piece.duplicated() & (piece.map(pieces["number"]) > 0)
        pause = pause.mask(begins, piece.map(session_gaps(log, pieces)) + log.rows.get("wait", 0))
    steps = _durations(log).groupby(person).shift() + log.options.intertrial + pause
    log["time"] = steps.fillna(0).groupby(person).cumsum()

    log.account.how["time"] = "rebuilt from durations and pauses, in the order of the rows"
    between = duration(log.options.intertrial or 0)
    log.account.assume(
        f"The trials' times were rebuilt from their durations, with {between} between trials."
        if "duration" in log
        else f"The trials' times were rebuilt from their order, at {between} a trial."
    )


def _require_pauses(log: Log, has_blocks: bool, has_sessions: bool) -> None:
    needed = {"intertrial": True, "block_pause": has_blocks, "session_gap": has_sessions}
    missing = [name for name in needed if needed[name] and getattr(log.options, name) is None]
    if missing:
        source = f"the durations in {log.name('duration')} and " if "duration" in log else ""
        raise NeedsOption(
            "No time column says when each trial took place. The clock can be rebuilt from "
            f"{source}the pauses.",
            *(Remedy(_PAUSES[name], name) for name in missing),
            name_column("time", "If a column does hold the times"),
        )
    if log.options.block_pause is not None and "block" not in log:
        raise NeedsOption(
            "A pause between blocks is given, but no column says which block a trial is in.",
            name_column("block"),
        )


def _durations(log: Log) -> pd.Series:
    if "duration" not in log:
        if not log.options.intertrial:
            raise NeedsOption(
                "Without a column of durations, the time between trials is a trial's whole time.",
                Remedy("To make it more than 0", "intertrial"),
            )
        return pd.Series(0.0, log.rows.index)
    if (missing := log["duration"].isna()).any():
        raise InputError(
            f"On {log.place(missing)}, column {log.name('duration')} holds no duration. The clock "
            "needs one for each trial. Fill it in."
        )
    return log["duration"]


def count_from_first_trial(log: Log) -> None:
    """Dates become seconds since the study's earliest trial."""
    dated = log.on_clock(Clock.CALENDAR) & (log["time"] > 1e8)
    if dated.any():
        log["time"] = log["time"].mask(dated, (log["time"] - log["time"][dated].min()).round(6))


def first_trials(log: Log) -> pd.Series:
    """Whether each row is its item's earliest."""
    earliest = log["time"].groupby(log.groups(*TRACE), sort=False).idxmin()
    return pd.Series(log.rows.index.isin(earliest), log.rows.index)


def study_times(log: Log, first: pd.Series) -> pd.Series:
    """When the items that begin with a test were studied, by the row of that test."""
    tests = log.rows[first & log["correct"].notna()]
    before, at = log.options.studied_before, log.options.studied_at
    if before is not None:
        time = tests["time"].groupby(tests["participant"], observed=True).transform("min") - before
        when = f"{duration(before)} before each person's first test"
    elif isinstance(at, str) and "since_study" not in log:
        raise NeedsOption(
            f"There is no column {at!r} beside a time column.",
            Remedy("To give a time or another column", "studied_at"),
        )
    elif "since_study" in log and (at is None or isinstance(at, str)):
        time = tests["time"] - tests["since_study"]
        time = time if at else time.dropna()
        when = f"when column {repr(at) if at else log.name('gap')} says"
    elif at is not None:
        time = pd.Series(float(at), tests.index)
        when = f"at {at:g} s on the log's clock"
    else:
        _account_for_untaught(log, len(tests))
        return pd.Series(dtype=float)
    if (late := ~(time < tests["time"][time.index])).any():
        raise NeedsOption(
            f"The time of study is not before the test on {log.place(late)}, which is at "
            f"{tests['time'][late.idxmax()]:g} s.",
            Remedy("To give an earlier time", "studied_at" if before is None else "studied_before"),
        )
    if len(time):
        added = f"{len(time):,} study trials were" if len(time) > 1 else "1 study trial was"
        log.account.assume(f"{added} added, {when}.")
    return time


def _account_for_untaught(log: Log, count: int) -> None:
    remedies = [
        Remedy("If each person studied a set time before their first test", "studied_before")
    ]
    if not log.on_clock(Clock.CALENDAR).any():
        remedies.append(Remedy("If all studied at one time on the log's clock", "studied_at"))
    if count == log["correct"].count():
        name = log.columns.get("time", [""])[0]
        if key(name).startswith("elapsed"):
            remedies.insert(0, Remedy(f"If {name!r} is the time since", "columns", {"gap": name}))
        raise NeedsOption(
            "No item is seen twice with an outcome the second time, so no delay is known and "
            "nothing can be scored. Add the study trials to the log, or say when they took place.",
            *remedies,
            name_column("item", "If study and test name an item alike in another column"),
        )
    if count:
        sentence = f"{count:,} first trials of an item have an outcome. They count as study trials."
        log.account.remark(sentence, *(remedies[:1] if log.tool != "Anki" else []))
