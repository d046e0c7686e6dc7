"""One running clock for each participant: read, joined across sessions, or rebuilt from durations."""

import numpy as np
import pandas as pd

from rbitlab.errors import require
from rbitlab.logs.cells import labels, natural
from rbitlab.logs.log import Log
from rbitlab.logs.options import NeedsOption
from rbitlab.logs.times import in_seconds, read_seconds, read_unit

_ONE_SESSION = (
    'session_gap is given, but no sessions were found. Name their column: columns={"session": "…"}.'
)


def read_clock(
    log: Log, stamps: pd.Series, dated: bool, table: pd.DataFrame, trace: pd.Series
) -> pd.Series:
    who = table["participant"]
    unit, dated = ("s", dated) if "time" in log.how else read_unit(log, stamps, who, trace)
    if dated and log.columns["time"] != "time_s":
        _check_precision(log, in_seconds(stamps, unit), who, trace)
        return in_seconds(stamps - stamps.min(), unit).round(6)
    time = in_seconds(stamps, unit)
    return time if "session" in log.options.declined else _join(log, time, table, trace)


def _check_precision(log: Log, time: pd.Series, who: pd.Series, trace: pd.Series) -> None:
    """Spreadsheets save long numbers as 1.71184E+12, and dates without their seconds."""
    remedy = (
        "Export the log again, without saving it from a spreadsheet, or name a more exact column."
    )
    by_person = (time % 1000 == 0).groupby(who, observed=True)
    if (rounded := by_person.transform("all") & (by_person.transform("size") > 2)).any():
        log.refuse("time", rounded, f"a timestamp that was rounded to a few digits. {remedy}")
    delay = time.sort_values().groupby(trace).diff().median()
    if delay == 0 or any(delay < 5 * step and (time % step == 0).all() for step in (60, 100)):
        log.refuse(
            "time", time.notna(), f"which is too coarse for the delays between trials. {remedy}"
        )


def _numbered(order: pd.Series, who: pd.Series) -> pd.Series:
    return order.groupby(who, observed=True).rank("dense").astype(int) - 1


def _sessions(log: Log, who: pd.Series) -> pd.Series:
    """Each row's session, counted from 0 within its participant. A new file is a new session."""
    order = log.file
    if "session" in log:
        names = labels(log["session"])
        ordered = list(names.unique())
        if len({tuple(natural(name)[::2]) for name in ordered if name}) == 1:
            ordered.sort(key=natural)
        rank = names.cat.set_categories(ordered).cat.codes.astype(float).mask(names == "")
        order = order + len(log.files) * rank.groupby(who, observed=True).ffill().fillna(0)
    return _numbered(order, who)


def _pauses(log: Log, option: str, number: pd.Series) -> np.ndarray:
    """The pause before each row's block or session, whose `number` counts from 0."""
    given = getattr(log.options, option)
    if np.ndim(given) == 0:
        return np.full(len(number), float(given))
    require(
        len(given) == number.max(),
        f"{option} has {len(given)} pauses, but the log needs {number.max()}.",
    )
    return np.asarray(given, float)[np.maximum(number - 1, 0)]


def _runs(table: pd.DataFrame) -> pd.Series:
    """A number for each participant's pass through a condition."""
    return table.groupby([role for role in table if role != "item"], observed=True).ngroup()


def _restarts(time: pd.Series, run: pd.Series, session: pd.Series) -> pd.Series:
    """In a log that is in order, a fall to near the start is a session that no column names."""
    elapsed = time - time.groupby(run).transform("min")
    before = elapsed.groupby([run, session]).shift()
    in_order = (elapsed < before).sum() < before.count() / 3
    return (elapsed < before / 2) & in_order


