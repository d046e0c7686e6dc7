"""Does the clock run with the rows? If not, the rows were sorted, or the clock is not one."""

import numpy as np
import pandas as pd

from rbitlab.logs.cells import labels, natural
from rbitlab.logs.dates import HOUR
from rbitlab.logs.log import SITTING, TRACE, Log
from rbitlab.logs.phrases import listed
from rbitlab.logs.questions import NeedsOption, Remedy, name_column, trust_clock
from rbitlab.logs.times import Clock
from rbitlab.text import duration

_NEARLY_ALL = 0.9
_MOST_FALLS_IN_ORDER = 0.35  # Shuffled rows fall at every other step.
_FASTEST_PACE = 0.5  # seconds from one trial to the next


def is_trusted(log: Log) -> bool:
    return bool(log.saved or log.options.trust_clock or "session" in log.options.declined)


def settle_order(log: Log) -> None:
    """Put each sitting's rows in order, and count in `restart` how often its clock began again."""
    if "session" in log:  # It may be logged on a session's first row only.
        session = log["session"].where(log["session"] != "")
        log["session"] = labels(session.groupby(log.groups("run", "participant")).ffill())
    step = log.steps(*SITTING)
    falls = step < 0
    if not falls.any():
        return
    own_clocks = _where_conditions_restart(log, falls)
    only_those = not (falls & ~own_clocks).any()
    if not (only_those or is_trusted(log)) and _has_restarts(log, step):
        return
    if own_clocks.any():
        log["restart"] = _count(log, own_clocks)
    if not only_those:
        log.rows = log.rows.iloc[np.lexsort((log["time"], log.groups(*SITTING, "restart")))].copy()


def _has_restarts(log: Log, step: pd.Series) -> bool:
    """False if the rows only need sorting. Raises a question if the times cannot be a clock."""
    falls = step < 0
    backward = (log.steps(*SITTING, *TRACE) < 0).any()
    own_steps = log.steps(*SITTING, "condition")
    disorder = (own_steps < 0).sum() / max((own_steps.abs() > 0).sum(), 1)
    if not backward and not log.tidy and disorder > 0.2 and _pace(log) < _FASTEST_PACE:
        _ask_about_durations(log, falls)
    if not (own_steps < 0).any() or not _splits_traces(log, falls):
        return False

    by_time = np.argsort(log["time"].to_numpy(), kind="stable")
    rows_in_order = _order_makes_sense(log, np.arange(len(log.rows)))
    times_in_order = _order_makes_sense(log, by_time)
    plausible = times_in_order is not False and (log.tidy or _pace(log) >= _FASTEST_PACE)
    if plausible and (disorder > _NEARLY_ALL or _is_sorted_by_outcome(log)):
        return False
    shuffled = disorder > _MOST_FALLS_IN_ORDER or _falls_often(log, falls)
    # Stretches that overlap in time are restarts, however well they interleave.
    if (
        plausible
        and times_in_order
        and not rows_in_order
        and (shuffled or not _overlap(log, falls))
    ):
        return False
    if _restarts_in_each_block(log, step):
        _mark_restarts(log, falls, "block")
        return True
    calendar = log.on_clock(Clock.CALENDAR).all()
    if shuffled:
        # With nothing else to go by, only rows that mix the participants up look shuffled.
        mixed = (log.groups(*SITTING).diff() != 0).mean() > _MOST_FALLS_IN_ORDER
        has_unit = not log.on_clock(Clock.BARE).any()
        only_mixed = rows_in_order is None and mixed and has_unit and _pace(log) >= _FASTEST_PACE
        if calendar or (plausible and (only_mixed or not backward)):
            return False
        _ask_about_durations(log, falls)

    restarts = falls & _are_long(log, step)
    _ask_if_several_people(log, restarts)
    if calendar:
        slipped = log.steps(*SITTING, *TRACE).between(-HOUR, 0, inclusive="left")
        if times_in_order is False or (slipped.any() and restarts.any()):
            _ask_about_calendar(log, step)
        return False
    if not _splits_traces(log, restarts):
        return False
    _mark_restarts(log, restarts, "session")
    return True


def _falls_often(log: Log, falls: pd.Series) -> bool:
    """A session goes through several items. Sorting leaves many stretches that hold few."""
    items = log.groups("item").groupby([log.groups(*SITTING), _count(log, falls)]).nunique()
    usual = log.groups("item").groupby(log.groups(*SITTING, "condition")).nunique().median()
    return bool(items.median() < min(usual, 4))


def _pace(log: Log) -> float:
    """The usual seconds between trials, once they are sorted by time."""
    time = log["time"].sort_values()
    steps = time.groupby(log.groups(*SITTING, "condition")).diff()
    return np.inf if log.on_clock(Clock.CALENDAR).all() else steps.median()


def _count(log: Log, marks: pd.Series) -> pd.Series:
    return marks.groupby(log.groups(*SITTING)).cumsum()


def _splits_traces(log: Log, falls: pd.Series) -> bool:
    return bool(_count(log, falls).groupby(log.groups(*SITTING, *TRACE)).nunique().max() > 1)


def _overlap(log: Log, falls: pd.Series) -> bool:
    """Whether any of the stretches between a sitting's falls overlap in time."""
    stretches = log["time"].groupby([log.groups(*SITTING, "condition"), _count(log, falls)])
    spans = stretches.agg(["min", "max"]).sort_values("min", kind="stable")
    return bool((spans["min"] < spans["max"].groupby(level=0).shift()).any())


