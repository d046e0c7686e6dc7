"""What happened to each item before a trial, as the arrays that a model's symbols stand for."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.errors import require

MIN_DELAY = 1e-3  # tied times count as this far apart, as power laws are infinite at zero
SESSION_BREAK = 1800.0  # a learner's pause of more than this lies between sessions
MAX_PAIRS = 50_000_000  # of a trial and an earlier exposure, for models that sum over the past


@dataclass(frozen=True, eq=False)
class Traces:
    """Trials, sorted by memory trace and then by time. `outcome` is NaN where not scored."""

    trace: Array
    time: Array
    outcome: Array
    exposure: Array
    learner: Array

    @classmethod
    def of_one_item(cls, time: Array, outcome: Array, exposure: Array) -> "Traces":
        zeros = np.zeros(len(time), int)
        return cls(zeros, time, outcome, exposure, zeros)

    @cached_property
    def first(self) -> Array:
        """For each row, the first row of its trace."""
        starts = np.ones(len(self.trace), bool)
        starts[1:] = self.trace[1:] != self.trace[:-1]
        return np.maximum.accumulate(np.where(starts, np.arange(len(starts)), 0))

    def earlier(self, values: Array) -> Array:
        """For each row, the sum of `values` over the earlier rows of its trace."""
        total = np.cumsum(values) - values
        return total - total[self.first]

    @cached_property
    def seen(self) -> Array:
        """The rows that are exposures."""
        return np.flatnonzero(self.exposure)

    @cached_property
    def latest(self) -> Array:
        """For each row, the place in `seen` of the last exposure before it."""
        return np.cumsum(self.exposure) - self.exposure - 1

    @cached_property
    def depth(self) -> Array:
        """For each row, the number of earlier exposures."""
        return self.latest - self.latest[self.first]

    @cached_property
    def scored(self) -> Array:
        """Rows with an outcome and something to remember: a first exposure is never scored."""
        return (self.depth > 0) & ~np.isnan(self.outcome)

    @cached_property
    def delay(self) -> Array:
        since = np.maximum(self.time - self.time[self.seen[self.latest]], MIN_DELAY)
        return np.where(self.depth > 0, since, np.inf)

    @cached_property
    def tallies(self) -> tuple[Array, Array]:
        """For each row, the earlier successes and failures."""
        hit = self.scored & (self.outcome == 1)
        return self.earlier(hit), self.earlier(self.scored & ~hit)

    @cached_property
    def rested(self) -> Array:
        """A clock that runs only between a learner's sessions."""
        order = np.lexsort((self.time, self.learner))
        pause = np.diff(self.time[order], prepend=np.inf)
        clock = np.empty(len(order))
        clock[order] = np.cumsum(np.where(pause > SESSION_BREAK, pause, 0))
        return clock

    def history(self, rows: Array | None = None) -> "History":
        """The trials to predict: these `rows`, or else all that are scored."""
        return History(self, np.flatnonzero(self.scored) if rows is None else rows)


class Level(NamedTuple):
    """Rows with the same number of earlier exposures, so that their pasts form a matrix."""

    places: slice  # where the rows stand among those of all levels
    past: Array  # [exposure, row]: the rows of their earlier exposures
    rows: Array


class History:
    """The trials to predict: `rows` of `traces`, in an array of any shape."""

    def __init__(self, traces: Traces, rows: Array) -> None:
        self.traces = traces
        self.rows = rows
        self.shape = rows.shape

    def __repr__(self) -> str:
        return f"History of {' by '.join(map(str, self.shape))} trials"

    def take(self, index: Array | slice) -> "History":
        return History(self.traces, self.rows[index])

    def feature(self, name: str) -> Array:
        """The value of one of the trial's symbols on each trial."""
        if name == "dt":
            return self.traces.delay[self.rows]
        if name == "k":
            return self.traces.depth[self.rows] - 1.0
        successes, failures = self.traces.tallies
        return (successes if name == "successes" else failures)[self.rows].astype(float)

    def levels(self, needed: Array) -> list[Level]:
        """The `needed` rows, which come in order of depth, split by depth from one up."""
        traces = self.traces
        depth = traces.depth[needed]
        require(
            depth.sum() <= MAX_PAIRS,
            f"Summing over earlier exposures takes {depth.sum():,} terms here, and the limit is "
            f"{MAX_PAIRS:,}. Use fewer trials, or a model that depends on the last delay alone.",
        )
        levels = []
        edges = [0, *np.cumsum(np.bincount(depth)).tolist()]
        for count, (start, end) in enumerate(pairwise(edges)):
            if count and end > start:
                rows = needed[start:end]
                past = traces.seen[traces.latest[rows] - np.arange(count)[:, None]]
                levels.append(Level(slice(start, end), past, rows))
        return levels

    def ancestry(self) -> tuple[Array, Array]:
        """The trials' rows and those of all their earlier exposures, sorted and without repeats.

        With them comes, for each, the place of a trial of its item, whose parameters it takes.
        """
        traces = self.traces
        rows = self.rows.ravel()
        order = np.argsort(rows)
        item = traces.first[rows[order]]
        last = order[np.append(item[1:] != item[:-1], True)]  # each item's last trial
        depth = traces.depth[rows[last]]
        steps_back = np.arange(depth.sum()) - np.repeat(np.cumsum(depth) - depth, depth)
        exposures = traces.seen[np.repeat(traces.latest[rows[last]], depth) - steps_back]
        needed, index = np.unique(np.concatenate([rows, exposures]), return_index=True)
        return needed, np.concatenate([np.arange(len(rows)), np.repeat(last, depth)])[index]

    def exposure_feature(self, name: str, level: Level) -> Array:
        """[exposure, row]: the value of one of the symbols that stand inside a `Past`."""
        traces = self.traces
        if name == "lag":
            return traces.delay[level.past]
        if name == "rest":
            return traces.rested[level.rows] - traces.rested[level.past]
        return np.maximum(traces.time[level.rows] - traces.time[level.past], MIN_DELAY)
