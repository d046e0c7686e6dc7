"""Stage 1: one layout's cells as typed rows, with the same names whatever the file called them."""

import pandas as pd

from rbitlab.logs.cells import BOOLEANS, MISSING, as_word, labels
from rbitlab.logs.columns import LABELS, find
from rbitlab.logs.dates import read_dates
from rbitlab.logs.layout import Layout
from rbitlab.logs.names import ROLES, candidates
from rbitlab.logs.phrases import listed
from rbitlab.logs.programs.program import Program
from rbitlab.logs.programs.saved import SAVED
from rbitlab.logs.questions import NeedsOption, Remedy, name_column
from rbitlab.logs.times import Clock, counts_from_the_start, read_clock, read_gaps, read_lengths
from rbitlab.logs.vocabulary import MEANINGS, NO, YES


def leave_out_rows_without_items(layout: Layout) -> None:
    items = layout.labels("item")
    empty = items == ""
    if empty.any():
        _ask_if_items_are_elsewhere(layout, items, empty)
        layout.leave_out(empty, "no item")


def _ask_if_items_are_elsewhere(layout: Layout, items: pd.Series, empty: pd.Series) -> None:
    """A test may name its item in another column than the study trial did."""
    if "correct" not in layout:
        return
    tests = empty & labels(layout["correct"], as_word).isin([*YES, *NO])
    if tests.sum() < 2:
        return
    known = set(items[~empty].unique())
    responses = [name for found in candidates(ROLES["response"], layout.cells) for name in found]
    for name in layout.cells.columns.difference([*responses, layout.name("correct")], sort=False):
        cells = labels(layout.cells[name])
        if cells[tests].isin(known).mean() > 0.8 and (cells[~empty] == "").all():
            raise NeedsOption(
                f"{tests.sum():,} tests have nothing in column {layout.name('item')!r} (first on "
                f"{layout.account.place(tests.idxmax())}), but column {name!r} names their items.",
                Remedy("To read both", "columns", {"item": [*layout.columns["item"], name]}),
            )
    without = empty.groupby(layout.run).transform("all") & tests
    if without.any() and not empty.all():
        files = layout.account.file_names(without.index[without])
        raise NeedsOption(
            f"There are outcomes in {listed(files)}, but nothing in column "
            f"{layout.name('item')!r}.",
            name_column("item"),
            Remedy("If they hold no trials of this study", "skip_files", files),
        )


def typed_rows(layout: Layout, program: Program) -> tuple[pd.DataFrame, Clock]:
    """A column for each role that the layout has, and the kind of its clock."""
    rows = {"run": layout.run}
    for role in (*LABELS, "block", "session", "phase"):
        if role in layout:
            rows[role] = layout.labels(role)
    if "correct" in layout:
        rows["outcome"] = labels(layout["correct"], as_word)
    elif is_scored_by_response(layout):
        rows["outcome"] = _compare(layout)
    for role in ("exposure", "feedback"):
        if role in layout:
            rows[role] = _booleans(layout, role)
    clock = _add_times(layout, program, rows)
    _add_lengths(layout, program, rows)
    return pd.DataFrame(rows, copy=False), clock


def is_scored_by_response(layout: Layout) -> bool:
    asked = any(layout.options.named.get(role) for role in ("response", "target"))
    return asked and "response" in layout and "target" in layout


def _compare(layout: Layout) -> pd.Series:
    exact = layout.options.match_case
    response, target = (
        labels(layout[role], str if exact else as_word).astype(object)
        for role in ("response", "target")
    )
    # "none" or "NA" is an answer if some item has it for its target.
    unanswered = response.isin(MISSING - set(target.unique()) | {""}) | (target == "")
    layout.account.assume(
        f"A test was correct if its {layout.name('response')} matched its {layout.name('target')}"
        f"{' exactly' if exact else ', ignoring case'}."
    )
    return labels((response == target).map({True: "1", False: "0"}).mask(unanswered, ""))


def _booleans(layout: Layout, role: str) -> pd.Series:
    """1, 0, or NaN where the cell is empty."""
    cells = labels(layout[role], as_word)
    if (unknown := ~cells.isin(MEANINGS)).any():
        raise NeedsOption(
            f"{layout.holds(layout.name(role), unknown)}, which is neither true nor false.",
            name_column(role),
        )
    return cells.astype(object).map(MEANINGS | BOOLEANS).astype(float)


def _add_times(layout: Layout, program: Program, rows: dict[str, pd.Series]) -> Clock:
    how = layout.account.how
    if "gap" in layout:
        rows["gap"], unit = read_gaps(layout)
        how["gap"] = f"in {unit}, since the item's last trial"
    if "time" not in layout:
        return Clock.NONE
    rows["time"], clock, how["time"] = read_clock(layout, layout.name("time"), program.unit)
    if "date" in layout and clock != Clock.CALENDAR:
        rows["date"] = read_dates(layout["date"], layout.options)
    studied_at = layout.options.studied_at
    if isinstance(studied_at, str) and (name := find(studied_at, layout.cells.columns)):
        rows["since_study"] = rows["time"] - _study_times(layout, name, clock)
    return clock


def _study_times(layout: Layout, name: str, clock: Clock) -> pd.Series:
    """A column of numbers without a unit is in the clock's."""
    times, kind, _ = read_clock(layout, name, layout.account.time_unit)
    if (kind == Clock.CALENDAR) != (clock == Clock.CALENDAR):
        raise NeedsOption(
            f"The times in {name!r} are not written as those in {layout.name('time')!r} are.",
            Remedy("To name another column", "studied_at"),
        )
    return times


def _add_lengths(layout: Layout, program: Program, rows: dict[str, pd.Series]) -> None:
    for role in ("rt", "duration"):
        if role not in layout:
            continue
        name = layout.name(role)
        parsed = layout.numbers(name)
        if (
            role == "rt"
            and program is not SAVED
            and counts_from_the_start(layout, parsed[0], rows.get("time"))
        ):
            del layout.columns[role]
            layout.account.remark(
                f"Column {name!r} keeps rising with the trials, so it counts from the start of "
                "the experiment. It was not used for response times."
            )
        else:
            rows[role], layout.account.how[role] = read_lengths(layout, role, parsed, program.unit)
