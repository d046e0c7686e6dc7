"""The trial table: checked, and turned into the arrays that the engine works on."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.errors import InputError, require
from rbitlab.memory.history import History, Traces

MAX_ROWS = 2_000_000
MAX_EXPOSURES = 2_000
_TIDY = "rb.read_trials turns a log into a trial table."


def _numbers(trials: pd.DataFrame, column: str) -> Array:
    try:
        values = trials[column]
        if values.dtype.kind in "mM":  # these would turn into nanoseconds without a word
            raise TypeError
        return values.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(
            f"The column {column!r} must hold numbers, not text or dates. {_TIDY}"
        ) from None


def _codes(trials: pd.DataFrame, column: str) -> tuple[Array, Array]:
    """A number for each row's label, and the labels in order of appearance."""
    if column not in trials:
        return np.zeros(len(trials), int), np.array(["all"], object)
    codes, labels = pd.factorize(np.asarray(trials[column].array))
    require(
        codes.min() >= 0, f"The column {column!r} has empty cells. Fill them, or drop those rows."
    )
    return codes, labels


def _check_columns(trials: pd.DataFrame) -> None:
    require(isinstance(trials, pd.DataFrame), f"Trials must be a DataFrame. {_TIDY}")
    missing = [column for column in ("item", "time_s", "correct") if column not in trials]
    require(not missing, f"The trial table has no column {', '.join(missing)}. {_TIDY}")
    require(len(trials), "The trial table has no rows. Check the filter that made it.")
    require(
        len(trials) <= MAX_ROWS,
        f"The limit is {MAX_ROWS:,} rows. Analyze fewer participants at once.",
    )


@dataclass(frozen=True, eq=False)
class Table:
    """A trial table as memory traces: one for each participant, condition and item.

    `rows` says where in `frame` each row of `traces` came from. `labelled` holds the codes and
    labels of the participants, conditions and items, by row of `frame`. `tests` are the rows of
    `traces` that count, by default all that are scored. The others only shape the history.
    """

    frame: pd.DataFrame
    traces: Traces
    rows: Array
    labelled: dict[str, tuple[Array, Array]]
    tests: Array

    @classmethod
    def of(cls, trials: "pd.DataFrame | Table") -> "Table":
        """The trials, checked, with at least one that can be scored."""
        table = trials if isinstance(trials, Table) else cls.unscored(trials)
        require(
            len(table.tests),
            "No trial can be scored: that takes an outcome, after an earlier exposure to the same "
            "item. Include the study trials and the outcomes of the tests.",
        )
        return table

    @classmethod
    def unscored(cls, trials: pd.DataFrame) -> "Table":
        """The same for trials that need have no outcomes, such as those of a planned study."""
        _check_columns(trials)
        time = _numbers(trials, "time_s")
        require(
            np.isfinite(time).all(), "Some trials have no time_s. Fill it in, or drop those rows."
        )
        outcome = _numbers(trials, "correct")
        require(
            ((outcome == 0) | (outcome == 1) | np.isnan(outcome)).all(),
            "The column 'correct' may hold only 1, 0, or nothing for a trial that is not scored. "
            + _TIDY,
        )
        exposure = np.ones(len(time), bool)
        if "exposure" in trials:
            exposure = _numbers(trials, "exposure") != 0
        require(
            exposure.any(), "No trial is an exposure. Set 'exposure' to true on the study trials."
        )

        labelled = {name: _codes(trials, name) for name in ("participant", "condition", "item")}
        trace = np.zeros(len(time), np.int64)
        for codes, labels in labelled.values():
            trace = trace * len(labels) + codes
        rows = np.lexsort((time, trace))
        learner = labelled["participant"][0]
        traces = Traces(trace[rows], time[rows], outcome[rows], exposure[rows], learner[rows])
        require(
            (traces.depth + traces.exposure).max() <= MAX_EXPOSURES,
            f"An item has more than {MAX_EXPOSURES:,} exposures, the limit. "
            "Check the item and participant columns.",
        )
        # Results look at the table later, and must not change if the caller edits theirs.
        return cls(trials.copy(deep=False), traces, rows, labelled, np.flatnonzero(traces.scored))

    def only(self, tests: Array) -> "Table":
        """The same trials, counting only the tests that this mask picks."""
        return self if tests.all() else replace(self, tests=self.tests[tests])

    def by_condition(self) -> dict[str, "Table"]:
        """For each condition, the table that counts only its tests."""
        condition, labels = self.codes("condition")
        return {str(label): self.only(condition == code) for code, label in enumerate(labels)}

    @cached_property
    def history(self) -> History:
        """The tests, by participant, condition, item and time. `codes` and `column` follow it."""
        return self.traces.history(self.tests)

    @cached_property
    def correct(self) -> Array:
        return self.traces.outcome[self.tests]

    @cached_property
    def scored_rows(self) -> Array:
        """Where in `frame` the tests are."""
        return self.rows[self.tests]

    @cached_property
    def _test_codes(self) -> dict[str, tuple[Array, Array]]:
        renumbered = {}
        for column, (codes, labels) in self.labelled.items():
            codes = codes[self.scored_rows]
            present = np.bincount(codes, minlength=len(labels)) > 0
            renumbered[column] = (np.cumsum(present) - 1)[codes], labels[present]
        return renumbered

    def codes(self, column: str) -> tuple[Array, Array]:
        """Each test's participant, condition or item as a number, and the labels that have any."""
        return self._test_codes[column]

    def column(self, name: str) -> pd.Series:
        """Any column of `frame`, on the tests."""
        require(
            isinstance(name, Hashable) and name in self.frame,
            f"The trial table has no column {name!r}. It has {list(self.frame)}.",
        )
        return self.frame[name].iloc[self.scored_rows]