def _are_long(log: Log, step: pd.Series) -> pd.Series:
    """A fall to near the start, or by many trials. Rows that arrive a little late fall by less."""
    elapsed = log["time"] - log["time"].groupby(log.groups(*SITTING)).transform("min")
    far = (elapsed < -step) | (-step > 3 * step[step > 0].median())
    # A clock that counts from its start is near zero when it starts again.
    near_zero = log["time"] < np.maximum(HOUR, -step)
    return far & (near_zero | log.on_clock(Clock.CALENDAR, Clock.TIME_OF_DAY))


def _order_makes_sense(log: Log, order: np.ndarray) -> bool | None:
    """Whether study comes before test, and blocks in turn. None if the log shows neither."""
    trace = log.groups(*SITTING, *TRACE).iloc[order]
    studied = log["correct"].isna().iloc[order].groupby(trace)
    telling = studied.any() & ~studied.all()
    verdicts = [studied.first()[telling].mean() > _NEARLY_ALL] if telling.any() else []
    if "block" in log and all(name.isdigit() for name in log["block"].unique()):
        ranks = sorted(log["block"].cat.categories, key=natural)
        rank = log["block"].cat.reorder_categories(ranks).cat.codes.iloc[order]
        moves = rank.astype(float).groupby(trace).diff().dropna()
        if (moves != 0).any():
            verdicts.append((moves[moves != 0] > 0).mean() > _NEARLY_ALL)
    return all(verdicts) if verdicts else None


def _is_sorted_by_outcome(log: Log) -> bool:
    """All of a person's failures stand together, and the clock falls where the successes begin."""
    scored = log["correct"].notna()
    sitting = log.groups(*SITTING, "condition")[scored]
    changes = log["correct"][scored].groupby(sitting).diff().abs() > 0
    falls = log["time"][scored].groupby(sitting).diff() < 0
    return bool(changes.groupby(sitting).sum().max() == 1 and (changes & falls).any())


def _restarts_in_each_block(log: Log, step: pd.Series) -> bool:
    if "block" not in log:
        return False
    opens = log.groups("condition", "block").groupby(log.groups(*SITTING)).diff().abs() > 0
    between, inside = step[opens], step[~opens].dropna()
    return bool((between < 0).mean() > 0.8 and (inside >= 0).mean() > _NEARLY_ALL)


def _mark_restarts(log: Log, falls: pd.Series, unit: str) -> None:
    if unit == "block":
        falls = log.groups("condition", "block").groupby(log.groups(*SITTING)).diff().abs() > 0
    log["restart"] = _count(log, falls)
    log["in_blocks"] = unit == "block"


def _where_conditions_restart(log: Log, falls: pd.Series) -> pd.Series:
    """One condition may follow another in the rows, with a clock that begins again."""
    sitting = log.groups(*SITTING)
    changes = log.groups("condition").groupby(sitting, sort=False).diff().abs() > 0
    in_turn = changes.sum() == log.groups(*SITTING, "condition").nunique() - sitting.nunique()
    return changes & bool(in_turn and (changes & falls).any())


def _ask_about_durations(log: Log, falls: pd.Series) -> None:
    name = log.columns["time"][0]
    raise NeedsOption(
        f"The clock in column {name!r} keeps running backwards ({falls.sum():,} times, first on "
        f"{log.place(falls)}), so it seems to hold durations, and not when each trial took place.",
        Remedy("If it is how long each trial took", "columns", {"duration": name, "time": None}),
        name_column("time", "If another column is the clock"),
        Remedy("If it is the time since the item's last trial", "columns", {"gap": name}),
        trust_clock("If it is the clock, and the rows were only sorted some other way"),
    )


def _ask_about_calendar(log: Log, step: pd.Series) -> None:
    fall = step < 0
    raise NeedsOption(
        f"The clock goes back by {duration(-step[fall].iloc[0])} on {log.place(fall)}, which would "
        "put trials out of order. If summer time ended, or the times lack AM and PM, export them "
        "with their zone on a 24-hour clock.",
        trust_clock(),
    )


def _ask_if_several_people(log: Log, restarts: pd.Series) -> None:
    """Without a participant column, each new person restarts the clock and studies afresh."""
    if "participant" in log.columns or "participant" in log.options.declined:
        return
    piece = log.groups(*SITTING) * len(log.rows) + _count(log, restarts)
    first = ~pd.DataFrame({"piece": piece, "trace": log.groups(*TRACE)}).duplicated()
    has_study = log["correct"].isna().any()
    afresh = log["correct"][first].isna().mean() > _NEARLY_ALL
    if not restarts.any() or (has_study and not afresh) or log.options.session_gap is not None:
        return
    others = log.others.loc[log.rows.index]
    constant = others.groupby(piece).nunique().max() == 1
    varies = others.groupby(log["run"]).nunique().max() > 1
    likely = list(others.columns[constant & varies])
    if log["run"].nunique() > 1 and not likely:
        return  # The files are the people.
    hint = f" Column {listed(likely, 3)} changes at those places." if likely else ""
    raise NeedsOption(
        f"No column says who the participant is, but the clock starts again {restarts.sum():,} "
        f"times (first on {log.place(restarts)}), as it would for several people.{hint} Give each "
        "person a file, or a name in a column.",
        name_column("participant", "If there is such a column"),
        Remedy("If these are all one person's sessions", "columns", {"participant": None}),
        choices=likely,
    )
