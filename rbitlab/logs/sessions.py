"""Stage 3: one running clock for each person, from sessions whose clocks each start again.

A *piece* is a stretch of one person's rows on one clock: a file, a session or a block.
"""

from pathlib import PurePath

import numpy as np
import pandas as pd

from rbitlab.logs.cells import natural
from rbitlab.logs.dates import DAY, HOUR
from rbitlab.logs.log import SITTING, TRACE, Log
from rbitlab.logs.names import key
from rbitlab.logs.phrases import listed
from rbitlab.logs.questions import NeedsOption, Remedy, name_column, trust_clock
from rbitlab.logs.times import Clock
from rbitlab.logs.vocabulary import words_in
from rbitlab.text import duration

_LATER_WORDS = {"final", "delayed", "post", "posttest", "retention", "followup"}
_SHORTEST_NIGHT = 3 * HOUR


def join_sessions(log: Log) -> None:
    """Lay each person's pieces end to end, with the gaps that the log or the user gives."""
    in_blocks = "in_blocks" in log and log["in_blocks"].all()
    if in_blocks and (log.options.block_pause is not None or log.options.session_gap is None):
        _join_blocks(log)
    runs_on = log.saved or ("session" in log.options.declined and log.options.session_gap is None)
    if runs_on or log.on_clock(Clock.CALENDAR).all():
        return
    piece = log.groups(*SITTING, "restart")
    if piece.nunique() == log["participant"].nunique():
        require_sessions(log, found=False)
        return
    pieces = describe_pieces(log, piece)
    later = pieces["number"] > 0
    matters = piece.groupby(log.groups(*TRACE)).nunique().max() > 1
    cause = _why_not_one_clock(log, piece, pieces)
    if not matters or (not cause and log.options.session_gap is None):
        return
    gaps = _gaps_from_dates(log, pieces)
    if (unknown := later & gaps.isna()).any():
        if log.options.session_gap is None:
            _ask_for_gap(log, piece, pieces[unknown], pieces, cause)
        gaps = gaps.fillna(_stated_gaps(log, pieces))
    _lay_end_to_end(log, piece, pieces, gaps)
    log.account.how["time"] += "; sessions are laid end to end"


def require_sessions(log: Log, found: bool) -> None:
    if log.options.session_gap is not None and not found:
        raise NeedsOption(
            "A time between sessions is given, but no sessions were found. Take it away.",
            name_column("session", "If a column tells the sessions apart"),
        )


def describe_pieces(log: Log, piece: pd.Series) -> pd.DataFrame:
    """One row for each piece, in order. `number` counts from 0 among those of one `owner`."""
    rows = log.rows.filter(["run", "time", "date", "restart"]).assign(
        row=log.rows.index, person=log.groups("participant"), session=_session_ranks(log)
    )
    # Conditions that never share a piece have clocks of their own.
    apart = log.groups("condition").groupby(piece).nunique().max() == 1
    rows["owner"] = log.groups("participant", "condition") if apart else rows["person"]
    first_met = ~pd.DataFrame({"piece": piece, "trace": log.groups(*TRACE)}).duplicated()
    rows["studies"] = log["correct"].isna().where(first_met).astype(float)
    groups = rows.groupby(piece)
    pieces = groups.first()
    pieces["only_tests"] = groups["studies"].mean() < 0.5
    # A run that opens with study comes first, whatever its name.
    pieces["only_tests"] = pieces.groupby(["owner", "run"])["only_tests"].transform("all")
    pieces["late"] = [_is_late(log.account.run_name(run)) for run in pieces["run"]]
    if "time" in log:
        pieces["start"], pieces["end"] = groups["time"].min(), groups["time"].max()
    pieces["origin"] = np.nan
    if "date" in log:
        # A date on each row tells when the clock was at zero. One for the whole run is that time.
        running = groups["date"].nunique() > 2
        pieces["origin"] = pieces["date"] - pieces["time"] * running
    dated = pieces["origin"].notna().groupby(pieces["owner"]).transform("all")
    pieces["when"] = pieces["origin"].where(dated, 0)
    order = ["owner", "when", "session", "only_tests", "late", "run", "restart"]
    pieces = pieces.sort_values([name for name in order if name in pieces], kind="stable")
    pieces["number"] = pieces.groupby("owner").cumcount()
    return pieces