def _join(log: Log, time: pd.Series, table: pd.DataFrame, trace: pd.Series) -> pd.Series:
    """Lay sessions end to end, where each has a clock that starts again."""
    who, run = table["participant"], _runs(table)
    session = _sessions(log, who)
    if (time.groupby([trace, session]).diff() < 0).any():
        within = _restarts(time, run, session).groupby([run, session]).cumsum()
        session = _numbered(session * len(time) + within, who)
    require(log.options.session_gap is None or session.any(), _ONE_SESSION)
    if (session == session.groupby(trace).transform("first")).all():
        return time
    if log.options.session_gap is None:
        spans = time.groupby([run, session]).agg(["min", "max"]).sort_values("min")
        overlap = spans["min"] < spans["max"].groupby(level=0).shift()
        if not overlap.any():
            return time
        later = session > session.groupby(run).transform("min")
        row = (later & run.isin(spans.index[overlap].get_level_values(0))).idxmax()
        raise NeedsOption(
            f"Sessions overlap in time: the clock of participant {who[row]!r} starts again "
            f"({log.place(row)}). Give the time between sessions, in seconds: session_gap=86400 for a day. "
            'If the clock does run on, pass columns={"session": None}.',
            "session_gap", "columns", role="session",
        )  # fmt: skip
    rows = pd.DataFrame({"time": time, "gap": _pauses(log, "session_gap", session)})
    groups = rows.groupby([who, session], observed=True)
    start, end, gap = groups["time"].min(), groups["time"].max(), groups["gap"].first()
    shift = (end.groupby(level=0, observed=True).shift() + gap - start).fillna(0)
    log.how["time"] += "; sessions are laid end to end, with the gap between them"
    return time + shift.groupby(level=0, observed=True).cumsum().to_numpy()[groups.ngroup()]


def _durations(log: Log) -> pd.Series | float:
    if "duration" not in log:
        message = "Without a column of durations, intertrial is the whole time of a trial. Make it above 0."
        require(log.options.intertrial, message)
        return 0.0
    seconds = read_seconds(log, "duration", "time_unit")
    if seconds.isna().any():
        log.refuse(
            "duration", seconds.isna(), "which is no duration. The clock needs one for each trial."
        )
    return seconds


def rebuild_clock(log: Log, table: pd.DataFrame) -> pd.Series:
    """Add up durations and pauses in the order of the rows (Gori, Appendix A.2)."""
    who = table["participant"]
    session = _sessions(log, who)
    require(log.options.session_gap is None or session.any(), _ONE_SESSION)
    block = labels(log["block"]).cat.codes if "block" in log else session * 0
    needs = {"intertrial": True, "block_pause": block.nunique() > 1, "session_gap": session.any()}
    if missing := [
        option for option in needs if needs[option] and getattr(log.options, option) is None
    ]:
        source = f"the durations in {log.columns['duration']!r} and " if "duration" in log else ""
        raise NeedsOption(
            'No time column says when each trial took place. Name one with columns={"time": "…"}, or rebuild '
            f"the clock from {source}the pauses, in seconds: {', '.join(f'{name}=…' for name in missing)}.",
            *missing, "columns", role="time",
        )  # fmt: skip
    if log.options.block_pause and "block" not in log:
        log.ask_column(
            "block", "block_pause is given, but no column says which block a trial is in."
        )
    rows = pd.DataFrame(
        {"run": _runs(table), "session": session, "block": block, "lasts": _durations(log)}
    )
    rows = rows.sort_values("session", kind="stable")
    before = rows.groupby(who, observed=True).shift()
    pause = pd.Series(0.0, rows.index)
    if needs["block_pause"]:
        number = (~rows.duplicated(["run", "session", "block"])).groupby(rows["run"]).cumsum() - 1
        pause = pause.mask(rows["block"] != before["block"], _pauses(log, "block_pause", number))
    if needs["session_gap"]:
        pause = pause.mask(
            rows["session"] != before["session"], _pauses(log, "session_gap", rows["session"])
        )
    log.how["time"] = "rebuilt from durations and pauses, in the order of the rows"
    steps = (before["lasts"] + log.options.intertrial + pause).fillna(0)
    return steps.groupby(who, observed=True).cumsum().sort_index()
