"""The trial table: checked, and turned into the arrays that the engine works on."""

from dataclasses import dataclass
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


@dataclass(frozen=True, eq=False)
class Table:
    """A trial table's traces. `rows` says where in `frame` each of their rows came from."""

    frame: pd.DataFrame
    traces: Traces
    rows: Array
    labelled: dict[str, tuple[Array, Array]]

    @classmethod
    def of(cls, trials: "pd.DataFrame | Table") -> "Table":
        if isinstance(trials, Table):
            return trials
        require(isinstance(trials, pd.DataFrame), f"Trials must be a DataFrame. {_TIDY}")
        missing = [column for column in ("item", "time_s", "correct") if column not in trials]
        require(not missing, f"The trial table has no column {', '.join(missing)}. {_TIDY}")
        require(len(trials), "The trial table has no rows. Check the filter that made it.")
        require(
            len(trials) <= MAX_ROWS,
            f"The limit is {MAX_ROWS:,} rows. Analyze fewer participants at once.",
        )
        time, outcome = _numbers(trials, "time_s"), _numbers(trials, "correct")
        require(
            np.isfinite(time).all(), "Some trials have no time_s. Fill it in, or drop those rows."
        )
        require(
            ((outcome == 0) | (outcome == 1) | np.isnan(outcome)).all(),
            f"The column 'correct' may hold only 1, 0, or nothing for a trial that is not scored. {_TIDY}",
        )
        exposure = (
            _numbers(trials, "exposure") != 0 if "exposure" in trials else np.ones(len(time), bool)
        )
        require(
            exposure.any(), "No trial is an exposure. Set 'exposure' to true on the study trials."
        )
        labelled = {
            column: _codes(trials, column) for column in ("participant", "condition", "item")
        }
        trace = np.zeros(len(time), np.int64)
        for codes, labels in labelled.values():
            trace = trace * len(labels) + codes
        rows = np.lexsort((time, trace))
        traces = Traces(
            trace[rows], time[rows], outcome[rows], exposure[rows], labelled["participant"][0][rows]
        )
        require(
            (traces.depth + traces.exposure).max() <= MAX_EXPOSURES,
            f"An item has more than {MAX_EXPOSURES:,} exposures, the limit. Check the item and participant columns.",
        )
        require(
            traces.scored.any(),
            "No trial can be scored: that takes an outcome, after an earlier exposure to the same item. "
            "Include the study trials and the outcomes of the tests.",
        )
        # Results look at the table later, and must not change if the caller edits theirs.
        return cls(trials.copy(deep=False), traces, rows, labelled)

    @cached_property
    def history(self) -> History:
        """The scored trials, by participant, condition, item and time. `codes` and `column` follow it."""
        return self.traces.history()

    @cached_property
    def correct(self) -> Array:
        return self.traces.outcome[self.history.rows]

    @cached_property
    def scored_rows(self) -> Array:
        """Where in `frame` the scored trials are."""
        return self.rows[self.history.rows]

    def codes(self, column: str) -> tuple[Array, Array]:
        """Each scored trial's participant, condition or item as a number, and the labels that have any."""
        codes, labels = self.labelled[column]
        codes = codes[self.scored_rows]
        present = np.bincount(codes, minlength=len(labels)) > 0
        return (np.cumsum(present) - 1)[codes], labels[present]

    def column(self, name: str) -> pd.Series:
        require(
            name in self.frame,
            f"The trial table has no column {name!r}. It has {list(self.frame)}.",
        )
        return self.frame[name].iloc[self.scored_rows]