def _is_late(name: str) -> bool:
    return not _LATER_WORDS.isdisjoint(words_in(str(PurePath(name).with_suffix(""))))


def _session_ranks(log: Log) -> pd.Series | int:
    """Numbered sessions go by their numbers, and others by their first rows."""
    if "session" not in log:
        return 0
    names = [name for name in log["session"].sort_index().unique() if name]
    if len({tuple(natural(name)[::2]) for name in names}) == 1:
        names.sort(key=natural)
    elif log["run"].nunique() > 1:
        # The order of files says nothing, so a session without study trials is put last.
        studies = log["correct"].isna().groupby(log["session"], observed=True).any()
        names.sort(key=lambda name: (not studies[name], _is_late(name)))
    return log["session"].cat.set_categories(names).cat.codes.clip(lower=0)


def _why_not_one_clock(log: Log, piece: pd.Series, pieces: pd.DataFrame) -> str:
    """Empty if the clock runs on from each piece to the next."""
    spans = log["time"].groupby([log.groups("participant", "condition"), piece]).agg(["min", "max"])
    spans = spans.sort_values("min", kind="stable")
    pause = spans["min"] - spans["max"].groupby(level=0).shift()
    opening = pieces.sort_values("start").groupby("owner")["only_tests"]
    tests_come_first = opening.first() & ~opening.all()
    kinds = pd.Series(log.clocks[pieces["run"]], pieces.index).eq(Clock.CALENDAR)
    if log.on_clock(Clock.TIME_OF_DAY).any():
        return "There are several sessions, but the log has only the time of day"
    if (pause < 0).any() or tests_come_first.any() or "in_blocks" in log:
        return "Sessions overlap in time: the clock starts again"
    several_runs = pieces.groupby("owner")["run"].nunique().max() > 1
    if several_runs and log.on_clock(Clock.PER_RUN).any():
        return f"{log.tool} starts its clock again in each run"
    if kinds.groupby(pieces["owner"]).nunique().max() > 1:
        return "Only some of a person's files have dates"
    by_owner = pieces.groupby("owner")
    if not log.tidy and (by_owner["start"].diff() < by_owner["origin"].diff() / 6).any():
        return "The dates are further apart than the clock says"
    new_day = by_owner["session"].diff() > 0
    short = pieces["start"] - by_owner["end"].shift() < _SHORTEST_NIGHT
    if _counts_days(log) and (new_day & short).any():
        return f"Column {log.name('session')} has different days, but the clock has no night"
    return ""


def _counts_days(log: Log) -> bool:
    if "session" not in log:
        return False
    names = [key(log.columns["session"][0]), *log["session"].unique()]
    return any("day" in words_in(name) for name in names)


def _gaps_from_dates(log: Log, pieces: pd.DataFrame) -> pd.Series:
    """Seconds before each piece, where the files say when they began."""
    by_owner = pieces.groupby("owner")
    gaps = (
        pieces["origin"] + pieces["start"] - (by_owner["origin"].shift() + by_owner["end"].shift())
    )
    gaps = gaps.where((gaps > 0) & (by_owner["origin"].diff() != 0))
    if gaps.notna().any():
        sentence = f"The time between sessions came from the column {log.name('date')}"
        if (pieces["origin"] % DAY == 0).all():
            sentence += ", taking each to begin at the same time of day"
        log.account.assume(f"{sentence}.")
    return gaps


