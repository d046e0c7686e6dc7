"""Did two conditions have one schedule? The schedule is when trials happen, not what they hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.comparison.design import Design
from rbitlab.memory.history import MIN_DELAY

_TRIFLE = 0.01  # in the logs of times, so 1%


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

        # Only the log's `exposure` column makes what a trial holds a part of the schedule.
        codes, labels = table.labelled["condition"]
        condition = codes[table.rows]
        failed = traces.scored & (traces.outcome == 0)
        withheld = np.bincount(condition, failed & ~traces.exposure, len(labels))
        share_withheld = withheld / np.maximum(np.bincount(condition, failed, len(labels)), 1)
        risk = np.where(traces.scored, share_withheld[condition], 0) + (~traces.exposure & ~failed)
        return {
            "delay": gaps[tests],
            "spacing": np.where(trials > 1, earlier, gaps[tests]),
            "trials": trials.astype(float),
            "no exposure": traces.earlier(risk)[tests],
            # Easier guessing is no better memory, so it is allowed for along with the schedule.
            "chance": np.broadcast_to(self.design.chance, tests.shape),
        }

    def are_the_same(self, sides: tuple[Array, Array]) -> bool:
        """Whether, occasion by occasion, the pasts differ by no more than shuffling would make."""
        occasions = [self.design.occasion[side] for side in sides]
        size = max(occasion.max() for occasion in occasions) + 1
        counts = np.array([np.bincount(occasion, minlength=size) for occasion in occasions])
        used = counts.all(0)
        if not used.any():
            return False
        expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
        statistics = [np.sum((counts - expected) ** 2 / np.maximum(expected, 1e-9))]

        counts = counts[:, used]
        delay = self._pasts["delay"]
        # Forgetting curves bend, so scatter in the delays acts like this change in their mean.
        scatter = (delay - delay[np.concatenate(sides)].mean()) ** 2 / 4
        for past in (*self._pasts.values(), scatter):
            means, squares = (
                np.array(
                    [
                        np.bincount(occasion, past[side] ** power, size)[used]
                        for occasion, side in zip(occasions, sides, strict=True)
                    ]
                )
                / counts
                for power in (1, 2)
            )
            variance = np.sum((squares - means**2).clip(0) / counts, axis=0)
            excess = np.maximum(np.abs(means[0] - means[1]) - _TRIFLE, 0)
            statistics.append(np.sum(excess**2 / (variance + 1e-12)))
        # Each is about chi-squared, with a degree of freedom for each occasion.
        df = used.sum()
        return bool(max(statistics) < df + 4 * np.sqrt(2 * df))

    def timetable(self, side: Array) -> Timetable:
        pasts = self._pasts
        delays = np.exp(np.quantile(pasts["delay"][side], [0.5, 0.025, 0.975]))
        spacing = np.exp(np.median(pasts["spacing"][side]))
        trials, chance = (float(pasts[name][side].mean()) for name in ("trials", "chance"))
        delay, shortest, longest = delays.tolist()
        return Timetable(delay, shortest, longest, trials, float(spacing), chance)
