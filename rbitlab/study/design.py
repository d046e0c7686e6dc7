"""What the trials show of a study's design: the order of conditions, and the kinds of test.

Arrays here have one value for each of the table's tests.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.study.trials import Table

# "last", the name of a phase, several such names, or a mask over the rows of the trial table.
Tests: TypeAlias = str | Sequence[str] | Sequence[bool] | Array | pd.Series | None
_NEARLY_ALL = 0.9


def turns(table: Table) -> Array:
    """How many of the participant's other conditions came before this test's.

    One condition comes before another if all its items were first met before any of the other's.
    So conditions that are interleaved, or whose clocks each start at zero, all have turn 0.
    """
    person, people = table.codes("participant")
    condition, conditions = table.codes("condition")
    first_met = table.traces.time[table.traces.first[table.tests]]
    start = np.full((len(people), len(conditions)), np.inf)
    end = np.full_like(start, -np.inf)
    np.minimum.at(start, (person, condition), first_met)
    np.maximum.at(end, (person, condition), first_met)
    came_before = (end[:, None, :] < start[:, :, None]) & np.isfinite(end[:, None, :])
    return came_before.sum(-1)[person, condition]


def trial_numbers(table: Table) -> Array:
    """How many trials of the same trace came before each test, whatever happened in them."""
    return table.tests - table.traces.first[table.tests]


def _last_of_each_trace(table: Table, among: Array) -> Array:
    places = np.flatnonzero(among)
    trace = table.traces.trace[table.tests[places]]
    last = np.zeros(len(among), bool)
    last[places[np.diff(trace, append=-1) != 0]] = True
    return last


def last_tests(table: Table) -> Array:
    """Whether each test is its item's last, for that participant and condition."""
    return _last_of_each_trace(table, np.ones(len(table.tests), bool))


class Final(NamedTuple):
    """A study's final test: what to call it, and which tests make it up."""

    name: str
    tests: Array


def final_test(table: Table) -> Final | None:
    """The last phase; or else the first test after the last long break; or else the last test.

    There is none where items leave the study as they are learned, since an item's last test is
    then a success by design.
    """
    last = last_tests(table)
    if (closing := _closing_phase(table, last)) is not None:
        return Final("final test", closing)

    traces = table.traces
    after_a_break = traces.rested[table.tests] > traces.rested[table.tests - 1]
    delayed = _last_of_each_trace(table, after_a_break)
    # Not everyone comes back. Where every test follows a break, none stands out as delayed.
    stands_out = delayed.sum() > last.sum() / 2 and after_a_break.mean() < _NEARLY_ALL
    if stands_out and _is_a_block(table, delayed):
        return Final("delayed test", delayed)
    return Final("last test", last) if _is_a_block(table, last) else None


def _closing_phase(table: Table, last: Array) -> Array | None:
    """The tests of a phase that no other follows, even if some participants never reached it."""
    if "phase" not in table.frame:
        return None
    phase, phases = pd.factorize(table.column("phase"), use_na_sentinel=False)
    if len(phases) < 2:
        return None
    endings = np.bincount(phase[last], minlength=len(phases))
    for code in np.argsort(-endings):
        closes = last[_last_of_each_trace(table, phase == code)].mean() > _NEARLY_ALL
        # A phase that only one condition has is a label of that condition.
        if closes and np.ptp(table.codes("condition")[0][phase == code]) > 0:
            return phase == code
    return None


def _is_a_block(table: Table, chosen: Array) -> bool:
    """Whether the design fixed these tests, one for each trace, and the answers did not.

    Either they come after the same number of trials in a condition, or after all earlier tests.
    """
    condition, conditions = table.codes("condition")
    number = trial_numbers(table)
    counts = np.zeros((len(conditions), number.max() + 1))
    np.add.at(counts, (condition[chosen], number[chosen]), 1)
    if counts.max(1).sum() > _NEARLY_ALL * counts.sum():
        return True
    unit = table.codes("participant")[0] * len(conditions) + condition
    time = table.traces.time[table.tests]
    # The test just before each chosen one, in the same trace.
    precedes = np.append(chosen[1:], False) & ~last_tests(table)
    latest = np.full(unit.max() + 1, -np.inf)
    np.maximum.at(latest, unit[precedes], time[precedes])
    return bool(np.mean(time[chosen] > latest[unit[chosen]]) > _NEARLY_ALL)


def counting(trials: pd.DataFrame | Table, tests: Tests = None) -> Table:
    """The trials, with only these `tests` counted. The others stay in the items' histories."""
    table = Table.of(trials)
    return table.only(_chosen(table, tests))


def _chosen(table: Table, tests: Tests) -> Array:
    if tests is None:
        return np.ones(len(table.tests), bool)
    if isinstance(tests, str) and tests == "last":
        return last_tests(table)
    if isinstance(tests, pd.Series) and len(tests) == len(table.frame):
        require(
            tests.index.equals(table.frame.index),
            "The mask in tests must have the trial table's index. Make it from that same table.",
        )
    given = np.atleast_1d(np.array(tests, object))
    if all(isinstance(each, str) for each in given):
        return _in_phases(table, list(given))
    require(
        given.shape == (len(table.frame),) and pd.api.types.infer_dtype(given) == "boolean",
        'tests must be "last", the name of a phase, or true or false for each row of the trial '
        'table, such as trials["block"] == 5.',
    )
    chosen = pd.array(given, "boolean").to_numpy(bool, na_value=False)[table.scored_rows]
    require(chosen.any(), "tests picks no scored trial. Pick rows that have an outcome.")
    return chosen


def _in_phases(table: Table, names: list[str]) -> Array:
    require(
        "phase" in table.frame,
        "The trials have no 'phase' column, so tests cannot name a phase. "
        'Give "last", or a mask of the rows.',
    )
    phase = table.column("phase").astype(str)
    known = list(phase.unique())
    require(
        names and set(names) <= set(known),
        f'No phase with tests is called {names}. Give "last", or one of {known}.',
    )
    return phase.isin(names).to_numpy()