def _stated_gaps(log: Log, pieces: pd.DataFrame) -> pd.Series:
    gaps = session_gaps(log, pieces)
    if log.on_clock(Clock.TIME_OF_DAY).all():
        # The times of day are known, so the gap only has to say how many days went by.
        same_day = pieces["start"] - pieces.groupby("owner")["end"].shift()
        may_lack_pm = (log["time"] // HOUR).between(1, 12).all()
        period = DAY / 2 if may_lack_pm else DAY
        return same_day + period * np.maximum(((gaps - same_day) / period).round(), same_day < 0)
    return gaps


def session_gaps(log: Log, pieces: pd.DataFrame) -> pd.Series:
    """The seconds that the user gives before each piece."""
    number = pieces["number"]
    labelled = not pieces.duplicated(["owner", "session"]).any()
    if labelled and np.iterable(log.options.session_gap):
        number = pieces["session"]  # Someone who missed a session waited through both gaps.
    return pauses(log, "session_gap", number, number.groupby(pieces["owner"]).shift())


def pauses(log: Log, option: str, number: pd.Series, before: pd.Series) -> pd.Series:
    """The seconds between the blocks or sessions numbered `before` and `number`, from 0."""
    given = getattr(log.options, option)
    unit = "sessions" if option == "session_gap" else "blocks"
    if np.ndim(given) and len(given) != number.max():
        raise NeedsOption(
            f"{len(given)} pauses between {unit} are given, but the log needs {number.max()}.",
            Remedy("To give one for all, or that many", option),
        )
    said = ", ".join(map(duration, np.atleast_1d(given)))
    log.account.assume(f"The time between {unit} was supplied as {said}.")
    elapsed = np.r_[0, np.cumsum(np.broadcast_to(np.asarray(given, float), int(number.max())))]
    return pd.Series(elapsed[number] - elapsed[before.fillna(number).astype(int)], number.index)


def _lay_end_to_end(log: Log, piece: pd.Series, pieces: pd.DataFrame, gaps: pd.Series) -> None:
    by_owner = pieces.groupby("owner")
    shift = (by_owner["end"].shift() + gaps - pieces["start"]).fillna(0)
    log["time"] = log["time"] + piece.map(shift.groupby(pieces["owner"]).cumsum())


def _join_blocks(log: Log) -> None:
    if log.options.block_pause is None:
        raise NeedsOption(
            "Blocks overlap in time: the clock starts again in each block (first on "
            f"{log.place(log['restart'] > 0)}).",
            Remedy("To give the seconds from a block's last trial to the next", "block_pause"),
        )
    piece = log.groups(*SITTING, "restart")
    rows = pd.DataFrame({"time": log["time"], "owner": log.groups(*SITTING)})
    groups = rows.assign(turn=log.groups("participant", "condition")).groupby(piece, sort=False)
    pieces = groups.agg(
        owner=("owner", "first"), turn=("turn", "first"), start=("time", "min"), end=("time", "max")
    )
    # A list of pauses holds for each condition anew. Its first also parts the conditions.
    number = pieces.groupby("turn").cumcount().clip(lower=1)
    _lay_end_to_end(log, piece, pieces, pauses(log, "block_pause", number, number - 1))
    del log.rows["restart"], log.rows["in_blocks"]
    log.account.how["time"] += "; blocks are laid end to end"


def _ask_for_gap(
    log: Log, piece: pd.Series, unknown: pd.DataFrame, pieces: pd.DataFrame, cause: str
) -> None:
    row = int(unknown["row"].iloc[0])
    own = pieces[pieces["owner"] == unknown["owner"].iloc[0]]
    runs = [log.account.run_name(run) for run in own["run"].unique()]
    order = f" The files are taken in the order {listed(runs, 6)}." if len(runs) > 1 else ""
    remedies = [Remedy("To give the seconds between sessions (86400 for a day)", "session_gap")]
    if len(runs) > 1 and not own["only_tests"].any() and "participant" in log.columns:
        remedies.append(Remedy("If each is another person's", "columns", {"participant": None}))
    if "in_blocks" in log:
        remedies.append(trust_clock("If the clock runs on, and the rows are only out of order"))
    else:
        remedies.append(Remedy("If one clock does run through them", "columns", {"session": None}))
    raise NeedsOption(
        f"{cause}. Participant {log['participant'][row]!r} has {len(own)} sessions, and one begins "
        f"on {log.account.place(row)}.{order}",
        *remedies,
    )
