"""Did two conditions have one schedule? The schedule is when trials happen, not what they hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.comparison.design import Design
from rbitlab.memory.history import MIN_DELAY

# Differences in the logs of times: 1% never matters, and 10% always does, however it came about.
_TRIFLE, _TOO_MUCH = 0.01, 0.1


class Timetable(NamedTuple):
    """What a typical test of one condition follows. Times are in seconds."""

    delay: float
    shortest: float  # these two hold the middle 95% of the delays
    longest: float
    trials: float
    spacing: float  # between those earlier trials
    chance: float  # of a right guess

    def overlaps(self, other: "Timetable") -> bool:
        """Whether the two ranges of delays come within a factor of two of each other."""
        return max(self.shortest, other.shortest) <= 2 * min(self.longest, other.longest)


@dataclass(frozen=True, eq=False)
class Schedules:
    """Its methods take `sides`: the places of each of two conditions' tests."""

    design: Design

    @cached_property
    def _pasts(self) -> dict[str, Array]:
        """What came before each test. Unlike the models' delay, none of it depends on answers."""
        table = self.design.table
        traces, tests = table.traces, table.tests
        gaps = np.log(np.maximum(np.diff(traces.time, prepend=0), MIN_DELAY))
        gaps[traces.first == np.arange(len(gaps))] = 0
        trials = tests - traces.first[tests]
        earlier = traces.earlier(gaps)[tests] / np.maximum(trials - 1, 1)

        return {
            "delay": gaps[tests],
            "spacing": np.where(trials > 1, earlier, gaps[tests]),
            "trials": trials.astype(float),
            "no exposure": traces.earlier(self._may_be_no_exposure())[tests],
            # Easier guessing is no better memory, so it is allowed for along with the schedule.
            "chance": np.broadcast_to(self.design.chance, tests.shape),
        }

    def _may_be_no_exposure(self) -> Array:
        """For every trial, whatever its answer: 1 if by the log it need not refresh memory.

        That is a test where failures get no feedback, or any other trial that is no exposure.
        """
        table = self.design.table
        traces = table.traces
        codes, labels = table.labelled["condition"]
        condition = codes[table.rows]
        failed = traces.scored & (traces.outcome == 0)
        failures = np.bincount(condition, failed, len(labels))
        withheld = np.bincount(condition, failed & ~traces.exposure, len(labels))
        share_withheld = (withheld / np.maximum(failures, 1))[condition]
        return np.where(traces.scored, share_withheld, 0) + (~traces.exposure & ~failed)

    def _pasts_of(self, sides: Sequence[Array]) -> Iterator[list[Array]]:
        """Each aspect of the past, side by side."""
        for past in self._pasts.values():
            yield [past[side] for side in sides]
        delays = [self._pasts["delay"][side] for side in sides]
        # Forgetting curves bend, so scatter in the delays acts like this change in their mean.
        yield [(each - np.concatenate(delays).mean()) ** 2 / 4 for each in delays]

    def are_the_same(self, sides: Sequence[Array]) -> bool:
        """Whether, occasion by occasion, the pasts differ by no more than shuffling would make.

        A false alarm here is harmless, as the models then find nothing to allow for.
        """
        occasions = [self.design.occasion[side] for side in sides]
        size = max(occasion.max() for occasion in occasions) + 1
        counts = np.array([np.bincount(occasion, minlength=size) for occasion in occasions])
        used = counts.all(0)
        if not used.any():
            return False

        def means(by_side: Sequence[Array]) -> Array:
            """[condition, occasion]"""
            sums = [np.bincount(o, each, size) for o, each in zip(occasions, by_side, strict=True)]
            return np.array(sums)[:, used] / counts[:, used]

        # Each statistic is about chi-squared, with a degree of freedom for each occasion.
        limit = used.sum() + 4 * np.sqrt(2 * used.sum())
        expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
        if np.sum((counts - expected) ** 2 / np.maximum(expected, 1e-9)) >= limit:
            return False
        for past in self._pasts_of(sides):
            mean, square = means(past), means([each**2 for each in past])
            variance = np.sum((square - mean**2).clip(0) / counts[:, used], axis=0)
            excess = np.maximum(np.abs(mean[0] - mean[1]) - _TRIFLE, 0)
            overall = np.average(mean[0] - mean[1], weights=counts.sum(0)[used])
            if np.sum(excess**2 / (variance + 1e-12)) >= limit or abs(overall) > _TOO_MUCH:
                return False
        return True

    def timetable(self, side: Array) -> Timetable:
        pasts = self._pasts
        delays = np.exp(np.quantile(pasts["delay"][side], [0.5, 0.025, 0.975]))
        spacing = np.exp(np.median(pasts["spacing"][side]))
        trials, chance = (float(pasts[name][side].mean()) for name in ("trials", "chance"))
        delay, shortest, longest = delays.tolist()
        return Timetable(delay, shortest, longest, trials, float(spacing), chance)
